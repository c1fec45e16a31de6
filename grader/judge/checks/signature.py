"""The `signature` key: a function must be there, and take the calls that the assignment makes."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from grader.execution import load_notes
from grader.execution.outcome import Loaded
from grader.judge.checks.bank_side import BankEntry, RecordingContext
from grader.judge.checks.base import Check
from grader.judge.checks.result import CheckResult
from grader.judge.context import GradingContext
from grader.judge.scored import ScoredFunction
from grader.model.errors import BankError, Place
from grader.model.plan import (
    KEYWORD_ONLY,
    POSITIONAL,
    POSITIONAL_KINDS,
    VAR_KEYWORD,
    VAR_POSITIONAL,
    Function,
    Parameter,
)
from grader.model.result import Note
from grader.storage.yamlio.fields import Source
from grader.values.english import a, clip, count, listed, nearest
from grader.values.request import Scenario, parse_request

# What a scenario writes where it uses a special method.
_SPECIAL_METHODS: dict[object, str] = {
    **{
        name: f"__{name}__"
        for name in ("len", "repr", "hash", "iter", "next", "abs", "bool", "str")
    },
    "print": "__str__",
    ast.Eq: "__eq__",
    ast.NotEq: "__eq__",
    ast.Lt: "__lt__",
    ast.LtE: "__le__",
    ast.Add: "__add__",
    ast.Sub: "__sub__",
    ast.Mult: "__mul__",
    ast.Div: "__truediv__",
}


def is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in text.split("."))


def _stated_signature(text: str, place: Place) -> tuple[Parameter, ...]:
    inside = re.sub(r"^\s*(?:def\s+)?[\w.]*\s*(?=\()|:\s*$", "", text)
    try:
        (definition,) = ast.parse(f"def f{inside if inside[:1] == '(' else f'({inside})'}: 0").body
        assert isinstance(definition, ast.FunctionDef)
    except (SyntaxError, ValueError, AssertionError):
        raise BankError(place, "this is not a signature. Write it like (board, row=0).") from None
    spec = definition.args
    positional = [*spec.posonlyargs, *spec.args]
    defaults = [None] * (len(positional) - len(spec.defaults)) + spec.defaults
    parts = [
        *((arg, POSITIONAL, d) for arg, d in zip(positional, defaults, strict=True)),
        (spec.vararg, VAR_POSITIONAL, None),
        *((a, KEYWORD_ONLY, d) for a, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)),
        (spec.kwarg, VAR_KEYWORD, None),
    ]
    return tuple(Parameter(a.arg, kind, ast.unparse(d) if d else "") for a, kind, d in parts if a)


def format_signature(parameters: Sequence[Parameter] | None) -> str:
    """Write parameters as in a definition: "(board, row=0)"."""
    if parameters is None:
        return "(...)"
    parts, starred = [], False
    for parameter in parameters:
        if parameter.kind == KEYWORD_ONLY and not starred:
            parts.append("*")
        starred |= parameter.kind >= VAR_POSITIONAL
        stars = {VAR_POSITIONAL: "*", VAR_KEYWORD: "**"}.get(parameter.kind, "")
        default = f"={parameter.default}" if parameter.default else ""
        parts.append(stars + parameter.name + default)
    return clip(f"({', '.join(parts)})", 300)


def _of(parameters: Sequence[Parameter], *kinds: int) -> list[Parameter]:
    return [parameter for parameter in parameters if parameter.kind in kinds]


def incompatibility(
    wanted: Sequence[Parameter] | None, own: Sequence[Parameter] | None, exact_names: bool = False
) -> str:
    """Why `own` cannot take every call that `wanted` can. Completes "f ..."."""
    if wanted is None or own is None or wanted == own:
        return ""
    ours, theirs = _of(wanted, *POSITIONAL_KINDS), _of(own, *POSITIONAL_KINDS)
    least, needed = (sum(not p.default for p in side) for side in (ours, theirs))
    if needed > len(ours) or (len(theirs) < len(ours) and not _of(own, VAR_POSITIONAL)):
        return f"takes {count(len(theirs), 'parameter')}, but should take {len(ours)}"
    if needed > least:
        return f"has no default value for {theirs[least].name}"
    if _of(wanted, VAR_POSITIONAL) and not _of(own, VAR_POSITIONAL):
        return "does not take any number of arguments"
    keywords = {p.name: p for p in _of(own, POSITIONAL, KEYWORD_ONLY)}
    for parameter in _of(wanted, KEYWORD_ONLY):
        if parameter.name not in keywords and not _of(own, VAR_KEYWORD):
            return f"has no parameter {parameter.name}"
    required = {p.name for p in _of(wanted, KEYWORD_ONLY) if not p.default}
    if extra := [
        p.name for p in _of(own, KEYWORD_ONLY) if not p.default and p.name not in required
    ]:
        return f"has no default value for {extra[0]}"
    if _of(wanted, VAR_KEYWORD) and not _of(own, VAR_KEYWORD):
        return "does not take any keyword arguments"
    renamed = [(b.name, a.name) for a, b in zip(ours, theirs, strict=False) if a.name != b.name]
    if exact_names and renamed:
        return "must use the assignment's parameter names: " + listed(
            [f"{right} in place of {wrong}" for wrong, right in renamed]
        )
    return ""


def _mismatch(function: Function, loaded: Loaded) -> str:
    """Say why the student's definition cannot be called as asked. Empty if it can."""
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
            if near:
                advice += f" Did you mean __init__ where you wrote {near}?"
        return f"{name}{format_signature(loaded.parameters)} {problem}. {advice}"
    return ""


