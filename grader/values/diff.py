"""The first difference that counts between two values: in words, and as a place in their source.

What the bank lets pass, such as another order or a float within its tolerance, is passed over.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any, NamedTuple

from msgspec.structs import replace

from grader.english import clip, count
from grader.values.codec import encode
from grader.values.compare import items_of, normal, same, same_kind
from grader.values.comparison import Comparison
from grader.values.render import kind_of, scrub_volatile, to_source
from grader.values.standins import Array, Instance

_QUOTED = 50  # characters of a part within a sentence
_COMPARED = 100  # items without an exact twin, on each side


class Mismatch(NamedTuple):
    told: str  # empty where the two values say it all
    expected_at: int = 0
    actual_at: int = 0


def _short(value: Any) -> str:
    return clip(scrub_volatile(to_source(value)[:1000]), _QUOTED)


def parting(expected: str, actual: str, how: Comparison) -> tuple[int, int]:
    """Where two texts part, passing over whitespace or case if the bank does."""
    ours = theirs = len(commonprefix([expected, actual]))  # noqa: RUF071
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
    """Where a part starts in the value's source. A dict's parts are its keys and values in turn."""
    text = to_source(value)
    if type(value) is dict:
        parts = [part for pair in value.items() for part in pair]
    elif type(value) is Instance:
        parts = list(value.attributes.values())
    else:
        parts = list(value if (items := items_of(value)) is None else items)
    if index is None or index >= len(parts):
        return len(text) - 1
    if type(value) in (set, frozenset):  # shown sorted
        found = re.search(rf"(?<=[{{ ]){re.escape(to_source(parts[index]))}[,}}]", text)
        return found.start() if found else 0
    at = text.find("(") + 1 if type(value) not in (list, tuple, dict) else 0
    at += type(value) is not Instance
    for part in parts[:index]:
        at = text.find(shown := to_source(part), at) + len(shown)
    return max(0, text.find(to_source(parts[index]), at))


def _unmatched(ours: Sequence[Any], theirs: Sequence[Any], how: Comparison) -> list[int | None]:
    """For each side, its first item that has no partner on the other."""
    texts = [[encode(item) for item in side] for side in (ours, theirs)]
    twins, lone = Counter(texts[0]) & Counter(texts[1]), []
    for side in texts:
        room = twins.copy()
        lone.append([n for n, text in enumerate(side) if room.subtract([text]) or room[text] < 0])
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

    def _found(self, told: str, ours: int | None = None, theirs: int | None = None) -> Mismatch:
        places = _start(self._expected, ours), _start(self._actual, theirs)
        return Mismatch(f"{self._it} {told}.", *places)

    def _within(self, step: str, a: Any, b: Any, ours: int, theirs: int) -> Mismatch:
        inner = mismatch(a, b, self._how, self._path + step)
        return Mismatch(
            inner.told,
            _start(self._expected, ours) + inner.expected_at,
            _start(self._actual, theirs) + inner.actual_at,
        )

    def members(self, ours: Sequence[Any], theirs: Sequence[Any], keys: bool = False) -> Mismatch:
        how = replace(self._how, order="exact") if self._how.order == "any" else self._how
        missing, extra = _unmatched(ours, theirs, how)
        noun, told = "the key " * keys, []
        if missing is not None:
            is_short = any(same(ours[missing], item, how) for item in theirs)
            told.append(f"{'needs another' if is_short else 'lacks'} {noun}{_short(ours[missing])}")
        if extra is not None:
            told.append(f"has an extra {'key ' * keys}{_short(theirs[extra])}")
        if not told:
            return Mismatch("")
        at = (None if n is None else n * (1 + keys) for n in (missing, extra))
        return self._found(", and ".join(told), *at)

    def entries(self) -> Mismatch:
        expected, actual = self._expected, self._actual
        places = {key: n for n, key in enumerate(actual)}
        for n, (key, value) in enumerate(expected.items()):
            if key in actual and not same(value, actual[key], self._how):
                step = f"[{_short(key)}]"
                return self._within(step, value, actual[key], 2 * n + 1, 2 * places[key] + 1)
        return self.members(list(expected), list(actual), keys=True)

    def attributes(self) -> Mismatch:
        own = self._actual.attributes
        for n, (name, value) in enumerate(self._expected.attributes.items()):
            if name not in own:
                return self._found(f"has no attribute {name}", n)
            if not same(value, own[name], self._how):
                return self._within(f".{name}", value, own[name], n, list(own).index(name))
        return Mismatch("")

    def sequence(self, ours: Sequence[Any], theirs: Sequence[Any]) -> Mismatch:
        expected, actual = self._expected, self._actual
        if type(expected) is type(actual) is Array and expected.shape != actual.shape:
            shapes = tuple(actual.shape), tuple(expected.shape)
            return self._found(f"has the shape {shapes[0]}, but should have {shapes[1]}", 0, 0)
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


def mismatch(expected: Any, actual: Any, how: Comparison, path: str = "") -> Mismatch:
    """For values that are not the same. `path` leads to them from the whole."""
    kind, search = type(expected), _Search(expected, actual, how, path)
    shown = _short(actual), _short(expected)
    if not same_kind(expected, actual, how):
        told = (
            f"has {shown[0]} ({kind_of(actual)}), but should have {shown[1]} ({kind_of(expected)})"
        )
        return Mismatch(f"At {path} it {told}." * bool(path))
    if kind is dict:
        return search.entries()
    if kind is Instance:
        return search.attributes()
    if kind in (set, frozenset):
        return search.members(list(expected), list(actual))
    ours, theirs = items_of(expected), items_of(actual)
    if ours is not None and theirs is not None:
        return search.sequence(ours, theirs)
    told = f"At {path} it has {shown[0]}, but should have {shown[1]}." * bool(path)
    if kind is str and not path:
        told = _of_lines(expected, actual, how)
    return Mismatch(told, *parting(to_source(expected), to_source(actual), how))
