import json
import random
import tracemalloc
from collections import OrderedDict, deque, namedtuple
from decimal import Decimal
from fractions import Fraction
from itertools import count

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.values import codec
from grader.values.codec import MAX_DEPTH, MAX_TEXT, Unusable, decode, encode
from grader.values.standins import Array, Instance, Items

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
atoms = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.integers(-(2**200), 2**200),
    st.floats(allow_nan=False),
    st.complex_numbers(allow_nan=False),
    st.text(st.characters(codec=None)).filter(lambda text: json.loads(json.dumps(text)) == text),
    st.binary(),
    st.fractions(),
    st.decimals(allow_nan=False),
)
keys = atoms | st.tuples(atoms, atoms) | st.frozensets(atoms, max_size=3)
values = st.recursive(
    keys | st.sets(keys, max_size=4),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner),
    max_leaves=12,
)


def shape(value):
    parts = [shape(child) for child in codec.children(value)]
    return type(value).__name__, sorted(parts) if isinstance(value, set | frozenset) else parts


@seeded
@given(values)
def test_plain_data_crosses_with_its_value_and_its_types(value):
    text = encode(value)
    for copy in (decode(text), codec.revive(text)):
        assert (copy, shape(copy)) == (value, shape(value))
        assert encode(copy) == text


def test_equal_values_of_different_types_stay_apart():
    alike = [1, 1.0, True, 1 + 0j, Fraction(1), Decimal(1), "1", b"1", [1], (1,), {1}, deque([1])]
    assert len(set(map(encode, alike))) == len(alike)


def test_a_subclass_counts_as_what_it_holds_whatever_it_claims():
    lies = {"__eq__": lambda *_: True, "__iter__": lambda _: count(), "__hash__": lambda _: 0}
    for plain in (3, 2.5, "a", [1], (1,), {1}, {1: 2}):
        assert encode(type("Liar", (type(plain),), lies)(plain)) == encode(plain)
    assert decode(encode(type("Liar", (), lies)())) == Instance("Liar", {})
    assert decode(encode([namedtuple("P", "x")(1), OrderedDict(a=1)])) == [(1,), {"a": 1}]


def test_numpy_values_and_iterators_cross_as_data():
    assert encode([numpy.int8(3), numpy.bool_(True), numpy.float32(0.5)]) == "[3,true,0.5]"
    assert decode(encode(numpy.eye(1))) == Array("float64", [1, 1], [[1.0]])
    assert decode(encode(count(), 3)) == Items("iterator", [0, 1, 2], True)


def nested(depth, width=1):
    value = []
    for _ in range(depth):
        value = [value] * width
    return value


def circular():
    value = {}
    value["self"] = [value]
    return value


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (circular, "contains itself"),
        (lambda: nested(MAX_DEPTH + 1), "nested"),
        (lambda: nested(5, 1000), "too large"),
        (lambda: "x" * (MAX_TEXT + 1), "too large"),
        (lambda: 1 << 10**7, "too large"),
        (lambda: range(10**18), "too large"),
        (lambda: numpy.broadcast_to(0, (10**6, 10**6)), "too large"),
        (lambda: numpy.empty((10**7, 0)), "too large"),
    ],
)
def test_a_value_that_cannot_cross_is_refused_with_the_reason(make, words):
    with pytest.raises(Unusable, match=words):
        encode(make())


def survives(text):
    """Whether it decodes. If so, all that the judge does with values must work on it."""
    try:
        value = decode(text)
    except Unusable:
        return False
    assert value == value or "nan" in repr(value).lower()
    repr(value)
    assert len(encode(value)) <= 30 * len(text)
    return True


def forged(rng, depth):
    leaves = [0, -1, 2**64, 1.5, None, True, "", "a", "0x10", "nan", "sNaN", "1e999999", "\ud800"]
    if depth == 0 or rng.random() < 0.25:
        return rng.choice(leaves)
    items = [forged(rng, depth - 1) for _ in range(rng.randrange(4))]
    if rng.random() < 0.3:
        return items
    typed = [
        ["a", items],
        ["a", items, True],
        ["a", items, items],
        items,
        items,
        rng.choice(leaves),
    ]
    return {rng.choice([*codec._TAGS, "other"]): rng.choice(typed)}


@pytest.mark.parametrize("seed", range(4))
def test_forged_tags_decode_or_are_refused(seed):
    rng = random.Random(seed)
    assert {survives(json.dumps(forged(rng, 4))) for _ in range(3000)} == {True, False}


def test_damaged_text_decodes_or_is_refused():
    rng = random.Random(0)
    whole = encode([{(1, "a"): {2.5, None}}, b"x", Fraction(1, 3), 2**70, Decimal("1.5"), range(2)])
    seen = set()
    for _ in range(5000):
        at = rng.randrange(len(whole))
        patch = "".join(rng.choices('[]{}",:\\-019eN\0', k=rng.randrange(3)))
        seen.add(survives(whole[:at] + patch + whole[at + rng.randrange(3) :]))
    assert seen == {True, False}


COLLIDING = [n * (2**61 - 1) for n in range(1000)]
COSTLY = {
    "deep lists": "[" * 500_000 + "]" * 500_000,
    "fairly deep lists": "[" * 200 + "]" * 200,
    "deep tags": '{"tuple":[' * 100 + "]}" * 100,
    "long digits": "9" * 1_000_000,
    "long integer": json.dumps({"int": "f" * 1_000_000}),
    "long fraction": json.dumps({"fraction": [{"int": "f" * 200_000}, {"int": "d" * 199_999}]}),
    "huge exponent": '{"decimal":"1e999999999999"}',
    "colliding keys": json.dumps({"set": COLLIDING}),
    "too long": '"' + "x" * MAX_TEXT + '"',
    "odd attribute names": '{"instance":["a",[1,2]]}',
    "odd array shape": '{"array":["a",["b"],[]]}',
}


@pytest.mark.parametrize("text", COSTLY.values(), ids=COSTLY)
def test_text_that_would_be_costly_or_confusing_is_refused(text):
    with pytest.raises(Unusable):
        decode(text)


def test_decoding_takes_memory_in_proportion_to_the_text():
    text = "[" + ",".join(['{"set":[]}', "[]"] * 5000) + "]"
    tracemalloc.start()
    try:
        decode(text)
        assert tracemalloc.get_traced_memory()[1] < 50 * len(text)
    finally:
        tracemalloc.stop()
