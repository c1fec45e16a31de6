"""Taking a variable's answer out of a kit, since typing it in would earn the mark."""

from __future__ import annotations

from msgspec import UNSET
from msgspec.structs import replace

from grader.bank.cases import UnansweredCase
from grader.bank.compiler import Compiled
from grader.model.plan import Case, Expected, Function, Group
from grader.values.codec import decode
from grader.values.figures_drawn import plots_in
from grader.values.outline import outline_of

_WHY = "This check looks only at the type and shape of {}. The staff's run checks its value."


def _is_stated(case: Case, draft: UnansweredCase) -> bool:
    """Say whether the bank's author has written down all that a case expects."""
    for step, stated in zip(case.expected, draft.stated, strict=True):
        has_value = step.value != "null" or len(case.expected) == 1
        if has_value and stated.returns is UNSET and not stated.raises:
            return False
        if step.printed and stated.prints is None:
            return False
        if step.drawn or plots_in(decode(step.value)):  # a bank can state only parts of a plot
            return False
    return True


def _withheld(function: Function, case: Case) -> Case:
    last = case.expected[-1]
    has_one_shape = not (case.check or last.raises or last.drawn)
    return replace(
        case,
        expected=tuple(Expected(raises=step.raises, ending=step.ending) for step in case.expected),
        withheld=_WHY.format(function.name),
        outline=outline_of(decode(last.value), case.compare) if has_one_shape else "",
    )


def _for_kit(function: Function, group: Group, drafts: list[UnansweredCase]) -> Group:
    stated = [_is_stated(*pair) for pair in zip(group.cases, drafts, strict=True)]
    if group.balanced and not all(stated):  # its credit cannot be worked out without the answers
        group, stated = replace(group, balanced=False, proportional=True), [False] * len(stated)
    pairs = zip(group.cases, stated, strict=True)
    cases = (case if is_stated else _withheld(function, case) for case, is_stated in pairs)
    return replace(group, cases=tuple(cases))


def without_answers(compiled: Compiled, function: Function) -> Function:
    """Withhold each answer of a variable or a cell's plot that the bank does not state."""
    if function.kind != "variable":
        return function
    builder, groups = compiled.builder(function.name), list(function.groups)
    for index, spec in enumerate(compiled.bank.functions[function.name].groups):
        key = ("functions", function.name, "groups", index)
        if drafts := builder.group(spec, key, compiled.bank.seed):
            groups[index] = _for_kit(function, groups[index], drafts)
    return replace(function, groups=tuple(groups))
