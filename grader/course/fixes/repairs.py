"""Small changes that need no other solution: a slip undone, or a row moved, added or dropped."""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise

from grader.course.fixes.definitions import INNER, OTHER, PARAMETER, FunctionRows
from grader.course.fixes.row_repairs import Vocabulary, mended
from grader.course.fixes.rows import (
    CLAUSES,
    LOOPS,
    CodeRow,
    Draft,
    block_end,
    enclosing,
    ends_of,
    is_header,
    keyword_of,
    names_in,
    shifted,
    spliced,
    statement_end,
    token_matches,
    tokens_of,
)
from grader.course.fixes.size import MAX_LINES

_RESULTS = ("True", "False", "0", "-1", "[]", "''")
_FIRST_VALUES = ("0", "1", "[]", "''")
_SHORTEST_TWIN = 5  # tokens
_MODULES = ("math", "string", "random", "copy", "itertools", "functools", "collections", "re")
_FROM_MATH = ("sqrt", "floor", "ceil", "pi", "gcd", "factorial", "log", "inf")


def row_repairs(
    draft: Draft, indexes: Iterable[int], vocabulary: Vocabulary, *, rare: bool
) -> Iterator[Draft]:
    """Give the draft with one slip undone in one of these rows."""
    for index in indexes:
        common, uncommon = mended(draft[index].text, vocabulary)
        texts = uncommon if rare else common
        for text in texts:
            yield spliced(draft, index, index + 1, [draft[index].with_text(text)])


def block_removals(draft: Draft, function: FunctionRows) -> Iterator[Draft]:
    """Give the draft without one of its blocks, such as a rule that the task does not have."""
    headers = [index for index in function.body if is_header(draft[index].text)]
    spans = [(index, end) for index in headers for end in ends_of(draft, index)]
    for start, end in sorted(spans, key=lambda span: span[1] - span[0]):
        yield spliced(draft, start, end)


def swaps_between_rows(draft: Draft, function: FunctionRows) -> Iterator[Draft]:
    """Give the draft with a word swapped between two neighbouring rows that are nearly alike."""
    for first, second in pairwise(function.body):
        ours, theirs = token_matches(draft[first].text), token_matches(draft[second].text)
        if len(ours) != len(theirs) or draft[first].depth != draft[second].depth:
            continue
        unlike = [pair for pair in zip(ours, theirs, strict=True) if pair[0][0] != pair[1][0]]
        if 2 * len(unlike) < len(ours):
            for one, other in reversed(unlike):
                rows = [_put(draft[first], one, other[0]), _put(draft[second], other, one[0])]
                yield spliced(draft, first, second + 1, rows)


def _put(row: CodeRow, token: re.Match[str], word: str) -> CodeRow:
    return row.with_text(row.text[: token.start()] + word + row.text[token.end() :])


def missing_first_values(
    draft: Draft, function: FunctionRows, known: frozenset[str]
) -> Iterator[Draft]:
    """Give the draft with a first value for a variable that it reads before it has one."""
    top, bound = draft[function.start].depth + 1, set(function.parameters)
    statement = function.start + 1  # the outermost that holds the row
    for index in function.body:
        if draft[index].depth == top and keyword_of(draft[index].text) not in CLAUSES:
            statement = index
        names = names_in(draft[index].text)
        unbound = names.read - bound - (known - function.roles.keys())
        for name in sorted(name for name in unbound if function.roles.get(name) != INNER):
            copies = [f"list({parameter})" for parameter in function.parameters]
            for value in (*_FIRST_VALUES, *copies):
                yield spliced(draft, statement, statement, [CodeRow(top, f"{name} = {value}")])
        bound |= names.bound | unbound


def twin_repairs(draft: Draft, function: FunctionRows, vocabulary: Vocabulary) -> Iterator[Draft]:
    """Give the draft with the same slip undone in two rows of one form, such as two branches."""

    def form(index: int) -> list[str]:
        return ["_" if token.isalnum() else token for token in tokens_of(draft[index].text)]

    for first, second in combinations(function.body, 2):
        if len(form(first)) < _SHORTEST_TWIN or sorted(form(first)) != sorted(form(second)):
            continue
        (common, rare), (common_too, rare_too) = (
            mended(draft[index].text, vocabulary) for index in (first, second)
        )
        pairs = [*zip(common, common_too, strict=False), *zip(rare, rare_too, strict=False)]
        for one, other in pairs:
            half = spliced(draft, first, first + 1, [draft[first].with_text(one)])
            yield spliced(half, second, second + 1, [draft[second].with_text(other)])


