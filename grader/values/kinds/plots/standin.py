"""The stand-in for a matplotlib figure: what it shows, as data."""

from __future__ import annotations

from typing import NamedTuple

from grader.values.standins import StandIn

NOT_DRAWN = "has not been drawn"  # as `Plot.unread`, for `plot_3` in a file that draws two

# Each shape that a layer can have, and how many columns of numbers it has besides x and y.
SHAPES = {
    "line": 0,
    "points": 0,
    "bars": 2,  # x is a bar's middle and y its height; then its base and its width
    "horizontal bars": 2,  # y is its middle and x its length
    "horizontal lines": 0,  # across the whole panel, at y
    "vertical lines": 0,
    "segments": 2,  # from x and y; then the x and y of the other end
    "shapes": 0,  # the corners of one filled shape
    "bands": 0,  # the same, for shading that is drawn and not compared
    "slices": 0,  # of a pie: x is where one starts and y its share, both in whole turns
    "image": 0,  # x is its shape, and y its values row by row
}


class Layer(NamedTuple):
    """Marks of one shape and one colour, such as a line or a set of bars."""

    shape: str
    label: str  # its entry in the legend, or ""
    colour: str  # "#1f77b4"
    style: str  # the line style and the marker
    x: list[float]
    y: list[float]
    more: list[list[float]]


class Axis(NamedTuple):
    label: str
    scale: str  # "linear", "log" and so on
    is_inverted: bool
    is_dates: bool  # a position is then a number of days since 1970
    names: dict[float, str]  # by position, where ticks are categories or were labelled by hand
    periods: dict[
        float, float
    ]  # each one's end by its start, where pandas plots months or the like


class Panel(NamedTuple):
    """One matplotlib Axes."""

    title: str
    x_axis: Axis
    y_axis: Axis
    legend: list[str]
    layers: list[Layer]


class Plot(StandIn):
    """A figure, or one Axes of it.

    `unread` says what it holds that cannot be compared. `others` are further figures that were left
    drawn beside it, any of which may be the answer.
    """

    __slots__ = ("title", "panels", "unread", "others")  # noqa: RUF023

    def __init__(self, title: str, panels: list[Panel], unread: str, others: list[Plot]) -> None:
        self.title = title
        self.panels = panels
        self.unread = unread
        self.others = others

    def alone(self) -> Plot:
        return Plot(self.title, self.panels, self.unread, [])


class LeftDrawn(NamedTuple):
    """In a worker, the real figures that a file left drawn, and which one is asked for."""

    figures: list[object]
    number: int  # from 1
