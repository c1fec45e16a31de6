"""The grader packed to run inside Gradescope.

`build` makes the upload zip. `entry` is what that zip runs, and `results` is what it writes.
"""
