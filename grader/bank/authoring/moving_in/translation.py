"""Making a bank of an assignment that has been read, and proving it on the solution."""

from __future__ import annotations

import ast
import math
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from grader.api.self_check import unearned_marks
from grader.bank import spec as model
from grader.bank.authoring.draft import path_from
from grader.bank.authoring.moving_in import needed_files, plain_cases, rehearsal, test_file
from grader.bank.authoring.moving_in.assignment import (
    Assignment,
    Question,
    Test,
    as_yaml_points,
    notebook_text,
    text_of,
)
from grader.bank.authoring.moving_in.nbgrader import flags_of
from grader.bank.authoring.moving_in.needed_files import Found
from grader.bank.authoring.moving_in.rehearsal import Record, Rehearsed
from grader.bank.authoring.moving_in.saving import Made, bank_text, folder_of
from grader.bank.compiler import compile_bank
from grader.bank.files import MAX_PROVIDED_MB, Reference, files_in
from grader.bank.solution_markers import has_markers, without_solutions
from grader.bank.suites.trial import FailingTests
from grader.execution.sandbox import backends
from grader.judge.grading import Judge
from grader.model.errors import BankError, InputError
from grader.model.plan import mark
from grader.model.submission import Submission
from grader.source.trees import parse_if_valid
from grader.values.english import clip, listed

_SOLUTION = "reference_files"
_NBGRADERS_SECONDS = 30  # for a cell
_OKS_SECONDS = 10
_ROOM = 6  # times what the solution needs


def _praised(question: Question) -> list[Test]:
    """Give the tests whose success messages are shown. A kit holds those of a visible group."""
    return [test for test in question.tests if not test.hidden] or question.tests