def _method_problems(function: Function, loaded: Loaded) -> list[str]:
    """What is wrong with a class's methods. That costs only the cases that use them."""
    if loaded.kind != "class":
        return []
    problems = []
    for method, wanted in function.methods.items():
        name = f"{function.name}.{method}"
        if method not in loaded.methods:
            near = nearest(method, set(loaded.methods) - set(function.methods))
            advice = f" Did you mean {method} where you wrote {near}?" if near else ""
            problems.append(f"{name} is not defined.{advice}")
        elif problem := incompatibility(wanted, loaded.methods[method], function.exact_names):
            own = format_signature(loaded.methods[method])
            problems.append(
                f"{name}{own} {problem}. Define it as {method}{format_signature(wanted)}."
            )
    return problems


def _near_miss(name: str, loaded: Loaded, graded: Collection[str]) -> str | None:
    """The student's own function that was probably meant to be `name`."""
    prefix, dot, last = name.rpartition(".")
    own = [other for other in loaded.others if prefix + dot + other not in graded]
    own = [other for other in own if not other.lower().startswith("test")]
    near = nearest(last, own, 0.8)
    # isLegalColl is a slip for isLegalCol, though it is close to isLegalRow too.
    rivals = [other.rpartition(".")[2] for other in graded]
    return near if near and nearest(near, rivals, 0) == last else None


def _absence(function: Function, loaded: Loaded, context: GradingContext) -> Note:
    """Say why the function is not defined, as far as that can be told."""
    plan, code, name = context.plan, context.sources, function.name
    if cause := load_notes.why_undefined(code, name, function.limits, strict=plan.strict):
        if cause.kind == "syntax":
            return cause
        return Note("signature", f"{name} is not defined. {cause.message}", cause.at)
    file = code.file_of(function.file)
    message = f"{name} is not defined in {file}."
    if near := _near_miss(name, loaded, plan.functions):
        context.aliases[name] = near
        wanted = name.rpartition(".")[2]
        at = code.definition(file, name.removesuffix(wanted) + near)[0]
        advice = f'Did you mean "{wanted}" where you wrote "{near}"? The name must match exactly.'
        return Note("signature", f"{message} {advice}", at)
    if at := code.indented(file, name):
        advice = f"The def on {at.label} is indented. Move it to the left margin."
        return Note("signature", f"{message} {advice}", at)
    if function.kind == "variable":
        return Note("signature", f"{message} Give it your answer, as in {name} = ...")
    return Note("signature", f"{message} Define it as {function.header}.")


