"""Real pandas objects to stand-ins, and back."""

from __future__ import annotations

import re
from contextlib import suppress
from importlib import import_module
from typing import Any

from grader.values.kinds.base import is_a
from grader.values.kinds.tables.columns import TIME_CLASSES, Column
from grader.values.kinds.tables.standin import MAX_CELLS, Labels, Table
from grader.values.limits import TOO_LARGE, Unusable

# A dtype's name may come from a student, so only these are handed back to pandas.
_NUMBER_DTYPE = r"(?i)(u?int|float)(8|16|32|64)|bool(ean)?"
_PERIOD_DTYPE = r"period\[[\w-]{1,12}\]"
_TIME_ZONE = r"datetime64\[\w+, (?!dateutil)(\w[\w/+:-]*)\]"
_RARE_DTYPE = r"complex(64|128)|Sparse\[\w+, [\w.]+\]|\w+\[pyarrow\]"


def _numbers(dtype: str, values: Any, missing: bytes = b"") -> Column:
    if values.dtype.kind == "b":
        code = "?"
    elif values.dtype.kind == "f":
        code = "d"
    else:
        largest = max(int(values.max(initial=0)), -int(values.min(initial=0)))
        sizes = (("b", 7), ("h", 15), ("i", 31), ("q", 63))
        widest = "Q" if values.dtype.kind == "u" else "q"
        code = next((code for code, bits in sizes if largest >> bits == 0), widest)
    return Column(dtype, "numbers", code, values.astype(code, copy=False).tobytes(), missing)


def _text(dtype: str, values: Any) -> Column:
    import numpy

    texts = values.tolist()
    lengths = [len(text) if isinstance(text, str) else -1 - (text is None) for text in texts]
    joined = "".join([text for text in texts if isinstance(text, str)])
    packed_lengths = numpy.array(lengths, "i").tobytes()
    return Column(dtype, "text", packed_lengths, joined.encode(errors="surrogatepass"))


def _as_text(dtype: str, values: Any) -> Column:
    """Read dates or periods. They repeat, so each different one is written once."""
    import numpy
    import pandas

    places, different = pandas.factorize(values)
    return _text(dtype, numpy.array([*map(str, different), None], object)[places])


def _times(dtype: str, values: Any) -> Column:
    import numpy
    import pandas

    times = pandas.DatetimeIndex(values)
    on_the_clock = times.tz_localize(None).to_numpy()
    unit = numpy.datetime_data(on_the_clock.dtype)[0]
    if times.tz is None:
        return Column(dtype, "times", unit, on_the_clock.tobytes(), b"")
    universal = times.tz_convert(None).to_numpy()
    offsets = numpy.nan_to_num((on_the_clock - universal) / numpy.timedelta64(1, "s"))
    return Column(dtype, "times", unit, universal.tobytes(), offsets.astype("i").tobytes())


def _objects(dtype: str, values: Any) -> Column:
    import pandas

    objects = values.to_numpy(dtype=object)
    holds = pandas.api.types.infer_dtype(objects, skipna=True)
    if holds == "string":
        return _text(dtype, objects)
    if holds == "date" and not any(hasattr(value, "hour") for value in objects):
        return _as_text("date", objects)
    cells = objects.tolist()
    classes = [*map(_time_class, cells)]
    if not any(classes):
        return Column(dtype, "values", cells)
    texts = (
        str(cell.to_pytimedelta() if cls == "Timedelta" else cell) if cls else cell
        for cell, cls in zip(cells, classes, strict=True)
    )
    return Column(dtype, "mixed", list(texts), classes)


def _time_class(cell: Any) -> str:
    cls = type(cell)
    is_time = cls.__name__ in TIME_CLASSES and cls.__module__.startswith(("datetime", "pandas"))
    return cls.__name__ if is_time else ""


def _real_time(text: str, cls: str) -> Any:
    import datetime

    import pandas

    if cls in ("Timestamp", "Timedelta"):
        return getattr(pandas, cls)(text)
    if cls == "timedelta":
        return pandas.Timedelta(text).to_pytimedelta()
    return getattr(datetime, cls).fromisoformat(text)


