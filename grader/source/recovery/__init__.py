"""Keeping what parses of a file that has syntax errors."""
