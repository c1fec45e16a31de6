"""Lets a call stand in YAML without quotes.

YAML would cut `f({"a": 1}, 2)` at its colon or comma. Inside a plain scalar's own brackets those
characters can only be Python's, so each is swapped for a stand-in while YAML reads the file, and
swapped back afterwards. Lines and columns stay as they were. A stand-in inside a comment or a block
of text does no harm, so the scan need not understand all of YAML.
"""

from __future__ import annotations

import ast
import re
import warnings

_SPECIAL = ":,#?[]{}"
_STAND_INS = "".join(chr(0x10FFF0 + n) for n in range(len(_SPECIAL)))  # private use
_MASK = str.maketrans(_SPECIAL, _STAND_INS)
_UNMASK = str.maketrans(_STAND_INS, _SPECIAL)
_MAX_LINES = 200  # of one call

# What may come before a plain scalar: indicators, comments, quoted scalars, anchors and tags.
_BETWEEN = re.compile(
    r"""\s+|[-?]+(?=\s)|[\[\]{},:]|\#.*|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|[&*!][^\s,\[\]{}]*"""
)
# Python that has a colon outside any bracket, and is a whole list item.
_STATEMENT = re.compile(r"(?<=- )(?=.*: )(?:for |while |if |with |def |[\w, ]+ = )[^\n#]*$", re.M)
_PLAIN = re.compile(r"(?:[^\n(\[{}\],:#]|:(?!\s)|(?<!\s)#)*")
_PYTHON = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[()\[\]{}]|\n *""")
_CLOSING = {"(": ")", "[": "]", "{": "}"}


def _parses(source: str) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            call = f"f{source}" if source.startswith("(") else source
            ast.parse(call.replace("\n", " "))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _closed_at(text: str, start: int) -> int | None:
    """The end of the brackets that open at `start`. Only real Python may run over lines."""
    owed, lines, margin = [], 1, 0
    for token in _PYTHON.finditer(text, start):
        piece = token[0]
        if piece in _CLOSING:
            owed.append(_CLOSING[piece])
        elif piece[0] == "\n":
            if lines == 1:
                line = text[text.rfind("\n", 0, start) + 1 : start]
                margin = len(line) - len(line.lstrip(" "))
            lines += 1
            if lines > _MAX_LINES or len(piece) - 1 <= margin:
                return None
        elif piece in ")]}":
            if piece != owed.pop():
                return None
            if not owed:
                return token.end() if lines == 1 or _parses(text[start : token.end()]) else None
    return None


def masked(text: str) -> str:
    parts, done, at, is_python = [], 0, 0, False
    while at < len(text):
        between = _BETWEEN.match(text, at)
        if between and not (is_python and text[at] in "[{"):
            is_python = between[0] == "!py" or (is_python and between[0].isspace())
            at = between.end()
            continue
        is_python = False
        if (statement := _STATEMENT.match(text, at)) and _parses(statement[0]):
            parts += [text[done:at], statement[0].translate(_MASK)]
            done = at = statement.end()
        while (plain := _PLAIN.match(text, at)) and text[(at := plain.end()) : at + 1] in _CLOSING:
            end = _closed_at(text, at)
            if end is None:
                at = text.find("\n", at) % (len(text) + 1)
                break
            parts += [text[done:at], text[at:end].translate(_MASK)]
            done = at = end
    return "".join((*parts, text[done:]))


def unmasked(scalar: str) -> str:
    return scalar if scalar.isascii() else scalar.translate(_UNMASK)
