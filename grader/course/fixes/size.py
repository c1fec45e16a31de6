"""How large a change is, and whether it mends the student's code or takes its place."""

from __future__ import annotations

import ast
import difflib
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from grader.course.fixes.definitions import FunctionRows
from grader.course.fixes.listing import RowListing
from grader.course.fixes.rows import (
    CLAUSES,
    EXITS,
    LOOPS,
    CodeRow,
    Draft,
    block_end,
    enclosing,
    ends_of,
    is_header,
    keyword_of,
    parse_row,
    spliced,
    statement_end,
    tokens_of,
)

MAX_LINES = 3
_LEAST_KEPT = 0.5  # of the words of the student's code
_FEW_WORDS = 12  # that may be added to a function however short it is
_FEWEST_BYPASSED = 2  # rows that a change must make needless to count as a rewrite
_PUNCTUATION = frozenset("()[]{},.:")
_MAY_FOLLOW = {
    "elif": {"if", "elif"},
    "else": {"if", "elif", "for", "while", "except"},
    "except": {"try", "except"},
    "finally": {"try", "except", "else"},
}


class Hunk(NamedTuple):
    """A run of the student's rows, from `start` to before `end`, and what takes their place."""

    start: int
    end: int
    rows: Draft


def hunks_of(draft: Draft, original_length: int) -> Iterator[Hunk]:
    start = since = 0
    for index, row in enumerate(draft):
        if not row.is_changed:
            if row.origin > start or index > since:
                yield Hunk(start, row.origin, draft[since:index])
            start, since = row.origin + 1, index + 1
    if start < original_length or since < len(draft):
        yield Hunk(start, original_length, draft[since:])


def _is_swap(hunks: list[Hunk], rows: Draft) -> bool:
    """Say whether all that has changed is that two words have each taken the other's place."""
    if len(hunks) > 2 or any(len(new) != end - start for start, end, new in hunks):
        return False
    pairs = [pair for start, end, new in hunks for pair in zip(rows[start:end], new, strict=True)]
    changes: list[tuple[str, str]] = []
    for old, new in pairs:
        before, after = tokens_of(old.text), tokens_of(new.text)
        if old.depth != new.depth or len(before) != len(after):
            return False
        changes += (pair for pair in zip(before, after, strict=True) if pair[0] != pair[1])
    return len(changes) == 2 and changes[0] == changes[1][::-1]


def _is_one_step(hunks: list[Hunk], rows: Draft) -> bool:
    """Say whether a change is a swap or the removal of a block, which people see as one."""
    if len(hunks) == 1 and not hunks[0].rows:
        start, end, _ = hunks[0]
        return is_header(rows[start].text) and end in ends_of(rows, start)
    return _is_swap(hunks, rows)


def lines_changed(draft: Draft, listing: RowListing) -> int:
    """Count the rows that a draft changes. One that is put in place of another counts once."""
    hunks = list(hunks_of(draft, len(listing.rows)))
    if _is_one_step(hunks, listing.rows):
        return 1
    return sum(max(hunk.end - hunk.start, len(hunk.rows)) for hunk in hunks)


def _words(rows: Draft) -> list[str]:
    return [word for row in rows for word in tokens_of(row.text) if word not in _PUNCTUATION]


def words_changed(draft: Draft, listing: RowListing) -> int:
    """Count the words that a draft changes. One that is put in place of another counts once."""
    hunks = list(hunks_of(draft, len(listing.rows)))
    if _is_one_step(hunks, listing.rows):
        return 1
    changed = 0
    for start, end, rows in hunks:
        old, new = _words(listing.rows[start:end]), _words(rows)
        for kind, *edges in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if kind != "equal":
                changed += max(edges[1] - edges[0], edges[3] - edges[2])
    return changed


def dead_rows(draft: Draft) -> int | None:
    """Count the rows that can never run. Gives None if the blocks do not fit together."""
    dead = 0
    last: list[str] = []  # the keyword of the latest row at each depth
    leaves: list[bool] = []  # whether the block that is open at each depth always leaves
    all_leave: list[bool] = []  # whether each branch so far of the `if` at that depth does
    deepest = shallowest = 0
    for row in draft:
        depth, word = row.depth, keyword_of(row.text)
        if not shallowest <= depth <= deepest:
            return None
        while len(last) > depth + 1:
            last.pop()
            all_leave.pop()
            all_leave[-1] &= leaves.pop()
            leaves[-1] |= all_leave[-1] and last[-1] == "else"
        if len(last) == depth:
            last.append("")
            leaves.append(False)
            all_leave.append(False)
        if word not in CLAUSES:
            all_leave[depth] = word == "if"
        elif last[depth] not in _MAY_FOLLOW[word]:
            return None
        if word in ("break", "continue") and LOOPS.isdisjoint(last[:depth]):
            return None
        dead += any(leaves)
        leaves[depth] |= word in EXITS
        last[depth] = word
        shallowest, deepest = (depth + 1, depth + 1) if is_header(row.text) else (0, depth)
    return None if shallowest else dead


