# Made-up sample: gives one reply and stops.
print("My number is from 1 to 100.")
input("Guess: ")
print("Too low.")
