"""Changes that take a student's function a few rows closer to a similar right solution."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import combinations, count, pairwise
from typing import NamedTuple

from grader.course.fixes.definitions import INNER, FunctionRows
from grader.course.fixes.rows import (
    CACHED,
    LONGEST_EDITED,
    CodeRow,
    Draft,
    is_header,
    keyword_of,
    names_in,
    parse_row,
    spliced,
    token_matches,
    tokens_of,
)
from grader.course.fixes.solutions import (
    SLOT,
    WITHHELD,
    Solution,
    as_solution,
    filled,
    skeleton,
    slot_names,
    slots_in,
)

_MOST_DIFFERENCES = 9  # among which every subset is tried; of more, only neighbours are
_MOST_EXPRESSIONS = 150
_LEAST_LIKENESS = 0.25
_NEW_NAMES = {
    "index": ("i", "j", "k"),
    "item": ("item", "element"),
    "list": ("result", "items"),
    "table": ("seen", "table"),
    "flag": ("found", "flag"),
    "text": ("text", "result"),
    "number": ("count", "number"),
    INNER: ("x", "y", "z"),
}
_BRANCHES = {"if", "elif", "else", "while"}


def new_name(role: str, taken: Collection[str]) -> str:
    """Give a plain name for a variable that the student lacks. A classmate's is never used."""
    plain = (name for name in _NEW_NAMES.get(role, ("value", "other")) if name not in taken)
    return next(plain, None) or next(f"value{n}" for n in count(2) if f"value{n}" not in taken)


def _overlap(one: frozenset[object], other: frozenset[object]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared or 1)


@lru_cache(CACHED)
def _token_pairs(tokens: tuple[str, ...]) -> frozenset[object]:
    return frozenset((*tokens, *pairwise(tokens)))


def likeness(one: str, other: str) -> float:
    """Say how alike two rows are, from 0 to 1."""
    return _overlap(_token_pairs(tokens_of(one)), _token_pairs(tokens_of(other)))


@lru_cache(CACHED)
def _traits(solution: Solution) -> frozenset[object]:
    traits: set[object] = set()
    seen: list[object] = []
    for depth, text in solution.rows:
        shape = depth, keyword_of(text)
        seen.append(shape)
        traits.update(_token_pairs(skeleton(text)), [skeleton(text), (depth, skeleton(text))])
        traits.update([(shape, seen.count(shape)), tuple(seen[-2:]), tuple(seen[-3:])])
    return frozenset(traits)


@lru_cache(CACHED)
def _uses(solution: Solution) -> list[frozenset[object]]:
    """Describe each slot by its role and by the tokens that stand beside it."""
    uses: list[set[object]] = [{role} for role in solution.roles]
    for depth, text in solution.rows:
        shape = ("", *skeleton(text), "")
        for place, token in enumerate(tokens_of(text), 1):
            if slot := SLOT.fullmatch(token):
                before, after = shape[place - 1], shape[place + 1]
                beside = [(before, after), (before, None), (None, after), (before, after, depth)]
                uses[int(slot[1])].update(beside, [(shape, place)])
    return [frozenset(own) for own in uses]


def nearest(own: Solution, solutions: Iterable[Solution], how_many: int) -> list[Solution]:
    traits = _traits(own)
    return sorted(solutions, key=lambda other: -_overlap(traits, _traits(other)))[:how_many]


def _aligned_names(own: Solution, names: list[str], other: Solution, taken: set[str]) -> list[str]:
    """Give each of the other solution's slots the student's name for it, or else a new name."""
    fixed = 1 + own.arity
    chosen = dict(enumerate(names[:fixed]))
    ours, theirs = _uses(own), _uses(other)
    pairs = [
        (-_overlap(ours[mine], theirs[slot]), slot, mine)
        for mine in range(fixed, len(ours))
        for slot in range(fixed, len(theirs))
        if (own.roles[mine] == INNER) == (other.roles[slot] == INNER)
    ]
    for score, slot, mine in sorted(pairs):
        if score and slot not in chosen and names[mine] not in chosen.values():
            chosen[slot] = names[mine]
    for slot, role in enumerate(other.roles):
        if slot not in chosen:
            chosen[slot] = new_name(role, {*taken, *chosen.values()})
    return [chosen[slot] for slot in range(len(other.roles))]


def _match_value(ours: CodeRow, theirs: CodeRow) -> float:
    words = {keyword_of(ours.text), keyword_of(theirs.text)}
    if is_header(ours.text) != is_header(theirs.text):
        return -1
    value = 1.5 if ours.text == theirs.text else likeness(ours.text, theirs.text)
    if len(words) == 1 or words <= _BRANCHES:
        value += 0.3
    return value + (0.2 if ours.depth == theirs.depth else 0)


def _paired(ours: Draft, theirs: Draft) -> list[tuple[CodeRow | None, CodeRow | None]]:
    """Pair like rows in order, as a diff does. A row that the other side lacks goes with None."""
    best = [[0.0] * (len(theirs) + 1) for _ in range(len(ours) + 1)]
    for m in reversed(range(len(ours))):
        for n in reversed(range(len(theirs))):
            together = best[m + 1][n + 1] + _match_value(ours[m], theirs[n])
            best[m][n] = max(together, best[m + 1][n], best[m][n + 1])
    pairs: list[tuple[CodeRow | None, CodeRow | None]] = []
    m = n = 0
    while m < len(ours) or n < len(theirs):
        if m < len(ours) and best[m][n] == best[m + 1][n]:
            pairs.append((ours[m], None))
            m += 1
        elif best[m][n] == best[m][n + 1]:
            pairs.append((None, theirs[n]))
            n += 1
        else:
            pairs.append((ours[m], theirs[n]))
            m, n = m + 1, n + 1
    return pairs


