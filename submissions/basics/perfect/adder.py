# Made-up sample: right, with a prompt of its own.
import sys


def main():
    total = count = 0
    while True:
        line = input("Next number, or Enter to stop? ")
        if line == "":
            break
        if line.lstrip("-").isdigit():
            total += int(line)
            count += 1
        else:
            print("Not a whole number:", line)
    if count == 0:
        print("Nothing to add.")
        sys.exit(1)
    print("Total:", total)


if __name__ == "__main__":
    main()
