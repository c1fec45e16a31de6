"""The model tests of `median`."""

import pytest
from median import median


def test_an_odd_number_of_values_in_any_order():
    assert median([7]) == 7
    assert median([9, 1, 20, 4, 2]) == 4


def test_an_even_number_of_values():
    assert median([8, 1, 2, 5]) == 3.5


def test_the_list_is_left_alone():
    numbers = [3, 1, 2]
    median(numbers)
    assert numbers == [3, 1, 2]


def test_an_empty_list_is_refused():
    with pytest.raises(ValueError):
        median([])
