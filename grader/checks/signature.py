"""Whether a function is there, and can be called as the assignment asks."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from grader.english import a, clip, count, listed, nearest
from grader.execution.outcome import Loaded
from grader.plan import Function, Parameter

POSITIONAL, REST, KEYWORD, OPTIONS = 1, 2, 3, 4  # as in inspect.Parameter; 0 is positional too


def format_signature(parameters: Sequence[Parameter] | None) -> str:
    """ "(board, row=0)"."""
    if parameters is None:
        return "(...)"
    parts, starred = [], False
    for parameter in parameters:
        if parameter.kind == KEYWORD and not starred:
            parts.append("*")
        starred |= parameter.kind >= REST
        stars = {REST: "*", OPTIONS: "**"}.get(parameter.kind, "")
        parts.append(stars + parameter.name + f"={parameter.default}" * bool(parameter.default))
    return clip(f"({', '.join(parts)})", 300)


def _of(parameters: Sequence[Parameter], *kinds: int) -> list[Parameter]:
    return [parameter for parameter in parameters if parameter.kind in kinds]


def fixed_names(parameters: Sequence[Parameter] | None) -> tuple[str, ...] | None:
    """None for a function that takes any number of arguments."""
    if parameters is None or _of(parameters, REST, OPTIONS):
        return None
    return tuple(parameter.name for parameter in parameters)


def incompatibility(
    wanted: Sequence[Parameter] | None, own: Sequence[Parameter] | None, exact_names: bool = False
) -> str:
    """Why `own` cannot take every call that `wanted` can. Completes "f ..."."""
    if wanted is None or own is None:
        return ""
    ours, theirs = _of(wanted, 0, POSITIONAL), _of(own, 0, POSITIONAL)
    least, needed = (sum(not p.default for p in side) for side in (ours, theirs))
    if needed > len(ours) or (len(theirs) < len(ours) and not _of(own, REST)):
        return f"takes {count(len(theirs), 'parameter')}, but should take {len(ours)}"
    if needed > least:
        return f"has no default value for {theirs[least].name}"
    if _of(wanted, REST) and not _of(own, REST):
        return "does not take any number of arguments"
    keywords = {p.name: p for p in _of(own, POSITIONAL, KEYWORD)}
    for parameter in _of(wanted, KEYWORD):
        if parameter.name not in keywords and not _of(own, OPTIONS):
            return f"has no parameter {parameter.name}"
    required = {p.name for p in _of(wanted, KEYWORD) if not p.default}
    if extra := [p.name for p in _of(own, KEYWORD) if not p.default and p.name not in required]:
        return f"has no default value for {extra[0]}"
    if _of(wanted, OPTIONS) and not _of(own, OPTIONS):
        return "does not take any keyword arguments"
    renamed = [(b.name, a.name) for a, b in zip(ours, theirs, strict=False) if a.name != b.name]
    if exact_names and renamed:
        return "must use the assignment's parameter names: " + listed(
            [f"{right} in place of {wrong}" for wrong, right in renamed]
        )
    return ""


def mismatch(function: Function, loaded: Loaded) -> str:
    """A whole message, or nothing if the signature will do."""
    name = function.name
    if loaded.kind not in ("callable", "class"):
        return (
            f"{name} is {a(loaded.kind[:60])} value, not a {function.kind}, so it cannot be "
            f"called. Does a line such as {name} = ... or for {name} in ... replace your "
            "definition?"
        )
    if problem := incompatibility(function.parameters, loaded.parameters, function.exact_names):
        advice = f"Define it as {function.header}."
        if function.kind == "class":
            own = (Parameter("self", POSITIONAL, ""), *(function.parameters or ()))
            near = nearest("__init__", loaded.methods) if "__init__" not in loaded.methods else None
            advice = f"Give it __init__{format_signature(own)}."
            advice += f" Did you mean __init__ where you wrote {near}?" * bool(near)
        return f"{name}{format_signature(loaded.parameters)} {problem}. {advice}"
    return ""


def method_problems(function: Function, loaded: Loaded) -> list[str]:
    """They cost only the cases that use those methods."""
    problems = []
    for method, wanted in function.methods.items() if loaded.kind == "class" else ():
        name = f"{function.name}.{method}"
        if method not in loaded.methods:
            near = nearest(method, set(loaded.methods) - set(function.methods))
            advice = f" Did you mean {method} where you wrote {near}?" * bool(near)
            problems.append(f"{name} is not defined.{advice}")
        elif problem := incompatibility(wanted, loaded.methods[method], function.exact_names):
            own = format_signature(loaded.methods[method])
            problems.append(
                f"{name}{own} {problem}. Define it as {method}{format_signature(wanted)}."
            )
    return problems


def near_miss(name: str, loaded: Loaded, graded: Collection[str]) -> str | None:
    """The student's own function that was probably meant to be `name`."""
    prefix, dot, last = name.rpartition(".")
    own = [other for other in loaded.others if prefix + dot + other not in graded]
    own = [other for other in own if not other.lower().startswith("test")]
    near = nearest(last, own, 0.8)
    # isLegalColl is a slip for isLegalCol, though it is close to isLegalRow too.
    rivals = [other.rpartition(".")[2] for other in graded]
    return near if near and nearest(near, rivals, 0) == last else None
