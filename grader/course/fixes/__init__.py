"""The search for the smallest edit that makes a wrong function pass. No mark depends on it.

`finder` leads the way for one submission, and `whole_class` for a run.
"""