def repeated_repairs(draft: Draft, function: FunctionRows, words: Vocabulary) -> Iterator[Draft]:
    """Give the draft with the same slip undone wherever it occurs, as when a name is misspelt."""
    tokens = [token[0] for index in function.body for token in token_matches(draft[index].text)]
    known = {*function.roles, *words.outer, *dir(builtins)}
    read = {name for index in function.body for name in names_in(draft[index].text).read}
    swaps = [{name: meant} for name in sorted(read - known) for meant in words.variables]
    swaps += [{"True": "False", "False": "True"}, {"true": "True", "false": "False"}]
    swaps += [{"'True'": "True", "'False'": "False"}, {"print": "return "}, {"/": "//"}]
    swaps += [{"<": "<="}, {">": ">="}, {"<=": "<"}, {">=": ">"}, {"<": ">", ">": "<"}]
    swaps += [{"0": "1"}, {"1": "0"}, {"0": "1", "1": "0"}, {"is": "=="}, {"and": "or"}]
    swaps += [{"%": "//", "//": "%"}]
    for swap in swaps:
        if sum(token in swap for token in tokens) > 1:
            rows = [_with_tokens_swapped(draft[index], swap) for index in function.body]
            yield spliced(draft, function.start + 1, function.end, rows)
    header = draft[function.start]
    parameters = function.parameters
    for old, new in [(old, new) for old in parameters for new in sorted(read - known)]:
        renamed = _with_tokens_swapped(header, {old: new})
        yield spliced(draft, function.start, function.start + 1, [renamed])
    for first, second in pairwise(parameters):
        renamed = _with_tokens_swapped(header, {first: second, second: first})
        yield spliced(draft, function.start, function.start + 1, [renamed])
    for name in sorted(read - known):
        top = function.start + 1
        for text in _definitions_of(name):
            yield spliced(draft, top, top, [CodeRow(header.depth + 1, text)])


def _definitions_of(name: str) -> list[str]:
    if name in _MODULES:
        return [f"import {name}"]
    return [f"from math import {name}"] if name in _FROM_MATH else []


def _with_tokens_swapped(row: CodeRow, swap: dict[str, str]) -> CodeRow:
    text = row.text
    for token in reversed(token_matches(text)):
        text = text[: token.start()] + swap.get(token[0], token[0]) + text[token.end() :]
    return row if text == row.text else row.with_text(text)


def gaps(draft: Draft, function: FunctionRows) -> Iterator[tuple[int, int]]:
    """Give each index at which a statement could be put in, with each depth that it could have."""
    top = draft[function.start].depth + 1
    for index in range(function.start + 1, function.end + 1):
        above = draft[index - 1]
        deepest = above.depth + 1 if is_header(above.text) else above.depth
        shallowest = top
        if index < function.end:
            below = draft[index]
            shallowest = below.depth + 1 if keyword_of(below.text) in CLAUSES else below.depth
        yield from ((index, depth) for depth in range(shallowest, deepest + 1))


def rearrangements(draft: Draft, function: FunctionRows) -> Iterator[Draft]:
    """Give the draft with a statement dropped, indented otherwise, unwrapped or moved."""
    for index in function.body:
        row = draft[index]
        for end in (end for end in ends_of(draft, index) if end - index <= MAX_LINES):
            yield spliced(draft, index, end)
            for by in (-1, 1, -2, 2, -3):
                if row.depth + by > draft[function.start].depth:
                    yield spliced(draft, index, end, shifted(draft[index:end], by))
            if is_header(row.text):
                for by in (-1, -2, -3):
                    if row.depth + by >= draft[function.start].depth:
                        yield spliced(draft, index, end, shifted(draft[index + 1 : end], by))
        if is_header(row.text):
            yield spliced(draft, index, index + 1)  # its body joins the block above
        else:
            for end in range(index + 2, min(index + MAX_LINES, function.end) + 1):
                yield spliced(draft, index, end)
                yield spliced(draft, index, end, shifted(draft[index:end], 1))
                if row.depth - 1 > draft[function.start].depth:
                    yield spliced(draft, index, end, shifted(draft[index:end], -1))
            rest = spliced(draft, index, index + 1)
            for place, depth in gaps(rest, function._replace(end=function.end - 1)):
                yield spliced(rest, place, place, [row.at_depth(depth)])


