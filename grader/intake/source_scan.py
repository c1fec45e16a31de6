"""Text searches in student code, which is never parsed or run outside a worker."""

from __future__ import annotations

import re

_DEFINITION = re.compile(
    r"^[ \t]*(?:async[ \t]+)?(?:def|class)[ \t]+(\w+)|^(\w+)[ \t]*=(?!=)", re.MULTILINE
)
_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+([\w., \t]*)", re.MULTILINE
)


def searchable(data: bytes) -> str:
    """Enough of the text for finding names, whatever its encoding, and in a notebook too."""
    # Without its zero bytes, UTF-16 code reads as ASCII.
    text = data.replace(b"\0", b"").decode("utf-8", "ignore").lstrip("\ufeff")
    if text.lstrip().startswith("{"):
        text = text.replace("\\n", "\n").replace('"', "\n")
    return text.replace("\r", "\n").replace("\\\n", " ")


def defined(text: str) -> set[str]:
    return {found[1] or found[2] for found in _DEFINITION.finditer(text)}


def imported(text: str) -> set[str]:
    """The first part of each imported module's name."""
    modules = set()
    for origin, listed in _IMPORT.findall(text):
        for name in [origin.strip(".")] if origin.strip(".") else listed.split(","):
            modules.update(name.replace(".", " ").split()[:1])
    return modules
