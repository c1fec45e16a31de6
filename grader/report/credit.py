"""Why a group's cases earn the mark that they do, in words for its line of a report."""

from __future__ import annotations

from grader.model.result import AnswerTally, GroupResult

_RULES = {
    "all": "every case must pass",
    "proportional": "each case earns an equal share",
    "balanced": "points are for doing better than a constant answer",
}


def _rate(tally: AnswerTally) -> float:
    return tally.passed / tally.total


def _balanced(group: GroupResult) -> str:
    """Show the sum behind a balanced mark, or nothing if passes alone do not account for it."""
    rates = [_rate(tally) for tally in group.answers]
    share = max(0, (sum(rates) - 1) / (len(rates) - 1))
    if abs(share * group.max_score - group.score) > 0.011:
        return ""
    if len(rates) == 2:
        first, second = (tally.answer or "another answer" for tally in group.answers)
        first = "one answer" if first == "another answer" else first
        percents = [round(100 * rate) for rate in rates]
        passed = f"{percents[0]}% of those for {first} and {percents[1]}% of those for {second}"
        if not share:
            return f"{passed}, which is no better than a constant answer"
        return f"{passed}, less the 100% that a constant answer gets, earns {sum(percents) - 100}%"
    average = f"on average {sum(rates) / len(rates):.0%} for each of {len(rates)} answers"
    if not share:
        return f"{average}, which is no better than a constant answer"
    return f"{average}, where a constant answer gets {1 / len(rates):.0%}, earns {share:.0%}"


def why_this_mark(group: GroupResult) -> str:
    """Explain a group's mark. One that is whole, or was saved without its rule, needs no words."""
    if group.status == "passed" and group.score < group.max_score:
        return "a broken rule takes its points"
    if group.status != "failed" or not group.credit or not group.max_score:
        return ""
    if group.total and not (group.passed or group.score or group.unchecked):
        return ""
    if group.credit == "all" and group.score:
        return "the case that earns least sets the mark"
    if len(group.answers) > 1 and not group.unchecked and (words := _balanced(group)):
        return words
    return _RULES[group.credit]
