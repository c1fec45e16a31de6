"""A bank drafted from a solution and the files of tests that a course already has."""

from __future__ import annotations

import ast
import importlib.util
import math
import os
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import yaml
from msgspec.structs import replace

from grader.bank import spec as model
from grader.bank.authoring.draft import Draft, path_from
from grader.bank.authoring.emit import scalar
from grader.bank.authoring.moving_in import gradescope
from grader.bank.authoring.moving_in.saving import Made
from grader.bank.compiler import Compiled, compile_bank
from grader.bank.files import files_in, imported_through
from grader.bank.solution_markers import is_marked
from grader.bank.suites.layout import packages_of
from grader.bank.suites.trial import FailingTest, FailingTests
from grader.execution.run_spec import RunSpec
from grader.execution.sandbox import backends
from grader.execution.student_code import StudentCode
from grader.execution.workers import Workers
from grader.intake.source_text import read_text
from grader.judge.grading import Judge
from grader.model.errors import BankError, InputError, Place
from grader.model.plan import Case, Limits, mark
from grader.source.names import bound_names, imported_modules
from grader.source.trees import strings_in

_TRIAL_LIMITS = "{cpu: 30s, wall: 30s, memory: 1GB}"  # while it is not known what the tests need
_ROOM = 6  # times what the reference needs, which is a little more than `verify` asks for


class _Layout(NamedTuple):
    """What the bank says above its groups."""

    reference: Path
    module: str  # the name by which the tests import the solution
    provided: list[Path]
    is_package: bool  # students write the whole of the reference's folder


def _tree(path: Path) -> ast.Module:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    text = read_text(path.name, path.read_bytes())
    if text.problem:
        raise InputError(f"{path}: {text.problem}")
    try:
        return ast.parse(text.code)
    except SyntaxError as error:
        place = Place(str(path), error.lineno or 1, error.offset or 1)
        raise BankError(place, f"there is a syntax error: {error.msg}.") from None


def _beside(name: str, folders: Sequence[Path]) -> Path | None:
    paths = (folder / f"{name}{suffix}" for folder in folders for suffix in (".py", ""))
    return next((path for path in paths if path.is_file() or any(path.glob("*.py"))), None)


def _course_modules(trees: Sequence[ast.Module], folders: Sequence[Path]) -> list[str]:
    """List the imported modules that are neither Python's own nor installed."""
    names = (name.partition(".")[0] for tree in trees for name in imported_modules(tree.body))
    return [
        name
        for name in dict.fromkeys(names)
        if _beside(name, folders)
        or (name not in sys.stdlib_module_names and importlib.util.find_spec(name) is None)
    ]


def _names_taken(module: str, trees: Sequence[ast.Module]) -> set[str]:
    names: set[str] = set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case ast.ImportFrom(module=origin) if origin == module:
                names.update(alias.name for alias in node.names)
            case ast.Attribute(ast.Name(origin), name) if origin == module:
                names.add(name)
    return names


def _solution_module(reference: Path, trees: Sequence[ast.Module], folders: Sequence[Path]) -> str:
    """Find the name by which the tests import the solution, which may be saved under another."""
    local = _course_modules(trees, folders)
    if reference.stem in local or any(packages_of(reference, tree) for tree in trees):
        return reference.stem
    defined = {name for statement in _tree(reference).body for name in bound_names(statement)}
    every = [name for tree in trees for name in imported_modules(tree.body) if name.isidentifier()]
    # An exercise may be named like an installed or a standard module.
    candidates = local or [name for name in every if _names_taken(name, trees) & defined]

    def likelihood(name: str) -> tuple[int, bool]:
        return len(_names_taken(name, trees) & defined), _beside(name, folders) is None

    return max(candidates, key=likelihood, default=reference.stem)


def _data_files(trees: Sequence[ast.Module], folders: Sequence[Path]) -> list[Path]:
    """List the files and folders of data that the code names, and that lie beside it."""
    found = []
    for text in strings_in(trees):
        if len(text) < 200:
            top = text.removeprefix("./").partition("/")[0]
            if top and not top.startswith(".") and not top.endswith(".py") and top.isprintable():
                paths = [folder / top for folder in folders if os.path.exists(folder / top)]
                found += [path for path in paths[:1] if not any(path.glob("**/*.py"))]
    return found


