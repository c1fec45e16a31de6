"""The stand-in for a pandas Series or DataFrame."""

from __future__ import annotations

from typing import Any, NamedTuple

from grader.values.kinds.tables.columns import Column
from grader.values.standins import StandIn

MAX_CELLS = 5_000_000  # in one table, its index included


class Labels(NamedTuple):
    """A table's index, or its column labels. A MultiIndex has several levels."""

    levels: list[Column]
    names: list[Any]
    frequency: str = ""  # of dates or durations. It is not compared, but an argument keeps it

    @property
    def size(self) -> int:
        return len(self.levels[0])

    def at(self, place: int) -> Any:
        if len(self.levels) == 1:
            return self.levels[0].cells[place]
        return tuple(level.cells[place] for level in self.levels)

    def all(self) -> list[Any]:
        return [self.at(place) for place in range(self.size)]

    def are_positions(self) -> bool:
        """Whether these are 0, 1, 2 and so on, as pandas numbers rows that have no labels."""
        first, *others = self.levels
        return not others and first.form == "range" and first.cells == range(self.size)


class Table(StandIn):
    """A DataFrame, or a Series, which is one column whose label is the Series' name."""

    __slots__ = ("is_series", "index", "header", "columns", "is_data8")  # noqa: RUF023

    def __init__(
        self,
        is_series: bool,
        index: Labels,
        header: Labels,
        columns: list[Column],
        is_data8: bool = False,
    ) -> None:
        self.is_series = is_series
        self.index = index
        self.header = header
        self.columns = columns
        self.is_data8 = is_data8  # it is a `datascience.Table`

    @property
    def noun(self) -> str:
        return "Table" if self.is_data8 else "Series" if self.is_series else "DataFrame"

    @property
    def cell_count(self) -> int:
        return self.index.size * (len(self.columns) + len(self.index.levels))
