"""Keeping an output under a size, whatever the result holds."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from grader.model.result import Note, Result
from grader.values.english import clip, clip_middle

LIMIT = 990_000  # bytes
SHORTENED = Note("advice", "This report was too long, so some detail is left out. No mark changed.")


class _Allowance(NamedTuple):
    characters: int  # in one text
    items: int  # in one list
    cases: int  # in one group
    grids: int  # in one case
    source: int  # characters in one file
    functions: int


# The last is small enough for any result, even if each character needs a ten-byte escape.
_ALLOWANCES = (
    _Allowance(20_000, 200, 1, 3, 60_000, 1000),
    _Allowance(2_000, 50, 0, 3, 20_000, 1000),
    _Allowance(400, 20, 0, 0, 0, 1000),
    _Allowance(120, 3, 0, 0, 0, 300),
    _Allowance(60, 1, 0, 0, 0, 30),
)


def _cut(value: Any, allowance: _Allowance, field: str = "") -> Any:
    if field == "notebooks":  # no report shows these
        return {}
    if field == "pictures" and isinstance(value, dict):  # of a notebook's cell
        return {}
    if field in ("grids", "tables", "pictures"):
        return value[: allowance.grids]
    if field == "mistakes":  # leaving one out would change what the others are said to be
        return tuple(_cut(mistake, allowance) for mistake in value) if allowance.grids else ()
    if field == "sources":
        files = islice(value.items(), allowance.items if allowance.source else 0)
        return {name: clip(text, allowance.source) for name, text in files}
    # Leaving any of these out would change a line number or the mark.
    if field in ("cells", "adjustments", "criteria"):
        return value
    if field == "call":
        return clip_middle(value, allowance.characters)
    if isinstance(value, str):
        return clip(value, allowance.characters)
    if isinstance(value, tuple):
        kept = value[: allowance.cases if field == "cases" else allowance.items]
        return tuple(_cut(item, allowance) for item in kept)
    if isinstance(value, dict):
        entries = islice(value.items(), allowance.functions)
        return {_cut(key, allowance): _cut(item, allowance) for key, item in entries}
    if isinstance(value, Struct):
        names = value.__struct_fields__
        return replace(value, **{n: _cut(getattr(value, n), allowance, n) for n in names})
    return value


def _shortened(result: Result, allowance: _Allowance) -> Result:
    short: Result = _cut(result, allowance)
    listed = result.adjustments[: allowance.items]
    changes = [replace(c, reason=clip(c.reason, allowance.characters)) for c in listed]
    if rest := result.adjustments[allowance.items :]:
        changes.append(replace(rest[0], points=sum(c.points for c in rest), reason="Other changes"))
    return replace(short, notes=(*short.notes, SHORTENED), adjustments=tuple(changes))


def within_limit(render: Callable[[Result], str], result: Result) -> str:
    """Render the result, with less and less detail until it fits."""
    text = render(result)
    for allowance in _ALLOWANCES:
        if len(text) * 4 <= LIMIT or len(text.encode("utf-8")) <= LIMIT:
            break
        text = render(_shortened(result, allowance))
    return text
