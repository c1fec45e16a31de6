# Made-up sample: exits with status 0 when there is nothing to add.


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
        return
    print("Total:", total)


if __name__ == "__main__":
    main()
