"""The web application in which staff mark by hand, beside the automatic marks."""
