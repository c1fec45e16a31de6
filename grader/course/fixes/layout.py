"""Turn a draft into edits of the student's own lines, in their indentation and their spacing."""

from __future__ import annotations

import ast
import difflib
import keyword
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from grader.course.fixes.edits import edits_between
from grader.course.fixes.listing import LineSpan, RowListing
from grader.course.fixes.rows import (
    INDENT,
    Draft,
    ParsedLine,
    block_end,
    is_header,
    token_matches,
)
from grader.course.fixes.size import hunks_of
from grader.model.result import FixEdit
from grader.source.trees import REFUSALS


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _meaning(text: str, opens_block: bool) -> str | None:
    try:
        return ast.dump(ParsedLine(text, opens_block).tree)
    except REFUSALS:
        return None


def _gap_before(tokens: list[re.Match[str]], index: int) -> str:
    if not 0 < index < len(tokens):
        return ""
    return tokens[index].string[tokens[index - 1].end() : tokens[index].start()]


def _stretch(tokens: list[re.Match[str]], start: int, end: int) -> str:
    return tokens[start].string[tokens[start].start() : tokens[end - 1].end()]


def _kind(token: str) -> str:
    if keyword.iskeyword(token) or token in "()[]{},.:":
        return token
    return "operator" if token[0] in "<>=!+-*/%^&|" else "value"


def _without_needless_brackets(text: str) -> str:
    """Drop brackets that `ast.unparse` adds and people do not, as in `a, b = (b, a)`."""
    meaning, opened = _meaning(text, is_header(text)), []
    for token in token_matches(text):
        if token[0] == "(":
            opened.append(token.start())
        elif token[0] == ")" and opened:
            start, end = opened.pop(), token.start()
            bare = text[:start] + text[start + 1 : end] + text[end + 1 :]
            if text[end - 1] != "," and _meaning(bare, is_header(text)) == meaning:
                return _without_needless_brackets(bare)
    return text


def _with_double_quotes(text: str) -> str:
    for token in token_matches(text):
        if re.fullmatch(r"'[^'\"]*'", token[0]):
            text = f'{text[: token.start()]}"{token[0][1:-1]}"{text[token.end() :]}'
    return text


def _merged(ours: list[re.Match[str]], theirs: list[re.Match[str]], keeps_brackets: bool) -> str:
    """Write their tokens, in our text wherever we have the same, and with our spacing."""
    mine, other = ([token[0].replace('"', "'") for token in side] for side in (ours, theirs))
    text, is_in_step = "", True
    for kind, start, end, first, last in difflib.SequenceMatcher(None, mine, other).get_opcodes():
        own_gap = _gap_before(ours, start)
        if kind == "delete":
            is_in_step = keeps_brackets and set(mine[start:end]) <= set("()")
            if is_in_step:
                text += own_gap + _stretch(ours, start, end)
            continue
        # A token in place of another of its kind, as `<=` is for `<`, keeps the spacing.
        is_swap = end - start == last - first == 1 and _kind(mine[start]) == _kind(other[first])
        fits = kind == "equal" or is_swap
        keeps_gap = (fits and is_in_step) or ("\n" in own_gap and kind != "insert")
        text += own_gap if keeps_gap else _gap_before(theirs, first)
        text += _stretch(ours, start, end) if kind == "equal" else _stretch(theirs, first, last)
        is_in_step = fits
    return text


def _in_own_spelling(old: str, new: str) -> str:
    """Write the statement `new` with as much as possible of the text of `old`, comment included."""
    ours = [token for token in token_matches(old) if not token[0].startswith("#")]
    comment = old[ours[-1].end() :] if ours else ""
    wanted = _meaning(new, is_header(new))
    for keeps_brackets in (True, False):  # those of the student's that the new row does not need
        text = _merged(ours, token_matches(new), keeps_brackets)
        if wanted and _meaning(text, is_header(new)) == wanted:
            return text + comment
    return new + comment


