"""Python source that draws a random value of a type from `rng`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence, Sized
from itertools import islice, product
from random import Random
from typing import Any, NamedTuple

from grader.values.codec import children
from grader.values.standins import Code


class ReferenceParameter(NamedTuple):
    """What the source of a reference tells of one parameter."""

    name: str
    annotation: str  # empty if nothing is known
    is_optional: bool = False
    examples: tuple[Any, ...] = ()  # the values that doctests pass
    is_said_sorted: bool = False  # its name or the docstring speaks of order
    is_built: bool = False  # doctests pass it something that is not plain data


class Scale(NamedTuple):
    """The range of the numbers that are drawn, and of the lengths of containers."""

    low: int
    high: int
    shortest: int
    longest: int


# From the widest to the least likely to upset a function. The last gives square grids, lists of
# one length, and numbers that index them.
SCALES = (Scale(-20, 20, 0, 6), Scale(0, 12, 0, 6), Scale(1, 9, 1, 6), Scale(0, 2, 3, 3))
SMALL_SCALES = (SCALES[2], SCALES[2], SCALES[3])
_HIGHEST = 10_000

_GUESSES = {  # a type, and the names of parameters that suggest it
    "int": r"[nikm]|num|number|count|index|size",
    "str": r"[stc]|.*(str|string|text|word|name|sentence|char|letter|line|message|owner)\d?",
    "list[int]": r"l|.*(list|lst|arr|array|seq|data|[^s]s)\d?",
    "list[str]": r".*(words|names|lines|strings)",
    "list[list[int]]": r".*(grid|board|matrix|table|rows)",
    "dict[str, int]": r"d|.*(dict|counts|mapping)",
    "Callable": r"[fg]|fn|func|function|pred|predicate",
}
_FILE_NAME = re.compile(r".*(path|file|filename|file_name)")
_MAX_GUESSES = 40  # for one function
_LISTS = ("list", "sequence", "iterable", "collection", "mutablesequence")


def _length(scale: Scale) -> str:
    low, high = scale.shortest, scale.longest
    return str(low) if low == high else f"rng.randint({low}, {high})"


def _column(scale: Scale) -> str:
    return f"[rng.randint({scale.low}, {scale.high}) for _ in range(5)]"


def _plain(name: str, scale: Scale) -> str | None:
    return {
        "int": f"rng.randint({scale.low}, {scale.high})",
        "float": f"round(rng.uniform({scale.low}, {scale.high}), 2)",
        "bool": "rng.random() < 0.5",
        "str": f'"".join(rng.choices("aabceo AB", k={_length(scale)}))',
        "bytes": f"rng.randbytes({_length(scale)})",
        "none": "None",
        "series": f'Code("pd.Series(%r)" % {_column(scale)})',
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
        choices = [*parts, "None"] if name == "optional" else parts
        return f"rng.choice([{', '.join(choices)}])"
    return None


def _source_of(node: ast.expr, scale: Scale) -> str | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return generator_source(node.value, scale)
    outer, inner = node, []
    if isinstance(node, ast.Subscript):
        outer = node.value
        inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    name = ast.unparse(outer).rpartition(".")[2].lower()
    if isinstance(node, ast.BinOp):
        name, inner = "union", [node.left, node.right]
    if name == "literal" and all(isinstance(part, ast.Constant) for part in inner):
        return f"rng.choice([{', '.join(map(ast.unparse, inner))}])"
    if name == "dataframe" and inner and all(isinstance(part, ast.Constant) for part in inner):
        columns = ", ".join(f"{ast.unparse(part)}: {_column(scale)}" for part in inner)
        return f'Code("pd.DataFrame(%r)" % {{{columns}}})'
    if plain := _plain(name, scale):
        return plain
    named = [part for part in inner if ast.unparse(part) != "..."]
    parts = [source for part in named if (source := _source_of(part, scale))]
    is_open = not inner or named != inner
    return _container(name, parts, is_open, scale) if len(parts) == len(named) else None


def generator_source(annotation: str, scale: Scale) -> str | None:
    """Write source that draws a value of a type, or give None if the type is not simple."""
    try:
        return _source_of(ast.parse(annotation, mode="eval").body, scale)
    except (SyntaxError, ValueError):
        return None


def is_known(parameter: ReferenceParameter) -> bool:
    return generator_source(parameter.annotation, SCALES[0]) is not None


def type_guesses(parameters: Sequence[ReferenceParameter]) -> Iterator[tuple[str, ...]]:
    """Guess the types of a function's arguments, the likeliest first."""
    choices = []
    for parameter in parameters:
        if parameter.is_optional and not is_known(parameter):
            break
        name = parameter.name.lower()
        suggested = [kind for kind, names in _GUESSES.items() if re.fullmatch(names, name)]
        guesses = list(dict.fromkeys((*reversed(suggested), *_GUESSES)))
        if _FILE_NAME.fullmatch(name):  # open() would take a number too, as a descriptor
            guesses = ["str"]
        choices.append([parameter.annotation] if is_known(parameter) else guesses)
    ranks = islice(product(*(range(len(options)) for options in choices)), 3000)
    for rank in sorted(ranks, key=sum)[:_MAX_GUESSES]:
        yield tuple(options[n] for options, n in zip(choices, rank, strict=True))