class _Translator:
    def __init__(self, assignment: Assignment, provide: Sequence[Path]) -> None:
        self._assignment = assignment
        self._extra = provide
        self._provided: Found = {}
        self._own: Found = {}  # those that only hidden tests use
        self._functions: dict[str, Any] = {}  # the questions that have become plain cases
        self._limits: dict[str, str] = {}

    def _solution_files(self) -> dict[str, bytes]:
        one = self._assignment
        if one.cells is not None:
            return {one.file_name: notebook_text(one.cells, one.metadata).encode()}
        others = {path.name: path.read_bytes() for path in one.other_files}
        return {one.file_name: one.main.read_bytes()} | others

    def _solution_trees(self) -> list[ast.Module]:
        one = self._assignment
        codes = [code for _, code in test_file.python_of(one.cells or ())]
        codes += [text_of(path) for path in (one.main, *one.other_files) if one.cells is None]
        return [tree for code in codes if (tree := parse_if_valid(code))]

    def find_files(self) -> None:
        one, solution = self._assignment, self._solution_files()
        for path in self._extra:
            self._provided |= needed_files.named(path.absolute().name, [path.absolute().parent])
        for name in one.given:
            found = needed_files.named(name, one.folders)
            self._provided |= {n: path for n, path in found.items() if n not in solution}
            if not found:
                one.to_do.append(f'{one.main.name}: "files" lists {name}, which is not beside it.')
        # OK gives students its tests' helpers, and so only a notebook's tests have their own.
        shown = [test for test in one.tests if not test.hidden or one.cells is None]
        trees = [*self._solution_trees(), *(t for test in shown for t in test_file.trees_of(test))]
        found = needed_files.used_by(trees, one.folders, [*solution, *self._provided])
        if found:
            one.to_do.append(
                f"students get {listed(sorted({name.partition('/')[0] for name in found}))}, which "
                "the solution or the tests use. See that none of it is secret."
            )
        self._provided |= found
        for test in one.tests:
            known = [*solution, *self._provided]
            if own := needed_files.used_by(test_file.trees_of(test), one.folders, known):
                self._own |= own
                test.options["files"] = sorted(own)
        for path in (*self._provided.values(), *self._own.values()):
            if path.stat().st_size > MAX_PROVIDED_MB << 20:
                raise InputError(f"{path} is larger than the limit of {MAX_PROVIDED_MB} MB.")

    def _rehearse(self, one: Assignment) -> Rehearsed:
        files = self._solution_files()
        paths = {one.file_name: one.main} | {path.name: path for path in one.other_files}
        reference = Reference(
            Submission(student="reference", files=files, main=one.file_name), paths
        )
        provided = {name: path.read_bytes() for name, path in self._provided.items()}
        own = {name: path.read_bytes() for name, path in self._own.items()}
        return rehearsal.rehearse(one, reference, provided, own)

    def _leave_out(self, test: Test, why: str) -> None:
        worth = f", with its {mark(test.points)} points" if test.points else ""
        why = clip(" ".join(why.split()), 200).rstrip(".")
        note = f"{test.where}: this test is left out{worth}. With the solution, {why}."
        self._assignment.to_do.append(note)
        for question in self._assignment.questions:
            question.tests = [other for other in question.tests if other is not test]
            for other in question.tests:
                other.visible_part = None if other.visible_part is test else other.visible_part
        self._assignment.questions = [q for q in self._assignment.questions if q.tests]
        if not self._assignment.questions:
            raise InputError(f"no test passes on the solution. {note}")

    def rehearse(self) -> Rehearsed:
        """Run the tests until all that are left pass. One that fails is tried beside the code."""
        problems: dict[Test, str] = {}
        missing = ""
        while True:
            done = self._rehearse(self._assignment)
            missing = missing or done.missing_module
            verdicts = {test: rehearsal.verdict_on(test, got) for test, got in done.records.items()}
            failing = {test: one.problem for test, one in verdicts.items() if one.problem}
            absent = (f"{t.where}: {why}" for t, why in failing.items() if "No module named" in why)
            lacks_a_name = any("NameError" in why for why in failing.values())
            if cause := (missing if lacks_a_name else "") or next(absent, ""):
                raise InputError(f"{cause}. Install it, or name it with --provide.")
            if not failing:
                break
            is_second_try = failing.keys() <= problems.keys()
            problems = failing | problems
            for test in failing:
                if is_second_try:
                    self._leave_out(test, problems[test])
                test.options["beside"] = True
        for test, record in done.records.items():
            rehearsal.settle(test, record, self._assignment)
            if test.options.get("beside"):
                self._assignment.to_do.append(
                    f"{test.where}: this test passes only in the student's own process. So it runs "
                    "there as it used to, where it can be cheated."
                )
        return done

    def hide_seeded_tests(self) -> None:
        """Visible tests run with the students' seed, so hide those that need the grading seed."""
        one = self._assignment
        if not one.secret_seeding or all(test.hidden for test in one.tests):
            return
        for test, record in self._rehearse(replace(one, secret_seeding="")).records.items():
            if record.error and not test.hidden:
                test.hidden = True
                one.to_do.append(
                    f"{test.where}: this test passes only with the grading seed, which is kept "
                    "from students. So it is now hidden."
                )

    def choose_limits(self, done: Rehearsed) -> None:
        """Allow what the old tool did, or more if the solution needs it."""
        if self._assignment.cells is not None:
            load = max(_NBGRADERS_SECONDS, 10 * math.ceil(done.seconds * _ROOM / 20))
            self._limits = {"load": f"{load}s", "memory": "2GB", "disk": "128MB"}
            return
        slowest = max(record.cpu for record in done.records.values())
        cpu = max(_OKS_SECONDS, 10 * math.ceil(slowest * _ROOM / 10))
        self._limits = {"cpu": f"{cpu}s", "wall": f"{cpu}s", "load": f"{cpu}s", "memory": "1GB"}

    def choose_cases(self, records: dict[Test, Record]) -> None:
        one = self._assignment
        if one.cells is not None:
            return
        for question in one.questions:
            seen = records[question.tests[0]].seen
            shown, raises = [step.shown for step in seen], any(step.raised for step in seen)
            is_in_main = question.tests[0].where.startswith(f"{one.main.name},")
            entry = plain_cases.as_function(question, shown, raises, self._solution_trees()[0])
            if entry and is_in_main:
                self._functions[question.name] = entry

    def _group(self, question: Question, file: str, names: dict[Test, str]) -> dict[str, Any]:
        tests = [one for test in question.tests for one in (test.visible_part, test) if one]
        group: dict[str, Any] = {
            "name": question.name,
            "points": as_yaml_points(sum((test.points for test in tests), Fraction())),
            "suite": [f"{file}::{names[test]}" for test in tests],
        }
        if praise := " ".join(dict.fromkeys(t.praise for t in _praised(question) if t.praise)):
            group["praise"] = praise
        return group

    def _provide(self, bank: Path, files: dict[str, bytes], copied: list[Path]) -> list[str]:
        """List what is provided. Where students get only part of a folder, that is copied."""
        listed_paths = []
        for name, path in self._provided.items():
            top = path.parents[name.count("/") - 1] if "/" in name else path
            if {*files_in(top)} <= {*self._provided.values()}:
                listed_paths.append(path_from(bank, top))
            else:
                files[f"provided/{name}"] = path.read_bytes()
                copied.append(path)
                listed_paths.append(f"{folder_of(bank).name}/provided/{name.partition('/')[0]}")
        return list(dict.fromkeys(listed_paths))

    def _starter(self, files: dict[str, bytes]) -> str:
        one = self._assignment
        name = f"starter/{one.file_name}"
        if one.own_starter:
            files[name] = one.own_starter.read_bytes()
            return name
        if one.cells is None:
            for path in (one.main, *one.other_files):  # a marker that is unpaired is named now
                without_solutions(text_of(path), str(path))
            return f"{_SOLUTION}/{one.file_name}" if has_markers(text_of(one.main)) else ""
        is_marked = any(
            has_markers(cell.source) or flags_of(cell).get("solution")
            for cell in one.cells or ()
            if cell.kind == "code"
        )
        if is_marked:
            files[name] = notebook_text(one.starter or [], one.metadata).encode()
        return name if is_marked else ""

    def made(self, bank: Path) -> Made:
        one, folder = self._assignment, folder_of(bank).name
        files = {f"{_SOLUTION}/{name}": data for name, data in self._solution_files().items()}
        files |= {name: path.read_bytes() for name, path in self._own.items()}
        copied = [*one.made_from, *one.other_files, *self._own.values()]
        functions = dict(self._functions)
        if questions := [q for q in one.questions if q.name not in self._functions]:
            stem = "".join(c if c.isalnum() else "_" for c in Path(one.file_name).stem)
            tests = f"test_{stem}.py"
            files[tests] = test_file.text_of_tests(replace(one, questions=questions)).encode()
            names = test_file.names_of(questions)
            groups = [self._group(question, f"{folder}/{tests}", names) for question in questions]
            functions[f"{stem} tests" if stem in functions else stem] = {"groups": groups}
        starter, to_do = self._starter(files), [*one.to_do]
        to_do += [
            f"{test.where}: this test is hidden, so its success message is left out."
            for question in one.questions
            for test in question.tests
            if test.praise and test not in _praised(question)
        ]
        if not starter:
            to_do.append(f'{one.main.name} has no solution markers. Name a "starter" for the kit.')
        data = {
            "format": model.FORMAT,
            "title": one.title or bank.stem.replace("_", " ").capitalize(),
            "reference": f"{folder}/{_SOLUTION}",
            "file": one.file_name,
            "starter": starter and f"{folder}/{starter}",
            "provide": self._provide(bank, files, copied),
            "limits": self._limits,
            "functions": functions,
            "rubric": one.rubric,
        }
        return Made({key: value for key, value in data.items() if value}, files, copied, to_do)

    def _prove_once(self, trial: Path) -> int | float:
        made = self.made(trial)
        for name, data in made.files.items():
            (path := folder_of(trial) / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        trial.write_text(bank_text(made.data, []), "utf-8")
        plan = compile_bank(trial).plan
        with closing(Judge(plan, backends.strongest())) as judge:
            if error := next(unearned_marks(judge), None):
                raise error
        return plan.max_score

    def prove(self, name: str) -> int | float:
        """Load the bank as `grader grade` will, and give its points."""
        while True:
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    return self._prove_once(Path(scratch, name))
            except FailingTests as error:
                questions = [q for q in self._assignment.questions if q.name not in self._functions]
                tests = {name: test for test, name in test_file.names_of(questions).items()}
                for failing in error.tests:
                    self._leave_out(tests[failing.name], f"it {failing.why}")
            except BankError as error:
                if not self._functions:
                    raise InputError(f"{self._assignment.main}: {error.problem}") from None
                self._functions = {}  # a suite can ask whatever a doctest does


def translate(assignment: Assignment, provide: Sequence[Path], bank: Path) -> Made:
    """Make a bank to be saved at `bank`, but write nothing there."""
    if not assignment.questions:
        why = f" {assignment.to_do[0]}" if assignment.to_do else ""
        raise InputError(f"{assignment.main}: no test was found to grade by.{why}")
    translator = _Translator(assignment, provide)
    rehearsal.switch_off_broken_cells(assignment)
    translator.find_files()
    done = translator.rehearse()
    translator.hide_seeded_tests()
    translator.choose_limits(done)
    translator.choose_cases(done.records)
    points = translator.prove(bank.name)
    return translator.made(bank)._replace(points=points)
