"""What one upload may hold. `grader submit` checks the same before it sends anything."""

from __future__ import annotations

from collections.abc import Sequence

from grader.intake import names
from grader.model.errors import InputError
from grader.values.english import clip

MOST_MB = 20
MOST_FILES = 200
_LONGEST_NAME = 255


class Refusal(InputError):
    """An upload that is not taken, and so spends nothing."""


def require_within_limits(files: int, size: int) -> None:
    if not files:
        raise Refusal("There is no file to hand in.")
    if files > MOST_FILES:
        raise Refusal(f"There are more than the limit of {MOST_FILES} files. Put them in a zip.")
    if size > MOST_MB << 20:
        raise Refusal(f"The files are larger than the limit of {MOST_MB} MB.")


def checked_files(files: Sequence[tuple[str, bytes]]) -> dict[str, bytes]:
    """Give the files by name, in order. Raises Refusal for a name that could be taken two ways."""
    require_within_limits(len(files), sum(len(data) for _, data in files))
    found: dict[str, bytes] = {}
    for given, data in files:
        name = names.readable(given).replace("\\", "/")
        is_plain = all(part not in ("", ".", "..") for part in name.split("/"))
        if not is_plain or len(name) > _LONGEST_NAME or any(c < " " or c == '"' for c in name):
            raise Refusal(f'"{clip(name, 80)}" cannot be the name of a file here. Rename it.')
        if name in found:
            raise Refusal(f"Two of the files are called {name}. Send only one.")
        found[name] = data
    return dict(sorted(found.items()))
