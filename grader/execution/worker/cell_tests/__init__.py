"""Tests that `grader new` has carried over from Otter, nbgrader and OK.

They are a suite like any other: pytest collects them, and they run apart from the code. The files
that `grader new` writes import `registry` as `grader_cells`, and kits store those files, so the
names and parameters of `Notebook` and `Modules` may be added to but not changed.
"""
