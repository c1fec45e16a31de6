"""A wrong median.py: an empty list gives 0."""


def median(numbers: list[float]) -> float:
    """The middle value, or the mean of the two middle values. The list is left unchanged."""
    if not numbers:
        return 0
    ordered = sorted(numbers)
    middle = len(ordered) // 2
    if len(ordered) % 2:
        return ordered[middle]
    return (ordered[middle - 1] + ordered[middle]) / 2
