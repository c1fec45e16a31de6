# Made-up sample: right, in files that import one another. It recurses through a helper, and does
# not try the extra credit.
from pathlib import Path
from statistics import pstdev

from accounts import Account
from tools import add_digits, read_prices


def digit_sum(n):
    return add_digits(str(n))


def spread(numbers):
    return pstdev(numbers)


def bill(items):
    prices = read_prices("prices.csv")
    return sum(map(lambda item: prices[item], items))


def number_lines(source, target):
    lines = Path(source).read_text().splitlines()
    Path(target).write_text("".join(f"{i + 1}: {line}\n" for i, line in enumerate(lines)))
    return len(lines)
