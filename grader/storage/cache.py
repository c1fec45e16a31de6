"""The folder for what the grader can always make or fetch again."""

from __future__ import annotations

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """A folder in `GRADER_CACHE`, or else in the user's cache. It may not exist yet."""
    return Path(os.environ.get("GRADER_CACHE") or user_cache_path("grader", appauthor=False), name)
