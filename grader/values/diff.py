"""The first difference that counts between two values: in words, and as a place in their source.

What the bank lets pass, such as another order or a float within its tolerance, is passed over.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from grader.values.codec import encode
from grader.values.compare import items_of, normal, same, same_kind
from grader.values.comparison import Comparison
from grader.values.english import clip, count
from grader.values.kinds.base import Differs, DiffersInside
from grader.values.kinds.table import kind_for
from grader.values.pairing import without_twin
from grader.values.render import kind_of, scrub_volatile, to_source
from grader.values.standins import Instance

_QUOTED = 50  # characters of a part within a sentence
_COMPARED = 100  # items without an exact twin, on each side


class FirstDifference(NamedTuple):
    """A difference in words, and where it is in the source of each value."""

    told: str  # empty where the two values say it all
    expected_at: int = 0
    actual_at: int = 0
    parts: tuple[Any, Any] | None = (
        None  # the two values, perhaps inner ones, that a kind told apart
    )


def _short(value: Any) -> str:
    return clip(scrub_volatile(to_source(value)[:1000]), _QUOTED)


def parting(expected: str, actual: str, how: Comparison) -> tuple[int, int]:
    """Find where two texts part, passing over whitespace or case if the bank does."""
    unlike = (at for at, (a, b) in enumerate(zip(expected, actual, strict=False)) if a != b)
    ours = theirs = next(unlike, min(len(expected), len(actual)))
    spare = {"exact": "", "trailing": r"[^\S\n]+$"}.get(how.whitespace, r"\s+")
    blank = re.compile(spare, re.MULTILINE).match
    while how.whitespace != "exact" or how.case == "ignore":
        ours, theirs = (
            found.end() if (found := blank(text, at)) else at
            for text, at in ((expected, ours), (actual, theirs))
        )
        a, b = expected[ours : ours + 1], actual[theirs : theirs + 1]
        if not a or (a.casefold() != b.casefold() if how.case == "ignore" else a != b):
            break
        ours, theirs = ours + 1, theirs + 1
    return ours, theirs


def _of_lines(expected: str, actual: str, how: Comparison) -> str:
    ours, theirs = (text.removesuffix("\n").split("\n") for text in (expected, actual))
    if how.whitespace in ("collapse", "ignore") or len(ours) == len(theirs) == 1:
        return ""
    for number, (a, b) in enumerate(zip(ours, theirs, strict=False), 1):
        if normal(a, how) != normal(b, how):
            is_long = max(len(a), len(b)) > _QUOTED
            return f"Line {number} " + (
                "differs." if is_long else f"is {_short(b)}, but should be {_short(a)}."
            )
    if len(ours) > len(theirs):
        return f"Line {len(theirs) + 1}, {_short(ours[len(theirs)])}, is missing."
    if len(ours) < len(theirs):
        return f"Line {len(ours) + 1}, {_short(theirs[len(ours)])}, should not be there."
    return ""


def _start(value: Any, index: int | None) -> int:
    """Find where a part starts in a value's source. A dict's parts are its keys and values."""
    if type(value) is dict:
        parts = [part for pair in value.items() for part in pair]
    elif type(value) is Instance:
        parts = list(value.attributes.values())
    elif type(value) in (set, frozenset):
        parts = list(value)
    elif (items := items_of(value)) is not None:
        parts = list(items)
    else:
        return 0
    text = to_source(value)
    if index is None or index >= len(parts):
        return len(text) - 1
    if type(value) in (set, frozenset):  # shown sorted
        found = re.search(rf"(?<=[{{ ]){re.escape(to_source(parts[index]))}[,}}]", text)
        return found.start() if found else 0
    at = text.find("(") + 1 if type(value) not in (list, tuple, dict) else 0
    if type(value) is not Instance:
        at += 1
    for part in parts[:index]:
        at = text.find(shown := to_source(part), at) + len(shown)
    return max(0, text.find(to_source(parts[index]), at))


def _unmatched(ours: Sequence[Any], theirs: Sequence[Any], how: Comparison) -> list[int | None]:
    """Find, for each side, its first item that has no partner on the other."""
    texts = [[encode(item) for item in side] for side in (ours, theirs)]
    twins = Counter(texts[0]) & Counter(texts[1])
    lone = [without_twin(side, twins) for side in texts]
    missing, extra = [], lone[1][:_COMPARED]
    for n in lone[0][:_COMPARED]:
        partner = next((m for m in extra if same(ours[n], theirs[m], how)), None)
        if partner is None:
            missing.append(n)
        else:
            extra.remove(partner)
    if how != Comparison() and max(map(len, lone)) > _COMPARED:
        return [None, None]
    return [next(iter(side), None) for side in (missing, extra)]


class _Search:
    def __init__(self, expected: Any, actual: Any, how: Comparison, path: str) -> None:
        self._expected, self._actual = expected, actual
        self._how = how
        self._path = path
        self._it = f"At {path} it" if path else "It"

    def _found(
        self, told: str, ours: int | None = None, theirs: int | None = None
    ) -> FirstDifference:
        places = _start(self._expected, ours), _start(self._actual, theirs)
        return FirstDifference(f"{self._it} {told}.", *places)

    def _within(self, step: str, a: Any, b: Any, ours: int, theirs: int) -> FirstDifference:
        inner = mismatch(a, b, self._how, self._path + step)
        return FirstDifference(
            inner.told,
            _start(self._expected, ours) + inner.expected_at,
            _start(self._actual, theirs) + inner.actual_at,
            inner.parts,
        )

    def members(
        self, ours: Sequence[Any], theirs: Sequence[Any], keys: bool = False
    ) -> FirstDifference:
        how = self._how.for_items()
        missing, extra = _unmatched(ours, theirs, how)
        the_key, key = ("the key ", "key ") if keys else ("", "")
        told = []
        if missing is not None:
            is_short = any(same(ours[missing], item, how) for item in theirs)
            verb = "needs another" if is_short else "lacks"
            told.append(f"{verb} {the_key}{_short(ours[missing])}")
        if extra is not None:
            told.append(f"has an extra {key}{_short(theirs[extra])}")
        if not told:
            return FirstDifference("")
        stride = 2 if keys else 1
        at = (None if n is None else n * stride for n in (missing, extra))
        return self._found(", and ".join(told), *at)

    def entries(self) -> FirstDifference:
        expected, actual = self._expected, self._actual
        places = {key: n for n, key in enumerate(actual)}
        for n, (key, value) in enumerate(expected.items()):
            if key in actual and not same(value, actual[key], self._how):
                step = f"[{_short(key)}]"
                return self._within(step, value, actual[key], 2 * n + 1, 2 * places[key] + 1)
        return self.members(list(expected), list(actual), keys=True)

    def of_kind(self, found: Differs | DiffersInside) -> FirstDifference:
        if isinstance(found, DiffersInside):
            return self._within(*found)
        return self._found(*found)._replace(parts=(self._expected, self._actual))

    def sequence(self, ours: Sequence[Any], theirs: Sequence[Any]) -> FirstDifference:
        expected, actual = self._expected, self._actual
        goes_on = [getattr(value, "more", False) for value in (expected, actual)]
        if self._how.order != "exact" and not any(goes_on):
            return self.members(ours, theirs)
        pairs = enumerate(zip(ours, theirs, strict=False))
        n = next((n for n, (a, b) in pairs if not same(a, b, self._how)), None)
        if n is not None and (len(ours) == len(theirs) or any(goes_on)):
            return self._within(f"[{n}]", ours[n], theirs[n], n, n)
        n = min(len(ours), len(theirs)) if n is None else n
        if goes_on[0]:
            return self._found(f"ends after {count(len(theirs), 'item')}, but should go on", n, n)
        if goes_on[1]:
            return self._found(f"goes on, but should end after {count(len(ours), 'item')}", n, n)
        return self._found(f"has {count(len(theirs), 'item')}, but should have {len(ours)}", n, n)


def _inside(path: str, told: str) -> str:
    """Say what is wrong with a part. At the top level, the two values say it all."""
    return f"At {path} it {told}." if path else ""


def mismatch(expected: Any, actual: Any, how: Comparison, path: str = "") -> FirstDifference:
    """Find the first difference between two values that are not the same.

    `path` leads to them from the whole answer, as in "[2].size".
    """
    cls, search = type(expected), _Search(expected, actual, how, path)
    wanted, got = _short(expected), _short(actual)
    if not same_kind(expected, actual, how):
        told = f"has {got} ({kind_of(actual)}), but should have {wanted} ({kind_of(expected)})"
        return FirstDifference(_inside(path, told), parts=(expected, actual))
    if cls is dict:
        return search.entries()
    if cls in (set, frozenset):
        return search.members(list(expected), list(actual))
    kind = kind_for(cls) if cls is type(actual) else None
    found = kind.first_difference(expected, actual, how, same, to_source) if kind else None
    if isinstance(found, DiffersInside) or (found and found.told):
        return search.of_kind(found)
    ours, theirs = items_of(expected), items_of(actual)
    if ours is not None and theirs is not None:
        return search.sequence(ours, theirs)
    told = _inside(path, f"has {got}, but should have {wanted}")
    if cls is str and not path:
        told = _of_lines(expected, actual, how)
    return FirstDifference(told, *parting(to_source(expected), to_source(actual), how))
