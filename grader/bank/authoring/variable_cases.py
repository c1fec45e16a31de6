"""Cases for a reference whose answers are its top-level variables and the plots that it draws."""

from __future__ import annotations

from itertools import count

from grader.bank.authoring.emit import DraftCase, DraftFunction, DraftGroup, DraftStep
from grader.bank.authoring.reference_probe import ReferenceProbe
from grader.values.codec import decode
from grader.values.comparison import STRICT
from grader.values.figures_drawn import plots_in
from grader.values.kinds.plots.standin import NOT_DRAWN
from grader.values.refusal import refusal


def _question(name: str) -> DraftFunction:
    case = DraftCase((DraftStep(name),), True)
    return DraftFunction(name, groups=(DraftGroup("Answer", 1, (case,)),))


def draft_variables(probe: ReferenceProbe) -> list[DraftFunction]:
    """Draft a question for each variable and each plot that can be compared fairly.

    The reason why any other is left out goes into `probe.source.left_out`.
    """
    questions, left_out = [], probe.source.left_out
    for name in probe.source.variables():
        first, second = probe.look_at(name)
        if not first.value or first.value == "null" or plots_in(decode(first.value)):
            continue  # a plot has its question below, whatever a student calls it
        if refusal(decode(first.value), name, STRICT) or not probe.can_compare(first):
            left_out[name] = "a case must say what to compare of it"
        elif first.value != second.value:
            left_out[name] = (
                'its value depends on chance or the time. To grade it, write a "check" or a case '
                f"such as 0.1 < {name} < 0.2"
            )
        else:
            questions.append(_question(name))
    for number in count(1):
        name = f"plot_{number}"
        first, _ = probe.look_at(name)
        plots = plots_in(decode(first.value or "null"))
        if len(plots) < number or plots[0].unread == NOT_DRAWN:
            break
        if plots[0].unread:
            left_out[name] = f"it {plots[0].unread}"
        else:
            questions.append(_question(name))
    if questions:
        note = "remove the variables and plots that the handout does not ask for."
        questions[0] = questions[0]._replace(notes=(note,))
    return questions