class _Writer:
    """Writes the changed rows of one draft as lines."""

    def __init__(self, lines: Sequence[str], listing: RowListing, draft: Draft) -> None:
        self._lines, self._listing = lines, listing
        own = "\n".join(lines[listing.spans[0].start : listing.spans[-1].end])
        quotes = Counter(token[0][-1] for token in token_matches(own) if token[0][0] != "#")
        self._uses_double_quotes = quotes['"'] >= quotes["'"]
        self.draft = self._with_whole_lines_changed(draft)

    def _span(self, origin: int) -> LineSpan | None:
        return self._listing.spans[origin] if origin >= 0 else None

    def _with_whole_lines_changed(self, draft: Draft) -> Draft:
        """Mark as changed the rows that share a line with a change, as in `if x: return y`."""
        rows, spans = self._listing
        touched: set[LineSpan] = set()
        for start, end, new in hunks_of(draft, len(spans)):
            touched.update(spans[start:end])
            if not 0 < start <= len(spans):
                continue
            above = spans[start - 1]
            first_on_line = rows[spans.index(above)]
            splits_line = start < len(spans) and spans[start] == above
            joins_block = (
                spans.count(above) > 1 and bool(new) and new[0].depth > first_on_line.depth
            )
            if splits_line or joins_block:
                touched.add(above)
        return tuple(
            row.with_text(row.text) if self._span(row.origin) in touched else row for row in draft
        )

    def _margin(self, index: int) -> str:
        """Give the indentation of a row: that of the unchanged rows in its block, if any."""
        draft, depth = self.draft, self.draft[index].depth
        if not depth:
            return ""
        header = next(above for above in reversed(range(index)) if draft[above].depth < depth)
        for row in draft[header + 1 : block_end(draft, header)]:
            if row.depth == depth and not row.is_changed:
                return margin_of(self._lines[self._listing.spans[row.origin].start])
        outer = self._margin(header)
        for row, span in zip(*self._listing, strict=True):
            margin = margin_of(self._lines[span.start])
            if row.origin == draft[index].origin and row.depth == depth and margin > outer:
                return margin
        margins = (margin_of(self._lines[span.start]) for span in self._listing.spans)
        return outer + next(filter(None, margins), INDENT)

    def _statement(self, index: int, text: str, span: LineSpan | None) -> list[str]:
        margin = self._margin(index)
        text = _without_needless_brackets(text)
        if self._uses_double_quotes:
            text = _with_double_quotes(text)
        if span is None:
            return [margin + text]
        old = self._lines[span.start : span.end]
        first, *rest = _in_own_spelling("\n".join(old).lstrip(), text).split("\n")
        was = margin_of(old[0])
        return [margin + first, *(margin + line.removeprefix(was) for line in rest)]

    def statements(self, indexes: range) -> list[list[str]]:
        """Give the lines of each statement that some changed rows make."""
        draft, found = self.draft, []
        for span, group in groupby(indexes, key=lambda index: self._span(draft[index].origin)):
            own = list(group)
            rows = [draft[index] for index in own]
            shared = self._listing.spans.count(span) if span else 0
            stays_one_line = (
                shared == len(rows) > 1
                and block_end(draft, own[0]) in (own[0] + 1, own[-1] + 1)
                and all(row.depth == rows[0].depth + is_header(rows[0].text) for row in rows[1:])
            )
            if stays_one_line:
                joint = " " if is_header(rows[0].text) else "; "
                text = rows[0].text + joint + "; ".join(row.text for row in rows[1:])
                found.append(self._statement(own[0], text, span))
            else:
                source = span if shared == 1 else None
                found += [self._statement(index, draft[index].text, source) for index in own]
        return found


def _place_to_insert(lines: Sequence[str], listing: RowListing, before: int, depth: int) -> int:
    """Choose the line for new rows: after a docstring, but before the next row's comments."""
    after = listing.spans[before - 1].end
    if before == len(listing.rows) or listing.rows[before].depth != depth:
        return after
    line = listing.spans[before].start
    while line > after and lines[line - 1].strip()[:1] in ("#", ""):
        line -= 1
    return line


def edits_for(lines: Sequence[str], listing: RowListing, draft: Draft) -> list[FixEdit]:
    """Give the edits to a file's `lines` that make it say what the draft does."""
    writer, edits = _Writer(lines, listing, draft), []
    shift = 0  # from an index among the student's rows to one in the draft
    for hunk in hunks_of(writer.draft, len(listing.rows)):
        first = hunk.start + shift
        shift += len(hunk.rows) - (hunk.end - hunk.start)
        statements = writer.statements(range(first, first + len(hunk.rows)))
        spans = list(dict.fromkeys(listing.spans[hunk.start : hunk.end]))
        if spans:
            start = end = spans[0].start
        else:
            start = end = _place_to_insert(lines, listing, hunk.start, hunk.rows[0].depth)
        new: list[str] = []
        for span in spans:
            new += lines[end : span.start]  # comments and blank lines stay
            new += statements.pop(0) if statements else []
            end = span.end
        new += (line for statement in statements for line in statement)
        edits += edits_between(lines[start:end], new, start)
    return edits
