# Made-up sample: helpers for basics.py and adder.py. Only add_digits is under the ban on loops.
import csv


def add_digits(text):
    return int(text[0]) + add_digits(text[1:]) if text else 0


def read_prices(name):
    with open(name, newline="") as file:
        return {item: int(cents) for item, cents in list(csv.reader(file))[1:]}


def read_numbers():
    for line in iter(input, ""):
        try:
            yield int(line)
        except ValueError:
            print("Not a whole number: " + line)