def _unanswered(variable: Function, loaded: Loaded, context: GradingContext) -> list[CheckResult]:
    """A variable that is left as `...` has not been answered."""
    if loaded.kind != "ellipsis":
        return []
    message = f"{variable.name} is not answered. Put your answer in place of the three dots."
    note = Note("signature", message, context.definition(variable))
    return [CheckResult(status="failed", signature="missing", notes=(note,))]


def _refuses_every_call(scored: ScoredFunction) -> bool:
    runs = scored.function_run.group_runs
    errors = [failure.outcome.error for run in runs for failure in run.failures.values()]
    kinds = {error.kind if error else None for error in errors}
    return kinds == {"TypeError"} and not any(run.passed for run in runs)


def _methods_used(function: Function) -> set[str]:
    """The names of the methods that the function's scenarios call."""
    requests = [parse_request(case.request) for group in function.groups for case in group.cases]
    steps = [
        step for request in requests if isinstance(request, Scenario) for step in request.steps
    ]
    used = set()
    for node in (node for step in steps for node in ast.walk(ast.parse(step))):
        match node:
            case ast.Call(ast.Attribute(attr=name)):
                used.add(name)
            case ast.Call(ast.Name(name)):
                used.add(_SPECIAL_METHODS.get(name, ""))
            case ast.cmpop() | ast.operator():
                used.add(_SPECIAL_METHODS.get(type(node), ""))
    return used


class SignatureCheck(Check):
    key = "signature"
    spec_type = Source

    def declare(self, function: Function, entry: BankEntry) -> Function:
        if entry.spec and function.kind != "function":
            raise BankError(entry.place(), f'"signature" is for functions, not {function.kind}s.')
        return function

    def record(self, function: Function, entry: BankEntry, context: RecordingContext) -> Function:
        if function.kind not in ("function", "class"):
            return function
        loaded, parameters = context.loaded, context.loaded.parameters
        if entry.spec is not None:
            parameters = _stated_signature(entry.spec, entry.place())
            if problem := incompatibility(parameters, loaded.parameters, function.exact_names):
                own = format_signature(loaded.parameters)
                raise BankError(entry.place(), f"the reference's {function.name}{own} {problem}.")
        used = _methods_used(function) if loaded.methods else set()
        return replace(
            function,
            parameters=parameters,
            header=function.name + format_signature(parameters),
            methods={name: own for name, own in loaded.methods.items() if name in used},
        )

    def applies_to(self, function: Function) -> bool:
        return function.kind in ("function", "class", "variable")

    def before_cases(self, scored: ScoredFunction, context: GradingContext) -> list[CheckResult]:
        function, loaded = scored.function, scored.loaded
        if not loaded.kind:
            note = _absence(function, loaded, context)
            return [CheckResult(status="failed", signature="missing", notes=(note,))]
        if function.kind == "variable":
            return _unanswered(function, loaded, context)
        # A decorator may supply or remove arguments, so then only a call can tell.
        if loaded.wrapped and not function.exact_names:
            return []
        return self._mismatched(scored, context)

    def run(self, scored: ScoredFunction, context: GradingContext) -> list[CheckResult]:
        if scored.function.kind == "variable" or not scored.function_run.failed():
            return []
        if _refuses_every_call(scored) and (found := self._mismatched(scored, context)):
            return found
        problems = _method_problems(scored.function, scored.loaded)
        notes = tuple(Note("signature", problem) for problem in problems)
        return [CheckResult(status="failed" if notes else "passed", notes=notes)]

    def _mismatched(self, scored: ScoredFunction, context: GradingContext) -> list[CheckResult]:
        problem = _mismatch(scored.function, scored.loaded)
        if not problem:
            return []
        note = Note("signature", problem, context.definition(scored.function))
        return [CheckResult(status="failed", signature="mismatch", notes=(note,))]
