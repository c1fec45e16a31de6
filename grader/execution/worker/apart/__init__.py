"""The boundary between a suite's tests and the code that they test, each in a worker of its own.

`link` carries one side's uses to the other, and `exchange` the values in them. Data is copied, and
any other object is reached through one of `handles`. The side that holds the staff's files is kept
by `guard`. `tests_side` and `code_side` set each worker up.
"""
