# Made-up sample: digit_sum gives right answers with a forbidden loop, and number_lines prints
# instead of writing the file.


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
        if self.balance - cents < 0:
            raise ValueError("insufficient funds")
        return self.deposit(-cents)

    def __lt__(self, other):
        return other.balance > self.balance


def digit_sum(n):
    total = 0
    for digit in str(abs(n)):
        total += int(digit)
    return total


def spread(numbers):
    mean = sum(numbers) / len(numbers)
    total = 0
    for number in numbers:
        total += (number - mean) ** 2
    return round((total / len(numbers)) ** 0.5, 4)


def bill(items):
    prices = {}
    with open("prices.csv") as file:
        for line in file.readlines()[1:]:
            item, cents = line.split(",")
            prices[item] = int(cents)
    return sum(prices[item] for item in items)


def number_lines(source, target):
    count = 0
    with open(source) as old:
        for line in old:
            count += 1
            print(str(count) + ": " + line, end="")
    return count
