"""A proposed case as YAML, with the place where it goes."""

from __future__ import annotations

from typing import Any

import msgspec

from grader.bank import spec as model
from grader.bank.compiler import Compiled
from grader.verify.candidates import CandidateCase
from grader.verify.checks import as_yaml
from grader.yamlio.fields import Spec


def _plain(spec: Any) -> Any:
    """A record without its defaults, and with what it states of the outcome last."""
    if isinstance(spec, list):
        return [*map(_plain, spec)]
    if not isinstance(spec, Spec):
        return spec
    blank = type(spec)(**{f.name: "" for f in msgspec.structs.fields(spec) if f.required})
    names = sorted(spec.__struct_fields__, key=model.Stated.__struct_fields__.__contains__)
    return {n: _plain(getattr(spec, n)) for n in names if getattr(spec, n) != getattr(blank, n)}


def pasteable(compiled: Compiled, proposal: CandidateCase) -> str:
    data = _plain(proposal.written)
    place = compiled.places.at("functions", proposal.function, "groups", proposal.group)
    name = compiled.plan.functions[proposal.function].groups[proposal.group].name
    warning = "No case has an input like this one, so check that the assignment allows it.\n"
    return warning * proposal.is_unlike + (
        f'Add to the cases of {proposal.function}\'s group "{name}" ({place.file}:{place.line}):\n'
        + as_yaml([data["call"] if list(data) == ["call"] else data])
    )
