"""Whether each sample submission earns the marks that the bank records for it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import yaml

from grader import intake
from grader.api import expected_files
from grader.bank.compiler import Compiled
from grader.bank.files import BankFiles
from grader.bank.verify.baselines import marked
from grader.bank.verify.findings import BankFinding, at
from grader.execution import process_pool
from grader.judge.grading import Judge
from grader.model.errors import BankError, GraderError
from grader.model.plan import Plan
from grader.model.result import Isolation, Result
from grader.values.english import count, suggestion

Marks = float | dict[str, float]
_ROUNDING = 0.005


class _SampleTask:
    def __init__(self, plan: Plan, isolation: Isolation, folder: Path) -> None:
        self._judge = Judge(plan, isolation, [os.path.realpath(folder)])

    def __call__(self, entry: intake.Entry) -> Result:
        return marked(self._judge, entry.load())

    def lost(self, entry: intake.Entry, why: str) -> Result:
        raise GraderError(f"the sample {entry.student} could not be graded: {why}")

    def close(self) -> None:
        self._judge.close()


def _to_paste(result: Result, like: Marks | None) -> str:
    """Write a sample's marks as YAML: by function if it lost only some, or else as a total."""
    short = {name: f.score for name, f in result.functions.items() if f.score < f.max_score}
    is_total = not short or not result.score or isinstance(like, int | float)
    marks = {result.student: result.score if is_total else short}
    style = False if is_total else None
    text = yaml.safe_dump(
        marks, allow_unicode=True, sort_keys=False, default_flow_style=style, width=1 << 30
    )
    return f"  {text.strip()}"


def _differences(result: Result, recorded: Marks) -> Iterator[str]:
    if not isinstance(recorded, dict):
        if abs((result.score or 0) - recorded) > _ROUNDING:
            yield f"{result.score:g} in all, not {recorded:g}"
        return
    for name, function in result.functions.items():
        # Extra credit counts only where the function is listed.
        score = function.score if name in recorded else min(function.score, function.max_score)
        if abs(score - (due := recorded.get(name, function.max_score))) > _ROUNDING:
            yield f"{function.score:g} for {name}, not {due:g}"


class Samples:
    def __init__(self, compiled: Compiled, isolation: Isolation, jobs: int) -> None:
        self._compiled = compiled
        self._isolation = isolation
        self._jobs = jobs
        self._marks = compiled.bank.verify.marks
        self._entries: dict[str, intake.Entry] = {}
        self._folder = Path()
        if named := compiled.bank.verify.samples:
            inputs = BankFiles(compiled.path, compiled.bank, compiled.places)
            self._folder = inputs.find(named, "verify", "samples")
            found = intake.discover([self._folder], expected_files(compiled.plan))
            self._entries = {entry.student: entry for entry in found.entries}
        for sample, marks in self._marks.items():
            if not isinstance(marks, dict):
                continue
            for name in marks:
                if name not in compiled.plan.rows:
                    advice = suggestion(name, compiled.plan.rows)
                    place = compiled.places.at("verify", "marks", sample, name)
                    raise BankError(place, f'the bank has no function "{name}". {advice}'.strip())

    @property
    def unrecorded(self) -> list[str]:
        return [name for name in self._entries if name not in self._marks]

    def _problem(self, name: str, result: Result | None) -> str:
        place, recorded = self._compiled.places.at("verify", "marks", name), self._marks.get(name)
        if result is None:
            advice = suggestion(name, self.unrecorded) or "Remove its marks, or add the file."
            if not self._compiled.bank.verify.samples:
                advice = 'Name the folder that holds it with "samples" under "verify".'
            return at(place, f'there is no sample "{name}". {advice}')
        if recorded is None:
            problem = (
                f'the sample {name} has no recorded marks. If these are right, add to "marks":'
            )
        elif moved := "; ".join(_differences(result, recorded)):
            problem = f"the sample {name} earns {moved}. If that is right, record:"
        else:
            return ""
        return at(place, f"{problem}\n{_to_paste(result, recorded)}")

    def check(self, names: list[str] | None = None) -> BankFinding:
        """Grade the named samples, or else all, and compare with their recorded marks."""
        names = [*self._marks, *self.unrecorded] if names is None else names
        entries = [self._entries[name] for name in names if name in self._entries]
        make = partial(_SampleTask, self._compiled.plan, self._isolation, self._folder)
        with closing(
            process_pool.map_unordered(make, entries, min(self._jobs, len(entries)))
        ) as finished:
            results = {result.student: result for _, result in finished}
        problems = tuple(filter(None, (self._problem(name, results.get(name)) for name in names)))
        summary = f"{len(names) - len(problems)} of {count(len(names), 'sample')} as recorded"
        if not names:
            return BankFinding("samples", "there are none", is_skipped=True)
        return BankFinding("samples", summary, problems)
