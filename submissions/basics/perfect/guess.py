# Made-up sample: a right game.
import random

number = random.randrange(100) + 1
print("Guess my number, from 1 to 100!")
while True:
    guess = int(input("> "))
    if guess < number:
        print("Too low.")
    elif guess > number:
        print("Too high.")
    else:
        print("Correct!")
        break
