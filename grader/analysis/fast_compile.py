"""A quicker way to the units of an ordinary file.

Most of a file is plain `def`s, and building their syntax trees costs more than running a bank's
cases. So each run of them is compiled straight from its text, and only the rest is parsed.
"""

from __future__ import annotations

import ast
import re

from grader.analysis import statements as units
from grader.analysis.statements import Statement

# Its header evaluates nothing but small constants, and all its other lines are indented.
_DEF = r"def (\w+) ?\([\w, =]*\) ?:.*\n(?:(?:[ \t#].*)?\n)*"
_ONE = re.compile(_DEF)
_RUN = re.compile(rf"(?m)^(@.*\n{_DEF})|^(?:{_DEF})+")
_TAIL = re.compile(r"[ \t]*(?:#.*)?")
_NOTHING = compile("", "", "exec")


def _run_units(text: str, file: str, first: int) -> list[Statement] | None:
    found, line = [], first
    for match in _ONE.finditer(text):
        rows = match[0].split("\n")
        size = len(rows) - 1
        while _TAIL.fullmatch(rows[-1]):
            rows.pop()
        found.append(Statement("safe", line, line + len(rows) - 1, (match[1],), _NOTHING))
        line += size
    try:
        code = compile("\n" * (first - 1) + text, file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return None
    # Otherwise a header uses a name, or what looked like one lies inside a string.
    if code.co_names != tuple(unit.names[0] for unit in found):
        return None
    return [*found[:-1], found[-1]._replace(code=code)]


def build(code: str, file: str) -> tuple[list[Statement], list[ast.stmt]] | None:
    """The units, and the statements that were parsed. None where there is any doubt."""
    if "__future__" in code:
        return None
    runs: dict[int, list[Statement]] = {}

    def lift(match: re.Match[str]) -> str:
        first, text = code.count("\n", 0, match.start()) + 1, match[0]
        found = None if match[1] or "import" in text else _run_units(text, file, first)
        if found is None:
            return text
        runs[first] = found
        return "def _(): pass" + "\n" * text.count("\n")

    # Counting lines for each run takes quadratic time in a file that is no homework.
    rest = _RUN.sub(lift, code + "\n", count=200)
    parsed, errors, statements = units.build(rest, file, ())
    # A stand-in that is not a statement of its own shows that its run was inside something.
    stand_ins = {units.first_line(s) for s in statements if isinstance(s, ast.FunctionDef)}
    if errors or not runs.keys() <= stand_ins:
        return None
    return [unit for own in parsed for unit in runs.get(own.first, [own])], statements