def _first_values(draft: Draft, function: FunctionRows) -> list[str]:
    """List the assignments outside any block, which a loop may have to repeat to start afresh."""
    top = draft[function.start].depth + 1
    starts = [row.text for row in draft[function.start + 1 : function.end] if row.depth == top]
    return [text for text in starts if not keyword_of(text) and names_in(text).bound]


def additions(draft: Draft, function: FunctionRows, known: frozenset[str]) -> Iterator[Draft]:
    """Give the draft with a statement that beginners forget: a return, a step or a first value."""
    top = draft[function.start].depth + 1
    results = [f"return {value}" for value in (*function.variables, *_RESULTS)]
    results += [f"return len({name})" for name in function.parameters]
    numbers = [
        name for name, role in function.roles.items() if role in ("number", PARAMETER, OTHER)
    ]
    changed = {name for i in function.body for name in names_in(draft[i].text).read}
    firsts = [name for name in function.variables if name not in function.parameters]
    firsts += sorted(changed - set(function.roles) - known)
    walked = [name for name, role in function.roles.items() if role in ("item", "index")]
    kept = [name for name in function.variables if name not in (*walked, *function.parameters)]
    resets = _first_values(draft, function)
    for index, depth in gaps(draft, function):
        texts: list[str] = []
        ends_block = index == function.end or draft[index].depth < depth
        placed = spliced(draft, index, index, [CodeRow(depth, "pass")])
        around = {keyword_of(placed[above].text) for above in enclosing(placed, index)}
        if ends_block:
            texts += results
        if not LOOPS.isdisjoint(around):
            texts += resets
            if ends_block:
                texts += ["break", "continue"]
                texts += [f"{name} {sign}= 1" for name in numbers for sign in "+-"]
                texts += [f"{name} = {item}" for name in kept for item in walked]
        if index == function.start + 1:
            texts += [f"{name} = {value}" for name in firsts for value in _FIRST_VALUES]
            for name in function.parameters:
                forms = (f"list({name})", f"{name}.lower()", f"abs({name})", f"str({name})")
                texts += [f"{name} = {form}" for form in forms]
        if depth == top and index == function.end - 1:
            texts += [f"{name}.reverse()" for name in function.variables]
        for text in texts:
            yield spliced(draft, index, index, [CodeRow(depth, text)])


def branches(draft: Draft, function: FunctionRows) -> Iterator[Draft]:
    """Give the draft with a check for an empty value, or with an `else` that it lacks."""
    top, depth = function.start + 1, draft[function.start].depth + 1
    for name in function.parameters:
        for value in (*_RESULTS, "1", "None", name):
            guard = [CodeRow(depth, f"if not {name}:"), CodeRow(depth + 1, f"return {value}")]
            yield spliced(draft, top, top, guard)
    lists = [name for name, role in function.roles.items() if role in ("list", PARAMETER)]
    items = [name for name, role in function.roles.items() if role == "item"]
    appends = [f"{name}.append({item})" for name in lists for item in items]
    resets = _first_values(draft, function)
    for index in function.body:
        row = draft[index]
        if not is_header(row.text):
            for name in sorted(names_in(row.text).read.intersection(function.variables)):
                guarded = [CodeRow(row.depth, f"if {name}:"), row.at_depth(row.depth + 1)]
                yield spliced(draft, index, index + 1, guarded)
        if keyword_of(row.text) not in ("if", "elif", *LOOPS):
            continue
        end = block_end(draft, index)
        if end != statement_end(draft, index):
            continue
        otherwise = CodeRow(row.depth, "else:")
        for text in ("break", "return False", "return True", "return 0", *appends, *resets):
            yield spliced(draft, end, end, [otherwise, CodeRow(row.depth + 1, text)])
        for stop in range(end + 1, min(end + MAX_LINES, function.end + 1)):
            yield spliced(draft, end, stop, [otherwise, *shifted(draft[end:stop], 1)])
