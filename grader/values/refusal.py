"""Why a reference's answer cannot be compared faithfully, and a way out that can be pasted."""

from __future__ import annotations

import ast
import json
from typing import Any, NamedTuple

from grader.values.codec import children, decode, stand_ins_in
from grader.values.compare import items_of
from grader.values.comparison import Comparison
from grader.values.kinds.table import kind_for
from grader.values.render import kind_of, to_source
from grader.values.standins import Instance


class Refusal(NamedTuple):
    problem: str  # completes "the reference ..."
    way_out: str  # whole sentences, and perhaps a line to paste
    instead: str = ""  # an expression that can take the place of the case's, if one is known


def _why_not(value: Any, how: Comparison) -> str:
    kind = kind_for(type(value))
    return kind.why_incomparable(value, how) if kind else ""


def _first_incomparable(value: Any, how: Comparison) -> Any | None:
    if _why_not(value, how):
        return value
    for child in children(value):
        if kind_for(type(child)) or type(child) in (list, tuple, dict, set, frozenset):
            found = _first_incomparable(child, how)
            if found is not None:
                return found
    return None


def _shown(value: Any, source: str, how: Comparison, depth: int = 0) -> str | None:
    """Rewrite `source`, which gives the value, so that each incomparable part is looked into.

    None means that no way to look into one of them is known.
    """
    if _first_incomparable(value, how) is None:
        return source
    name = "item" if depth == 0 else f"item{depth + 1}"

    def part(item: Any, expression: str) -> str | None:
        return _shown(item, expression, how, depth + 1)

    def each(items: Any) -> str | None:
        """Give the one rewriting that serves every item, if there is one."""
        written = {part(item, name) for item in items if item != []}
        return written.pop() if len(written) == 1 else None

    def together(parts: list[str | None]) -> str | None:
        if None in parts or len(parts) > 12:
            return None
        return f"[[{', '.join(map(str, parts))}] for {name} in [{source}]][0]"

    if type(value) is Instance and value.hidden:
        if value.look.count("{}") > 1 and not source.isidentifier():
            return f"[{value.look.replace('{}', name)} for {name} in [{source}]][0]"
        return value.look.replace("{}", source) or None
    if type(value) is Instance:
        return together([part(item, f"{name}.{key}") for key, item in value.attributes.items()])
    if type(value) is dict:
        if _first_incomparable(list(value), how) is not None:
            return None
        if look := each(value.values()):
            return f"{{key{depth or ''}: {look} for key{depth or ''}, {name} in {source}.items()}}"
        return together([part(item, f"{name}[{to_source(key)}]") for key, item in value.items()])
    if type(value) in (set, frozenset):
        look = each(value)
        return look and f"sorted({look} for {name} in {source})"
    items = items_of(value)
    if items is None:
        return None
    if look := each(items):
        return f"[{look} for {name} in {source}]"
    return together([part(item, f"{name}[{index}]") for index, item in enumerate(items)])


def _as_operand(source: str) -> str | None:
    """Bracket an expression, unless an attribute can follow it as it is. None for a statement."""
    try:
        node = ast.parse(source, mode="eval").body
    except SyntaxError:
        return None
    is_tight = isinstance(node, ast.Call | ast.Name | ast.Attribute | ast.Subscript | ast.ListComp)
    return source if is_tight else f"({source})"


def refusal(value: Any, source: str, how: Comparison) -> Refusal | None:
    """Say why a value, which the expression `source` gave, cannot be an answer. None if it can."""
    found = _first_incomparable(value, how)
    if found is None:
        return None
    verb = "returns" if found is value else "returns a value that holds"
    if type(found) is Instance and found.kind in ("function", "method"):
        problem = f"{verb} a function, and those cannot be compared"
        way_out = "Call it, as in f(1)(2)."
    elif type(found) is Instance and found.kind in ("coroutine", "async_generator"):
        problem = f"{verb} a coroutine"
        way_out = "Write the case as steps that use asyncio.run."
    else:
        problem = f"{verb} {kind_of(found)} that {_why_not(found, how)}"
        problem += ", so wrong answers would pass"
        way_out = 'Write "steps" that look into it.'
    operand = _as_operand(source)
    if operand and (instead := _shown(value, operand, how)):
        pasted = json.dumps(instead, ensure_ascii=False)
        return Refusal(
            problem, f"Compare what it shows, by writing this instead: {pasted}", instead
        )
    if type(found) is not Instance:
        return Refusal(problem, "To leave plots out of the mark, add: compare: {plots: ignore}")
    if found is not value or found.attributes:
        way_out += " Or, to compare only public attributes, add: compare: {objects: public}"
    elif operand and found.kind not in ("function", "method", "coroutine"):
        way_out += f' Or, to check only its type, write this instead: "type({source}).__name__"'
    return Refusal(problem, way_out)


def refusal_of_step(
    value: str, drawn: str, source: str, how: Comparison, *, own_class: str = ""
) -> Refusal | None:
    """Say why what a step of the reference returned and drew, both encoded, cannot be an answer.

    An object of `own_class` is let through, since other steps or cases look into it.
    """
    for plot in decode(drawn) if drawn else []:
        if found := refusal(plot, source, how):
            return found._replace(problem=found.problem.replace("returns", "draws", 1))
    if not stand_ins_in(value):
        return None
    answer = decode(value)
    if type(answer) is Instance and answer.kind == own_class:
        return None
    return refusal(answer, source, how)
