"""The stand-in for a matplotlib figure: what it shows, as data."""

from __future__ import annotations

from typing import NamedTuple

from grader.values.standins import StandIn

NOT_DRAWN = "has not been drawn"  # as `Plot.unread`, for `plot_3` in a file that draws two

# Each shape that a layer can have, and how many columns of numbers it may have besides x and y.
# A "horizontal" shape is the upright one with x and y exchanged.
SHAPES = {
    "line": (0,),  # its corners, in order
    "points": (2, 3),  # each one's size, its colour as 0xRRGGBB, and any value that this stands for
    "bars": (2,),  # x is a bar's middle and y its height; then its base and its width
    "horizontal bars": (2,),
    "boxes": (5,),  # y is the median; then the quartiles, the whiskers' ends and the width
    "horizontal boxes": (5,),
    "rug": (0,),  # ticks along an edge, at x
    "horizontal rug": (0,),
    "area": (0,),  # the corners of one filled shape
    "slices": (0,),  # of a pie: x is where one starts and y its share, both in whole turns
    # x is its shape, and y its values row by row, as they are seen from the top left. Then the
    # edges of its columns, and of its rows.
    "image": (2,),
}

Point = tuple[float, float]


class Layer(NamedTuple):
    """Marks of one shape and one look, such as a line or a set of bars."""

    shape: str
    label: str  # its entry in the legend, or ""
    colour: str  # "#1f77b4"
    # The line style, a space and the marker; a bar's hatching; the direction of a span across the
    # panel; or the scale of an image's colours.
    style: str
    x: list[float]
    y: list[float]
    more: list[list[float]]
    is_optional: bool = False  # such as a line's markers: it may be there or not, on either side
    is_endless: bool = False  # it runs across the whole panel, whatever the limits are
    is_opaque: bool = True
    leeway: float = 0.0  # how far it may move, since it was worked out from random samples

    @property
    def is_horizontal(self) -> bool:
        return self.shape.startswith("horizontal")

    def turned(self) -> Layer:
        """Give it with x and y exchanged."""
        return self._replace(x=self.y, y=self.x)

    def upright(self) -> Layer:
        return self.turned() if self.is_horizontal else self


class Axis(NamedTuple):
    label: str = ""
    scale: str = "linear"
    is_inverted: bool = False
    unit: str = ""  # "dates" or "durations": a position is then in days, from 1970 on the clock
    names: dict[float, str] = {}  # by position, where ticks are categories or labelled by hand
    periods: dict[float, float] = {}  # each one's end by its start, for months and the like
    is_categories: bool = False  # a position between two names then means nothing
    limits: tuple[float, ...] = ()  # the lowest and highest positions in view, if those are known


class Panel(NamedTuple):
    """One matplotlib Axes."""

    title: str
    x_axis: Axis
    y_axis: Axis
    legend: list[str]
    layers: list[Layer]
    legend_title: str = ""
    place: tuple[int, ...] = ()  # its row and its column in the figure, if those are known
    # Which of "title", "x label", "y label", "legend" and "legend title" a library added unasked.
    automatic: tuple[str, ...] = ()
    tags: tuple[tuple[str, float, float], ...] = ()  # each text among the data, with its x and y

    def axis(self, along: str) -> Axis:
        return self.x_axis if along == "x" else self.y_axis

    def of_shape(self, *shapes: str) -> list[Layer]:
        return [layer for layer in self.layers if layer.shape in shapes]

    def shapes(self) -> list[str]:
        """List the shapes of the marks that have to be there."""
        found = {layer.shape for layer in self.layers if not layer.is_optional}
        return [shape for shape in SHAPES if shape in found]


class ColourBar(NamedTuple):
    label: str
    scale: str
    low: float
    high: float
    is_of_data: bool  # something in the figure is coloured by this very scale


class Frame(NamedTuple):
    """What a figure shows around its panels."""

    x_label: str = ""
    y_label: str = ""
    colour_bars: tuple[ColourBar, ...] = ()
    automatic: tuple[str, ...] = ()  # "heading" or "colour bar label", as for a panel


class Plot(StandIn):
    """A figure, or one Axes of it.

    `unread` says what it holds that cannot be compared. `others` are further figures that were left
    drawn beside it, any of which may be the answer. `drawn_at` has the file and number of each line
    that drew it.
    """

    __slots__ = (
        *("title", "panels", "unread", "others"),
        *("frame", "drawn_at", "is_early"),
    )

    def __init__(
        self,
        title: str,
        panels: list[Panel],
        unread: str,
        others: list[Plot],
        frame: Frame | None = None,
        drawn_at: tuple[tuple[str, int], ...] = (),
    ) -> None:
        self.title = title
        self.panels = panels
        self.unread = unread
        self.others = others
        self.frame = frame or Frame()
        self.drawn_at = drawn_at

    def beside(self, others: list[Plot]) -> Plot:
        return Plot(self.title, self.panels, self.unread, others, self.frame, self.drawn_at)

    def alone(self) -> Plot:
        return self.beside([])

    def as_answer(self) -> Plot:
        """Give it without what a kit must not hold: other figures, and the reference's lines."""
        return Plot(self.title, self.panels, self.unread, [], self.frame)

    def candidates(self) -> list[Plot]:
        """List the figures that a student's plot offers as the answer."""
        return [self, *self.others] if self.panels or not self.others else self.others


class LeftDrawn(NamedTuple):
    """In a worker, the figures that a file left drawn, and which one is asked for."""

    figures: list[object]  # real ones, or the stand-ins of those that were saved and then cleared
    number: int  # from 1
