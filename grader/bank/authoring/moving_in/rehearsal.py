"""Running carried-over tests on the solution, to fill in their answers and find those that fail."""

from __future__ import annotations

import ast
import json
import math
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple, TypeGuard

from msgspec.structs import replace

from grader.bank.authoring.moving_in import autotests, test_file
from grader.bank.authoring.moving_in.assignment import (
    FROM_REFERENCE,
    LOCKED,
    Assignment,
    Cell,
    Test,
)
from grader.bank.files import Reference
from grader.bank.processes import guessed_processes
from grader.bank.reference_run import ReferenceRun
from grader.execution import end_messages, load_notes
from grader.execution.outcome import Outcome
from grader.execution.run_spec import RunSpec
from grader.execution.sandbox import backends
from grader.execution.worker.cell_tests import transcripts
from grader.execution.worker.cell_tests.checks import AFRESH
from grader.execution.worker.cell_tests.transcripts import Example, Seen
from grader.model.errors import InputError, Place
from grader.model.plan import Function, Job, Limits, Plan, Staff, Suite
from grader.source.notebook import landmarks
from grader.values.english import clip
from grader.values.request import SuiteTest

TRIAL_LIMITS = Limits(cpu=60, wall=60, load=120, memory=2 << 30, disk=128 << 20)
_MISTAKES = ("NameError", "ModuleNotFoundError", "FileNotFoundError", "SyntaxError")
_TESTS = "test_trial.py"


class Record(NamedTuple):
    """What one test saw of the solution."""

    seen: list[Seen]  # for each example, or for the whole cell
    error: str
    complaint: str = ""  # a warning, or text on standard error
    cpu: float = 0


class Rehearsed(NamedTuple):
    records: dict[Test, Record]
    seconds: float  # that the whole run took
    missing_module: str  # the first that could not be imported, with its place


def _record(got: Outcome) -> Record:
    if got.end != "returned":
        return Record([], end_messages.happened(got.end, got, TRIAL_LIMITS).rstrip("."))
    fields: dict[str, Any] = json.loads(got.printed.rstrip().rpartition("\n")[2])
    seen = [Seen(*one) for one in fields["seen"]]
    return Record(seen, fields["error"] or "", fields.get("complaint", ""), got.cpu)


def _as_comment(line: str) -> str:
    """The tests of a question still run where a line had called for them."""
    question = landmarks.question_checked_by(line)
    return landmarks.comment_for(question) if question else f"# {line}"


def _switch_off(cell: Cell, first: int, last: int | None = None) -> None:
    """Make comments of some of a cell's lines, which are numbered from 1."""
    lines = cell.source.split("\n")
    lines[first - 1 : last] = [_as_comment(line) for line in lines[first - 1 : last]]
    cell.source = "\n".join(lines)


def switch_off_broken_cells(assignment: Assignment) -> None:
    """A notebook may teach what a syntax error is."""
    for cell, code in test_file.python_of(assignment.cells or ()):
        try:
            compile(code, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError):
            _switch_off(cell, 1)
            where = cell.where(assignment.main)
            assignment.to_do.append(f"{where}: this has a syntax error, which costs nobody a mark.")


def _switch_off_failures(assignment: Assignment, run: ReferenceRun) -> str:
    """Take what has failed out of the solution's cells. Give the first library that is missing."""
    code, missing = run.sources, ""
    assert code.parsed is not None
    starts = code.texts[code.main].cells
    for (file, index), failure in sorted(code.failed.items()):
        if index < 0 or file != code.main or assignment.cells is None:
            continue
        unit = code.parsed.units[file][index]
        position, start = max(pair for pair in starts if pair[1] <= unit.first)
        cell, line = assignment.cells[position - 1], unit.first - start + 1
        _switch_off(cell, line, unit.last - start + 1 if unit.kind == "import" else None)
        why = clip(load_notes.why_stopped(failure, TRIAL_LIMITS), 200).rstrip(".")
        where = f"{cell.where(assignment.main)}, line {line}"
        assignment.to_do.append(f"{where}: this {why}. That costs nobody a mark.")
        if failure.error and "ModuleNotFoundError" in failure.error.types:
            missing = missing or f"{where}: {failure.error.message}"
    return missing


