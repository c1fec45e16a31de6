"""Right solutions, the reference's and the classmates', with all that identifies anyone removed.

Variables become numbered slots, and comments and docstrings go. A row is withheld if it has a
text, a long number or a name which fewer than three solutions use and the reference does not.
"""

from __future__ import annotations

import ast
import builtins
import collections
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from grader.course.fixes.definitions import PARAMETER, FunctionRows, functions_in
from grader.course.fixes.rows import CACHED, LONGEST_EDITED, CodeRow, Draft, parse_row, tokens_of

SLOT = re.compile(r"\b_slot(\d+)_\b")
OWN_NAME = "own name"  # the role of slot 0, which stands for the function itself
WITHHELD = "withheld"  # in place of a row that might identify its author

_FEWEST_USERS = 3
_PYTHONS_OWN = {
    name
    for owner in (builtins, math, list, str, dict, set, tuple, collections.deque)
    for name in dir(owner)
} | {"key", "reverse", "default", "start", "end", "sep", "math"}


class Solution(NamedTuple):
    """The body of one function, with slots for its variables. Its rows start at depth 0."""

    rows: tuple[tuple[int, str], ...]
    roles: tuple[str, ...]  # of each slot

    @property
    def arity(self) -> int:
        return self.roles.count(PARAMETER)


class RightCode(NamedTuple):
    """What the right solutions of one graded function have to offer."""

    name: str
    # For each function or method, its distinct solutions and how many wrote each. Helpers, whose
    # names are each student's own, are all under "".
    solutions: dict[str, dict[Solution, int]]
    constants: tuple[str, ...]  # the reference's, as source


def slot_names(function: FunctionRows) -> list[str]:
    """List the names that a function's slots stand for."""
    return [function.name.rpartition(".")[2], *function.roles]


def filled(text: str, names: Sequence[str] | Mapping[int, str]) -> str:
    return SLOT.sub(lambda slot: names[int(slot[1])], text)


@lru_cache(CACHED)
def slots_in(text: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(int(number) for number in SLOT.findall(text)))


@lru_cache(CACHED)
def skeleton(text: str) -> tuple[str, ...]:
    """Give a row's tokens, with all slots alike."""
    return tokens_of(SLOT.sub("_", text))


@lru_cache(CACHED)
def _with_slots(text: str, names: tuple[str, ...]) -> str:
    parsed = parse_row(text)
    if parsed is None or len(text) > LONGEST_EDITED:
        return WITHHELD
    slots = {name: f"_slot{number}_" for number, name in enumerate(names)}
    for node in ast.walk(parsed.tree):
        match node:
            case ast.Name(name):
                node.id = slots.get(name, name)
            case ast.arg(name):
                node.arg = slots.get(name, name)
            case ast.FunctionDef(name) | ast.ExceptHandler(name=str(name)):
                node.name = slots.get(name, name)
    rows = parsed.rows()
    return rows[0].text if len(rows) == 1 else WITHHELD


def as_solution(draft: Draft, function: FunctionRows) -> Solution:
    names, top = tuple(slot_names(function)), draft[function.start].depth + 1
    body: Iterable[CodeRow] = draft[function.start + 1 : function.end]
    rows = tuple((row.depth - top, _with_slots(row.text, names)) for row in body)
    return Solution(rows, (OWN_NAME, *function.roles.values()))


def constants_in(text: str) -> list[str]:
    """List the numbers and texts in a row, as source."""
    parsed = parse_row(text)
    nodes = parsed.nodes() if parsed else []
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return [repr(value) for value in values if type(value) in (int, float, str, bytes)]


@lru_cache(CACHED)
def _telling_words(text: str) -> frozenset[str]:
    """Give the constants and names in a row that are its author's choice, and not Python's."""
    words = {constant for constant in constants_in(text) if len(constant) > 3}
    parsed = parse_row(text)
    for node in ast.walk(parsed.tree if parsed else ast.Pass()):
        if not isinstance(node, ast.Constant):
            for _, value in ast.iter_fields(node):
                parts = value if isinstance(value, list) else [value]
                words.update(part for part in parts if isinstance(part, str))
    return frozenset(word for word in words - _PYTHONS_OWN if not SLOT.fullmatch(word))


def _solutions_in(draft: Draft, shared: set[str]) -> Iterator[tuple[str, Solution]]:
    for function in functions_in(draft):
        yield function.name if function.name in shared else "", as_solution(draft, function)


def right_code(name: str, reference: Draft, classmates: Iterable[Draft]) -> RightCode:
    """Gather the solutions of the graded function `name`. Their order makes no difference."""
    shared = {name, *(function.name for function in functions_in(reference))}
    authors = [list(_solutions_in(draft, shared)) for draft in (reference, *classmates)]
    vocabularies = [
        {word for _, solution in own for _, text in solution.rows for word in _telling_words(text)}
        for own in authors
    ]
    users = Counter(word for words in vocabularies for word in words)
    public = vocabularies[0] | {word for word, count in users.items() if count >= _FEWEST_USERS}
    counts: Counter[tuple[str, Solution]] = Counter()
    for own in authors:
        for owner, solution in own:
            rows = tuple(
                (depth, text if _telling_words(text) <= public else WITHHELD)
                for depth, text in solution.rows
            )
            counts[owner, solution._replace(rows=rows)] += 1
    for owner, solution in authors[0]:
        counts[owner, solution] += 1  # the reference wins a tie
    solutions: dict[str, dict[Solution, int]] = {}
    for (owner, solution), count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        solutions.setdefault(owner, {})[solution] = count
    constants = dict.fromkeys(constant for row in reference for constant in constants_in(row.text))
    return RightCode(name, solutions, tuple(constants)[:30])
