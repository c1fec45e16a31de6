"""A grid as an SVG picture. Each kind of mark has its own shape as well as its own colour."""

from __future__ import annotations

import math
from itertools import pairwise

from markupsafe import Markup

from grader.model.result import Grid
from grader.report.escape import one_line
from grader.report.markup import text

_HEIGHT = 36  # of a cell
_MARGIN = 20  # for the row and column numbers
_MOST = 32

Cell = tuple[int, int]


def _rules(rows: int, columns: int, width: int, every: int) -> str:
    across = (f"M0 {row * _HEIGHT}h{columns * width}" for row in range(0, rows + 1, every))
    down = (f"M{column * width} 0v{rows * _HEIGHT}" for column in range(0, columns + 1, every))
    return "".join((*across, *down))


def _outline(cells: list[Cell], width: int) -> str:
    inside = set(cells)
    edges = []
    for row, column in cells:
        x, y = column * width, row * _HEIGHT
        for neighbour, edge in (
            ((row - 1, column), f"M{x} {y}h{width}"),
            ((row + 1, column), f"M{x} {y + _HEIGHT}h{width}"),
            ((row, column - 1), f"M{x} {y}v{_HEIGHT}"),
            ((row, column + 1), f"M{x + width} {y}v{_HEIGHT}"),
        ):
            if neighbour not in inside:
                edges.append(edge)
    return "".join(edges)


def _arrow(start: Cell, end: Cell, width: int, *, bend: float = 0) -> tuple[str, str]:
    """The shaft and head of an arrow that stops short of the text in both cells."""
    a, b = (complex((column + 0.5) * width, (row + 0.5) * _HEIGHT) for row, column in (start, end))
    if a == b:
        return "", ""
    control = (a + b) / 2 + (b - a) / abs(b - a) * 1j * bend
    leaving, arriving = ((end - control) / abs(end - control) for end in (a, b))
    gap, size = (15, 7) if bend else (11, 4.5)
    a, b = a - leaving * gap, b - arriving * gap
    left, right = (b - arriving * size * complex(math.cos(0.55), s * 0.52) for s in (1, -1))
    p = [f"{point.real:.1f} {point.imag:.1f}" for point in (a, control, b, left, right)]
    return f"M{p[0]}Q{p[1]} {p[2]}" if bend else f"M{p[0]}L{p[2]}", f"M{p[3]}L{p[2]} {p[4]}"


def _describe(cells: list[Cell]) -> str:
    return "; ".join(f"row {row}, column {column}" for row, column in cells[:6])


def figure(grid: Grid) -> Markup:
    rows = [
        [one_line(cell, 12) if cell else "" for cell in row[:_MOST]] for row in grid.rows[:_MOST]
    ]
    columns = max(map(len, rows), default=0)
    if not columns:
        return Markup()

    def on_grid(cells: tuple[Cell, ...] | None) -> list[Cell]:
        return [(r, c) for r, c in (cells or ())[:2048] if 0 <= r < len(rows) and 0 <= c < columns]

    width = max(_HEIGHT, 10 * max(len(cell) for row in rows for cell in row) + 8) // 2 * 2
    region, marked, path, step = map(on_grid, (grid.region, grid.marked, grid.path, grid.bad_step))
    wide, tall = columns * width, len(rows) * _HEIGHT
    parts = [f'<rect class="paper" width="{wide}" height="{tall}"/>']
    legend = []
    label = f"{grid.title}: a grid of {len(rows)} by {columns}."

    def draw(kind: str, shape: str) -> None:
        if shape:
            parts.append(f'<path class="{kind}" d="{shape}"/>')

    draw(
        "region",
        "".join(f"M{c * width} {r * _HEIGHT}h{width}v{_HEIGHT}h-{width}z" for r, c in region),
    )
    draw("thin", _rules(len(rows), columns, width, 1))
    draw("thick", f"M0 0h{wide}v{tall}H0z")
    if grid.block > 1:
        draw("thick", _rules(len(rows), columns, width, grid.block))
    if region:
        draw("edge", _outline(region, width))
        legend.append("outlined: the cells to check")
    for r, c in marked:
        box = (
            f'x="{c * width + 4}" y="{r * _HEIGHT + 4}" width="{width - 8}" height="{_HEIGHT - 8}"'
        )
        parts.append(f'<rect class="marked" {box} rx="14"/>')
    if marked:
        legend.append("ringed: the cells at fault")
        label += f" At fault: {_describe(marked)}."
    if len(path) > 1:
        steps = (pair for pair in pairwise(path) if list(pair) != step)
        draw("route", "".join("".join(_arrow(start, end, width)) for start, end in steps))
        legend.append("arrows: the path")
    if len(step) == 2:
        # It curves, to pass between the cells that it jumps over, and towards the middle.
        (r0, c0), (r1, c1) = step
        inward = (c1 - c0) * (len(rows) - 1 - r0 - r1) - (r1 - r0) * (columns - 1 - c0 - c1)
        shaft, head = _arrow(step[0], step[1], width, bend=30 if inward >= 0 else -30)
        draw("leap dashed", shaft)
        draw("leap", head)
        legend.append("dashed: the illegal step")
        label += f" Illegal step: {_describe(step[:1])} to {_describe(step[1:])}."

    xs = [column * width + width // 2 for column in range(columns)]
    for r, row in enumerate(rows):
        y = r * _HEIGHT + _HEIGHT // 2 + 5
        parts += (
            f'<text x="{x}" y="{y}">{cell if cell.isalnum() else text(cell)}</text>'
            for x, cell in zip(xs, row, strict=False)
            if cell
        )
        if len(rows) > 1:
            parts.append(f'<text class="axis" x="-11" y="{y - 1}">{r}</text>')
    parts += (f'<text class="axis" x="{x}" y="-7">{c}</text>' for c, x in enumerate(xs))

    full_width, full_height = wide + _MARGIN + 2, tall + _MARGIN + 2
    scale = 1.25 if max(columns, len(rows)) <= 5 else 1 if columns <= 12 else 0.75
    keys = "".join(f"<span>{key}</span>" for key in legend)
    return Markup(
        f'<figure class="grid"><svg role="img" aria-label="{text(label)}" '
        f'width="{full_width * scale:.0f}" height="{full_height * scale:.0f}" '
        f'viewBox="-{_MARGIN} -{_MARGIN} {full_width} {full_height}">{"".join(parts)}</svg>'
        f"<figcaption><b>{text(grid.title)}</b>{keys}</figcaption></figure>"
    )