def _layout(reference: Path, tests: Sequence[Path], provide: Sequence[Path]) -> _Layout:
    folders = list(dict.fromkeys(path.parent for path in (*tests, reference)))
    conftests = filter(Path.is_file, (folder / "conftest.py" for folder in folders))
    trees = [_tree(path) for path in (*tests, *conftests)]
    module = _solution_module(reference, trees, folders)
    # The tests find their own helpers and data. Students get what the reference needs, and what
    # lies beside it, which the tests are not given unasked.
    home, own = reference.parent, [_tree(reference)]
    provided = [*provide]
    seen: list[Path] = []
    for needing in (own, trees):
        for tree in needing:  # which grows, as helpers import other helpers
            for name in _course_modules([tree], folders):
                path = _beside(name, folders)
                if name in (module, "conftest") or path is None or path in (*provided, *tests):
                    continue
                is_in_reference = needing is own and path.parent == home
                if is_in_reference or reference.resolve().is_relative_to(path.resolve()):
                    continue
                is_for_tests = needing is trees and (path.parent != home or "test" in path.name)
                if path not in (seen if is_for_tests else provided):
                    (seen if is_for_tests else provided).append(path)
                    needing += [_tree(path)] if path.is_file() else []
    provided += _data_files(own, folders)
    provided += [path for path in _data_files(trees, [home]) if path.is_file()]
    # A module in a folder above the tests is one that they find by being run from there.
    above = [folder.absolute().parent for folder in folders[:1]]
    for name in _course_modules(trees, above):
        path = None if name == module or _beside(name, folders) else _beside(name, above)
        holds_own = path and any(
            p.resolve().is_relative_to(path.resolve()) for p in (reference, *tests)
        )
        provided += [path] if path and not holds_own else []
    provided = list({path.resolve(): path for path in provided}.values())
    return _Layout(reference, module, provided, _is_tested_as_a_package(reference, tests))


def _is_tested_as_a_package(reference: Path, tests: Sequence[Path]) -> bool:
    """Say whether the tests import more of the reference's package than that one file."""
    home = reference.parent
    if not (home / "__init__.py").is_file():
        return False
    importing = [path for path in tests if packages_of(reference, _tree(path))]
    return any(imported_through(home, path.read_bytes()) != [reference] for path in importing)


def _text(
    layout: _Layout,
    bank: Path,
    tests: Mapping[Path, float],
    limits: str,
    failing: Sequence[FailingTest],
) -> str:
    """`tests` has the points of each file."""
    reference = layout.reference.parent if layout.is_package else layout.reference
    lines = [
        "# A draft. Each test is a case, and is worth one point or else its weight.",
        f"format: {model.FORMAT}",
        f"title: {scalar(layout.module.replace('_', ' ').capitalize())}",
        f"reference: {scalar(path_from(bank, reference))}",
        f"file: {scalar(layout.module + '.py')}  # the tests import it by this name",
    ]
    if is_marked(layout.reference):
        lines.append(
            f"starter: {scalar(path_from(bank, layout.reference))}  # without its solutions"
        )
    if layout.provided:
        lines.append("provide:  # students get these")
        lines += [f"  - {scalar(path_from(bank, path))}" for path in layout.provided]
    if limits:
        lines.append(f"limits: {limits}")
    lines += ["functions:", f"  {scalar(layout.module)}:", "    groups:"]
    is_name_shared = len({path.stem for path in tests}) < len(tests)
    for path, points in tests.items():
        lines += [
            f"      - name: {scalar(path.as_posix() if is_name_shared else path.stem)}",
            f"        points: {points}",
            "        credit: proportional",
            f"        suite: {scalar(path_from(bank, path))}",
        ]
        if own := [test.name for test in failing if test.choice.file.samefile(path)]:
            lines.append("        leave_out:  # To do: these do not pass on the reference")
            lines += [f"          - {scalar(name)}" for name in own]
    return "\n".join([*lines, ""])


