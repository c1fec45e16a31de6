"""Python source that draws a random value of a type from `rng`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from grader.authoring.inspect_reference import ReferenceParameter


class Scale(NamedTuple):
    low: int
    high: int
    shortest: int
    longest: int


# From the widest to the least likely to upset a function. The last gives square grids, lists of
# one length, and numbers that index them.
SCALES = (Scale(-20, 20, 0, 6), Scale(0, 12, 0, 6), Scale(1, 9, 1, 6), Scale(0, 2, 3, 3))

_GUESSES = {  # a type, and the names of parameters that suggest it
    "int": r"[nikm]|num|number|count|index|size",
    "str": r"[stc]|.*(str|string|text|word|name|sentence|char|letter|line|message|owner)\d?",
    "list[int]": r"l|.*(list|lst|arr|array|seq|data|[^s]s)\d?",
    "list[str]": r".*(words|names|lines|strings)",
    "list[list[int]]": r".*(grid|board|matrix|table|rows)",
    "dict[str, int]": r"d|.*(dict|counts|mapping)",
    "Callable": r"[fg]|fn|func|function|pred|predicate",
}
_MAX_GUESSES = 40  # for one function
_LISTS = ("list", "sequence", "iterable", "collection", "mutablesequence")


def _length(scale: Scale) -> str:
    low, high = scale.shortest, scale.longest
    return str(low) if low == high else f"rng.randint({low}, {high})"


def _plain(name: str, scale: Scale) -> str | None:
    return {
        "int": f"rng.randint({scale.low}, {scale.high})",
        "float": f"round(rng.uniform({scale.low}, {scale.high}), 2)",
        "bool": "rng.random() < 0.5",
        "str": f'"".join(rng.choices("aabceo AB", k={_length(scale)}))',
        "bytes": f"rng.randbytes({_length(scale)})",
        "none": "None",
        "callable": 'Code(f"lambda x: x + {rng.randint(1, 9)}")',
    }.get(name)


def _container(name: str, parts: list[str], is_open: bool, scale: Scale) -> str | None:
    each = f"for _ in range({_length(scale)})"
    item = parts[0] if parts else _plain("int", scale)
    if name in _LISTS and (row := re.fullmatch(rf"\[([^\[]*) {re.escape(each)}\]", str(item))):
        side = _length(
            scale._replace(shortest=max(1, scale.shortest), longest=min(4, scale.longest))
        )
        return f"[[{row[1]} for _ in range(n)] for n in [{side}] for _ in range(n)]"  # a square
    if name in _LISTS:
        return f"[{item} {each}]"
    if name in ("dict", "mapping"):
        key, value = parts if len(parts) == 2 else (_plain("str", scale), item)
        return f"{{{key}: {value} {each}}}"
    if name == "tuple" and not is_open:
        return f"({', '.join(parts)},)"
    if name in ("tuple", "set", "frozenset"):
        return f"{name}({item} {each})"
    if name in ("optional", "union"):
        return f"rng.choice([{', '.join(parts + ['None'] * (name == 'optional'))}])"
    return None


def _drawn(node: ast.expr, scale: Scale) -> str | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return drawn(node.value, scale)
    outer, inner = node, []
    if isinstance(node, ast.Subscript):
        outer = node.value
        inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    name = ast.unparse(outer).rpartition(".")[2].lower()
    if isinstance(node, ast.BinOp):
        name, inner = "union", [node.left, node.right]
    if name == "literal" and all(isinstance(part, ast.Constant) for part in inner):
        return f"rng.choice([{', '.join(map(ast.unparse, inner))}])"
    if plain := _plain(name, scale):
        return plain
    named = [part for part in inner if ast.unparse(part) != "..."]
    parts = [source for part in named if (source := _drawn(part, scale))]
    is_open = not inner or named != inner
    return _container(name, parts, is_open, scale) if len(parts) == len(named) else None


def drawn(annotation: str, scale: Scale) -> str | None:
    """None for a type that is not simple."""
    try:
        return _drawn(ast.parse(annotation, mode="eval").body, scale)
    except (SyntaxError, ValueError):
        return None


def is_known(parameter: ReferenceParameter) -> bool:
    return drawn(parameter.annotation, SCALES[0]) is not None


def readings(parameters: Sequence[ReferenceParameter]) -> Iterator[tuple[str, ...]]:
    """Types that the arguments may have, the likeliest first."""
    choices = []
    for parameter in parameters:
        if parameter.is_optional and not is_known(parameter):
            break
        name = parameter.name.lower()
        suggested = [kind for kind, names in _GUESSES.items() if re.fullmatch(names, name)]
        guesses = list(dict.fromkeys((*reversed(suggested), *_GUESSES)))
        choices.append([parameter.annotation] if is_known(parameter) else guesses)
    ranks = islice(product(*(range(len(options)) for options in choices)), 3000)
    for rank in sorted(ranks, key=sum)[:_MAX_GUESSES]:
        yield tuple(options[n] for options, n in zip(choices, rank, strict=True))