def annotation_of(value: object) -> str:
    """Write the type of an example's value, as far as that shows it."""
    if isinstance(value, dict) and value:
        return "dict[{}, {}]".format(*map(annotation_of, next(iter(value.items()))))
    if isinstance(value, tuple) and len(set(map(type, value))) > 1:
        return f"tuple[{', '.join(map(annotation_of, value))}]"
    if isinstance(value, list | tuple | set) and value:
        inner = max(map(annotation_of, value), key=lambda text: (len(text), text))
        more = ", ..." if isinstance(value, tuple) else ""
        return f"{type(value).__name__}[{inner}{more}]"
    return "None" if value is None else type(value).__name__


def _numbers_in(value: Any) -> Iterator[float]:
    if type(value) in (int, float):
        yield value
    for child in children(value):
        yield from _numbers_in(child)


def scales_for(parameters: Sequence[ReferenceParameter]) -> list[Scale]:
    """List the scales to try, widest first.

    A task may exclude negative numbers, zero or an empty list without saying so. So where there
    are examples, these are drawn only if an example has them.
    """
    examples = [value for parameter in parameters for value in parameter.examples]
    if not examples:
        return list(SCALES)
    numbers = list(_numbers_in(examples))
    lengths = [len(value) for value in examples if isinstance(value, Sized)]
    lowest = min(numbers, default=0)
    low = SCALES[0].low if lowest < 0 else int(min(lowest, 1))
    high = int(min(max(numbers, default=0), _HIGHEST))
    shortest = min(min(lengths, default=0), 1)
    scales = [SCALES[0]._replace(high=max(high, SCALES[0].high)), *SCALES[1:]]
    narrowed = (s._replace(low=max(s.low, low), shortest=max(s.shortest, shortest)) for s in scales)
    return list(dict.fromkeys(narrowed))


def _is_sorted_list(value: Any) -> bool:
    try:
        return type(value) is list and value == sorted(value)
    except TypeError:
        return False


def argument_sources(
    parameters: Sequence[ReferenceParameter], kinds: Sequence[str], scale: Scale
) -> tuple[str, ...]:
    """Write source that draws each argument, given one of the `type_guesses`."""
    sources = []
    for parameter, kind in zip(parameters, kinds, strict=False):
        source, examples = str(generator_source(kind, scale)), parameter.examples
        is_sorted = parameter.is_said_sorted and examples and all(map(_is_sorted_list, examples))
        is_flat_list = kind.lower() in ("list", "list[int]", "list[float]", "list[str]")
        sources.append(f"sorted({source})" if is_sorted and is_flat_list else source)
    return tuple(sources)


def draw(sources: Sequence[str], rng: Random) -> list[Any]:
    """Draw arguments. The sources are this module's own, and hold none of the reference's code."""
    return [eval(source, {"rng": rng, "Code": Code}) for source in sources]
