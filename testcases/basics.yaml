# A tour of the vocabulary beyond plain functions: a class, recursion, files, programs and tests.
format: 1
title: Python basics
reference: ../reference/basics
handout: ../handouts/basics.md
file: basics.py
support: basics_cases.py
publish: [basics_game.py]
provide: [prices.csv]
limits: {cpu: 250ms}

functions:
  Account:
    groups:
      - name: Opening an account
        points: 3
        hint: Keep both arguments as attributes. The balance is 0 unless one is given.
        cases:
          - steps:
              - account = Account("Ada", 250)
              - {run: account.owner, returns: Ada}
              - {run: account.balance, returns: 250}
          - steps:
              - account = Account("Grace")
              - account.owner
              - {run: account.balance, returns: 0}
      - name: Deposits
        points: 4
        hint: A deposit adds to the balance of that one account.
        cases:
          - steps:
              - first, second = Account("Ada", 100), Account("Grace", 7)
              - _ = first.deposit(50)  # an assignment, so what deposit returns is not compared
              - _ = first.deposit(25)
              - {run: first.balance, returns: 175}
              - second.balance

  Account.withdraw:
    groups:
      - name: Withdrawals
        points: 3
        hint: The whole balance may be withdrawn.
        cases:
          - steps:
              - account = Account("Ada", 100)
              - _ = account.withdraw(30)
              - {run: account.balance, returns: 70}
              - _ = account.withdraw(70)
              - account.balance
        generate: {with: histories, count: 3}
      - name: Refusing an overdraft
        points: 3
        hint: Raise ValueError before you change the balance.
        cases:
          - steps:
              - account = Account("Ada", 100)
              - {run: account.withdraw(101), raises: ValueError}
              - {run: account.balance, returns: 100}
          - steps:
              - account = Account("Grace")
              - {run: account.withdraw(1), raises: ValueError}

  Account.__lt__:
    groups:
      - name: Comparing accounts
        points: 4
        hint: One account is less than another when its balance is strictly smaller.
        cases:
          - steps:
              - poor, rich = Account("Grace", 5), Account("Ada", 10)
              - {run: poor < rich, returns: true}
              - {run: rich < poor, returns: false}
              - poor < Account("Mary", 5)
              - "[account.owner for account in sorted([rich, poor])]"

  digit_sum:
    require: recursion
    forbid: {constructs: [loops, comprehensions]}
    valid: valid_integer
    groups:
      - name: Short numbers
        points: 4
        hint: n % 10 is the last digit, and n // 10 is the rest.
        cases:
          - {call: digit_sum(472), returns: 13}
          - digit_sum(0)
          - digit_sum(1)
          - digit_sum(9)
          - digit_sum(10)
          - digit_sum(99)
          - digit_sum(1005)
      - name: Long numbers
        points: 4
        hidden: true
        hint: Stay with integers. A float keeps only about 16 digits.
        generate: {with: long_numbers}
      - name: Negative numbers
        points: 2
        extra: true
        hint: The sign is not a digit.
        cases:
          - {call: digit_sum(-472), returns: 13}
          - digit_sum(-1)
          - digit_sum(-90)

  spread:
    arguments: unchanged
    compare: {tolerance: 0.001, numbers: any}
    valid: valid_numbers
    groups:
      - name: Standard deviations
        points: 6
        hint: Divide by the number of values, not by one less, and then take the square root.
        cases:
          - {call: "spread([2, 4, 4, 4, 5, 5, 7, 9])", returns: 2.0}
          - {call: "spread([1, 2, 4])", returns: 1.247}
          - spread([3.5])
        generate: {with: measurements, count: 5}

  bill:
    arguments: unchanged
    valid: valid_basket
    groups:
      - name: Known items
        points: 4
        hint: Skip the heading of prices.csv, and count an item as often as it is in the list.
        cases:
          - {call: 'bill(["apple", "milk", "apple"])', returns: 205}
          - bill(["pineapple"])
          - bill([])
        generate: {with: baskets, count: 4}
      - name: Unknown items
        points: 1
        hint: Raise KeyError for an item that is not in the file, as a dictionary does.
        cases:
          - {call: 'bill(["tea", "caviar"])', raises: KeyError}
          - bill(["tea"])

  number_lines:
    compare: {whitespace: trailing}
    groups:
      - name: Numbered copies
        points: 4
        hint: Each line is its number, a colon, a space and the text. Return the count.
        cases:
          - call: number_lines("poem.txt", "out.txt")
            files: {poem.txt: "roses\nviolets\n"}
            writes: {out.txt: "1: roses\n2: violets\n"}
            returns: 2
          - call: number_lines("code.txt", "numbered.txt")
            files: {code.txt: "if x:\n    y\n\nif x:\n"}
            writes: [numbered.txt]
          - call: number_lines("letters.txt", "out.txt")
            files: {letters.txt: "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk\n"}
            writes: [out.txt]
      - name: Awkward files
        points: 2
        hint: The source may be empty or lack its last newline, and the target may exist already.
        cases:
          - call: number_lines("empty.txt", "out.txt")
            files: {empty.txt: ""}
            writes: [out.txt]
          - call: number_lines("note.txt", "out.txt")
            files: {note.txt: "first\nlast", out.txt: "an old copy\n"}
            writes: [out.txt]

  adder:
    program: true
    file: adder.py
    compare: {whitespace: trailing}
    groups:
      - name: Adding up
        points: 4
        hint: Read until an empty line, and then print the total once. A total can be 0.
        cases:
          - {input: ["3", "4", ""], prints: "Total: 7\n"}
          - {input: ["5", "0", "-5", ""]}
        generate: {with: typed_numbers, count: 3}
      - name: Bad or no input
        points: 4
        hint: Report a bad line and carry on. With no numbers at all, end with sys.exit(1).
        cases:
          - {input: ["3", "four", "2.5", "5", ""]}
          - {input: ["1", "3-4", "-", ""]}
          - {input: [""], prints: "Nothing to add.\n", exits: 1}
          - {input: ["none", ""], exits: 1}

  guess:
    program: true
    file: guess.py
    check: was_won
    groups:
      - name: Playing
        points: 4
        hint: Reply to every guess, and stop once it is right.
        cases: [{input: {with: halving}}, {input: {with: halving}}, {input: {with: halving}}]

  median_tests:
    file: test_median.py
    tests_of: median.py
    groups:
      - name: Known bugs
        points: 4
        credit: proportional
        catches:
          - {file: basics_bugs/unsorted.py, hint: Try a list that is not in order.}
          - {file: basics_bugs/upper_middle.py, hint: Try an even number of values.}
          - {file: basics_bugs/sorts_in_place.py, hint: Look at the list after the call.}
          - {file: basics_bugs/empty_is_zero.py, hint: Try an empty list.}

rubric:  # marked by people, with `grader review`
  - name: Readability
    points: 5
    items:
      - {name: Names that do not say what they hold, points: -2}
      - {name: A function has no docstring, points: -1}
      - {name: Unused code or debugging output is left in, points: -1}
  - name: Design
    points: 3
    items:
      - {name: The same logic is written twice, points: -1}
      - {name: A file is opened and never closed, points: -1}
      - {name: An except clause hides every error, points: -1}

verify:
  samples: ../submissions/basics
  trivial_share: 0
  marks:
    perfect: 60
    several_files: 58
    notebook: 44
    slips: {Account.withdraw: 3, Account.__lt__: 0, digit_sum: 6, spread: 0, number_lines: 4, adder: 4,
            guess: 0, median_tests: 1}
    shortcuts: {digit_sum: 0, number_lines: 0, adder: 4, guess: 0, median_tests: 0}
