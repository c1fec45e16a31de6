# Made-up sample: a right game, with another prompt.
import random

number = random.randrange(100) + 1
print("Guess my number, from 1 to 100!")
while True:
    guess = int(input("Guess? "))
    if guess < number:
        print("Too low.")
    elif guess > number:
        print("Too high.")
    else:
        print("Correct!")
        break