def _needed_limits(compiled: Compiled) -> str:
    """Give limits that leave a right answer room, where the usual ones would not."""
    (function,), usual = compiled.plan.functions.values(), Limits()
    code = StudentCode(compiled.plan, compiled.reference.submission)
    cases = [case for group in function.groups for case in group.cases]
    tight = replace(function.limits, wall=usual.wall / 2, memory=usual.memory // 2)
    with (
        closing(Judge(compiled.plan, backends.strongest())) as judge,
        closing(Workers(judge.cache.backend, code, tight)) as workers,
        workers.open(RunSpec(replace(function, limits=tight), "secret")) as run,
    ):
        outcomes = [got for _, (got,) in run.cases(cases)]
    ends = {got.end for got in outcomes}
    cpu = math.ceil(_ROOM * max(got.cpu for got in outcomes))
    needed = [f"cpu: {cpu}s"] if cpu > usual.cpu else []
    needed += ["wall: 30s"] if "waiting" in ends else []
    needed += ["memory: 2GB"] if "memory" in ends else []
    return "{" + ", ".join(needed) + "}" if needed else ""


def _trial_points(path: Path) -> int:
    """Weights that are all 0 can share out no points."""
    return 0 if b"weight" in path.read_bytes() else 1


def _try(layout: _Layout, trial: Path, tests: Sequence[Path]) -> tuple[Compiled, list[FailingTest]]:
    """Load a first draft, leaving out the tests that fail, and a file in which they all do."""
    tests, failing = list(tests), list[FailingTest]()
    while True:
        text = _text(
            layout, trial, {path: _trial_points(path) for path in tests}, _TRIAL_LIMITS, failing
        )
        trial.write_text(text, "utf-8")
        try:
            return compile_bank(trial), failing
        except FailingTests as error:
            failing += error.tests
        except BankError as error:
            if error.place.file != str(trial):
                raise
            lines = text.split("\n")[: error.place.line]
            path = tests[max(0, sum(line.lstrip().startswith("- name:") for line in lines) - 1)]
            own = [test for test in failing if test.choice.file.samefile(path)]
            if not own:
                raise InputError(f"{path}: {error.problem}") from None
            if len(tests) == 1:
                why = f"{own[0].name} {own[0].why}"
                raise InputError(f"{path}: no test passes on the reference. {why}.") from None
            tests.remove(path)


def _points(cases: Sequence[Case]) -> float:
    return mark(sum((Fraction(1) if c.weight is None else c.weight for c in cases), Fraction()))


def _test_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    named = (file for file in files_in(path) if re.fullmatch(r"test.*\.py|.*_test\.py", file.name))
    if found := [file for file in named if re.search(rb"def +test", file.read_bytes())]:
        return found
    raise InputError(f"{path}: this folder has no file of tests, such as test_clock.py.")


def _for_gradescope(
    layout: _Layout, compiled: Compiled, failing: Sequence[FailingTest], limits: str, bank: Path
) -> Made:
    """Give each test a group of its own, as Gradescope gives it a line."""
    why = {one.test: one.why for one in compiled.left_out}
    why |= {test.name: f"with the solution, it {test.why}" for test in failing}
    files = [
        *dict.fromkeys((*(file for file, _ in compiled.listed), *(t.choice.file for t in failing)))
    ]
    to_do = [f"{name} is left out: {reason}." for name, reason in why.items()]
    to_do += [
        f"{t.name} is left out: it is for a leaderboard."
        for _, t in compiled.listed
        if t.is_leaderboard
    ]
    listed = [(f, t) for f, t in compiled.listed if t.name not in why and not t.is_leaderboard]
    for path in layout.provided:
        to_do.append(f'students get {path.name}. Take it out of "provide" if they must write it.')
    groups = gradescope.groups_for(listed, bank, to_do, files)
    data = yaml.safe_load(_text(layout, bank, {}, limits, ()))
    data["functions"] = {layout.module: {"groups": groups}}
    points = sum((Fraction(group["points"]) for group in groups), Fraction())
    return Made(data, {}, files, to_do, mark(points))


def draft_from_tests(
    reference: Path, paths: Sequence[Path], bank: Path, provide: Sequence[Path] = ()
) -> Draft | Made:
    """Draft a bank to be saved at `bank`, but write nothing there."""
    tests = list(dict.fromkeys(file for path in paths for file in _test_files(path)))
    layout = _layout(reference, tests, provide)
    with tempfile.TemporaryDirectory() as scratch:
        trial = Path(scratch, bank.name)
        compiled, failing = _try(layout, trial, tests)
        limits = _needed_limits(compiled)
        if any(test.weight is not None or test.number for _, test in compiled.listed):
            return _for_gradescope(layout, compiled, failing, limits, bank)
        (function,), (spec,) = compiled.plan.functions.values(), compiled.bank.functions.values()
        points = {}
        for group in spec.groups:
            path = next(path for path in tests if path.samefile(trial.parent / str(group.suite)))
            names = (group.name, f"{group.name} (hidden)")
            points[path] = _points([c for g in function.groups if g.name in names for c in g.cases])
        text = _text(layout, bank, points, limits, failing)
    left_out = {test.name: f"with the reference, it {test.why}" for test in failing}
    left_out |= {one.test: one.why for one in compiled.left_out if one.test not in left_out}
    return Draft({bank: text}, [], sum(points.values()), left_out)
