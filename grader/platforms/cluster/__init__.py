"""Grading on Dask `distributed`, with no shared file system.

`client` runs beside the command, `node` in each Dask worker, and `job` in a process that one of
the worker's threads keeps. Only `client` imports Dask.
"""
