"""Tests of a bank, which put its reference, samples and mutants through the real judge."""
