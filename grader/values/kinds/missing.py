"""pandas' NA and NaT, and NumPy's NaT. Which of them an answer has depends only on a dtype."""

from __future__ import annotations

import math
from typing import Any

from grader.values.kinds.base import Encoder, ToSource, ValueKind, is_a
from grader.values.limits import require
from grader.values.standins import Missing

_SOURCES = {
    "NAType": "pandas.NA",
    "NaTType": "pandas.NaT",
    "datetime64": "numpy.datetime64('NaT')",
    "timedelta64": "numpy.timedelta64('NaT')",
}


class MissingKind(ValueKind):
    tags = {"missing": str}

    def recognises(self, cls: type) -> bool:
        is_na = is_a(cls, "pandas._libs.missing", "NAType")
        return cls is Missing or is_na or is_a(cls, "pandas._libs.tslibs", "NaTType")

    def encode(self, value: Any, encoder: Encoder) -> Any:
        return {"missing": value.kind if type(value) is Missing else type(value).__name__}

    def decode(self, tag: str, content: str) -> Missing:
        require(content in _SOURCES)
        return Missing(content)

    def rebuild(self, tag: str, content: str) -> Any:
        if content in ("NAType", "NaTType"):
            import pandas

            return pandas.NA if content == "NAType" else pandas.NaT
        import numpy

        return getattr(numpy, content)("NaT")

    def for_staff(self, value: Missing) -> None:
        return None

    def counts_as(self, value: Missing, other: Any) -> Any:
        return None if other is None else math.nan

    def source(self, value: Missing, to_source: ToSource) -> str:
        return _SOURCES[value.kind]

    def noun(self, value: Missing) -> str:
        return "missing value"
