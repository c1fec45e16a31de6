"""Objects from libraries whose public attributes are not their content.

Each is turned into an `Instance` whose attributes are, and is then compared as any object is.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from grader.values.kinds.base import Encoder, ValueKind, is_a
from grader.values.kinds.objects import public_attributes
from grader.values.kinds.tables.columns import interval
from grader.values.standins import Instance, Missing


def _module(cls: type) -> str:
    return str(getattr(cls, "__module__", ""))


def _date_or_time(value: Any) -> Any:
    """pandas' Timestamp and Timedelta count as the standard classes that they derive from."""
    if hasattr(value, "to_pytimedelta"):
        value = value.to_pytimedelta()
    base: Any = next(base for base in type(value).__mro__ if _module(base) == "datetime")
    is_pandas = hasattr(value, "to_pydatetime")  # its text has the nanoseconds too
    text = {"value": str(value) if is_pandas else base.__str__(value)}
    if is_pandas or type(value) is base:
        return Instance(base.__name__, text)
    return Instance(type(value).__name__, text | public_attributes(value))


def _text(value: Any) -> Instance:
    return Instance(type(value).__name__, {"value": str(value)})


def _interval(value: Any) -> Instance:
    return interval(value.left, value.right, value.closed)


def _dtype(value: Any) -> Instance:
    return Instance("dtype", {"value": str(value)})


def _enum(value: Any) -> Instance:
    attributes = {"name": value.name}
    if value.name is None:  # flags that have no name together
        attributes["value"] = value.value
    return Instance(type(value).__name__, attributes)


def _exception(value: BaseException) -> Instance:
    return Instance(type(value).__name__, {"args": value.args} | public_attributes(value))


def _match(value: Any) -> Instance:
    return Instance("Match", {"span": value.span(), "text": value[0], "groups": value.groups()})


def _graph(value: Any) -> Instance:
    edges: dict[Any, Any] = {}
    for start, end, data in value.edges(data=True):
        if not value.is_directed() and repr(end) < repr(start):
            start, end = end, start
        if value.is_multigraph():
            edges.setdefault((start, end), []).append(data)
        else:
            edges[start, end] = data
    if value.is_multigraph():
        edges = {ends: sorted(parallel, key=repr) for ends, parallel in edges.items()}
    name = next(b.__name__ for b in type(value).__mro__ if _module(b).startswith("networkx"))
    return Instance(name, {"nodes": dict(value.nodes(data=True)), "edges": edges})


def _graph_view(value: Any) -> Instance:
    content = dict(value) if type(value).__name__ in ("AtlasView", "AdjacencyView") else list(value)
    return Instance(type(value).__name__, {"items": content})


def _sparse_matrix(value: Any) -> Instance:
    cells = value.tocoo(copy=True)
    cells.sum_duplicates()
    cells.eliminate_zeros()
    places = zip(cells.row.tolist(), cells.col.tolist(), strict=True)
    entries = dict(zip(places, cells.data.tolist(), strict=True))
    return Instance("sparse matrix", {"shape": value.shape, "entries": entries})


def _groups(value: Any) -> Instance:
    return Instance(type(value).__name__, {"groups": dict(iter(value))})


def _pandas_array(value: Any) -> Any:
    """What `Series.unique()` gives is a NumPy array or one of these, depending on the dtype."""
    return value.to_numpy(dtype=object, na_value=Missing("NAType"))


# A module, some of its classes, and what their objects count as.
_CONTENT: tuple[tuple[str, tuple[str, ...], Callable[[Any], Any]], ...] = (
    ("datetime", ("date", "time", "timedelta", "timezone"), _date_or_time),
    ("zoneinfo", ("ZoneInfo",), _text),
    ("enum", ("Enum",), _enum),
    ("builtins", ("BaseException",), _exception),
    ("builtins", ("memoryview",), bytes),
    ("types", ("MappingProxyType",), dict),
    ("re", ("Match",), _match),
    ("numpy", ("dtype",), _dtype),
    ("pandas", ("Period",), _text),
    ("pandas", ("Interval",), _interval),
    ("pandas.core.groupby.generic", ("DataFrameGroupBy", "SeriesGroupBy"), _groups),
    ("pandas.api.extensions", ("ExtensionDtype",), _dtype),
    ("pandas.api.extensions", ("ExtensionArray",), _pandas_array),
    ("networkx", ("Graph",), _graph),
    ("networkx.classes.reportviews", ("NodeView", "NodeDataView", "DiDegreeView"), _graph_view),
    ("networkx.classes.reportviews", ("OutEdgeView", "OutEdgeDataView"), _graph_view),
    ("networkx.classes.coreviews", ("AtlasView",), _graph_view),
    ("scipy.sparse", ("spmatrix", "sparray"), _sparse_matrix),
)


class LibraryObjectKind(ValueKind):
    def recognises(self, cls: type) -> bool:
        return any(is_a(cls, module, *names) for module, names, _ in _CONTENT)

    def encode(self, value: Any, encoder: Encoder) -> Any:
        cls = type(value)
        content = next(content for module, names, content in _CONTENT if is_a(cls, module, *names))
        return encoder.tree(content(value))
