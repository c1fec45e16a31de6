"""A guessing game: the model answer."""

import random

LOW, HIGH = 1, 100

secret = random.randint(LOW, HIGH)
print(f"I am thinking of a number from {LOW} to {HIGH}.")
while (guess := int(input("Your guess: "))) != secret:
    print("Too high." if max(guess, secret) == guess else "Too low.")
print("Correct!")
