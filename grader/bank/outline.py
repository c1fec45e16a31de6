"""What a bank says of each function, checked before anything has run."""

from __future__ import annotations

from msgspec.structs import replace

from grader.bank import quantities
from grader.bank import spec as model
from grader.bank.check_entries import function_entries
from grader.judge.checks.signature import is_dotted_name
from grader.model.errors import BankError
from grader.model.plan import Function, Limits
from grader.storage.yamlio.fields import as_list
from grader.storage.yamlio.reader import Key, SourceMap
from grader.values.comparison import STRICT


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


def outline_of(
    name: str,
    bank: model.Bank,
    main: set[str | None],
    base: Limits,
    places: SourceMap,
    *,
    is_variable: bool,
) -> Function:
    """All that the bank says of a function, before anything has run."""
    spec, key = bank.functions[name], ("functions", name)
    is_label = bool(spec.groups) and all(g.suite or g.catches for g in spec.groups)
    if not (spec.program or is_label or is_dotted_name(name)):
        problem = f'"{name}" is not a function\'s name. Give the name alone, without brackets.'
        raise BankError(places.at(*key), problem)
    if not spec.groups:
        raise BankError(places.at(*key, "groups"), f"{name} has no groups. Add one.")
    for part in ("arguments", "new_object"):
        if spec.program and getattr(spec, part):
            raise BankError(places.at(*key, part), f'"{part}" is for functions, not programs.')
    _check_raises(spec, places, key)
    function = Function(
        name=name,
        file=None if spec.file in main else spec.file,
        kind="program" if spec.program else "function",
        exact_names=spec.exact_names,
        new_object=spec.new_object,
        compare=quantities.comparison(quantities.comparison(STRICT, bank.compare), spec.compare),
        check=spec.check or "",
        raises=tuple(as_list(spec.raises)),
        valid=spec.valid or "",
        shrink=spec.shrink or "",
        explain=spec.explain or "",
        limits=quantities.limits(base, spec.limits, places, key),
    )
    if is_label:
        function = replace(function, kind="suite")
    elif is_variable:
        function = replace(function, kind="variable", header=name, shares_load=True)
    for check, entry in function_entries(bank, places, name):
        function = check.declare(function, entry)
    return function
