"""Tests that are written as a session at Python's prompt, and whether code shows what they do."""

from __future__ import annotations

import ast
import math
import re
from typing import Any, NamedTuple

TRACEBACK = "Traceback (most recent call last):"
ANYTHING = "<ANYTHING>"  # under an example whose value and output do not count
_NUMPY_SCALAR = re.compile(
    r"\b(?:np|numpy)\.(?:(True|False)_|(?:float|u?int|complex)\d+\(([^()]*)\)"
    r"""|str_\(('[^']*'|"[^"]*")\))"""
)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_DIRECTIVE = re.compile(r"#\s*doctest:(.*)")


class Example(NamedTuple):
    """One statement at the prompt, and the text under it."""

    source: str
    expected: str
    line: int = 0  # of its prompt, from 0


class Seen(NamedTuple):
    """What some code did."""

    printed: str = ""
    shown: str | None = None  # the `repr` of its last expression, unless that is None
    raised: str = ""  # the name of an exception's class
    message: str = ""

    @property
    def text(self) -> str:
        """All of it, as a transcript has it."""
        if self.raised:
            said = f"{self.raised}: {self.message}" if self.message else self.raised
            return f"{TRACEBACK}\n  ...\n{said}"
        return self.printed.removesuffix("\n") if self.shown is None else self.printed + self.shown


def examples_in(transcript: str) -> list[Example]:
    found: list[tuple[list[str], list[str], int]] = []
    for number, line in enumerate(transcript.split("\n")):
        if line.startswith(">>> ") or line == ">>>":
            found.append(([line[4:]], [], number))
        elif found and not found[-1][1] and (line.startswith("... ") or line == "..."):
            found[-1][0].append(line[4:])
        elif found and line:
            found[-1][1].append("" if line == "<BLANKLINE>" else line)
    return [Example("\n".join(code), "\n".join(text), line) for code, text, line in found]


def written(example: Example) -> str:
    """Write an example so that `examples_in` reads it back."""
    first, *rest = example.source.split("\n")
    lines = [f">>> {first}", *(f"... {line}" if line else "..." for line in rest)]
    if example.expected:
        lines += [line or "<BLANKLINE>" for line in example.expected.split("\n")]
    return "\n".join(lines)


def plain(text: str) -> str:
    """Take out of some text what depends only on the version of NumPy, or on an address."""
    text = _NUMPY_SCALAR.sub(lambda found: found[1] or found[2] or found[3] or "", text)
    return _ADDRESS.sub("", text)


class _Array(NamedTuple):
    items: Any


def _value_of(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Name("array"), [items]):
            return _Array(_value_of(items))
        case ast.List(items):
            return [*map(_value_of, items)]
        case ast.Tuple(items):
            return (*map(_value_of, items),)
    return ast.literal_eval(node)


def as_value(text: str) -> tuple[Any] | None:
    """Give the data that some text shows, if that is all it shows."""
    try:
        return (_value_of(ast.parse(plain(text).strip(), mode="eval").body),)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None


def _is_same(wanted: Any, got: Any, *, in_array: bool = False) -> bool:
    """Compare as a case does: an integer will do for a float, and dicts and sets have no order."""
    is_number = type(wanted) is float or (in_array and type(wanted) is int)
    if is_number and type(got) in (int, float):
        return wanted == got or (abs(got) < 1e308 and math.isclose(wanted, got, abs_tol=1e-12))
    if type(wanted) is not type(got):
        return False
    if isinstance(wanted, dict):
        return wanted.keys() == got.keys() and all(_is_same(wanted[k], got[k]) for k in wanted)
    if isinstance(wanted, list | tuple):
        inside = in_array or type(wanted) is _Array
        pairs = zip(wanted, got, strict=False)
        return len(wanted) == len(got) and all(_is_same(*pair, in_array=inside) for pair in pairs)
    return bool(wanted == got)


def shows_same_value(expected: str, shown: str) -> bool:
    if plain(expected) == plain(shown):
        return True
    wanted, got = as_value(expected), as_value(shown)
    return wanted is not None and got is not None and _is_same(wanted[0], got[0])


def _fits_directives(example: Example, wanted: str, got: str) -> bool:
    """Compare as doctest does, where a comment such as `# doctest: +ELLIPSIS` asks for that."""
    directive = _DIRECTIVE.search(example.source)
    if directive is None:
        return False
    import doctest

    names = set(re.findall(r"\+(\w+)", directive[1]))
    flags = sum(doctest.OPTIONFLAGS_BY_NAME.get(name, 0) for name in names)
    if flags & doctest.IGNORE_EXCEPTION_DETAIL:
        wanted, got = wanted.partition(":")[0], got.partition(":")[0]
    return "SKIP" in names or doctest.OutputChecker().check_output(f"{wanted}\n", f"{got}\n", flags)


def _raises_alike(example: Example, seen: Seen) -> bool:
    if not example.expected.startswith("Traceback ("):
        return example.expected == seen.raised  # OK takes the bare name
    said = re.search(r"^(?:\w+\.)*(\w.*)", example.expected.partition("\n")[2], re.M | re.S)
    wanted, got = (said[1] if said else ""), f"{seen.raised}: {seen.message}"
    return wanted.rstrip(": ") == got.rstrip(": ") or _fits_directives(example, wanted, got)


def agrees(example: Example, seen: Seen) -> bool:
    """Say whether code did what an example shows. How a right value prints does not count."""
    if seen.raised:
        return _raises_alike(example, seen)
    if example.expected == ANYTHING:
        return True
    wanted, printed = plain(example.expected), plain(seen.printed)
    if wanted == plain(seen.text) or _fits_directives(example, wanted, seen.text):
        return True
    if seen.shown is None or not wanted.startswith(printed):
        return False
    return shows_same_value(wanted[len(printed) :], seen.shown)
