"""A function's mistakes as every report tells them: in order, each with its cost and example."""

from __future__ import annotations

from typing import NamedTuple

from grader.model.result import CaseResult, FunctionResult, Mistake
from grader.report import status
from grader.values.english import listed


class ToldMistake(NamedTuple):
    """One mistake, ready to be shown."""

    heading: str  # "Mistake 1 of 2 costs 7 points"; empty for a result that has no costs
    message: str
    case: CaseResult | None = None
    staff_case: CaseResult | None = None


class Story(NamedTuple):
    """All that is said of a function before its groups."""

    opening: str  # the function's summary, unless a mistake already says it
    mistakes: list[ToldMistake]
    rest: str = ""  # a sentence on the mistakes that are not shown

    @property
    def said(self) -> str:
        return "\n".join([self.opening, *(told.message for told in self.mistakes)])


def _cost(function: FunctionResult, mistakes: list[Mistake]) -> str:
    """Say what some mistakes cost in the groups that this view of the function has."""
    groups = [(group, m) for m in mistakes for group in function.groups if group.name in m.costs]
    required = sum(mistake.costs[group.name] for group, mistake in groups if not group.extra)
    extra = sum(mistake.costs[group.name] for group, mistake in groups if group.extra)
    if len(mistakes) == 1 and len(groups) == len(mistakes[0].costs) and not extra:
        required = mistakes[0].cost  # it was rounded only once
    if extra and not required:
        return f"{status.count(extra, 'point')} of extra credit"
    least = "at least " if function.unchecked else ""
    return least + status.count(required, "point")


def _example(function: FunctionResult, mistake: Mistake) -> CaseResult | None:
    """Give the example, unless it may come of a group that this view leaves out."""
    groups = [group for group in function.groups if group.name in mistake.costs]
    is_whole = len(groups) == len(mistake.costs)
    return mistake.example if is_whole or not all(group.extra for group in groups) else None


def _in_groups(function: FunctionResult, mistake: Mistake) -> str:
    names = [f'"{group.name}"' for group in function.groups if group.name in mistake.costs]
    if any(name in function.summary for name in names) and len(names) == 1:
        return function.summary
    kind = "hidden group" if mistake.hidden else "group"
    return f"It shows in the {kind}{'s' if len(names) > 1 else ''} {listed(names)}."


def _told(function: FunctionResult, mistake: Mistake, title: str) -> ToldMistake:
    case = _example(function, mistake)
    message = case.message if case else _in_groups(function, mistake)
    if function.summary.endswith(message):
        message = function.summary
    is_forfeit = any(note.kind in status.FORFEITS for note in function.notes)
    if is_forfeit or function.blamed_on:  # the points are lost for another reason
        return ToldMistake("", message, case, mistake.staff_example)
    heading = f"{title} costs {_cost(function, [mistake])}"
    return ToldMistake(heading, message, case, mistake.staff_example)


def story(function: FunctionResult) -> Story:
    """Tell a function's mistakes. A result that was saved without any has its one example."""
    names = {group.name for group in function.groups}
    mistakes = [mistake for mistake in function.mistakes if names.intersection(mistake.costs)]
    told = []
    for place, mistake in enumerate(mistakes[: status.MISTAKES_SHOWN], 1):
        title = f"Mistake {place} of {len(mistakes)}" if len(mistakes) > 1 else "This mistake"
        told.append(_told(function, mistake, title))
    case = status.example(function)
    if not function.mistakes and (case or function.staff_example):
        message = case.message if case else ""
        if function.summary.endswith(message):
            message = function.summary
        told.append(ToldMistake("", message, case, function.staff_example))
    rest = ""
    if others := mistakes[status.MISTAKES_SHOWN :]:
        how_many = (
            "1 more mistake costs" if len(others) == 1 else f"{len(others)} more mistakes cost"
        )
        rest = f"{how_many} {_cost(function, others)}. "
    if len(mistakes) > 1:
        rest += "One fix may mend more than one of these, so check again after each."
    is_said = any(one.message == function.summary for one in told)
    return Story("" if is_said else function.summary, told, rest)


def _is_cut(code: str) -> bool:
    return code.endswith("…") or code[len(code) // 2 :].startswith("…")


def how_to_run(case: CaseResult) -> tuple[str, str]:
    """Give the words that introduce a case's code, and that code."""
    code = "\n".join((*case.after, case.call))
    if any(map(_is_cut, (*case.after, case.call))):
        return "The case is too long to show whole. The … stands for what is left out:", code
    if case.after:
        return status.KEEPS_STATE, code
    if case.once_right:
        verb = "is" if len(case.once_right) == 1 else "are"
        return f"To see it once {listed(case.once_right)} {verb} right, run:", code
    return "To see it, run:", code
