"""A module's own annotations on Python 3.14, when its statements are run one at a time.

There, compiled code defines one `__annotate__` function for all its annotations, so each statement
would replace those of the statements before it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

ANNOTATE = "__annotate__"
_REACHED = "__conditional_annotations__"  # which of the function's annotations were run
_AS_VALUES = 1  # annotationlib.Format.VALUE


def join(namespace: dict[str, Any], earlier: Callable[[int], dict[str, Any]] | None) -> None:
    """Make the `__annotate__` that a statement has just defined give the `earlier` ones too."""
    latest, reached = namespace.get(ANNOTATE), namespace.get(_REACHED)
    if latest is None or latest is earlier:
        return
    parts = [*getattr(earlier, "parts", ()), (latest, reached)]

    def annotate(format: int) -> dict[str, Any]:
        if format != _AS_VALUES:
            raise NotImplementedError
        found: dict[str, Any] = {}
        for function, its_reached in parts:
            namespace[_REACHED] = its_reached
            found |= function(format)
        return found

    annotate.parts = parts  # type: ignore[attr-defined]
    namespace[ANNOTATE] = annotate
