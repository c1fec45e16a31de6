"""Python basics: the model answer. The console program is in adder.py."""

import csv
from math import sqrt


class Account:
    """A bank account, in whole cents."""

    def __init__(self, owner: str, balance: int = 0) -> None:
        self.owner = owner
        self.balance = balance

    def deposit(self, amount: int) -> None:
        self.balance += amount

    def withdraw(self, amount: int) -> None:
        if amount > self.balance:
            raise ValueError(f"{self.owner} does not have {amount} cents")
        self.balance -= amount

    def __lt__(self, other: "Account") -> bool:
        return self.balance < other.balance


def digit_sum(n: int) -> int:
    """The sum of the decimal digits of n, whatever its sign."""
    if not n:
        return 0
    rest, digit = divmod(abs(n), 10)
    return digit + digit_sum(rest)


def spread(numbers: list[float]) -> float:
    """The population standard deviation of one or more numbers."""
    mean = sum(numbers) / len(numbers)
    return sqrt(sum((number - mean) ** 2 for number in numbers) / len(numbers))


def bill(items: list[str]) -> int:
    """What the items cost together, in cents, at the prices in prices.csv."""
    with open("prices.csv", encoding="utf-8") as file:
        prices = {line["item"]: int(line["cents"]) for line in csv.DictReader(file)}
    return sum(prices[item] for item in items)


def number_lines(source: str, target: str) -> int:
    """Copy a text file with its lines numbered from 1, and return how many there are."""
    with open(source, encoding="utf-8") as file:
        lines = file.read().splitlines()
    with open(target, "w", encoding="utf-8") as file:
        for number, line in enumerate(lines, 1):
            file.write(f"{number}: {line}\n")
    return len(lines)
