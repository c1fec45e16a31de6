"""Jupyter notebooks, read and run as IPython would, on the standard library alone."""
