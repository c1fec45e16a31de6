"""Making any text safe to show: it cannot move a cursor, reorder a line or fail to encode."""

from __future__ import annotations

import re

from grader.values.english import clip

_UNUSUAL = re.compile(r"[^\n\t -~]")
_COMMAND_START = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)
# Real names are written with these joiners and spaces.
_HARMLESS = "\u200c\u200d\u00a0\u202f\u3000"
_SPACES = str.maketrans({" ": "·", "\t": "→", "\n": "↵\n"})


def _escaped(character: str) -> str:
    return character if character.isprintable() else ascii(character)[1:-1]


def _unless_harmless(match: re.Match[str]) -> str:
    return match[0] if match[0] in _HARMLESS else _escaped(match[0])


def escape_controls(text: str) -> str:
    """The text, with control characters other than tab and newline written as Python escapes."""
    if text.isprintable() or text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return _UNUSUAL.sub(_unless_harmless, text)


def one_line(text: str, limit: int = 200) -> str:
    return escape_controls(clip(text, limit)).replace("\n", "\\n").replace("\t", "\\t")


def quoted_spaces(text: str) -> str:
    """The text on one line, as between the quotes of a Python string."""
    return "".join("\\\\" if character == "\\" else _escaped(character) for character in text)


def drawn_spaces(text: str) -> str:
    """The text with a sign for each space, tab and line end, and an escape for other blanks."""
    return _UNUSUAL.sub(lambda match: _escaped(match[0]), text).translate(_SPACES)


def without_commands(text: str) -> str:
    """The text with nothing that GitHub Actions would obey in a log.

    The escapes mean the same inside a Python string, so a call can still be pasted.
    """
    return _COMMAND_START.sub(r"\1\\x3a", text).replace("##[", "##\\x5b")
