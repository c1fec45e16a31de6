"""Inputs beyond a bank's own: which are valid, and simpler or nearby ones."""