def switched_off(draft: Draft) -> int:
    """Count the branches that decide nothing: their test is a constant, or they only `pass`."""
    count = 0
    for index, row in enumerate(draft):
        if keyword_of(row.text) in ("if", "elif"):
            body = draft[index + 1 : statement_end(draft, index)]
            is_idle = keyword_of(row.text) == "if" and [one.text for one in body] == ["pass"]
            count += is_idle or tokens_of(row.text)[1:] in (("True", ":"), ("False", ":"))
    return count


def _is_placeholder(row: CodeRow) -> bool:
    parsed = parse_row(row.text)
    if parsed is None or is_header(row.text):
        return False
    statement = parsed.tree.body[0]
    match statement:
        case ast.Pass() | ast.Raise() | ast.Return(None):
            return True
        case ast.Expr(ast.Call(ast.Name("print"), values)):
            return all(map(_computes_nothing, values))
        case ast.Return(ast.expr() as value) | ast.Expr(value) | ast.Assign([ast.Name()], value):
            return _computes_nothing(value)
    return False


def _computes_nothing(value: ast.expr) -> bool:
    match value:
        case ast.Constant() | ast.Name() | ast.UnaryOp(operand=ast.Constant()):
            return True
        case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(values=items):
            return all(isinstance(item, ast.Constant) for item in items)
        case ast.Call(ast.Name("list" | "dict" | "set" | "tuple" | "str"), []):
            return True
    return False


def is_stub(draft: Draft, function: FunctionRows) -> bool:
    """Say whether a function computes nothing, as with `pass`, `return 0` and `return items`."""
    return all(_is_placeholder(draft[index]) for index in function.body)


def keeps_enough(old: Draft, new: Draft) -> bool:
    """Say whether a function's new body keeps half of the old, and is not mostly other code."""
    before, after = Counter(_words(old)), Counter(_words(new))
    kept = (before & after).total()
    added = after.total() - kept
    return kept >= _LEAST_KEPT * before.total() and added <= max(kept, _FEW_WORDS)


def without_one_change(draft: Draft, listing: RowListing) -> Iterator[Draft]:
    """Give the draft with each of its changes undone in turn, if it has several."""
    hunks = list(hunks_of(draft, len(listing.rows)))
    if len(hunks) < 2:
        return
    for undone in hunks:
        rows = listing.rows
        for hunk in reversed(hunks):
            if hunk is not undone:
                rows = spliced(rows, hunk.start, hunk.end, hunk.rows)
        yield rows


def merged(one: Draft, other: Draft, listing: RowListing) -> Draft | None:
    """Give the student's rows with the changes of two drafts, or None if those clash."""
    rows = listing.rows
    hunks = sorted((*hunks_of(one, len(rows)), *hunks_of(other, len(rows))))
    if any(
        first.end > second.start or first[:2] == second[:2] for first, second in pairwise(hunks)
    ):
        return None
    for hunk in reversed(hunks):
        rows = spliced(rows, hunk.start, hunk.end, hunk.rows)
    return rows


def plainer(draft: Draft, listing: RowListing) -> Iterator[Draft]:
    """Give the draft without what a change may have left idle, though more words change that way.

    A test that can no longer be true goes with its block, and a variable that only takes a call's
    answer goes from before the call. So does the sign that is left over from `=+`.
    """
    for index, row in enumerate(draft):
        parsed = parse_row(row.text) if row.is_changed and row.origin >= 0 else None
        match parsed.tree.body[0] if parsed else None:
            case ast.If():
                shorter = spliced(draft, index, block_end(draft, index))
                if lines_changed(shorter, listing) <= MAX_LINES and dead_rows(shorter) is not None:
                    yield shorter
            case ast.Assign(_, ast.Call() as call):
                yield spliced(draft, index, index + 1, [row.with_text(ast.unparse(call))])
            case ast.AugAssign(target, operator, ast.UnaryOp(ast.UAdd(), value)):
                text = ast.unparse(ast.AugAssign(target, operator, value))
                yield spliced(draft, index, index + 1, [row.with_text(text)])


def without_own_work(draft: Draft, function: FunctionRows) -> Iterator[Draft]:
    """Give versions of a function that are little more than its new rows.

    Should one of them pass too, the change does all the work by itself, and is a rewrite.
    """
    top = draft[function.start].depth + 1
    changed = [index for index in function.body if draft[index].is_changed]
    if not changed:
        return
    plain = [i for i in function.body if draft[i].depth == top and not is_header(draft[i].text)]
    returns = ([index] for index in changed if keyword_of(draft[index].text) == "return")
    for kept in (sorted({*plain, *changed}), plain, *returns):
        if kept and len(function.body) - len(kept) >= _FEWEST_BYPASSED:
            depths = [top + len(set(enclosing(draft, index)).intersection(kept)) for index in kept]
            rows = map(CodeRow.at_depth, (draft[index] for index in kept), depths)
            yield spliced(draft, function.start + 1, function.end, rows)
