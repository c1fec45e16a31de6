"""Why a reference's answer cannot be compared faithfully, and a way out that can be pasted."""

from __future__ import annotations

import ast
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from grader.values.codec import children, decode, stand_ins_in
from grader.values.compare import items_of
from grader.values.comparison import Comparison
from grader.values.english import count
from grader.values.figures_drawn import drawn_plots
from grader.values.kinds.plots.standin import NOT_DRAWN, Plot
from grader.values.kinds.table import kind_for
from grader.values.render import kind_of, to_source
from grader.values.standins import Instance

_WITHOUT_PLOTS = 'Write a "check" for it. Or, to leave plots out, add: compare: {plots: ignore}'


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
    if _why_not(value, how) and items is not None:
        return f"list({source})"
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


def _pasted(source: str) -> str:
    """Quote an expression, so that it is one text anywhere in YAML."""
    return json.dumps(source, ensure_ascii=False)


def _only_the_type(source: str) -> str:
    return f"Or, to check only its type, write this instead: {_pasted(f'type({source}).__name__')}"


def _predictions(value: Any, source: str) -> str:
    """Write a call that asks a fitted scikit-learn model for predictions. "" for other values."""
    if type(value) is not Instance or not value.kind.endswith(("Classifier", "Regressor")):
        return ""
    width = value.attributes.get("n_features_in_")
    return f"{source}.predict([[0] * {width}, [1] * {width}])" if type(width) is int else ""


def refusal(value: Any, source: str, how: Comparison) -> Refusal | None:
    """Say why a value, which the expression `source` gave, cannot be an answer. None if it can."""
    found = _first_incomparable(value, how)
    if found is None:
        return None
    if type(found) is Plot and found.unread == NOT_DRAWN:
        way_out = f"It draws {count(len(found.others), 'figure')}, numbered from plot_1."
        return Refusal(f"gives a plot that {NOT_DRAWN}", way_out)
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
        pasted = _pasted(instead)
        return Refusal(
            problem, f"Compare what it shows, by writing this instead: {pasted}", instead
        )
    if type(found) is Plot:
        return Refusal(problem, _WITHOUT_PLOTS)
    if operand and (instead := _predictions(value, operand)):
        way_out = "Compare its predictions, by writing this, with rows of your own, instead"
        return Refusal(problem, f"{way_out}: {_pasted(instead)}")
    if found is not value or type(found) is not Instance or found.attributes:
        way_out += " Or, to compare only public attributes, add: compare: {objects: public}"
    elif operand and found.kind not in ("function", "method", "coroutine"):
        way_out += f" {_only_the_type(source)}"
    return Refusal(problem, way_out)


def _makes(source: str, name: str) -> bool:
    """Whether an expression is just a call of a class."""
    try:
        node = ast.parse(source, mode="eval").body
    except SyntaxError:
        return False
    return isinstance(node, ast.Call) and ast.unparse(node.func) == name


def refusal_of_step(
    value: str,
    drawn: str,
    source: Callable[[], str],
    how: Comparison,
    *,
    graded_name: str,
    is_last: bool,
    has_effects: bool,
) -> Refusal | None:
    """Say why what a step of the reference returned and drew, both encoded, cannot be an answer.

    `has_effects` says that the step also printed or changed something, which may be its point.
    """
    for plot in drawn_plots(drawn):
        if why := _why_not(plot, how):
            return Refusal(f"draws a plot that {why}", _WITHOUT_PLOTS)
    if not stand_ins_in(value):
        return None
    answer = decode(value)
    is_blank = type(answer) is Plot and not (answer.panels or answer.unread)
    if is_blank and how.plots == "compare" and (drawn or source() == graded_name):
        way_out = "plt.show() ends a figure, as the end of a cell does, so take it before then."
        return Refusal("gives an empty plot, and not one that it drew", way_out)
    if type(answer) is not Instance:
        return refusal(answer, source(), how)
    # A case may make an object of the graded class, and a step may pass one on to later steps.
    is_graded = answer.kind == graded_name.partition(".")[0]
    if is_graded and (not is_last or _makes(source(), answer.kind)):
        return None
    if found := refusal(answer, source(), how):
        return found
    if answer.attributes or is_graded or has_effects or not is_last or how.objects == "public":
        return None
    problem = f"returns {kind_of(answer)} with no public attribute to compare"
    return Refusal(problem, f'Look into it with "steps". {_only_the_type(source())}')
