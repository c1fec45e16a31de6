"""The checks of one bank. Each can be run alone, and what they share is worked out once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

from grader.api.self_check import grade_reference, lost_marks, unearned_marks
from grader.bank import kit
from grader.bank.compiler import Compiled, compile_bank
from grader.bank.verify import baselines, headroom
from grader.bank.verify.candidates import CandidateCase, candidates_for
from grader.bank.verify.coverage import Coverage
from grader.bank.verify.findings import BankFinding, at
from grader.bank.verify.mutation import report as survivors
from grader.bank.verify.mutation import run as mutation
from grader.bank.verify.mutation.generate import Mutant, id_key, mutants_of
from grader.bank.verify.reference_code import ReferenceCode
from grader.bank.verify.repeatable import check_repeatable
from grader.bank.verify.samples import Samples
from grader.execution import process_pool
from grader.execution.sandbox import backends
from grader.judge.grading import Judge
from grader.model.errors import InputError, Place, ReferenceViolation
from grader.values.english import count


def compile_staff_bank(path: Path) -> Compiled:
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a bank, such as {path / 'NAME.yaml'}.")
    if kit.is_kit(path):
        raise InputError(f"{path}: this is a student kit. This command needs the YAML bank.")
    return compile_bank(path)


class Verification:
    """Runs the checks of one bank. Close it to end its processes."""

    def __init__(self, compiled: Compiled, jobs: int | None = None) -> None:
        self._compiled = compiled
        self._plan = compiled.plan
        self._jobs = jobs or process_pool.cores()
        self._isolation = backends.strongest()
        self._waivers = survivors.waivers(compiled)
        self._found_candidates: dict[str, list[CandidateCase]] = {}
        self._code = ReferenceCode(self._plan)
        self._samples = Samples(compiled, self._isolation, self._jobs)
        self._judge = Judge(self._plan, self._isolation)

    def close(self) -> None:
        self._judge.close()

    @cached_property
    def _reference(self) -> BankFinding:
        result = grade_reference(self._judge)
        problems = tuple(at(error.place, error.problem) for error in lost_marks(self._plan, result))
        problems += tuple(at(error.place, error.problem) for error in unearned_marks(self._judge))
        left_out = tuple(
            at(one.place, f"{one.test} does not count: {one.why}")
            for one in self._compiled.left_out
        )
        return BankFinding(
            "reference",
            f"it earns {result.score:g} of {result.max_score:g}",
            problems,
            notes=left_out,
        )

    @cached_property
    def _repeatable(self) -> BankFinding:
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

    def _candidates(self, name: str) -> list[CandidateCase]:
        if name not in self._found_candidates:
            self._found_candidates[name] = candidates_for(
                self._compiled, name, self._judge.cache.backend
            )
        return self._found_candidates[name]

    def _skipped_if_unsound(self, name: str) -> BankFinding | None:
        """Skip a check while the reference itself can fail, since every mutant could too."""
        suites = (suite for f in self._plan.functions.values() for suite in f.suites.values())
        if any("\nfrom grader_cells import Notebook" in s.files.get(s.path, "") for s in suites):
            # Probes and mutants are plain Python, which has no cells.
            why = "not checked, as the tests run between a notebook's cells"
            return BankFinding(name, why, is_skipped=True)
        if self._reference.problems or self._repeatable.problems:
            return BankFinding(name, "not checked until the reference is sound", is_skipped=True)
        return None

    def reference(self) -> BankFinding:
        return self._reference

    def repeatable(self) -> BankFinding:
        return self._repeatable

    def room(self) -> BankFinding:
        return headroom.check_room(self._compiled, self._costs)

    def samples(self) -> BankFinding:
        return self._samples.check()

    def sample(self, name: str) -> BankFinding:
        return self._samples.check([name])

    def unrecorded(self) -> BankFinding:
        """Check the samples that have no marks in the bank."""
        return self._samples.check(self._samples.unrecorded)._replace(is_skipped=False)

    def constants(self) -> BankFinding:
        return baselines.check_constants(self._compiled, self._judge)

    def starter(self) -> BankFinding:
        return baselines.check_starter(self._compiled, self._judge)

    def coverage(self) -> BankFinding:
        """List the code that no case reaches. A gap fails nothing, though its mutants may."""
        if skipped := self._skipped_if_unsound("coverage"):
            return skipped
        paths = self._compiled.reference.paths
        gaps = [
            at(Place(str(paths.get(gap.at.file, gap.at.file)), gap.at.line), gap.what)
            for gap in self._coverage.gaps()
        ]
        if gaps:
            return BankFinding("coverage", count(len(gaps), "gap"), notes=("\n".join(gaps),))
        return BankFinding("coverage", "the cases reach every line and branch")

    def waivers(self) -> BankFinding:
        return self._skipped_if_unsound("waivers") or survivors.check_waivers(
            self._compiled, self._mutants
        )

    def mutants(self, owner: str | None = None) -> BankFinding:
        """Try the mutants of one graded function, or else all of them."""
        if skipped := self._skipped_if_unsound("mutants"):
            return skipped
        mutants = [mutant for mutant in self._mutants if owner in (None, mutant.owner)]
        waived = {mutant for mutant in mutants if id_key(mutant.id) in self._waivers}
        plan, isolation, jobs = self._plan, self._isolation, self._jobs
        results = mutation.try_mutants(plan, mutants, self._costs, waived, isolation, jobs)
        results = mutation.search(plan, results, waived, self._candidates, isolation, jobs)
        return survivors.check_mutants(self._compiled, self._code, results)


def verify_bank(path: Path, jobs: int | None = None) -> Iterator[BankFinding]:
    """Run each check in turn. Raises `InputError` for a bank that cannot be used at all."""
    try:
        compiled = compile_staff_bank(path)
    except ReferenceViolation as error:
        yield BankFinding("reference", "it breaks a rule of the bank", (str(error),))
        return
    with closing(Verification(compiled, jobs)) as bank:
        checks = (bank.reference, bank.repeatable, bank.room, bank.samples, bank.constants)
        for check in (*checks, bank.starter, bank.coverage, bank.mutants, bank.waivers):
            yield check()