def _column(values: Any) -> Column:
    """Read a Series or a one-level Index."""
    import numpy
    import pandas

    dtype = values.dtype
    if isinstance(dtype, numpy.dtype) and dtype.kind in "biuf":
        return _numbers(dtype.name, values.to_numpy())
    name = str(dtype)
    if isinstance(dtype, pandas.CategoricalDtype):
        places = _numbers("int64", values.array.codes)
        return Column(name, "coded", places, _column(dtype.categories), bool(dtype.ordered))
    if isinstance(dtype, pandas.IntervalDtype):
        array = values.array
        return Column(name, "intervals", _column(array.left), _column(array.right), array.closed)
    if isinstance(dtype, pandas.PeriodDtype):
        return _as_text(name, values.array)
    if dtype.kind == "M":
        return _times(name, values)
    if dtype.kind == "m":
        counts = pandas.TimedeltaIndex(values).to_numpy()
        return Column(name, "durations", numpy.datetime_data(counts.dtype)[0], counts.tobytes())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):  # a dtype that allows NA
        filled = values.to_numpy(dtype=dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _numbers(name, filled, numpy.asarray(values.isna()).tobytes())
    return _objects(name, values)


def _labels(index: Any) -> Labels:
    import pandas

    if isinstance(index, pandas.RangeIndex):
        return Labels([Column("int64", "range", index.start, index.stop, index.step)], [index.name])
    levels = [_column(index.get_level_values(level)) for level in range(index.nlevels)]
    has_frequency = isinstance(index, pandas.DatetimeIndex | pandas.TimedeltaIndex) and index.freq
    return Labels(levels, list(index.names), index.freqstr if has_frequency else "")


def is_data8(cls: type) -> bool:
    return is_a(cls, "datascience.tables", "Table")


def read(value: Any) -> Table:
    """Turn a real Series or DataFrame into its stand-in."""
    if is_data8(type(value)):
        import pandas

        arrays = {label: value.column(label) for label in value.labels}
        flat = {label: list(c) if c.ndim > 1 else c for label, c in arrays.items()}
        table = read(pandas.DataFrame(flat))
        return Table(False, table.index, table.header, table.columns, is_data8=True)
    if value.size + len(value) * value.index.nlevels > MAX_CELLS:
        raise Unusable(f"{TOO_LARGE} (a table may have {MAX_CELLS:,} cells)")
    if value.ndim == 1:
        name = Labels([Column("object", "values", [value.name])], [None])
        return Table(True, _labels(value.index), name, [_column(value)])
    columns = [_column(column) for _, column in value.items()]
    return Table(False, _labels(value.index), _labels(value.columns), columns)


def time_zone(column: Column) -> str:
    found = re.fullmatch(_TIME_ZONE, column.dtype)
    return found[1] if found else "UTC"


def _real_numbers(column: Column) -> Any:
    import numpy
    import pandas

    code, data, missing = column.parts
    dtype = column.dtype if re.fullmatch(_NUMBER_DTYPE, column.dtype) else None
    if missing or column.dtype == "boolean" or column.dtype[:1].isupper():  # it allows NA
        return pandas.array(column.cells, dtype=dtype)
    return numpy.frombuffer(data, code).astype(dtype or code)


def _real_text(column: Column) -> Any:
    import numpy
    import pandas

    texts = Column("str", "text", *column.parts).cells
    if re.fullmatch(_PERIOD_DTYPE, column.dtype):
        return pandas.array(texts, dtype=column.dtype)
    if column.dtype == "date":
        from datetime import date

        return numpy.array([text and date.fromisoformat(text) for text in texts], object)
    if column.dtype.startswith("string"):
        return pandas.array(texts, dtype="string")
    lengths = numpy.frombuffer(column.parts[0], "i")
    cells = numpy.array(texts, object)
    cells[lengths == -1] = numpy.nan
    return cells


def _real(column: Column) -> Any:
    """Make a column again, as a Series, which keeps its dtype whatever it is put into."""
    series = _real_cells(column)
    return series.astype(column.dtype) if re.fullmatch(_RARE_DTYPE, column.dtype) else series


def _real_cells(column: Column) -> Any:
    import numpy
    import pandas

    if column.form == "numbers":
        return pandas.Series(_real_numbers(column))
    if column.form == "text":
        is_objects = column.dtype in ("object", "date")
        has_str = not pandas.__version__.startswith("2")
        dtype = object if is_objects else "str" if column.dtype == "str" and has_str else None
        return pandas.Series(_real_text(column), dtype=dtype)
    if column.form == "times":
        unit, counts, offsets = column.parts
        times = pandas.Series(numpy.frombuffer(counts, f"datetime64[{unit}]").copy())
        return times.dt.tz_localize("UTC").dt.tz_convert(time_zone(column)) if offsets else times
    if column.form == "durations":
        unit, counts = column.parts
        return pandas.Series(numpy.frombuffer(counts, f"timedelta64[{unit}]").copy())
    if column.form == "intervals":
        lefts, rights, closed = column.parts
        ends = _real(lefts), _real(rights)
        return pandas.Series(pandas.arrays.IntervalArray.from_arrays(*ends, closed))
    if column.form == "coded":
        places, categories, is_ordered = column.parts
        dtype = pandas.CategoricalDtype(pandas.Index(_real(categories)), is_ordered)
        return pandas.Series(pandas.Categorical.from_codes(_real(places), dtype=dtype))
    if column.form == "mixed":
        pairs = zip(*column.parts, strict=True)
        return pandas.Series([_real_time(v, cls) if cls else v for v, cls in pairs], dtype=object)
    is_text = column.dtype == "str" and not column.parts[0]
    return pandas.Series(column.parts[0], dtype="str" if is_text else object)


def _real_labels(labels: Labels) -> Any:
    import pandas

    first = labels.levels[0]
    if first.form == "range":
        return pandas.RangeIndex(*first.parts, name=labels.names[0])
    if len(labels.levels) == 1:
        index = pandas.Index(_real(first), name=labels.names[0])
        if labels.frequency and first.form in ("times", "durations"):
            with suppress(ValueError):  # a calendar of holidays is not in a frequency's name
                index.freq = labels.frequency
        return index
    return pandas.MultiIndex.from_arrays([*map(_real, labels.levels)], names=labels.names)


def rebuild(table: Table) -> Any:
    """Turn a stand-in into a real Series or DataFrame."""
    import pandas

    if table.is_series:
        value = _real(table.columns[0])
        value.name = table.header.at(0)
    else:
        columns = dict(enumerate(map(_real, table.columns)))
        value = pandas.DataFrame(columns, index=None if columns else range(table.index.size))
        value.columns = _real_labels(table.header)
    value.index = _real_labels(table.index)
    if table.is_data8:
        return import_module("datascience").Table.from_df(value)
    return value
