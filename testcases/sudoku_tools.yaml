format: 1
title: Working with solved grids
reference: ../reference/sudoku_tools.py
handout: ../handouts/sudoku_tools.md
file: grids.py
support: sudoku_tools_cases.py
publish: [sudoku_tools_checks.py]
limits: {cpu: 250ms}

functions:
  row:
    arguments: unchanged
    valid: valid_index
    explain: explain_row
    groups:
      - name: Every row
        points: 4
        hint: Return the nine values as a list, from left to right.
        cases:
          - call: row(IRREGULAR, 1)
            returns: [2, 7, 9, 1, 4, 5, 6, 8, 3]
        generate: {with: every_index}

  col:
    arguments: unchanged
    valid: valid_index
    explain: explain_col
    groups:
      - name: Every column
        points: 4
        hint: Return the nine values as a list, from top to bottom.
        cases:
          - call: col(IRREGULAR, 1)
            returns: [1, 7, 3, 2, 4, 6, 8, 5, 9]
        generate: {with: every_index}

  box:
    arguments: unchanged
    valid: valid_index
    explain: explain_box
    groups:
      - name: Boxes on the diagonal
        points: 3
        hint: Read a box row by row, into one flat list.
        cases:
          - call: box(IRREGULAR, 0)
            returns: [5, 1, 6, 2, 7, 9, 8, 3, 4]
          - box(IRREGULAR, 4)
          - box(IRREGULAR, 8)
      - name: Every box
        points: 5
        hint: Boxes are numbered down, then across, so box 1 is below box 0.
        cases:
          - call: box(IRREGULAR, 1)
            returns: [9, 2, 3, 1, 4, 5, 7, 6, 8]
        generate: {with: every_index}

  validate:
    arguments: unchanged
    raises: ValueError
    valid: valid_integers
    explain: explain_validate
    groups:
      - name: Raises for a bad grid, and only then
        points: 6
        credit: balanced
        hint: Raise the ValueError; do not return or print it. Return nothing for a solved grid.
        cases:
          - {call: validate(CANONICAL), returns: null}
          - validate(IRREGULAR)
        generate: [{with: bad_rows}, {with: bad_columns}, {with: bad_boxes}]
      - name: Names a bad row
        points: 4
        compare: {message: compare}
        hint: Check all nine rows before any column, and word the message as the handout does.
        cases:
          - call: validate(put(CANONICAL, 2, 0, 9))
            raises:
              type: ValueError
              message: "row 2 is invalid: [9, 8, 9, 1, 2, 3, 4, 5, 6]"
        generate: {with: bad_rows, seed: 1}
      - name: Names a bad column
        points: 4
        compare: {message: compare}
        hint: Check all nine columns before any box. The message says "column", in full.
        generate: {with: bad_columns, seed: 1}
      - name: Names a bad box
        points: 4
        hidden: true
        reveal: true
        compare: {message: compare}
        hint: A box can be bad when every row and column is good. Name the lowest-numbered one.
        generate: {with: bad_boxes, seed: 1}
    design:
      - calls: row
        points: 2
        during: [validate(IRREGULAR)]
        obeys: &bad_unit [1, 1, 3, 4, 5, 6, 7, 8, 9]
        hint: Get each row from row(grid, i).
      - calls: col
        points: 2
        during: [validate(IRREGULAR)]
        obeys: *bad_unit
        hint: Get each column from col(grid, i).
      - calls: box
        points: 2
        during: [validate(IRREGULAR)]
        obeys: *bad_unit
        hint: Get each box from box(grid, i).

  transpose:
    arguments: unchanged
    new_object: true
    valid: valid_grid
    groups:
      - name: Rows become columns
        points: 6
        hint: Return a list of lists. Note that zip gives tuples.
        cases: [transpose(CANONICAL)]
        generate: {with: grids, count: 3}

  mirror:
    arguments: unchanged
    new_object: true
    valid: valid_mirror
    groups:
      - name: Top to bottom
        points: 3
        hint: In the horizontal axis the top row goes to the bottom. Copy each row as well.
        cases: ['mirror(CANONICAL, "horizontal")', 'mirror(IRREGULAR, "horizontal")']
      - name: Left to right
        points: 3
        hint: In the vertical axis each row is reversed.
        cases: ['mirror(CANONICAL, "vertical")', 'mirror(IRREGULAR, "vertical")']
      - name: Other grids
        points: 2
        hidden: true
        hint: Both axes must work on any grid of digits, solved or not.
        generate: {with: mirrors, count: 6}

  relabel:
    arguments: unchanged
    new_object: true
    valid: valid_relabelling
    groups:
      - name: Every digit is replaced once
        points: 6
        hint: Look each cell up once. Replacing one digit at a time replaces some cells twice.
        cases:
          - "relabel(CANONICAL, {digit: digit % 9 + 1 for digit in DIGITS})"
          - "relabel(IRREGULAR, {digit: digit for digit in DIGITS})"
        generate: {with: relabellings, count: 3}

  swap_bands:
    arguments: unchanged
    new_object: true
    valid: valid_swap
    groups:
      - name: Every pair of bands
        points: 6
        hint: Band 1 is rows 3 to 5. Build new rows, even when a and b are the same.
        generate: {with: every_swap}

  swap_stacks:
    arguments: unchanged
    new_object: true
    valid: valid_swap
    groups:
      - name: Every pair of stacks
        points: 6
        hint: Stack 1 is columns 3 to 5. Build new rows, even when a and b are the same.
        generate: {with: every_swap}

  scramble:
    arguments: unchanged
    check: is_another_solved_grid
    valid: valid_scramble
    groups:
      - name: Another solved grid
        points: 8
        hint: Use moves that keep a grid solved, and make sure that no seed leaves it as it was.
        cases:
          - scramble(CANONICAL, 1)
          - scramble(IRREGULAR, 1)
          # One fixed solved grid would pass every other case.
          - steps:
              - once = scramble(CANONICAL, 1)
              - (once, scramble(once, 1))
            check: is_scrambled_again
        generate: {with: scrambles}

  format_grid:
    arguments: unchanged
    compare: {whitespace: trailing}
    valid: valid_grid
    groups:
      - name: The layout
        points: 7
        hint: One space between digits, three between boxes, and a blank line between bands.
        cases:
          - call: format_grid(CANONICAL)
            returns: |-
              1 2 3   4 5 6   7 8 9
              4 5 6   7 8 9   1 2 3
              7 8 9   1 2 3   4 5 6

              2 3 4   5 6 7   8 9 1
              5 6 7   8 9 1   2 3 4
              8 9 1   2 3 4   5 6 7

              3 4 5   6 7 8   9 1 2
              6 7 8   9 1 2   3 4 5
              9 1 2   3 4 5   6 7 8
        generate: {with: grids, count: 3}

  parse_grid:
    valid: valid_text
    groups:
      - name: Text back to a grid
        points: 5
        hint: Skip the blank lines, and turn each digit into an integer.
        cases: [parse_grid(as_text(CANONICAL))]
        generate: {with: texts, count: 3}

  has_disjoint_groups:
    arguments: unchanged
    valid: valid_grid
    explain: explain_groups
    groups:
      - name: Solved grids
        points: 5
        credit: balanced
        hint: For each of the nine positions in a box, gather that cell from all nine boxes.
        cases:
          - {call: has_disjoint_groups(CANONICAL), returns: true}
          - {call: has_disjoint_groups(IRREGULAR), returns: false}
        generate: {with: solved_for_groups}
      - name: Grids that are not solved
        points: 3
        credit: balanced
        hidden: true
        reveal: true
        hint: Judge the fourth rule alone, at every position and in every box.
        generate: {with: one_bad_group}

verify:
  samples: ../submissions/sudoku_tools
  trivial_share: 0
  marks:
    perfect: 100
    boxes_across: {box: 3}
    own_message: {validate: 12}
    one_loop: {validate: 16}
    returns_error: {validate: 0}
    shares_rows: {mirror: 3, relabel: 0, swap_bands: 0}
    unlucky_scramble: {transpose: 0, scramble: 0, format_grid: 0}
    half_done: 16
  waive:
    - mutant: "row: list(grid[i]) -> grid[i]"
      reason: The handout does not ask for a copy of the row.
    - mutant: "swap_stacks: swap_bands(transpose(grid), a, b) -> swap_bands(transpose(grid), b, a)"
      reason: Swapping a with b is swapping b with a.
