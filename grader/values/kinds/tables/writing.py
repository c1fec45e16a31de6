"""A table as Python source, and a cell as the text that a person sees."""

from __future__ import annotations

from typing import Any

from grader.values.english import count
from grader.values.kinds.base import ToSource
from grader.values.kinds.tables.columns import Column
from grader.values.kinds.tables.pandas_objects import time_zone
from grader.values.kinds.tables.standin import Labels, Table
from grader.values.standins import Instance

MAX_WRITTEN = 20_000  # cells; a larger table is only described
_INFERRED = ("int64", "float64", "bool", "object", "str")  # dtypes that a plain list gets anyway
_TIME_SOURCES = {
    "Timestamp": "pandas.Timestamp({!r})",
    "Timedelta": "pandas.Timedelta({!r})",
    "datetime": "pandas.Timestamp({!r}).to_pydatetime()",
    "timedelta": "pandas.Timedelta({!r}).to_pytimedelta()",
    "date": "pandas.Timestamp({!r}).date()",
    "time": "pandas.Timestamp({!r}).timetz()",
}


def cell_text(cell: Any, to_source: ToSource) -> str:
    """Write a cell or a label for a sentence. Text is quoted, and dates and intervals are not."""
    if type(cell) is tuple:
        return f"({', '.join(cell_text(part, to_source) for part in cell)})"
    if type(cell) is not Instance:
        return to_source(cell)
    fields = cell.attributes
    if cell.kind == "Interval" and list(fields) == ["left", "right", "closed"]:
        opening = "[" if fields["closed"] in ("left", "both") else "("
        closing = "]" if fields["closed"] in ("right", "both") else ")"
        left, right = (cell_text(fields[end], to_source) for end in ("left", "right"))
        return f"{opening}{left}, {right}{closing}"
    if list(fields) == ["value"] and type(text := fields["value"]) is str:
        return text.removesuffix(" 00:00:00")
    return to_source(cell)


def plain_cells(column: Column) -> list[Any]:
    """List a column's cells, with dates, durations and periods as their text."""
    if column.form == "values":
        return list(column.cells)
    return [cell_text(cell, repr) if type(cell) is Instance else cell for cell in column.cells]


def _column_source(column: Column, to_source: ToSource) -> str:
    if column.form == "range":
        return repr(column.cells)
    if column.form == "coded":
        places, categories, is_ordered = column.parts
        parts = [to_source(list(places.cells)), _column_source(categories, to_source)]
        if is_ordered:
            parts.append("ordered=True")
        return f"pandas.Categorical.from_codes({', '.join(parts)})"
    if column.form == "intervals":
        lefts, rights = (_column_source(ends, to_source) for ends in column.parts[:2])
        return f"pandas.IntervalIndex.from_arrays({lefts}, {rights}, {column.parts[2]!r})"
    if column.form == "mixed":
        pairs = zip(*column.parts, strict=True)
        times = (_TIME_SOURCES[cls].format(v) if cls else to_source(v) for v, cls in pairs)
        return f"pandas.Index([{', '.join(times)}], dtype=object).array"
    cells = to_source(plain_cells(column))
    if column.form == "durations":
        return f"pandas.to_timedelta({cells})"
    if column.form == "times" and column.parts[2]:
        universal = f"pandas.to_datetime({cells}, format='ISO8601', utc=True)"
        return f"{universal}.tz_convert({time_zone(column)!r})"
    if column.form == "times":
        return f"pandas.DatetimeIndex({cells})"
    if column.dtype == "date":
        return f"pandas.DatetimeIndex({cells}).date"
    is_blank = column.dtype == "float64" and all(cell is None for cell in column.cells)
    if is_blank:
        return f"[float('nan')] * {len(column)}"
    return cells if column.dtype in _INFERRED else f"pandas.array({cells}, dtype={column.dtype!r})"


def _labels_source(labels: Labels, to_source: ToSource) -> str:
    levels = [_column_source(level, to_source) for level in labels.levels]
    if len(levels) > 1:
        names = to_source(labels.names)
        return f"pandas.MultiIndex.from_arrays([{', '.join(levels)}], names={names})"
    if labels.frequency:
        cls = "TimedeltaIndex" if labels.levels[0].form == "durations" else "DatetimeIndex"
        levels[0] = f"pandas.{cls}({levels[0]}, freq={labels.frequency[:40]!r})"
    if labels.names[0] is None:
        return levels[0]
    return f"pandas.Index({levels[0]}, name={to_source(labels.names[0])})"


def row_count(table: Table) -> str:
    return f"{table.index.size:,} {'row' if table.index.size == 1 else 'rows'}"


def description(table: Table) -> str:
    if table.is_series:
        return f"Series of {row_count(table)}"
    return f"{table.noun} of {row_count(table)} and {count(len(table.columns), 'column')}"


def table_source(table: Table, to_source: ToSource) -> str:
    if table.cell_count > MAX_WRITTEN and table.columns:
        return f"<{description(table)}>"
    columns = [_column_source(column, to_source) for column in table.columns]
    options = ""
    if not (table.index.are_positions() and table.index.names == [None] and columns):
        options = f", index={_labels_source(table.index, to_source)}"
    if table.is_series:
        if (name := table.header.at(0)) is not None:
            options += f", name={to_source(name)}"
        return f"pandas.Series({columns[0]}{options})"
    labels = table.header.all()
    are_keys = all(type(label) in (str, int) for label in labels) and table.header.names == [None]
    are_keys = are_keys and len(set(labels)) == len(labels)
    keys = map(to_source, labels if are_keys else range(len(labels)))
    entries = ", ".join(f"{key}: {column}" for key, column in zip(keys, columns, strict=True))
    source = f"pandas.DataFrame({{{entries}}}{options})"
    if table.is_data8:
        return f"datascience.Table.from_df({source})"
    if are_keys:
        return source
    return f"{source}.set_axis({_labels_source(table.header, to_source)}, axis=1)"
