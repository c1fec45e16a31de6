"""Why a group's cases earn the mark that they do, in words for its line of a report."""

from __future__ import annotations

from grader.model.result import AnswerTally, GroupResult

_RULES = {
    "all": "every case must pass",
    "proportional": "each case earns an equal share",
    "balanced": "points are for doing better than always giving the same answer",
}
_NO_BETTER = "which is no better than always giving the same answer"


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
        misses = [100 - round(100 * rate) for rate in rates]
        wrong = " and ".join(
            f"{missed}% of the cases that expect {answer}"
            for missed, answer in zip(misses, (first, second), strict=True)
            if missed or not any(misses)
        )
        if not share:
            return f"it fails {wrong}, {_NO_BETTER}"
        return f"it fails {wrong}, so it loses {sum(misses)}% of the points"
    average = sum(rates) / len(rates)
    right = f"over the {len(rates)} possible answers, it is right {average:.0%} of the time"
    if not share:
        return f"{right}, {_NO_BETTER}"
    return f"{right}; guessing gets {1 / len(rates):.0%} and no points, so this earns {share:.0%}"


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