def _partly(ours: str, theirs: str) -> Iterator[str]:
    """Give our row with just one of the stretches in which theirs differs."""
    mine, other = token_matches(ours), token_matches(theirs)
    matcher = difflib.SequenceMatcher(None, tokens_of(ours), tokens_of(theirs), autojunk=False)
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind != "equal":
            head = ours[: mine[start - 1].end()] if start else ""
            tail = ours[mine[end].start() :] if end < len(mine) else ""
            middle = theirs[other[first].start() : other[last - 1].end()] if last > first else ""
            text = f"{head} {middle} {tail}".strip()
            if all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}")):
                yield text


class _Expression(NamedTuple):
    """An expression, and the rest of its row."""

    before: str
    text: str
    after: str


@lru_cache(CACHED)
def _expressions(text: str) -> list[_Expression]:
    parsed, data = parse_row(text), text.encode()  # a node's columns count bytes
    nodes = parsed.nodes() if parsed and len(text) <= LONGEST_EDITED else []
    found = []
    for node in nodes:
        if isinstance(node, ast.BinOp | ast.Call | ast.Compare | ast.Subscript | ast.BoolOp):
            start, end = node.col_offset, node.end_col_offset
            parts = data[:start], data[start:end], data[end:]
            found.append(_Expression(*(part.decode(errors="replace") for part in parts)))
    return found


class _Difference(NamedTuple):
    """One row to add, drop or change. It is at `place` in a comparison's pairs."""

    place: int
    row: CodeRow | None  # as the other solution has it
    in_our_layout: CodeRow | None  # the same, indented to suit the student's rows around it


class SolutionComparison:
    """The student's function beside one right solution, in the student's names."""

    def __init__(
        self, draft: Draft, function: FunctionRows, other: Solution, known: frozenset[str]
    ) -> None:
        """`known` are the names that the function can use without defining them."""
        self._draft, self.function = draft, function
        own, names = as_solution(draft, function), slot_names(function)
        self._known = known.union(names)
        self._names = _aligned_names(own, names, other, set(self._known))
        top = draft[function.start].depth + 1
        theirs = [CodeRow(depth + top, filled(text, self._names)) for depth, text in other.rows]
        self._plain = {  # rows that use only the student's variables
            filled(text, self._names)
            for _, text in other.rows
            if all(self._names[slot] in names for slot in slots_in(text))
        }
        self._pairs = _paired(draft[function.start + 1 : function.end], tuple(theirs))

    @cached_property
    def _differences(self) -> list[_Difference]:
        found, shift = [], 0
        for place, (ours, theirs) in enumerate(self._pairs):
            if ours and theirs:
                shift = ours.depth - theirs.depth
            if theirs is None:
                found.append(_Difference(place, None, None))
            elif theirs.text == WITHHELD:
                continue
            elif ours is None:
                found.append(_Difference(place, theirs, theirs.at_depth(theirs.depth + shift)))
            elif (ours.depth, ours.text) != (theirs.depth, theirs.text):
                changed = ours.with_text(theirs.text)
                in_place = ours if ours.text == theirs.text else changed
                found.append(_Difference(place, changed.at_depth(theirs.depth), in_place))
        return found

    def _with(self, changes: dict[int, CodeRow | None]) -> Draft:
        rows = (changes.get(place, ours) for place, (ours, _) in enumerate(self._pairs))
        function = self.function
        return spliced(self._draft, function.start + 1, function.end, filter(None, rows))

    def _defines_what_it_uses(self, chosen: Iterable[_Difference]) -> bool:
        names = [names_in(difference.row.text) for difference in chosen if difference.row]
        bound = self._known.union(*(row.bound for row in names))
        return all(row.read <= bound for row in names)

    def _subsets(self, size: int) -> Iterable[tuple[_Difference, ...]]:
        differences = self._differences
        if len(differences) <= _MOST_DIFFERENCES:
            return combinations(differences, size)
        return zip(*(differences[start:] for start in range(size)), strict=False)

    def drafts(self, size: int) -> Iterator[Draft]:
        """Give the student's draft with each choice of so many of the differences."""
        for chosen in self._subsets(size):
            if self._defines_what_it_uses(chosen):
                yield self._with({one.place: one.in_our_layout for one in chosen})
                yield self._with({one.place: one.row for one in chosen})

    def partial_drafts(self) -> Iterator[Draft]:
        """Give the student's draft with a part of one row as the other solution has it."""
        for place, (ours, theirs) in enumerate(self._pairs):
            if not (ours and theirs and theirs.text in self._plain):
                continue
            if _LEAST_LIKENESS < likeness(ours.text, theirs.text) < 1:
                for text in _partly(ours.text, theirs.text):
                    yield self._with({place: ours.with_text(text)})

    def expressions(self) -> list[str]:
        """List the other solution's expressions that use only the student's variables."""
        rows = (theirs for _, theirs in self._pairs if theirs)
        found = (part.text for row in rows for part in _expressions(row.text))
        return [text for text in found if names_in(text).read <= self._known]


def with_like_expressions(
    draft: Draft, function: FunctionRows, expressions: Collection[str]
) -> list[Draft]:
    """List the drafts in which an expression gives way to one of these, the most alike first."""
    found = []
    for index in function.body:
        row = draft[index]
        for before, own, after in _expressions(row.text):
            for other in expressions:
                if _LEAST_LIKENESS < (score := likeness(own, other)) < 1:
                    found.append((score, index, f"{before}({other}){after}"))
    found.sort(key=lambda one: -one[0])
    return [
        spliced(draft, index, index + 1, [draft[index].with_text(text)])
        for _, index, text in found[:_MOST_EXPRESSIONS]
    ]
