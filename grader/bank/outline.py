"""What a bank says of each function, checked before anything has run."""

from __future__ import annotations

import ast
import keyword
import re

from msgspec.structs import asdict

from grader.bank import quantities
from grader.bank import spec as model
from grader.bank.cases import as_list
from grader.checks import signature
from grader.errors import BankError, Place
from grader.plan import STRICT, Function, Helper, Limits, Parameter
from grader.yamlio.reader import Key, SourceMap


def _is_name(text: str) -> bool:
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in text.split("."))


def _forbidden(spec: model.Forbid, places: SourceMap, key: Key) -> dict[str, tuple[str, ...]]:
    """An entry that is not a name would match nothing, and so would forbid nothing."""
    for kind in ("names", "methods", "imports"):
        for index, name in enumerate(getattr(spec, kind)):
            is_method = kind == "methods"
            last = name.rpartition(".")[2]
            if _is_name(name.removeprefix(".") if is_method else name):
                if not is_method or last == name.lstrip("."):
                    continue
                advice = f"Give the method alone: {last}."
            elif name in ("for", "while", "lambda", "try", "global"):
                advice = f'Write "constructs: [{name}]".'
            else:
                advice = "Give plain names in a list, such as [sorted, min]."
            raise BankError(places.at(*key, kind, index), f'"{name}" cannot be forbidden. {advice}')
    return {kind: tuple(names) for kind, names in asdict(spec).items() if names}


def _check_raises(spec: model.FunctionSpec, places: SourceMap, key: Key) -> None:
    owners = [
        (spec.raises, key),
        *((g.raises, (*key, "groups", n)) for n, g in enumerate(spec.groups)),
    ]
    for raises, owner in owners:
        for name in as_list(raises):
            if not name.isidentifier():
                problem = (
                    f'"{name}" is not an exception\'s name. Write it like [KeyError, OSError].'
                )
                raise BankError(places.at(*owner, "raises"), problem)


def stated_signature(text: str, place: Place) -> tuple[Parameter, ...]:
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
        *((arg, signature.POSITIONAL, d) for arg, d in zip(positional, defaults, strict=True)),
        (spec.vararg, signature.REST, None),
        *(
            (a, signature.KEYWORD, d)
            for a, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
        ),
        (spec.kwarg, signature.OPTIONS, None),
    ]
    return tuple(Parameter(a.arg, kind, ast.unparse(d) if d else "") for a, kind, d in parts if a)


def outline_of(
    name: str, bank: model.Bank, main: set[str | None], base: Limits, places: SourceMap
) -> Function:
    """All that the bank says of a function, before anything has run."""
    spec, key = bank.functions[name], ("functions", name)
    if not spec.program and not _is_name(name):
        problem = f'"{name}" is not a function\'s name. Give the name alone, without brackets.'
        raise BankError(places.at(*key), problem)
    if not spec.groups:
        raise BankError(places.at(*key, "groups"), f"{name} has no groups. Add one.")
    for part in ("design", "signature", "arguments", "new_object") if spec.program else ():
        if getattr(spec, part):
            raise BankError(places.at(*key, part), f'"{part}" is for functions, not programs.')
    for index, rule in enumerate(spec.design):
        if not rule.calls or name in as_list(rule.calls):
            problem = 'name a helper here. For a function that calls itself, "require: recursion".'
            raise BankError(places.at(*key, "design", index, "calls"), problem)
    _check_raises(spec, places, key)
    return Function(
        name=name,
        file=None if spec.file in main else spec.file,
        kind="program" if spec.program else "function",
        exact_names=spec.exact_names,
        forbid=_forbidden(spec.forbid, places, (*key, "forbid")),
        new_object=spec.new_object,
        compare=quantities.comparison(quantities.comparison(STRICT, bank.compare), spec.compare),
        check=spec.check or "",
        raises=tuple(as_list(spec.raises)),
        valid=spec.valid or "",
        shrink=spec.shrink or "",
        explain=spec.explain or "",
        limits=quantities.limits(base, spec.limits, places, key),
        helpers={helper: Helper() for helper in _required(bank, name)},
    )


def _required(bank: model.Bank, name: str) -> list[str]:
    """The helpers that its rules name, and those that their rules name in turn."""
    found: list[str] = []
    waiting = [name]
    while waiting:
        spec = bank.functions.get(waiting.pop(0))
        named = [helper for rule in spec.design for helper in as_list(rule.calls)] if spec else []
        new = [helper for helper in dict.fromkeys(named) if helper not in found]
        found += new
        waiting += new
    return found
