"""NumPy's and pandas's values, which cross exactly, so that their own assertions can be used.

Each is described by plain data. The libraries are found in `sys.modules`, where a side has them.
"""

from __future__ import annotations

import sys
from ast import literal_eval
from importlib import import_module
from typing import Any

from grader.execution.worker.apart.plain import Parts
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

CHANGING = frozenset(("ndarray", "series", "frame"))
_LARGE = 200_000  # cells
_PACKAGES = ("numpy", "pandas")


def _numpy_parts(value: Any, numpy: Any) -> tuple[str, Parts] | None:
    if isinstance(value, numpy.dtype):
        return "dtype", [repr(value.descr if value.names else value.str)]
    if isinstance(value, numpy.generic):
        return "scalar", [numpy.asarray(value)]
    if type(value) is numpy.matrix:
        return "matrix", [numpy.asarray(value)]
    if type(value) is not numpy.ndarray:
        return None
    data = tuple(value.ravel().tolist()) if value.dtype.hasobject else value.tobytes()
    return "ndarray", [value.dtype, value.shape, data]


def _cells(column: Any, pandas: Any) -> Any:
    is_extension = isinstance(column.dtype, pandas.api.extensions.ExtensionDtype)
    return column.array if is_extension else column.to_numpy()


def _index_parts(value: Any, pandas: Any) -> tuple[str, Parts]:
    if isinstance(value, pandas.RangeIndex):
        return "range index", [value.start, value.stop, value.step, value.name]
    if isinstance(value, pandas.MultiIndex):
        return "multi index", [tuple(value.levels), tuple(value.codes), tuple(value.names)]
    is_timed = isinstance(value, pandas.DatetimeIndex | pandas.TimedeltaIndex)
    return "index", [_cells(value, pandas), value.name, value.freqstr if is_timed else None]


def _pandas_parts(value: Any, pandas: Any) -> tuple[str, Parts] | None:
    if isinstance(value, pandas.DataFrame):
        columns = tuple(_cells(column, pandas) for _, column in value.items())
        return "frame", [columns, value.index, value.columns]
    if isinstance(value, pandas.Series):
        return "series", [_cells(value, pandas), value.index, value.name]
    if isinstance(value, pandas.Index):
        return _index_parts(value, pandas)
    if isinstance(value, pandas.Categorical):
        return "categorical", [value.codes, value.dtype]
    if isinstance(value, pandas.CategoricalDtype):
        return "categories", [value.categories, value.ordered]
    if isinstance(value, pandas.api.extensions.ExtensionDtype):
        return "extension type", [str(value)]
    if isinstance(value, pandas.api.extensions.ExtensionArray):
        return "extension", [tuple(value), value.dtype]
    if value is pandas.NA or value is pandas.NaT:
        return "missing", [value is pandas.NA]
    if isinstance(value, pandas.Timestamp):
        return "timestamp", [value.to_datetime64(), value.tz]
    if isinstance(value, pandas.Timedelta):
        return "duration", [value.to_timedelta64()]
    if isinstance(value, pandas.Period):
        return "period", [value.ordinal, value.freqstr]
    if isinstance(value, pandas.Interval):
        return "interval", [value.left, value.right, value.closed]
    return None


def is_large(value: Any) -> bool:
    """Say whether a value is a DataFrame that would take seconds to cross."""
    frame = getattr(sys.modules.get("pandas"), "DataFrame", None)
    return type(value) is frame and value.size > _LARGE


def parts_of(value: Any) -> tuple[str, Parts] | None:
    """Give the kind of a value and what it is made from, if it is of a kind known here."""
    package = str(type(value).__module__).partition(".")[0]
    if package not in _PACKAGES or package not in sys.modules:
        return None
    read = _numpy_parts if package == "numpy" else _pandas_parts
    return read(value, sys.modules[package])


def fingerprint(value: Any) -> Any:
    """Give something that is equal before and after, unless an array or table has changed."""
    if type(value) is tuple:
        return [*map(fingerprint, value)]
    if type(value) in (bytes, str, int, bool):
        return value
    if type(value) is float:
        return repr(value)
    if (found := parts_of(value)) is None:
        return id(value)
    return [*map(fingerprint, found[1])]


def _array(numpy: Any, dtype: Any, shape: tuple[int, ...], data: Any) -> Any:
    if not dtype.hasobject:
        return numpy.ndarray(shape, dtype, bytearray(data)).copy()
    made = numpy.empty(len(data), dtype)
    for position, item in enumerate(data):
        made[position] = item
    return made.reshape(shape)


def _frame(pandas: Any, columns: Any, index: Any, names: Any) -> Any:
    cells = {n: pandas.Series(column, dtype=column.dtype) for n, column in enumerate(columns)}
    made = pandas.DataFrame(cells, index=pandas.RangeIndex(len(index)))
    made.index, made.columns = index, names
    return made


def _index(pandas: Any, cells: Any, name: Any, frequency: str | None) -> Any:
    made = pandas.Index(cells, dtype=cells.dtype, name=name, tupleize_cols=False)
    return type(made)(made, freq=frequency) if frequency else made


def _timestamp(pandas: Any, moment: Any, zone: Any) -> Any:
    made = pandas.Timestamp(moment)
    return made if zone is None else made.tz_localize("UTC").tz_convert(zone)


_FROM_NUMPY: dict[str, Any] = {
    "dtype": lambda np, layout: np.dtype(literal_eval(layout)),
    "scalar": lambda np, cell: cell[()],
    "matrix": lambda np, cells: np.asmatrix(cells),
    "ndarray": _array,
}
_FROM_PANDAS: dict[str, Any] = {
    "frame": _frame,
    "series": lambda pd, cells, index, name: pd.Series(cells, index, cells.dtype, name),
    "index": _index,
    "range index": lambda pd, start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi index": lambda pd, levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "categorical": lambda pd, codes, dtype: pd.Categorical.from_codes(codes, dtype=dtype),
    "categories": lambda pd, categories, ordered: pd.CategoricalDtype(categories, ordered),
    "extension type": lambda pd, name: pd.api.types.pandas_dtype(name),
    "extension": lambda pd, items, dtype: pd.array(list(items), dtype=dtype),
    "missing": lambda pd, is_na: pd.NA if is_na else pd.NaT,
    "timestamp": _timestamp,
    "duration": lambda pd, span: pd.Timedelta(span),
    "period": lambda pd, ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "interval": lambda pd, left, right, closed: pd.Interval(left, right, closed),
}


def make(kind: str, parts: Parts) -> Any:
    if kind in _FROM_NUMPY:
        return _FROM_NUMPY[kind](import_module("numpy"), *parts)
    return _FROM_PANDAS[kind](import_module("pandas"), *parts)


def overwrite(value: Any, new: Any) -> None:
    """Make an array or a table hold what another of its kind does."""
    if type(value) is not type(new):
        raise TypeError("it has changed its type")
    if type(value).__name__ == "ndarray":
        if value.shape != new.shape:
            value.resize(new.shape, refcheck=False)
        value[...] = new
        return
    value._update_inplace(new)  # as pandas's own `inplace=True` does
    if type(value).__name__ == "Series":
        value.name = new.name
