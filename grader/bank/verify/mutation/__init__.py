"""Mutants of the reference, and whether the bank catches them."""
