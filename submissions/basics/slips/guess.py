# Made-up sample: its two replies are the wrong way round.
import random

number = random.randrange(100) + 1
print("Guess my number, from 1 to 100!")
while True:
    guess = int(input("> "))
    if guess > number:
        print("Too low.")
    elif guess < number:
        print("Too high.")
    else:
        print("Correct!")
        break
