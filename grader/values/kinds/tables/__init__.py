"""pandas Series and DataFrames, and Data 8's Tables, compared by their labels, order and values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from grader.values.kinds.base import Differs, Encoder, Same, ToSource, ValueKind, is_a
from grader.values.kinds.tables import pandas_objects
from grader.values.kinds.tables.columns import decode_column, encode_column
from grader.values.kinds.tables.comparing import TableComparer
from grader.values.kinds.tables.standin import MAX_CELLS, Labels, Table
from grader.values.kinds.tables.writing import plain_cells, table_source
from grader.values.limits import require, typed
from grader.values.rows import cells_agree

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison


def _encode_labels(labels: Labels, encoder: Encoder) -> list[Any]:
    levels = [encode_column(level, encoder) for level in labels.levels]
    return [levels, encoder.each(labels.names), *filter(None, [labels.frequency])]


def _decode_labels(content: Any) -> Labels:
    kinds = (list, list, str) if len(content) > 2 else (list, list)
    encoded, names, *frequency = typed(content, *kinds)
    levels = [decode_column(level, may_be_range=len(encoded) == 1) for level in encoded]
    require(len(levels) == len(names) and len(set(map(len, levels))) == 1)
    return Labels(levels, names, *frequency)


def _plain_labels(labels: Labels) -> list[Any]:
    levels = [plain_cells(level) for level in labels.levels]
    return levels[0] if len(levels) == 1 else list(zip(*levels, strict=True))


def _stated_columns(table: Table, stated: Any) -> list[Any] | None:
    """Read stated data as one list or mapping for each column. None if it is of another shape."""
    if table.is_series:
        return [stated]
    labels = _plain_labels(table.header)
    if type(stated) is list and all(type(row) is dict and list(row) == labels for row in stated):
        return [[row[label] for row in stated] for label in labels]
    return list(stated.values()) if type(stated) is dict and list(stated) == labels else None


class TableKind(ValueKind):
    tags = {"table": list, "data8": list}

    def recognises(self, cls: type) -> bool:
        is_pandas = is_a(cls, "pandas", "Series", "DataFrame")
        return cls is Table or is_pandas or pandas_objects.is_data8(cls)

    def encode(self, value: Any, encoder: Encoder) -> Any:
        table = value if type(value) is Table else pandas_objects.read(value)
        index, header = (_encode_labels(labels, encoder) for labels in (table.index, table.header))
        columns = [encode_column(column, encoder) for column in table.columns]
        return {"data8" if table.is_data8 else "table": [table.is_series, index, header, columns]}

    def decode(self, tag: str, content: Any) -> Table:
        is_series, index, header, encoded = typed(content, bool, list, list, list)
        columns = [decode_column(column) for column in encoded]
        table = Table(
            is_series, _decode_labels(index), _decode_labels(header), columns, tag == "data8"
        )
        require(table.header.size == len(columns) and (len(columns) == 1 or not is_series))
        require(all(len(column) == table.index.size for column in columns))
        require(table.cell_count <= MAX_CELLS)
        return table

    def rebuild(self, tag: str, content: Any) -> Any:
        return pandas_objects.rebuild(self.decode(tag, content))

    def for_staff(self, value: Table) -> Any:
        return pandas_objects.rebuild(value)

    def copy_into(self, target: Any, content: Any) -> None:
        if pandas_objects.is_data8(type(target)):
            target._columns = content._columns
            target._num_rows = content.num_rows
        else:
            type(target).__init__(target, content)

    def children(self, value: Table) -> Iterable[Any]:
        columns = (*value.index.levels, *value.header.levels, *value.columns)
        held = [cell for column in columns for cell in column.held_values()]
        return (*value.index.names, *value.header.names, *held)

    def same_type(self, expected: Table, actual: Table) -> bool:
        return expected.is_series == actual.is_series

    def agrees(self, expected: Table, actual: Table, how: Comparison, same: Same) -> bool:
        return TableComparer(expected, actual, how, same).first_difference() is None

    def first_difference(
        self, expected: Table, actual: Table, how: Comparison, same: Same, to_source: ToSource
    ) -> Differs | None:
        found = TableComparer(expected, actual, how, same, to_source).first_difference()
        return Differs(found.told) if found else None

    def agrees_with_stated(self, value: Table, stated: Any, how: Comparison, same: Same) -> bool:
        """A column is stated as a list of its values, or a mapping from each row's label."""

        def describes(ours: list[Any], theirs: Any) -> bool:
            if type(theirs) is dict:
                if list(theirs) != _plain_labels(value.index):
                    return False
                theirs = list(theirs.values())
            if type(theirs) is not list or len(ours) != len(theirs):
                return False
            cells = [cell if cell == cell else None for cell in theirs]
            return all(cells_agree(a, b, how, same) for a, b in zip(ours, cells, strict=True))

        columns = _stated_columns(value, stated)
        return columns is not None and all(map(describes, map(plain_cells, value.columns), columns))

    def source(self, value: Table, to_source: ToSource) -> str:
        return table_source(value, to_source)

    def noun(self, value: Table) -> str:
        return value.noun
