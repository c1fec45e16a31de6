"""Add up whole numbers until an empty line: the model answer."""

import sys

numbers: list[int] = []
while text := input("Number: "):
    try:
        numbers.append(int(text))
    except ValueError:
        print(f"Not a whole number: {text}")
if not numbers:
    print("Nothing to add.")
    sys.exit(1)
print(f"Total: {sum(numbers)}")