def rehearse(
    assignment: Assignment, reference: Reference, provided: dict[str, bytes], own: dict[str, bytes]
) -> Rehearsed:
    """Run every test once. `own` has the files that only the tests may use."""
    names = test_file.names_of(assignment.questions)
    tests = [test for question in assignment.questions for test in question.tests]
    suite = Suite(
        path=_TESTS,
        files={_TESTS: test_file.text_of_tests(assignment, is_recording=True)},
        data=own,
        modules=tuple(reference.paths),
        words=(),
        is_apart=True,
    )
    isolation = backends.strongest()
    limits = replace(TRIAL_LIMITS, processes=guessed_processes(reference.submission.files.values()))
    function = Function(name="tests", kind="suite", suites={"": suite}, limits=limits)
    plan = Plan(
        assignment=assignment.main.stem,
        file=assignment.file_name,
        functions={function.name: function},
        provided=provided,
        limits=limits,
        uses_pytest=True,
        staff=Staff(reference=reference.submission, secret=(), bank=b""),
    )
    jobs = [Job(SuiteTest("", names[test]).text()) for test in tests]
    with (
        closing(backends.start(isolation, [str(assignment.main.resolve().parent)])) as backend,
        closing(ReferenceRun(plan, reference, backend, Place(str(assignment.main)))) as solution,
    ):
        with solution.workers.open(RunSpec(function, "visible", alone=True)) as run:
            outcomes = [got for _, (got,) in run.cases(jobs)]
            seconds = run.used
        if assignment.cells is None:
            solution.require_loaded(function)
        missing = _switch_off_failures(assignment, solution)
    if len(outcomes) < len(tests):
        raise InputError(f"{assignment.main}: the tests could not all be run on this solution.")
    return Rehearsed(dict(zip(tests, map(_record, outcomes), strict=True)), seconds, missing)


class Verdict(NamedTuple):
    """What is to be done with a test, after it has run on the solution."""

    problem: str = ""  # why it cannot count
    text: str = ""  # with the solution's answers filled in
    remark: str = ""


def _answered(examples: list[Example], record: Record) -> Iterator[tuple[Example, str, str]]:
    """Give each example as it is to be asked, with what is wrong and what is worth a remark."""
    for example, seen in zip(examples, record.seen, strict=False):
        own = example._replace(expected=transcripts.plain(seen.text))
        source = clip(example.source.partition("\n")[0], 60)
        gives = f"{source} gives {clip(own.expected.rpartition(chr(10))[2], 100) or 'nothing'}"
        if example.expected == LOCKED and seen.raised not in ("", *_MISTAKES):
            yield example._replace(expected=seen.raised), "", ""
        elif example.expected in (FROM_REFERENCE, LOCKED):
            yield own, gives if seen.raised else "", ""
        elif transcripts.agrees(example, seen):
            yield example, "", ""
        elif seen.raised or not example.expected or transcripts.as_value(example.expected):
            yield example, f"{gives}, and not {clip(example.expected, 60) or 'nothing'}", ""
        elif seen.shown is None or example.expected.startswith("Traceback"):
            yield example, f"{gives}, which is not what the test shows", ""
        else:  # a table, say, which another version of its library has drawn otherwise
            yield own, "", f"{source} shows other text here, which students must now match"


def verdict_on(test: Test, record: Record) -> Verdict:
    if not test.is_transcript:
        return Verdict(record.error, test.text)
    examples = transcripts.examples_in(test.text)
    if len(record.seen) < len(examples):
        return Verdict(record.error or "it did not finish")
    answered = [*_answered(examples, record)]
    if test.is_unsaved and answered[-1][0].expected == "False":
        return Verdict("its last line gives False")
    return Verdict(
        next((problem for _, problem, _ in answered if problem), ""),
        "\n".join(transcripts.written(example) for example, _, _ in answered),
        next((remark for _, _, remark in answered if remark), ""),
    )


def _is_number(value: object) -> TypeGuard[float]:
    return type(value) in (int, float)


def settle(test: Test, record: Record, assignment: Assignment) -> None:
    """Write the solution's answers into a test that passes."""
    verdict = verdict_on(test, record)
    if verdict.remark:
        assignment.to_do.append(f"{test.where}: {verdict.remark}.")
    if test.is_transcript:
        if part := test.visible_part:
            part.text = _visible_answers(part.text, test.text, verdict.text)
        test.text = verdict.text
        return
    (seen,) = record.seen
    if autotests.occurs_in(test):
        autotests.fill_in(test, seen.printed, assignment.autotests)
    if test.is_nbgraders and record.complaint:
        test.options["is_quiet"] = False
        why = f"the solution itself gets a warning ({clip(record.complaint, 100)})"
        assignment.to_do.append(f"{test.where}: {why}, so none costs marks in this cell.")
    (last,) = transcripts.as_value(seen.shown or "") or ("",)
    if test.is_nbgraders and _is_number(last) and not math.isclose(last, test.points):
        test.options["out_of"] = None
        why = f"the solution ends this cell with {last}, and not with its points"
        assignment.to_do.append(f"{test.where}: {why}, so it gives no partial credit.")


def _visible_answers(visible: str, whole: str, answered: str) -> str:
    """Give the visible cases of a suite the answers that they have been given in the whole."""

    def cases(text: str) -> list[str]:
        return text.split(f"\n>>> {AFRESH}\n")

    answers = dict(zip(cases(whole), cases(answered), strict=True))
    return f"\n>>> {AFRESH}\n".join(answers[case] for case in cases(visible))
