"""Private attributes that are no part of an object's content do not get a bank refused."""

import pytest

from grader.values.codec import decode, encode
from grader.values.compare import same
from grader.values.comparison import STRICT, Comparison
from grader.values.refusal import refusal


class Till:
    def __init__(self):
        self.total, self._sales = 0, 0

    def use(self, price):
        self._sales += 1
        self.total += price


class Disc:
    def __init__(self):
        self.radius = 2
        self._area = None

    def use(self, radius):
        self.radius, self._area = radius, None
        self.area()

    def area(self):
        if self._area is None:
            self._area = 3 * self.radius**2
        return self._area


class Powers:
    def __init__(self):
        self.base = 2
        self._known = {}

    def use(self, base):
        self.base = base
        self._known.clear()
        self.power(3)

    def power(self, n):
        if n not in self._known:
            self._known[n] = self.base**n
        return self._known[n]


class Node:
    def __init__(self, value, parent=None):
        self.value, self.left = value, None
        self._parent, self._height = parent, 1


class Line:
    def __init__(self):
        self.head = self._tail = Node(0)

    def use(self, value):
        self._tail.left = Node(value, self._tail)
        self._tail._height += 1
        self._tail = self._tail.left


class ReadTally(Till):
    def sales(self):
        return self._sales


class Clicker:
    def __init__(self):
        self.name, self._clicks = "door", 0

    def use(self, _):
        """Count a click."""
        self._clicks += 1


class FirstBid:
    def __init__(self):
        self.lot, self._bid = 1, None

    def use(self, amount):
        if self._bid is None:
            self._bid = amount
        return self._bid


class Register:
    def __init__(self):
        self.room, self._seats = 1, {}

    def use(self, pupil):
        if pupil not in self._seats:
            self._seats[pupil] = len(self._seats)
        return self._seats[pupil]


def used(cls, *arguments):
    made = cls()
    for argument in arguments:
        made.use(argument)
    return decode(encode(made))


@pytest.mark.parametrize("cls", [Till, Disc, Powers, Line])
def test_a_tally_a_cache_and_a_link_within_the_object_are_not_content(cls):
    assert refusal(used(cls, 4, 5), "f()", STRICT) is None
    assert not same(used(cls, 4, 5), used(cls, 4, 6), STRICT)


@pytest.mark.parametrize("cls", [ReadTally, Clicker, FirstBid, Register])
def test_content_that_only_looks_like_those_is_refused(cls):
    assert "private attribute" in refusal(used(cls, 4, 5), "f()", STRICT).problem


def test_the_far_end_of_a_long_chain_is_compared_under_the_tolerance():
    ours, theirs = (used(Line, *range(200), last) for last in (1.0, 1.001))
    assert refusal(ours, "f()", STRICT) is None
    assert same(ours, theirs, Comparison(tolerance=0.01))
    assert not same(ours, theirs, STRICT)
    assert same(ours, decode(encode(ours)), STRICT)


def test_a_long_ring_ends_where_it_links_back():
    line = Line()
    for value in range(100):
        line.use(value)
    unclosed = decode(encode(line))
    line._tail.left = line.head
    ring = decode(encode(line))
    assert refusal(ring, "f()", STRICT) is None
    assert not same(ring, unclosed, STRICT)


def test_a_chain_that_is_only_watched_is_not_walked_to_its_end():
    line = Line()
    for value in range(100):
        line.use(value)
    before = encode(line, 0)
    line.use(100)
    assert encode(line, 0) == before
