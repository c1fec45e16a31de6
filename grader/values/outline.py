"""The type and shape of an answer, which a kit can check without holding the answer."""

from __future__ import annotations

from numbers import Number
from typing import Any

from grader.values.comparison import Comparison
from grader.values.english import count
from grader.values.kinds.plots.standin import Plot
from grader.values.kinds.tables.standin import Table
from grader.values.render import kind_of
from grader.values.standins import Array


def outline_of(value: Any, how: Comparison) -> str:
    """Describe a decoded value, so that two with different outlines are never the same answer.

    The outline is empty for a value that others of another type may equal.
    """
    if value is None or type(value) is str:
        return kind_of(value)
    if type(value) is bool and how.numbers != "any":
        return "True or False"
    if isinstance(value, Number):
        return "a number"
    if type(value) is Plot:
        return "a plot" if value.panels or value.others else "not drawn"
    if how.sequences == "any":
        return ""
    if type(value) in (list, tuple, set, dict):
        return f"{kind_of(value)} of {count(len(value), 'item')}"
    if type(value) is Array and value.shape:
        return f"an array of shape {tuple(value.shape)}"
    if type(value) is Table:
        columns = "" if value.is_series else f" and {count(len(value.columns), 'column')}"
        return f"{kind_of(value)} of {count(value.index.size, 'row')}{columns}"
    return ""
