"""What to tell a bank's author of the mutants: survivors, and waivers that no longer hold."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches, unified_diff

from grader.bank.compiler import Compiled
from grader.english import count
from grader.errors import BankError, Place
from grader.verify.checks import Check, as_yaml, at
from grader.verify.mutation.generate import Mutant, id_key
from grader.verify.mutation.run import MutantResult
from grader.verify.pasting import pasteable
from grader.verify.reference_code import ReferenceCode

_WHY = {
    "": "this mutant earns full marks",
    "unpaid": "this mutant earns full marks, since it fails only a group with no points",
    "extra": "this mutant loses only extra credit, though it gets required work wrong",
    "rules": "this mutant loses marks only by a rule, though it gives wrong answers",
}


def waivers(compiled: Compiled) -> dict[str, Place]:
    """By the key of the mutant's id."""
    found = {}
    for index, waiver in enumerate(compiled.bank.verify.waive):
        place = found[id_key(waiver.mutant)] = compiled.places.at("verify", "waive", index)
        if not waiver.reason.strip():
            raise BankError(
                place, "a waiver needs a reason. Say why no input can tell the two apart."
            )
    return found


def check_waivers(compiled: Compiled, mutants: list[Mutant]) -> Check:
    known, problems = {id_key(mutant.id) for mutant in mutants}, []
    for waiver in compiled.bank.verify.waive:
        if id_key(waiver.mutant) not in known:
            near = get_close_matches(waiver.mutant, [mutant.id for mutant in mutants], 1, 0.8)
            advice = f"Remove it, or see if it means: {near[0]}" if near else "Remove it."
            problem = f'this waiver is stale: there is no mutant "{waiver.mutant}". {advice}'
            problems.append(at(waivers(compiled)[id_key(waiver.mutant)], problem))
    total = len(compiled.bank.verify.waive)
    if not total:
        return Check("waivers", "there are none", is_skipped=True)
    summary = f"{total - len(problems)} of {count(total, 'waiver')} for mutants that exist"
    return Check("waivers", summary, tuple(problems))


def _diff(code: ReferenceCode, mutant: Mutant) -> list[str]:
    before, after = code.texts[mutant.file].split("\n"), mutant.code.split("\n")
    lines = list(unified_diff(before, after, n=1, lineterm=""))[3:]
    return [f"  {line}".rstrip() for line in lines if line.strip()]


def _advice(compiled: Compiled, fate: MutantResult) -> Iterator[str]:
    waive = 'add this to "waive" under "verify", with the reason:'
    if fate.witness:
        yield f"With it, {fate.message}"
        yield pasteable(compiled, fate.witness)
        if not fate.witness.is_unlike:
            return
        yield f"If the assignment excludes every such input, instead {waive}"
    else:
        yield "The search found no input that tells it from the reference."
        owner = compiled.plan.functions[fate.mutant.owner]
        if owner.kind == "function" and not owner.valid:
            yield f'It keeps near to the bank\'s own inputs, unless {owner.name} has a "valid".'
        yield f"Add a case that does. If none can, {waive}"
    yield as_yaml([{"mutant": fate.mutant.id, "reason": ""}])


def _problem(
    compiled: Compiled, code: ReferenceCode, fate: MutantResult, waiver: Place | None
) -> str:
    mutant = fate.mutant
    if fate.is_caught:
        stale = f'this waiver is stale: the bank catches "{mutant.id}". Remove it.'
        return at(waiver, stale) if waiver else ""
    if waiver and not fate.witness:
        return ""
    place = Place(str(compiled.reference.paths.get(mutant.file, mutant.file)), mutant.line)
    head = at(place, f"{_WHY[fate.noticed]}:")
    if waiver:
        head = at(waiver, "this waiver is wrong: an input tells its mutant from the reference.")
    return "\n".join([head, *_diff(code, mutant), *_advice(compiled, fate)])


def check_mutants(compiled: Compiled, code: ReferenceCode, fates: list[MutantResult]) -> Check:
    places = waivers(compiled)
    pairs = [(fate, places.get(id_key(fate.mutant.id))) for fate in fates]
    caught = sum(fate.is_caught for fate in fates)
    waived = sum(bool(place) and not fate.is_caught and not fate.witness for fate, place in pairs)
    summary = (
        f"{count(len(fates), 'mutant')}: {caught} caught, {waived} waived, "
        f"{len(fates) - caught - waived} survived"
    )
    problems = (_problem(compiled, code, fate, place) for fate, place in pairs)
    return Check("mutants", summary, tuple(filter(None, problems)))
