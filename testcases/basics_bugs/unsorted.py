"""A wrong median.py: it never sorts."""


def median(numbers: list[float]) -> float:
    """The middle value, or the mean of the two middle values. The list is left unchanged."""
    if not numbers:
        raise ValueError("an empty list has no median")
    ordered = list(numbers)
    middle = len(ordered) // 2
    if len(ordered) % 2:
        return ordered[middle]
    return (ordered[middle - 1] + ordered[middle]) / 2
