"""Tables and plots as results hold them and reports draw them. Their text may be a student's."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class TableExcerpt(Struct, frozen=True):
    """The part of a table that lies around a difference. "…" stands for what is left out."""

    title: str  # "Expected" or "Actual"
    caption: str  # "DataFrame of 40 rows and 3 columns"
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    label_columns: int  # how many of the columns are the index
    marked: tuple[tuple[int, int], ...] = ()  # (row, column); the header is row -1


class Stroke(Struct, frozen=True, array_like=True):
    """Marks of one colour in a picture."""

    kind: Literal["frame", "line", "dashes", "dots", "fill", "shade"]
    colour: str  # "#1f77b4"
    path: str  # as in SVG


class Lettering(Struct, frozen=True, array_like=True):
    """A piece of text in a picture."""

    text: str
    x: int
    y: int
    anchor: Literal["start", "middle", "end"] = "middle"
    angle: int = 0
    is_heading: bool = False


class Picture(Struct, frozen=True):
    """A plot, drawn again by the grader from the data that was compared."""

    title: str  # "Expected" or "Actual"
    description: str
    width: int
    height: int
    strokes: tuple[Stroke, ...]
    lettering: tuple[Lettering, ...]
