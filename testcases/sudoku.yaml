# Every group holds both answers, so a constant earns nothing, and balanced credit pays for work
# that is partly right. The 1×1 boards have groups of their own, so a slip there costs little. Each
# design rule has a small call and a 9×9 one, so a hard-coded size costs its cases and no more.
# What the handout leaves open is never asked.
format: 1
title: King's tour and Sudoku
reference: ../reference/sudoku.py
handout: ../handouts/sudoku.md
file: hw5.py
support: sudoku_cases.py

functions:
  isKingsTour:
    valid: valid_tour
    explain: explain_tour
    shrink: shrink_tour
    limits: {cpu: 300ms}
    groups:
      - name: 1×1 boards
        points: 3
        credit: balanced
        hint: A 1×1 tour has no moves, but its one number must still be right.
        cases:
          - {call: "isKingsTour([[1]])", returns: true}
          - {call: "isKingsTour([[2]])", returns: false}
          - isKingsTour([[0]])
          - isKingsTour([[-1]])
      - name: Moves on small boards
        points: 7
        credit: balanced
        hint: >-
          Each move, from the first to the last, goes one cell in one of 8 directions, and never
          around an edge. Remember that Python accepts an index of -1.
        cases:
          - call: isKingsTour([[3, 2, 1], [6, 4, 9], [5, 7, 8]])
            returns: true
          - call: isKingsTour([[1, 2, 3], [7, 4, 8], [6, 5, 9]])
            returns: false
          - call: isKingsTour([[1, 14, 15, 16], [13, 2, 7, 6], [12, 8, 3, 5], [11, 10, 9, 4]])
            returns: true
          - isKingsTour([[1, 2, 3], [4, 5, 6], [7, 8, 9]])
        generate: {with: small_moves}
      - name: Numbers on small boards
        points: 6
        credit: balanced
        hint: A tour uses each number from 1 to N*N exactly once.
        cases:
          - call: isKingsTour([[3, 2, 1], [6, 4, 0], [5, 7, 8]])
            returns: false
        generate: {with: small_numbers}
      - name: Moves on larger boards
        points: 5
        credit: balanced
        hidden: true
        reveal: true
        hint: Take the size from the board, and check every move, including the first and the last.
        generate: {with: large_moves}
      - name: Numbers on larger boards
        points: 4
        credit: balanced
        hidden: true
        reveal: true
        hint: Whatever the size, no number may be missing, repeated or out of range.
        generate: {with: large_numbers}

  areLegalValues:
    arguments: unchanged
    valid: valid_values
    explain: explain_values
    shrink: shrink_values
    limits: {cpu: 150ms}
    groups:
      - name: Lengths, and lists of one value
        points: 4
        credit: balanced
        hint: The length must be 1, 4, 9, 16 or a larger square. The empty list is not legal.
        cases:
          - {call: "areLegalValues([])", returns: false}
          - {call: "areLegalValues([0])", returns: true}
          - areLegalValues([1])
          - areLegalValues([2])
          - areLegalValues([-1])
          - areLegalValues([0.5])
          - areLegalValues(["1"])
          - areLegalValues([None])
        generate: {with: lengths}
      - name: Repeats and blanks
        points: 5
        credit: balanced
        hint: Only 0 may appear more than once. Two equal values need not be side by side.
        cases:
          - {call: "areLegalValues([4, 0, 1, 0])", returns: true}
          - {call: "areLegalValues([3, 1, 0, 3])", returns: false}
          # These have the sum of a full legal list.
          - areLegalValues([2, 3, 2, 3])
          - areLegalValues([1, 4, 4, 1])
          - areLegalValues([1, 2, 3, 5, 5, 5, 7, 8, 9])
        generate: {with: repeats}
      - name: Values out of range
        points: 4
        credit: balanced
        hint: Every value is from 0 to the length of the list, both included.
        generate: {with: ranges}
      - name: Values that are not integers
        points: 3
        credit: balanced
        hint: Check that a value is an integer before you compare it with a number.
        generate: {with: non_integers}
      - name: Longer lists
        points: 4
        credit: balanced
        hidden: true
        reveal: true
        hint: A list can hold 16, 25 or more values, and then a value can have two digits.
        generate: {with: long_lists}

  isLegalRow:
    valid: valid_unit
    explain: explain_row
    shrink: shrink_row
    limits: {cpu: 150ms}
    groups:
      - name: The row of a 1×1 board
        points: 1
        hint: A 1×1 board has one row, which may hold 0 or 1.
        cases:
          - isLegalRow([[0]], 0)
          - isLegalRow([[1]], 0)
          - isLegalRow([[2]], 0)
          - isLegalRow([[-1]], 0)
      - name: Rows of 4×4 boards
        points: 2
        credit: balanced
        hint: Only the row that is asked about matters. Row 0 is the top one.
        generate: {with: rows_4}
      - name: Rows of 9×9 boards
        points: 2
        credit: balanced
        hint: A row can be legal on a board that is not.
        cases:
          - {call: "isLegalRow(EXAMPLE, 0)", returns: true}
          - {call: "isLegalRow(put(EXAMPLE, 0, 6, 5), 0)", returns: false}
        generate: {with: rows_9}
      - name: Rows of larger boards
        points: 2
        credit: balanced
        hidden: true
        reveal: true
        hint: Boards are not always 9 by 9.
        generate: {with: large_rows}
    design:
      - calls: areLegalValues
        points: 3
        during: ["isLegalRow(DISTINCT_4, 2)", "isLegalRow(DISTINCT_9, 5)"]
        order: any
        obeys: false
        hint: Pass the row to areLegalValues, and return its answer.

  isLegalCol:
    valid: valid_unit
    explain: explain_col
    shrink: shrink_col
    limits: {cpu: 150ms}
    groups:
      - name: The column of a 1×1 board
        points: 1
        hint: A 1×1 board has one column, which may hold 0 or 1.
        cases:
          - isLegalCol([[0]], 0)
          - isLegalCol([[1]], 0)
          - isLegalCol([[2]], 0)
          - isLegalCol([[-1]], 0)
      - name: Columns of 4×4 boards
        points: 2
        credit: balanced
        hint: A column takes one value from every row. Column 0 is the left one.
        generate: {with: cols_4}
      - name: Columns of 9×9 boards
        points: 2
        credit: balanced
        hint: A column can be legal on a board that is not.
        cases:
          - {call: "isLegalCol(EXAMPLE, 0)", returns: true}
          - {call: "isLegalCol(put(EXAMPLE, 8, 0, 5), 0)", returns: false}
        generate: {with: cols_9}
      - name: Columns of larger boards
        points: 2
        credit: balanced
        hidden: true
        reveal: true
        hint: Boards are not always 9 by 9.
        generate: {with: large_cols}
    design:
      - calls: areLegalValues
        points: 3
        during: ["isLegalCol(DISTINCT_4, 1)", "isLegalCol(DISTINCT_9, 6)"]
        order: any
        obeys: false
        hint: Gather the column into one flat list, pass it to areLegalValues, and return its answer.

  isLegalBlock:
    valid: valid_unit
    explain: explain_block
    shrink: shrink_block
    limits: {cpu: 150ms}
    groups:
      - name: The block of a 1×1 board
        points: 1
        hint: A 1×1 board has one block, which may hold 0 or 1.
        cases:
          - isLegalBlock([[0]], 0)
          - isLegalBlock([[1]], 0)
          - isLegalBlock([[2]], 0)
          - isLegalBlock([[-1]], 0)
      - name: Blocks of 4×4 boards
        points: 4
        credit: balanced
        hint: Blocks are numbered across, then down. On a 4×4 board, block 1 is the top right one.
        generate: {with: blocks_4}
      - name: Blocks of 9×9 boards
        points: 4
        credit: balanced
        hint: On a 9×9 board, block 5 covers rows 3 to 5 and columns 6 to 8.
        cases:
          - {call: "isLegalBlock(EXAMPLE, 0)", returns: true}
          - {call: "isLegalBlock(put(EXAMPLE, 1, 1, 8), 0)", returns: false}
        generate: {with: blocks_9}
      - name: Blocks of larger boards
        points: 3
        credit: balanced
        hidden: true
        reveal: true
        hint: The side of a block is the square root of the side of the board.
        generate: {with: large_blocks}
    design:
      - calls: areLegalValues
        points: 3
        during: ["isLegalBlock(DISTINCT_4, 1)", "isLegalBlock(DISTINCT_9, 5)"]
        order: any
        obeys: false
        hint: Gather the block into one flat list, pass it to areLegalValues, and return its answer.

  isLegalSudoku:
    valid: valid_board
    explain: explain_board
    shrink: shrink_board
    limits: {cpu: 300ms}
    groups:
      - name: 1×1 boards
        points: 1
        hint: A 1×1 board is legal when it holds 0 or 1.
        cases:
          - isLegalSudoku([[0]])
          - isLegalSudoku([[1]])
          - isLegalSudoku([[2]])
          - isLegalSudoku([[-1]])
      - name: 4×4 boards
        points: 4
        credit: balanced
        hint: One illegal row, column or block is enough to make the board illegal.
        generate: {with: sudokus_4}
      - name: 9×9 boards
        points: 5
        credit: balanced
        hint: There are 9 rows, 9 columns and 9 blocks to check, and no other rule.
        cases:
          - {call: isLegalSudoku(EXAMPLE), returns: true}
          - {call: isLegalSudoku(CANONICAL), returns: true}
          - {call: isLegalSudoku(IRREGULAR), returns: true}
          - isLegalSudoku(parse("555555555 " * 9))  # every sum is 45
        generate: {with: sudokus_9}
      - name: Larger boards
        points: 4
        credit: balanced
        hidden: true
        reveal: true
        hint: A board has as many blocks as it has rows, whatever its size.
        limits: {cpu: 5s}  # enough for three nested loops over a 25×25 board
        generate: {with: large_sudokus}
    design:
      - calls: isLegalRow
        points: 2
        during: &whole_boards
          - isLegalSudoku(DISTINCT_4)
          - isLegalSudoku(DISTINCT_9)
          - isLegalSudoku(canonical(4))  # full, and so legal under a mistaken extra rule too
          - isLegalSudoku(CANONICAL)
        obeys: false
        hint: Call isLegalRow on every row, and return False if any is illegal.
      - calls: isLegalCol
        points: 2
        during: *whole_boards
        obeys: false
        hint: Call isLegalCol on every column, and return False if any is illegal.
      - calls: isLegalBlock
        points: 2
        during: *whole_boards
        obeys: false
        hint: Call isLegalBlock on every block, and return False if any is illegal.

verify:
  samples: ../submissions/sudoku
  trivial_share: 0
  marks:
    perfect: 100
    terse: 100
    course_template: 100
    slow_but_right: 100
    one_by_one: {isKingsTour: 22}
    endless_search: {isKingsTour: 12}
    repeated_blanks: {areLegalValues: 14.98}
    trusts_types: {areLegalValues: 16.6}
    sorts_values: {areLegalValues: 1}
    syntax_error: {isLegalCol: 0}
    blocks_down: {isLegalBlock: 2.5}
    nine_only: {isLegalBlock: 7, isLegalSudoku: 11.36}
    fourth_rule: {isLegalSudoku: 12.26}
    skips_blocks: {isLegalSudoku: 15.28}
    not_booleans: {isKingsTour: 0, isLegalSudoku: 6}
    misnamed: {isKingsTour: 0, isLegalCol: 0}
    no_helpers: {isLegalRow: 7, isLegalCol: 7, isLegalBlock: 12, isLegalSudoku: 14}
    tour_wraps: 21.88
    stubs: 0
    empty: 0
