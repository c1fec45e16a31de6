"""All the drafts that are one step from a given draft, by kind and with the likeliest first."""

from __future__ import annotations

import builtins
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain, islice, pairwise, zip_longest

from grader.course.fixes import repairs
from grader.course.fixes.definitions import FunctionRows, functions_in
from grader.course.fixes.nearest import SolutionComparison, nearest, with_like_expressions
from grader.course.fixes.row_repairs import Vocabulary
from grader.course.fixes.rows import Draft, tokens_of
from grader.course.fixes.snippets import Snippet, SnippetPlacer, commonest
from grader.course.fixes.solutions import RightCode, Solution, as_solution, skeleton

_NEAREST = 40  # right solutions that the student's own code is compared with
_NEAREST_AGAIN = 10  # the same, for a draft that has been changed already
_IDIOMS = ("_ = 0", "_ = []", "_ = ''", "_ += 1", "_ = _ + 1")  # usual in any solution


class SolutionIndex:
    """Looks up the right solutions that can be compared with a student's function."""

    def __init__(self, code: RightCode) -> None:
        self._code = code
        self.constants = code.constants
        self._snippets: dict[tuple[str, int], dict[Snippet, float]] = {}
        self._row_counts: dict[tuple[str, int], Counter[tuple[str, ...]]] = {}

    def solutions(self, function: FunctionRows) -> dict[Solution, int]:
        known = self._code.solutions
        # A student's own helper may do what others do in a helper, or in the function itself.
        named = known.get(function.name) or known.get("", {}) | known.get(self._code.name, {})
        return {one: n for one, n in named.items() if one.arity == len(function.parameters)}

    def row_counts(self, function: FunctionRows) -> Counter[tuple[str, ...]]:
        """Count the solutions that have each row, by its skeleton."""
        key = function.name, len(function.parameters)
        if key not in self._row_counts:
            self._row_counts[key] = counts = Counter(map(tokens_of, _IDIOMS))
            for solution in self.solutions(function):
                counts.update({skeleton(text) for _, text in solution.rows})
        return self._row_counts[key]

    def snippets(self, function: FunctionRows) -> dict[Snippet, float]:
        key = function.name, len(function.parameters)
        if key not in self._snippets:
            self._snippets[key] = commonest(self.solutions(function))
        return self._snippets[key]


def _in_turn(sources: list[Iterator[Draft]]) -> Iterator[Draft]:
    return (draft for turn in zip_longest(*sources) for draft in turn if draft)


class Proposals:
    """The ways to change one draft."""

    def __init__(
        self, draft: Draft, editable: Collection[str], outer: Collection[str], index: SolutionIndex
    ) -> None:
        """`editable` names the functions that may change, and `outer` the file's own names."""
        self._draft, self._outer, self._index = draft, outer, index
        self._functions = [one for one in functions_in(draft) if one.name in editable]
        self._known = frozenset((*outer, *dir(builtins)))

    def _vocabulary(self, variables: Collection[str]) -> Vocabulary:
        tokens = [token for row in self._draft for token in tokens_of(row.text)]
        attributes = (name for dot, name in pairwise(tokens) if dot == ".")
        return Vocabulary(
            tuple(variables),
            tuple(self._outer),
            self._index.constants,
            tuple(dict.fromkeys(attributes)),
        )

    @cached_property
    def _comparisons(self) -> list[SolutionComparison]:
        draft, ranked = self._draft, []
        how_many = _NEAREST_AGAIN if any(row.is_changed for row in draft) else _NEAREST
        for function in self._functions:
            own = as_solution(draft, function)
            others = nearest(own, self._index.solutions(function), how_many)
            ranked += [(rank, function, other) for rank, other in enumerate(others)]
        ranked.sort(key=lambda entry: entry[0])
        return [
            SolutionComparison(draft, function, other, self._known)
            for _, function, other in ranked[: 2 * how_many]
        ]

    def from_nearest(self, size: int) -> Iterator[Draft]:
        """Take so many rows from one of the most similar right solutions."""
        return chain.from_iterable(one.drafts(size) for one in self._comparisons)

    def parts_from_nearest(self) -> Iterator[Draft]:
        """Take a part of a row, or one expression, from the most similar right solutions."""
        for one in self._comparisons:
            yield from one.partial_drafts()
        for function in self._functions:
            own = [one for one in self._comparisons if one.function is function][:_NEAREST_AGAIN]
            expressions = dict.fromkeys(text for one in own for text in one.expressions())
            yield from with_like_expressions(self._draft, function, expressions)

    def from_snippets(self, length: int, how_many: int) -> Iterator[Draft]:
        """Put in so many rows of those that right solutions most often have."""
        sources = []
        for function in self._functions:
            placer = SnippetPlacer(self._draft, function, self._known)
            sources.append(iter(placer.drafts(self._index.snippets(function), length)))
        yield from islice(_in_turn(sources), how_many)

    def _usualness(self, function: FunctionRows) -> dict[int, int]:
        """For each row, count the right solutions that have it, whatever their variables."""
        counts, own = self._index.row_counts(function), as_solution(self._draft, function)
        rows = zip(function.body, own.rows, strict=True)
        return {index: counts[skeleton(text)] for index, (_, text) in rows}

    def usualness(self) -> int:
        """Say how much the draft's rows are like those that right solutions have."""
        return sum(sum(self._usualness(function).values()) for function in self._functions)

    def plain_repairs(self) -> Iterator[Draft]:
        """Remove a block, or give a variable its first value.

        Where one of these is enough, any other change would only make up for it.
        """
        for function in self._functions:
            yield from repairs.block_removals(self._draft, function)
            yield from repairs.missing_first_values(self._draft, function, self._known)

    def swaps(self) -> Iterator[Draft]:
        for function in self._functions:
            yield from repairs.swaps_between_rows(self._draft, function)

    def row_repairs(self, *, rare: bool = False) -> Iterator[Draft]:
        for function in self._functions:
            vocabulary = self._vocabulary(function.variables)
            oddest_first = sorted(function.body, key=self._usualness(function).__getitem__)
            yield from repairs.row_repairs(self._draft, oddest_first, vocabulary, rare=rare)
            if not rare:
                yield from repairs.repeated_repairs(self._draft, function, vocabulary)

    def twin_repairs(self) -> Iterator[Draft]:
        for function in self._functions:
            vocabulary = self._vocabulary(function.variables)
            yield from repairs.twin_repairs(self._draft, function, vocabulary)

    def repairs_in_constants(self, indexes: Collection[int]) -> Iterator[Draft]:
        """Undo a slip in a top-level assignment. `indexes` are those of the student's rows."""
        vocabulary = self._vocabulary(())
        for index, row in enumerate(self._draft):
            if row.origin in indexes:
                place = range(index, index + 1)
                yield from repairs.row_repairs(self._draft, place, vocabulary, rare=False)

    def reshapings(self) -> Iterator[Draft]:
        """Move, drop or add whole statements."""
        for function in self._functions:
            yield from repairs.rearrangements(self._draft, function)
            yield from repairs.additions(self._draft, function, self._known)
            yield from repairs.branches(self._draft, function)
