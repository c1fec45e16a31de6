"""What to tell a bank's author of the mutants: survivors, and waivers that no longer hold."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches, unified_diff

from grader.bank.compiler import Compiled
from grader.bank.verify.candidates import as_bank_yaml
from grader.bank.verify.findings import BankFinding, as_yaml, at
from grader.bank.verify.mutation.generate import Mutant, id_key
from grader.bank.verify.mutation.run import MutantResult
from grader.bank.verify.reference_code import ReferenceCode
from grader.model.errors import BankError, Place
from grader.values.english import count

_WHY = {
    "": "this mutant earns full marks",
    "unpaid": "this mutant earns full marks, since it fails only a group with no points",
    "extra": "this mutant loses only extra credit, though it gets required work wrong",
    "rules": "this mutant loses marks only by a rule, though it gives wrong answers",
}


def waivers(compiled: Compiled) -> dict[str, Place]:
    """Find the place of each waiver in the bank, by the key of its mutant's id."""
    found = {}
    for index, waiver in enumerate(compiled.bank.verify.waive):
        place = found[id_key(waiver.mutant)] = compiled.places.at("verify", "waive", index)
        if not waiver.reason.strip():
            raise BankError(
                place, "a waiver needs a reason. Say why no input can tell the two apart."
            )
    return found


def check_waivers(compiled: Compiled, mutants: list[Mutant]) -> BankFinding:
    known, problems = {id_key(mutant.id) for mutant in mutants}, []
    for waiver in compiled.bank.verify.waive:
        if id_key(waiver.mutant) not in known:
            near = get_close_matches(waiver.mutant, [mutant.id for mutant in mutants], 1, 0.8)
            advice = f"Remove it, or see if it means: {near[0]}" if near else "Remove it."
            problem = f'this waiver is stale: there is no mutant "{waiver.mutant}". {advice}'
            problems.append(at(waivers(compiled)[id_key(waiver.mutant)], problem))
    total = len(compiled.bank.verify.waive)
    if not total:
        return BankFinding("waivers", "there are none", is_skipped=True)
    summary = f"{total - len(problems)} of {count(total, 'waiver')} for mutants that exist"
    return BankFinding("waivers", summary, tuple(problems))


def _diff(code: ReferenceCode, mutant: Mutant) -> list[str]:
    before, after = code.texts[mutant.file].split("\n"), mutant.code.split("\n")
    lines = list(unified_diff(before, after, n=1, lineterm=""))[3:]
    return [f"  {line}".rstrip() for line in lines if line.strip()]


def _advice(compiled: Compiled, result: MutantResult) -> Iterator[str]:
    waive = 'add this to "waive" under "verify", with the reason:'
    if result.exposing_case:
        yield f"With it, {result.message}"
        yield as_bank_yaml(compiled, result.exposing_case)
        if not result.exposing_case.is_out_of_domain:
            return
        yield f"If the assignment excludes every such input, instead {waive}"
    else:
        yield "The search found no input that tells it from the reference."
        owner = compiled.plan.functions[result.mutant.owner]
        if owner.kind == "function" and not owner.valid:
            yield f'It keeps near to the bank\'s own inputs, unless {owner.name} has a "valid".'
        yield f"Add a case that does. If none can, {waive}"
    yield as_yaml([{"mutant": result.mutant.id, "reason": ""}])


def _problem(
    compiled: Compiled, code: ReferenceCode, result: MutantResult, waiver: Place | None
) -> str:
    mutant = result.mutant
    if result.is_caught:
        stale = f'this waiver is stale: the bank catches "{mutant.id}". Remove it.'
        return at(waiver, stale) if waiver else ""
    if waiver and not result.exposing_case:
        return ""
    place = Place(str(compiled.reference.paths.get(mutant.file, mutant.file)), mutant.line)
    head = at(place, f"{_WHY[result.noticed]}:")
    if waiver:
        head = at(waiver, "this waiver is wrong: an input tells its mutant from the reference.")
    return "\n".join([head, *_diff(code, mutant), *_advice(compiled, result)])


def check_mutants(
    compiled: Compiled, code: ReferenceCode, results: list[MutantResult]
) -> BankFinding:
    places = waivers(compiled)
    pairs = [(result, places.get(id_key(result.mutant.id))) for result in results]
    caught = sum(result.is_caught for result in results)
    waived = sum(
        bool(place) and not result.is_caught and not result.exposing_case for result, place in pairs
    )
    summary = (
        f"{count(len(results), 'mutant')}: {caught} caught, {waived} waived, "
        f"{len(results) - caught - waived} survived"
    )
    problems = (_problem(compiled, code, result, place) for result, place in pairs)
    return BankFinding("mutants", summary, tuple(filter(None, problems)))
