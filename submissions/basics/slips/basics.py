# Made-up sample: small slips. withdraw takes the money before it refuses, < acts as <=, digit_sum
# divides with /, spread divides by one less, and number_lines appends.


class Account:
    def __init__(self, name, cents=0):
        self.owner = name
        self.balance = cents
        self.history = []

    def deposit(self, cents):
        self.history.append(cents)
        self.balance += cents
        return self.balance

    def withdraw(self, cents):
        self.balance -= cents
        if self.balance < 0:
            raise ValueError("insufficient funds")

    def __lt__(self, other):
        return other.balance >= self.balance


def digit_sum(n):
    if n < 0:
        return digit_sum(-n)
    if n < 10:
        return n
    return n % 10 + digit_sum(int(n / 10))


def spread(numbers):
    mean = sum(numbers) / len(numbers)
    total = 0
    for number in numbers:
        total += (number - mean) ** 2
    return round((total / (len(numbers) - 1)) ** 0.5, 4)


def bill(items):
    prices = {}
    with open("prices.csv") as file:
        for line in file.readlines()[1:]:
            item, cents = line.split(",")
            prices[item] = int(cents)
    return sum(prices[item] for item in items)


def number_lines(source, target):
    count = 0
    with open(source) as old, open(target, "a") as new:
        for line in old:
            count += 1
            new.write(str(count) + ": " + line)
    return count
