"""Scoring one function: running its cases, with follow-through, and adding up its marks."""
