"""Tests patch built-in names such as `open` and `len`, which a worker itself must not notice."""

from __future__ import annotations

import builtins
from typing import Any


def keep_builtins(module: dict[str, Any]) -> None:
    """Have the functions that a module defines from now on use the built-in names as they are."""
    module["__builtins__"] = dict(vars(builtins))
