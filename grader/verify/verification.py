"""The checks of one bank. Each can be run alone, and what they share is worked out once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

from grader import process_pool
from grader.bank import kit
from grader.bank.compiler import Compiled, compile_bank
from grader.english import count
from grader.errors import GraderError, InputError, Place, ReferenceViolation
from grader.grading import Judge
from grader.report import status as wording
from grader.report.text import function_text
from grader.sandbox import backends
from grader.verify import baselines, headroom
from grader.verify.candidates import CandidateCase, proposals_for
from grader.verify.checks import Check, at
from grader.verify.coverage import Coverage
from grader.verify.mutation import report as survivors
from grader.verify.mutation import run as mutation
from grader.verify.mutation.generate import Mutant, id_key, mutants_of
from grader.verify.reference_code import ReferenceCode
from grader.verify.repeatable import check_repeatable
from grader.verify.samples import Samples


def compile_staff_bank(path: Path) -> Compiled:
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a bank, such as {path / 'NAME.yaml'}.")
    if kit.is_kit(path):
        raise InputError(f"{path}: this is a student kit. This command needs the YAML bank.")
    return compile_bank(path)


class Verification:
    """Close it to end its processes."""

    def __init__(self, compiled: Compiled, jobs: int | None = None) -> None:
        self._compiled = compiled
        self._plan = compiled.plan
        self._jobs = jobs or process_pool.cores()
        self._isolation = backends.strongest()
        self._waivers = survivors.waivers(compiled)
        self._proposed: dict[str, list[CandidateCase]] = {}
        self._code = ReferenceCode(self._plan)
        self._samples = Samples(compiled, self._isolation, self._jobs)
        self._judge = Judge(self._plan, self._isolation)

    def close(self) -> None:
        self._judge.close()

    @cached_property
    def _reference(self) -> Check:
        result = self._judge.grade(self._compiled.reference.submission)
        if result.status == "grader_error":
            raise GraderError(f"the reference could not be graded: {result.error}")
        problems = tuple(
            at(
                self._compiled.places.at("functions", name),
                f"the reference fails its own bank.\n{function_text(name, function, staff=True)}",
            )
            for name, function in result.functions.items()
            if wording.state(function) != "passed" or any(map(wording.fell_short, function.groups))
        )
        return Check("reference", f"it earns {result.score:g} of {result.max_score:g}", problems)

    @cached_property
    def _repeatable(self) -> Check:
        return check_repeatable(self._compiled, self._judge.cache, self._isolation)

    @cached_property
    def _costs(self) -> dict[str, headroom.Cost]:
        return headroom.costs(self._compiled, self._judge.cache)

    @cached_property
    def _coverage(self) -> Coverage:
        return Coverage(self._plan, self._code, self._judge.cache.backend)

    @cached_property
    def _mutants(self) -> list[Mutant]:
        return mutants_of(self._plan, self._code, self._coverage)

    def _proposals(self, name: str) -> list[CandidateCase]:
        if name not in self._proposed:
            self._proposed[name] = proposals_for(self._compiled, name, self._judge.cache.backend)
        return self._proposed[name]

    def _premature(self, name: str) -> Check | None:
        """If the reference itself can fail, so can every mutant, and that would prove nothing."""
        if self._reference.problems or self._repeatable.problems:
            return Check(name, "not checked until the reference is sound", is_skipped=True)
        return None

    def reference(self) -> Check:
        return self._reference

    def repeatable(self) -> Check:
        return self._repeatable

    def room(self) -> Check:
        return headroom.check_room(self._compiled, self._costs)

    def samples(self) -> Check:
        return self._samples.check()

    def sample(self, name: str) -> Check:
        return self._samples.check([name])

    def unrecorded(self) -> Check:
        """The samples that have no marks in the bank."""
        return self._samples.check(self._samples.unrecorded)._replace(is_skipped=False)

    def constants(self) -> Check:
        return baselines.check_constants(self._compiled, self._judge)

    def starter(self) -> Check:
        return baselines.check_starter(self._compiled, self._judge)

    def coverage(self) -> Check:
        """A gap fails nothing by itself: the mutants in it do, and those can be waived."""
        if skipped := self._premature("coverage"):
            return skipped
        paths = self._compiled.reference.paths
        gaps = [
            at(Place(str(paths.get(gap.at.file, gap.at.file)), gap.at.line), gap.what)
            for gap in self._coverage.gaps()
        ]
        if gaps:
            return Check("coverage", count(len(gaps), "gap"), notes=("\n".join(gaps),))
        return Check("coverage", "the cases reach every line and branch")

    def waivers(self) -> Check:
        return self._premature("waivers") or survivors.check_waivers(self._compiled, self._mutants)

    def mutants(self, owner: str | None = None) -> Check:
        """Those of one graded function, or all."""
        if skipped := self._premature("mutants"):
            return skipped
        mutants = [mutant for mutant in self._mutants if owner in (None, mutant.owner)]
        waived = {mutant for mutant in mutants if id_key(mutant.id) in self._waivers}
        plan, isolation, jobs = self._plan, self._isolation, self._jobs
        fates = mutation.try_mutants(plan, mutants, self._costs, waived, isolation, jobs)
        fates = mutation.search(plan, fates, waived, self._proposals, isolation, jobs)
        return survivors.check_mutants(self._compiled, self._code, fates)


def verify_bank(path: Path, jobs: int | None = None) -> Iterator[Check]:
    """Every check, as it ends. Raises `InputError` for a bank that cannot be used at all."""
    try:
        compiled = compile_staff_bank(path)
    except ReferenceViolation as error:
        yield Check("reference", "it breaks a rule of the bank", (str(error),))
        return
    with closing(Verification(compiled, jobs)) as bank:
        checks = (bank.reference, bank.repeatable, bank.room, bank.samples, bank.constants)
        for check in (*checks, bank.starter, bank.coverage, bank.mutants, bank.waivers):
            yield check()
