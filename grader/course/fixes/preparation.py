"""What is worked out once for a whole class, before any student's fix is sought."""

from __future__ import annotations

from binascii import crc32
from collections.abc import Iterable, Sequence
from contextlib import closing
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.fixes.fresh_cases import fresh_cases
from grader.course.fixes.listing import MOST_ROWS, ParsedFile, names_used
from grader.course.fixes.rows import Draft
from grader.course.fixes.screen import DraftScreen, DraftTrial, ScreenCase, counting_sources
from grader.course.fixes.solutions import RightCode, right_code
from grader.execution.student_code import StudentCode
from grader.judge.context import BatchCache
from grader.judge.inputs.perturb import boundary_constants
from grader.model.plan import Case, Function, Group, Plan
from grader.model.result import FunctionResult, Result
from grader.model.submission import Submission

FRESH_GROUP = "Fresh inputs for a fix"

_MOST_CLASSMATES = 600  # files that are read for one function
_ASKED = 16  # classmates who are run on the fresh cases
_HEAVY = 3000  # steps of the reference, past which a case is left to the real regrade
_MOST_SCREENED = 150  # of the bank's cases
_FEWEST_SCREENED = 6


class FunctionMaterial(NamedTuple):
    """What the search needs for one graded function."""

    right_code: RightCode
    cases: list[ScreenCase]  # the bank's and the fresh ones
    reference: list[str]  # its statements, to stand in for a student's wrong helper


class Preparation(NamedTuple):
    """The plan that regrades a fix, with its fresh cases, and each function's material."""

    plan: Plan
    functions: dict[str, FunctionMaterial]


class RightFile(NamedTuple):
    """A classmate's code, and the functions that it gets right. It has no name on it."""

    main: str
    sources: tuple[tuple[str, str], ...]  # each file's name and code
    functions: tuple[str, ...]


def is_right(function: FunctionResult) -> bool:
    """Say whether a function has earned all its marks, leaving extra credit aside."""
    groups = (group for group in function.groups if not group.extra)
    has_all = all(group.score == group.max_score for group in groups)
    has_all = has_all and all(rule.score == rule.max_score for rule in function.rules)
    return function.signature == "ok" and has_all


def wrong_functions(plan: Plan, result: Result) -> list[str]:
    """List the functions and classes that have lost marks. A program is not searched."""
    return [
        name
        for name, function in result.functions.items()
        if name in plan.functions
        and plan.functions[name].kind in ("function", "class")
        and result.sources
        and not is_right(function)
    ]


def right_file(result: Result) -> RightFile | None:
    """Give what a result has to offer to others, if anything."""
    names = tuple(
        name
        for name, function in result.functions.items()
        if is_right(function) and function.groups and not function.blamed_on
    )
    if not names or result.file not in result.sources:
        return None
    return RightFile(result.file, tuple(sorted(result.sources.items())), names)


def _screen_cases(
    screen: DraftScreen, reference: list[str], own: Sequence[Case], fresh: Sequence[Case]
) -> list[ScreenCase]:
    """Choose the cases that are quick to run, and allow each some times the reference's steps."""
    unique = list({case.request: case for case in own}.values())
    # The search measures the first cases, so these take turns from all over the bank.
    stride = len(unique) // 20 + 1
    spread = [case for start in range(stride) for case in unique[start::stride]]
    cases = [*spread[:_MOST_SCREENED], *fresh]
    trials = [DraftTrial(reference, [case], 50 * _HEAVY) for case in cases]
    results = screen.run(trials, most_work=screen.work + 100_000)
    measured = [
        ScreenCase(case, 60 + len(case.request) + 3 * result.steps)
        for case, result in zip(cases, results, strict=False)
        if result.failures == [None]
    ]
    light = [one for one in measured if one.steps <= 3 * _HEAVY]
    if len(light) >= _FEWEST_SCREENED:
        return light
    return sorted(measured, key=lambda one: one.steps)[:_FEWEST_SCREENED]


class _Classmates:
    """The right files of a class, in an order that depends on their code alone."""

    def __init__(self, files: Iterable[RightFile]) -> None:
        self._files = sorted(set(files), key=lambda file: (crc32(ascii(file).encode()), file))
        self._parsed: dict[str, ParsedFile] = {}

    def _right_about(self, function: Function) -> list[RightFile]:
        return [file for file in self._files if function.name in file.functions]

    def drafts(self, function: Function) -> list[Draft]:
        found, names = [], names_used(function)
        codes = (
            dict(file.sources).get(function.file or file.main, "")
            for file in self._right_about(function)
        )
        for code in list(dict.fromkeys(codes))[:_MOST_CLASSMATES]:
            if code not in self._parsed:
                self._parsed[code] = ParsedFile(code)
            parsed = self._parsed[code]
            rows = parsed.listing(parsed.needed_by(names)).rows
            if len(rows) <= MOST_ROWS:
                found.append(rows)
        return found

    def some(self, function: Function) -> list[Submission]:
        return [
            Submission(
                student="classmate",
                files={name: code.encode() for name, code in file.sources},
                main=file.main,
            )
            for file in self._right_about(function)[:_ASKED]
        ]


def prepare(cache: BatchCache, names: Iterable[str], right: Iterable[RightFile]) -> Preparation:
    """Get ready to search for fixes to the functions with these names."""
    plan, classmates = cache.plan, _Classmates(right)
    assert plan.staff is not None
    reference = StudentCode(plan, plan.staff.reference)
    functions, materials = dict(plan.functions), {}
    for function in (plan.functions[name] for name in sorted(names)):
        parsed = ParsedFile(reference.texts[reference.file_of(function.file)].code)
        needed = parsed.needed_by(names_used(function))
        rows = parsed.listing(needed).rows
        fresh = fresh_cases(cache, function, boundary_constants(needed), classmates.some(function))
        own = [case for group in function.groups if not group.extra for case in group.cases]
        sources = counting_sources(rows)
        with closing(DraftScreen(cache, function, plan.staff.reference, parsed)) as screen:
            cases = _screen_cases(screen, sources, own, fresh)
        # A fresh input on which the reference is slow could time out, and not always.
        quick = {one.case.request for one in cases}
        if checked := tuple(case for case in fresh if case.request in quick):
            group = Group(name=FRESH_GROUP, points=Fraction(), cases=checked, hidden=True)
            functions[function.name] = replace(function, groups=(*function.groups, group))
        code = right_code(function.name, rows, classmates.drafts(function))
        materials[function.name] = FunctionMaterial(code, cases, sources)
    return Preparation(replace(plan, functions=functions), materials)
