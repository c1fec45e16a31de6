"""The basics bank's support file: generators, and what counts as a valid input."""

from collections.abc import Iterator
from random import Random

ITEMS = ["apple", "bread", "milk", "olive oil", "pineapple", "tea"]


def histories(rng: Random) -> Iterator[dict[str, list[str]]]:
    """Scenarios of deposits and withdrawals, none of which overdraws the account."""
    while True:
        balance = rng.randrange(500)
        steps = [f"account = Account('Ada', {balance})"]
        for _ in range(3):
            paid_in = rng.randint(1, 500)
            taken = rng.randint(1, balance + paid_in)
            balance += paid_in - taken
            steps += [f"_ = account.deposit({paid_in})", f"_ = account.withdraw({taken})"]
        yield {"steps": [*steps, "account.balance"]}


def long_numbers(rng: Random) -> Iterator[tuple[int]]:
    """From 3 digits to more than a float can hold, which shows up a / in place of //."""
    for digits in range(3, 30, 3):
        yield (rng.randrange(10 ** (digits - 1), 10**digits),)


def measurements(rng: Random) -> Iterator[tuple[list[float]]]:
    while True:
        yield ([round(rng.uniform(-50, 50), 2) for _ in range(rng.randint(2, 9))],)


def baskets(rng: Random) -> Iterator[tuple[list[str]]]:
    yield (ITEMS,)
    while True:
        yield (rng.choices(ITEMS, k=rng.randint(2, 8)),)


def typed_numbers(rng: Random) -> Iterator[dict[str, list[str]]]:
    while True:
        yield {"input": [str(rng.randint(-99, 99)) for _ in range(rng.randint(1, 6))] + [""]}


def valid_integer(n: object) -> bool:
    return type(n) is int


def valid_numbers(numbers: object) -> bool:
    return (
        isinstance(numbers, list)
        and len(numbers) > 0
        and all(type(number) in (int, float) for number in numbers)
    )


def valid_basket(items: object) -> bool:
    return isinstance(items, list) and all(item in ITEMS for item in items)
