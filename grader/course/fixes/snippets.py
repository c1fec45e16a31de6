"""Changes that bring in what many right solutions have: a statement, a guard or a condition."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import NamedTuple

from grader.course.fixes.definitions import INNER, OTHER, PARAMETER, FunctionRows
from grader.course.fixes.nearest import likeness, new_name
from grader.course.fixes.repairs import gaps
from grader.course.fixes.rows import (
    CLAUSES,
    EXITS,
    CodeRow,
    Draft,
    block_end,
    is_header,
    keyword_of,
    names_in,
    parse_row,
    spliced,
    statement_end,
)
from grader.course.fixes.size import MAX_LINES
from grader.course.fixes.solutions import OWN_NAME, WITHHELD, Solution, filled, slot_names, slots_in

_KEPT = 150  # snippets of each length
_FILLINGS = 6  # ways to put the student's variables in one snippet
_TESTS = ("if", "elif", "while")
_LIKE_ROLES = ({"index", "number"}, {"list", "table"})


class Snippet(NamedTuple):
    """A few rows of a right solution, starting at depth 0, with slots for the variables."""

    rows: tuple[tuple[int, str], ...]
    roles: tuple[str, ...]  # of each slot; the function's name and parameters come first
    depth: int  # at which it stood in its function


class Weighted(NamedTuple):
    """A draft, and how likely it is to help. Only the order of weights matters."""

    weight: float
    draft: Draft


def _snippet(rows: Draft, solution: Solution) -> Snippet:
    """Number the slots afresh, so that equal rows of different solutions are one snippet."""
    order = list(range(1 + solution.arity))
    order += [slot for row in rows for slot in slots_in(row.text)]
    names = {slot: f"_slot{n}_" for n, slot in enumerate(dict.fromkeys(order))}
    depth = rows[0].depth
    own = tuple((row.depth - depth, filled(row.text, names)) for row in rows)
    return Snippet(own, tuple(solution.roles[slot] for slot in names), depth)


def _parts_of_test(text: str) -> list[str]:
    """List the conditions that `and` or `or` joins in a header or a return."""
    parsed = parse_row(text)
    nodes = parsed.nodes() if parsed else []
    joined = next((node for node in nodes if isinstance(node, ast.BoolOp)), None)
    return [ast.unparse(value) for value in joined.values] if joined else []


def _runs_of_rows(rows: Draft) -> Iterator[Draft]:
    for index, row in enumerate(rows):
        yield (row,)
        word, end = keyword_of(row.text), block_end(rows, index)
        if word in (*_TESTS, "return"):
            for part in _parts_of_test(row.text):
                yield (row.with_text(f"if {part}:"),)
                if word != "return" and end == index + 2:
                    yield (row.with_text(f"if {part}:"), rows[index + 1])
        if 1 < end - index <= MAX_LINES:
            yield rows[index:end]
            if word == "elif":
                yield (row.with_text(row.text.removeprefix("el")), *rows[index + 1 : end])
        if index + 1 < len(rows) and rows[index + 1].depth == row.depth:
            following = statement_end(rows, index + 1)
            if following - index <= MAX_LINES:
                yield rows[index:following]


def commonest(solutions: Mapping[Solution, int]) -> dict[Snippet, float]:
    """Find the snippets that most solutions share, with a weight for each."""
    weights: dict[Snippet, float] = defaultdict(float)
    for solution, authors in solutions.items():
        if len(solution.rows) == 1:  # its one row could only take the place of the student's work
            continue
        rows = tuple(CodeRow(depth, text) for depth, text in solution.rows)
        runs = (run for run in _runs_of_rows(rows) if all(row.text != WITHHELD for row in run))
        for snippet in dict.fromkeys(_snippet(run, solution) for run in runs):
            weights[snippet] += authors**0.5
    ranked = sorted(weights, key=lambda snippet: -weights[snippet])
    kept = {}
    for length in range(1, MAX_LINES + 1):
        for snippet in islice((one for one in ranked if len(one.rows) == length), _KEPT):
            kept[snippet] = weights[snippet] ** 0.5
    return kept


def _suits(role: str, own: str) -> float:
    if role == own:
        return 1
    if any({role, own} <= alike for alike in _LIKE_ROLES):
        return 0.6
    if own == PARAMETER:
        return 0.3 if role in ("list", "text", OTHER) else 0
    return 0.4 if OTHER in (role, own) else 0


def _fillings(
    snippet: Snippet, function: FunctionRows, known: frozenset[str]
) -> list[tuple[float, list[str]]]:
    """List the likeliest ways to name a snippet's slots, each with a weight."""
    names = slot_names(function)
    choices: list[list[tuple[float, str]]] = []
    taken = {*known, *names}
    bound = {name for _, text in snippet.rows for name in names_in(text).bound}
    for slot, role in enumerate(snippet.roles):
        if role in (OWN_NAME, PARAMETER):
            choices.append([(1, names[slot])])
            continue
        suited = [(_suits(role, function.roles[name]), name) for name in function.variables]
        options = sorted((one for one in suited if one[0]), key=lambda one: -one[0])[:4]
        if role == INNER:
            options = []
        if role == INNER or (f"_slot{slot}_" in bound and len(snippet.rows) > 1):
            options.append((1 if role == INNER else 0.5, new_name(role, taken)))
            taken.add(options[-1][1])
        choices.append(options)
    fixed, found = 1 + snippet.roles.count(PARAMETER), []
    for choice in islice(product(*choices), 100):
        weight, chosen = 1.0, [name for _, name in choice]
        for suitability, _ in choice:
            weight *= suitability
        if len(set(chosen[fixed:])) == len(chosen[fixed:]):
            found.append((weight, chosen))
    return sorted(found, key=lambda one: -one[0])[:_FILLINGS]


