# Made-up sample: tests only lists that are already sorted, and one test is wrong.
from median import median


def test_three():
    assert median([1, 2, 3]) == 2


def test_two():
    assert median([1, 2]) == 1.5


def test_empty():
    assert median([]) == 0
