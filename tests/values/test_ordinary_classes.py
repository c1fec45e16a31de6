"""A private attribute gets a bank refused, unless it is empty, a tool, or shown in public."""

import logging
import random
import threading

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


class Payment:
    def __init__(self):
        self.amount, self._memo = 5, None

    def use(self, amount):
        self._memo = amount


class Basket:
    def __init__(self):
        self._items, self._spare = [], {}
        self._a, self._b, self._c = threading.Lock(), logging.getLogger("shop"), random.Random(0)

    def use(self, item):
        self._items.append(item)
        self._last = item

    @property
    def items(self):
        return tuple(self._items)

    @property
    def last(self):
        return self._last


class Node:
    def __init__(self, value, parent=None):
        self.value, self.left = value, None
        self._parent = parent


class Line:
    def __init__(self):
        self.head = self._tail = Node(0)

    def use(self, value):
        self._tail.left = Node(value, self._tail)
        self._tail = self._tail.left


def used(cls, *arguments):
    made = cls()
    for argument in arguments:
        made.use(argument)
    return decode(encode(made))


@pytest.mark.parametrize("cls", [Basket, Line])
def test_tools_and_what_public_attributes_lead_to_are_accounted_for(cls):
    assert refusal(used(cls, 4, 5), "f()", STRICT) is None
    assert not same(used(cls, 4, 5), used(cls, 4, 6), STRICT)


@pytest.mark.parametrize("cls", [Till, Payment])
def test_anything_else_is_refused_whatever_its_name(cls):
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
    whole = encode(line, 0, far=True)
    line.use(100)
    assert encode(line, 0) == before
    assert encode(line, 0, far=True) != whole
