"""A cell's last value, which IPython keeps as `_`, as `Out[3]` and as `_3`."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

_KEPT_NAME = re.compile(r"(?<![\w.])(?<!for )(?:_{1,3}|_\d+|Out)\b(?!\s*=[^=])")
_RECENT = ("_", "__", "___")


def shown_in(
    code: str, pieces: Sequence[object], starts: Sequence[int]
) -> dict[ast.stmt, ast.stmt]:
    """Rewrite each expression that ends a cell to keep its value, if the notebook may use that."""
    if not _KEPT_NAME.search(code):
        return {}
    lines = code.split("\n")
    lasts = {bisect_right(starts, s.lineno): s for s in pieces if isinstance(s, ast.stmt)}
    rewritten: dict[ast.stmt, ast.stmt] = {}
    for number, last in lasts.items():
        rest = lines[(last.end_lineno or 1) - 1].encode(errors="replace")[last.end_col_offset :]
        if isinstance(last, ast.Expr) and not rest.lstrip(b" )").startswith(b";"):
            shell = ast.Call(ast.Name("get_ipython", ast.Load()), [], [])
            keep = ast.Attribute(shell, "keep_last_value", ast.Load())
            call = ast.Expr(ast.Call(keep, [last.value, ast.Constant(number)], []))
            rewritten[last] = ast.fix_missing_locations(ast.copy_location(call, last))
    return rewritten


class LastValues:
    """The values that one notebook's cells have shown."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._recent: dict[str, Any] = dict.fromkeys(_RECENT, "")
        self._by_number: dict[int, Any] = {}

    def keep(self, value: Any, number: int) -> None:
        if value is None:
            return
        namespace, recent = self._namespace, self._recent
        self._by_number[number] = namespace[f"_{number}"] = value
        namespace.setdefault("Out", self._by_number)
        # Once the notebook has used one of these names for its own ends, IPython leaves them be.
        if all(namespace.get(name, kept) is kept for name, kept in recent.items()):
            self._recent = dict(zip(_RECENT, (value, recent["_"], recent["__"]), strict=True))
            namespace.update(self._recent)
