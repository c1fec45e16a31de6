"""Edits to lines, and their meaning for a file as it was handed in: its bytes, or its JSON."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Collection, Iterable, Sequence

from grader.intake.source_text import SourceText
from grader.model.result import FixEdit

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CELL_SOURCE = re.compile(r'"(?:source|input)"\s*:\s*(?=[\["])')


def lines_in(edits: Iterable[FixEdit]) -> int:
    """Count the lines that edits change. One that is put in place of another counts once."""
    return sum(max(edit.remove, len(edit.insert)) for edit in edits)


def size_of(edits: Collection[FixEdit]) -> int:
    """Count a fix's lines as `lines_in` does, but as one if all that it does is remove some."""
    return lines_in(edits) if any(edit.insert for edit in edits) else min(len(edits), 1)


def edits_between(old: Sequence[str], new: Sequence[str], skipped: int = 0) -> list[FixEdit]:
    """Give the edits from some lines to others, in a file with `skipped` lines before them."""
    changes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    edits = [
        FixEdit(skipped + start + 1, end - start, tuple(new[first:last]))
        for kind, start, end, first, last in changes
        if kind != "equal"
    ]
    if lines_in(edits) > max(len(old), len(new)):
        return [FixEdit(skipped + 1, len(old), tuple(new))]
    return edits


def in_order(edits: Iterable[FixEdit]) -> tuple[FixEdit, ...]:
    return tuple(sorted(dict.fromkeys(edits), key=lambda edit: (edit.line, edit.remove)))


def edited_lines(lines: Sequence[str], edits: Iterable[FixEdit]) -> list[str]:
    new = list(lines)
    for edit in reversed(in_order(edits)):
        new[edit.line - 1 : edit.line - 1 + edit.remove] = edit.insert
    return new


def before_edits(edit: FixEdit, earlier: Iterable[FixEdit]) -> FixEdit:
    """Renumber an edit that was made after `earlier` ones, to count in the untouched file."""
    line = edit.line
    for other in in_order(earlier):
        if other.line + len(other.insert) <= line:
            line -= len(other.insert) - other.remove
    return FixEdit(line, edit.remove, edit.insert)


def lines_after_edits(edits: Iterable[FixEdit]) -> set[int]:
    """Give the numbers, in the edited file, of the new lines and of those above removed ones."""
    numbers: set[int] = set()
    shift = 0
    for edit in in_order(edits):
        line = edit.line + shift
        numbers.update(range(line, line + len(edit.insert)) or [line - 1])
        shift += len(edit.insert) - edit.remove
    return numbers


def _plain_lines(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in _LINE.findall(text)]


def edited_text(text: str, edits: Iterable[FixEdit]) -> str:
    """Apply edits to a file's text. New lines end as its first line does."""
    found = re.search(r"\r\n|\r|\n", text)
    line_end = found[0] if found else "\n"
    if not text.endswith(("\r", "\n")):
        text += line_end
    ended = [
        FixEdit(edit.line, edit.remove, tuple(line + line_end for line in edit.insert))
        for edit in edits
    ]
    return "".join(edited_lines(_LINE.findall(text), ended))


def _cell_json(raw: str, old: str | list[str], source: str) -> str:
    """Write a cell's new source as its `raw` JSON was written, and keep the lines that stay."""
    if isinstance(old, str):
        return json.dumps(source, ensure_ascii=raw.isascii())
    spelled = {
        json.loads(item, strict=False): item for item in re.findall(r'"(?:\\.|[^"\\])*"', raw)
    }
    items = [
        spelled.get(line) or json.dumps(line, ensure_ascii=raw.isascii())
        for line in _LINE.findall(source)
    ]
    opening, closing = raw[: raw.index('"')], raw[raw.rindex('"') + 1 :]
    return opening + f",{opening[1:] or ' '}".join(items) + closing


def notebook_edits(text: str, source: SourceText, edits: Sequence[FixEdit]) -> list[FixEdit]:
    """Turn edits to a notebook's code into edits to the lines of its JSON `text`."""
    lines = source.shown.removesuffix("\n").split("\n")
    starts = [first for _, first in source.cells]
    decoder, changed = json.JSONDecoder(strict=False), text
    for first, end in zip(starts, [*starts[1:], len(lines) + 1], strict=True):
        # A new line that is indented belongs to the code above it, even at the start of a cell.
        own = [
            FixEdit(edit.line - first + 1, edit.remove, edit.insert)
            for edit in edits
            if first <= (edit.line if edit.remove else edit.line - 1) < end
        ]
        if not own:
            continue
        # Of two cells with the same code, it is the later that counts.
        for key in reversed(list(_CELL_SOURCE.finditer(changed))):
            value, stop = decoder.raw_decode(changed, key.end())
            old = "".join(part for part in value if isinstance(part, str))
            if _plain_lines(old) == _plain_lines("\n".join(lines[first - 1 : end - 1]) + "\n"):
                new = edited_text(old, own)
                if not old.endswith("\n"):
                    new = new.rstrip("\r\n")
                cell = _cell_json(changed[key.end() : stop], value, new)
                changed = changed[: key.end()] + cell + changed[stop:]
                break
    return edits_between(_plain_lines(text), _plain_lines(changed))
