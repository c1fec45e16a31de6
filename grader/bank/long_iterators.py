"""How many items a case draws from an iterator: all of one that ends, and a few of any other."""

from __future__ import annotations

from dataclasses import replace

from grader.bank.cases import UnansweredCase
from grader.bank.reference_run import ReferenceRun
from grader.execution.outcome import Outcome
from grader.model.plan import Function
from grader.values.codec import stand_ins_in
from grader.values.kinds.iterators import COUNTED
from grader.values.limits import COUNT, TAKE
from grader.values.request import parse_request
from grader.values.standins import Items

# Few, since a right answer may be slow or recurse for each item. One more is drawn, which makes a
# prime, so that code which rotates its argument does not happen to leave it as it was.
FROM_ENDLESS = 52


def _iterators(outcomes: list[Outcome]) -> list[Items]:
    texts = (got.value for got in outcomes if '{"items":' in got.value)
    return [part for text in texts for part in stand_ins_in(text) if type(part) is Items]


def _taking(draft: UnansweredCase, take: int) -> UnansweredCase:
    return draft._replace(request=replace(parse_request(draft.request), take=take).text())


def _goes_on(outcomes: list[Outcome]) -> bool:
    return any(found.more and found.items for found in _iterators(outcomes))


def with_own_take(
    draft: UnansweredCase, outcomes: list[Outcome], function: Function, run: ReferenceRun
) -> UnansweredCase:
    """Give a case the `take` that it needs, if the usual one did not reach an iterator's end."""
    is_cut_short = outcomes[-1].end in ("timeout", "recursion", "unusable_value")
    if not (is_cut_short or _goes_on(outcomes)) or parse_request(draft.request).take != TAKE:
        return draft
    if is_cut_short:
        (outcomes,) = run.run(function, [_taking(draft, FROM_ENDLESS)])
        if not _goes_on(outcomes):
            return draft
    (counts,) = run.run(function, [_taking(draft, COUNT)])
    lengths = [n for found in _iterators(counts) if found.kind == COUNTED for n in found.items]
    return _taking(draft, max([FROM_ENDLESS, *lengths]))