class SnippetPlacer:
    """Fits snippets into one function of a draft."""

    def __init__(self, draft: Draft, function: FunctionRows, known: frozenset[str]) -> None:
        self._draft, self._function = draft, function
        self._known = known.union(slot_names(function))
        self._top = draft[function.start].depth + 1
        self._gaps = list(gaps(draft, function))
        # The row after which each variable has a value.
        self._since: dict[str, int] = {}
        for index in range(function.start, function.end):
            for name in names_in(draft[index].text).bound:
                self._since.setdefault(name, index)

    def drafts(self, snippets: Mapping[Snippet, float], length: int) -> list[Draft]:
        """List the drafts that use a snippet of so many rows, the likeliest first."""
        found: list[Weighted] = []
        for snippet, weight in snippets.items():
            if len(snippet.rows) != length:
                continue
            outer = {name for _, text in snippet.rows for name in names_in(text).read}
            if not all(name in self._known or slots_in(name) for name in outer):
                continue
            for suitability, names in _fillings(snippet, self._function, self._known):
                rows = [CodeRow(depth, filled(text, names)) for depth, text in snippet.rows]
                needed = _read_first(snippet, names)
                earliest = 1 + max((self._since.get(name, 0) for name in needed), default=0)
                for fit, draft in self._placed(rows, snippet.depth + self._top, earliest):
                    found.append(Weighted(weight * suitability * fit, draft))
        return [one.draft for one in sorted(found, key=lambda one: -one.weight)]

    def _placed(self, rows: list[CodeRow], usual_depth: int, earliest: int) -> Iterator[Weighted]:
        draft, function, first = self._draft, self._function, rows[0].text
        word = keyword_of(first)
        indexes = range(max(earliest, function.start + 1), function.end)

        def at(depth: int) -> list[CodeRow]:
            return [CodeRow(row.depth + depth, row.text) for row in rows]

        if len(rows) == 1 and is_header(first):
            for index in indexes:
                yield from self._in_header(index, first, usual_depth)
            return
        for index, depth in self._gaps:
            is_last = index == function.end or draft[index].depth < depth
            if index >= earliest and (
                is_last or keyword_of(rows[-1].text) not in EXITS or rows[-1].depth
            ):
                is_edge = index in (function.start + 1, function.end) or index == earliest
                fit = (0.5 if is_edge else 0.25) / (1 + abs(depth - usual_depth)) ** 2
                if word in ("if", *CLAUSES) and is_edge:
                    fit *= 2
                yield Weighted(fit, spliced(draft, index, index, at(depth)))
        for index in indexes:
            old, end = draft[index], block_end(draft, index)
            if end - index <= MAX_LINES and keyword_of(old.text) not in CLAUSES:
                fit = 0.1 + likeness(old.text, first) + (0.2 if keyword_of(old.text) == word else 0)
                fit /= (1 + abs(old.depth - usual_depth)) * len(rows)
                new = [old.with_text(first), *at(old.depth)[1:]]
                yield Weighted(fit, spliced(draft, index, end, new))

    def _in_header(self, index: int, header: str, usual_depth: int) -> Iterator[Weighted]:
        """Use a header in place of a row's, as a further condition, or to guard the row."""
        draft, old = self._draft, self._draft[index]
        word, own = keyword_of(header), keyword_of(old.text)
        near = 1 / (1 + abs(old.depth - usual_depth))

        def reworded(fit: float, text: str) -> Weighted:
            return Weighted(fit * near, spliced(draft, index, index + 1, [old.with_text(text)]))

        if word == own or (is_header(old.text) and {word, own} == {"for", "while"}):
            yield reworded(0.3 + likeness(old.text, header), header)
        if word not in _TESTS:
            return
        test = header[len(word) + 1 : -1]
        if own == "else":
            yield reworded(0.3, f"elif {test}:")
        elif own in _TESTS or (own == "return" and old.text != "return"):
            end = ":" if own in _TESTS else ""
            ours = old.text[len(own) + 1 :].removesuffix(":")
            if own != word and own != "return":
                yield reworded(0.1 + likeness(ours, test), f"{own} {test}:")
            fit = 0.1 if own == "return" else 0.25
            forms = ["({0}) and ({1})", "({0}) or ({1})", "not ({0}) and ({1})"]
            if ours in ("True", "False"):
                forms = ["{0}", "not ({0})"]
            for form in forms:
                yield reworded(fit, f"{own} {form.format(test, ours)}{end}")
        if not is_header(old.text):
            guarded = [CodeRow(old.depth, f"if {test}:"), old.at_depth(old.depth + 1)]
            yield Weighted(0.2 * near, spliced(draft, index, index + 1, guarded))


def _read_first(snippet: Snippet, names: list[str]) -> set[str]:
    """Give the variables that must have a value before a snippet runs."""
    needed: set[str] = set()
    bound: set[str] = set()
    for _, text in snippet.rows:
        needed |= names_in(text).read - bound
        bound |= names_in(text).bound
    slots = (slot for name in needed for slot in slots_in(name))
    return {names[slot] for slot in slots if snippet.roles[slot] != INNER}
