"""Noticing a call whose whole effect is on a part of its argument that cannot be compared."""

from __future__ import annotations

import json
from dataclasses import replace

from grader.bank.reference_run import ReferenceRun
from grader.model.plan import Function, Job
from grader.values.codec import decode
from grader.values.comparison import Comparison
from grader.values.limits import TOO_DEEP
from grader.values.refusal import refusal
from grader.values.render import kind_of, to_source
from grader.values.request import Call, Scenario
from grader.values.standins import Code

_NAME = "argument"
_STATE = f"{_NAME}.__getstate__() if hasattr({_NAME}, '__slots__') else vars({_NAME})"


def hidden_change(function: Function, call: Call, run: ReferenceRun, how: Comparison) -> str:
    """Complete "the reference ..." if the call changes an object's hidden content."""
    for index, value in enumerate(call.args):
        if type(value) is not Code:
            continue
        args = [*call.args[:index], Code(_NAME), *call.args[index + 1 :]]
        steps = [f"{_NAME} = {to_source(value)}", replace(call, args=args).source()]
        names = call.names and replace(call.names, uses=(*call.names.uses, call.name))
        trial = Scenario((steps[0], _STATE, steps[1], _STATE, _NAME), names, input=call.input)
        (outcomes,) = run.run(function, [Job(trial.text(), len(trial.steps))])
        if len(outcomes) < len(trial.steps) or any(got.end != "returned" for got in outcomes):
            continue
        _, before, _, after, last = outcomes
        changed = decode(last.value)
        is_unseen = before.value != after.value or TOO_DEEP in last.value
        if is_unseen and (found := refusal(changed, _NAME, how)):
            way_out = "To compare only public attributes, add: compare: {objects: public}"
            if found.instead:
                pasted = json.dumps([*steps, found.instead], ensure_ascii=False)
                way_out = f"Look into it afterwards, by writing this instead: steps: {pasted}"
            problem = f"changes {kind_of(changed)} whose public attributes do not hold its content"
            return f"{problem}, so wrong answers would pass. {way_out}"
    return ""
