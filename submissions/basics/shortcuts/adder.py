# Made-up sample: crashes on a line that is not a number.
import sys


def main():
    total = count = 0
    while True:
        line = input("Next number, or Enter to stop? ")
        if line == "":
            break
        total += int(line)
        count += 1
    if count == 0:
        print("Nothing to add.")
        sys.exit(1)
    print("Total:", total)


if __name__ == "__main__":
    main()
