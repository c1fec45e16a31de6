"""Marks and comments by people: where they are kept, and what they come to for each student."""
