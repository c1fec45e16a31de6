"""The `suite` key: a group whose cases are the tests in a pytest or unittest file."""

from __future__ import annotations

import ast
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, NoReturn

from msgspec.structs import replace

from grader.bank import quantities
from grader.bank import spec as model
from grader.bank.files import BankFiles
from grader.bank.reference_run import ReferenceRun
from grader.execution import end_messages
from grader.execution.outcome import LIMIT_VERDICTS, Outcome
from grader.execution.run_spec import RunSpec
from grader.execution.runs import Run
from grader.execution.suites import list_tests, passed, request_for
from grader.intake.source_text import read_text
from grader.model.errors import BankError, Place, ReferenceViolation
from grader.model.plan import Case, Expected, Function, Job, Plan, Suite
from grader.storage.yamlio.fields import Key, as_list
from grader.storage.yamlio.reader import SourceMap
from grader.values.english import clip, suggestion

_CONFTEST = "conftest.py"


class LeftOutTest(NamedTuple):
    """A test that does not count, because it does not pass on the reference."""

    place: Place
    test: str
    why: str


class _Choice(NamedTuple):
    """One entry of a `suite` key: a file, and perhaps one class or test in it."""

    file: Path
    part: str  # what follows "::"
    is_hidden: bool
    place: Place

    def holds(self, test: str) -> bool:
        return (
            not self.part
            or test == self.part
            or test.startswith((f"{self.part}::", f"{self.part}["))
        )


def _without_tests(code: str, tests: set[str]) -> str:
    """Blank the definitions of these tests, and keep every other line where it is."""
    lines = code.split("\n")
    waiting = [("", node) for node in ast.parse(code).body]
    for prefix, node in waiting:
        if isinstance(node, ast.ClassDef):
            waiting += [(f"{prefix}{node.name}::", member) for member in node.body]
        elif (
            isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and prefix + node.name in tests
        ):
            first = min(part.lineno for part in (node, *node.decorator_list)) - 1
            last, indent = node.end_lineno or 0, lines[node.lineno - 1][: node.col_offset]
            lines[first:last] = [f"{indent}pass", *[""] * (last - first - 1)]
    return "\n".join(lines)


def packages_of(module: Path, tests: ast.Module) -> list[str]:
    """List the folders through which tests import a file, as `src` in `from src.calc import f`."""
    imported: set[str] = set()
    for node in ast.walk(tests):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imported.update([node.module], (f"{node.module}.{alias.name}" for alias in node.names))
    parts = list(module.resolve().with_suffix("").parts)
    tails = (parts[start:] for start in range(1, len(parts) - 1))
    return next((tail[:-1] for tail in tails if ".".join(tail) in imported), [])


def _package_files(packages: list[str]) -> dict[str, str]:
    """Write packages in which Python finds the student's modules, wherever those were handed in."""
    return {
        f"{'/'.join(packages[:depth])}/__init__.py": (
            "# The tests import your files through this package.\n"
            f"import pathlib\n\n__path__.append(str(pathlib.Path(__file__).parents[{depth}]))\n"
        )
        for depth in range(1, len(packages) + 1)
    }


class SuiteCompiler:
    """Turns the `suite` groups of a bank into cases: the tests that pass on the reference."""

    def __init__(
        self, plan: Plan, bank: model.Bank, places: SourceMap, files: BankFiles, run: ReferenceRun
    ) -> None:
        self._plan = plan
        self._bank = bank
        self._places = places
        self._files = files
        self._run = run
        self._tests: dict[Path, list[str]] = {}
        self._suites: dict[tuple[Path, bool], Suite] = {}
        self.left_out: list[LeftOutTest] = []
        self._choices = [
            choice
            for name, spec in bank.functions.items()
            for index, group in enumerate(spec.groups)
            for choice in self._choices_of(group, ("functions", name, "groups", index))
        ]

    def _choices_of(self, group: model.GroupSpec, key: Key) -> list[_Choice]:
        choices = []
        for index, entry in enumerate(as_list(group.suite)):
            name, _, part = entry.partition("::")
            file = self._files.find(name, *key, "suite", index)
            choices.append(_Choice(file, part, group.hidden, self._places.at(*key, "suite", index)))
        return choices

    def _code(self, file: Path, place: Place) -> str:
        text = read_text(file.name, self._files.read_at(file, place))
        if text.problem or file.suffix != ".py":
            raise BankError(place, text.problem or f"{file} is not a Python file of tests.")
        try:
            compile(text.code, str(file), "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        except SyntaxError as error:
            at = Place(str(file), error.lineno or 1, error.offset or 1)
            raise BankError(at, f"the tests have a syntax error: {error.msg}.") from None
        return text.code

    def _whole_suite(self, choice: _Choice) -> Suite:
        """The file as it stands, with the conftest.py that pytest would find beside it."""
        if (choice.file, True) not in self._suites:
            provided_as = self._files.provided_as(choice.file)
            path = provided_as or choice.file.name
            files = {path: self._code(choice.file, choice.place)}
            sources = self._run.sources
            if not any("/" in name for name in sources.texts):  # or it has its own packages
                main = Path(self._run.place(sources.main, 1).file)
                packages = _package_files(packages_of(main, ast.parse(files[path])))
                if self._plan.provided.keys().isdisjoint(packages):
                    files |= packages
            conftest = choice.file.with_name(_CONFTEST)
            if conftest.is_file() and not provided_as and _CONFTEST not in self._plan.provided:
                files[_CONFTEST] = self._code(conftest, choice.place)
            self._suites[choice.file, True] = Suite(
                path=path,
                files=files,
                is_forgiving=not self._plan.strict,
                runs_scripts=self._run.is_script(),
            )
        return self._suites[choice.file, True]

    def _open(self, function: Function, suite: Suite) -> AbstractContextManager[Run]:
        strict = replace(function, suites={"": replace(suite, is_forgiving=False)})
        return self._run.workers.open(RunSpec(strict, "visible", alone=True))

    def _refuse_collection(self, choice: _Choice, function: Function, got: Outcome) -> NoReturn:
        did = end_messages.happened(got.end, got, function.limits).rstrip(".")
        advice = ""
        if got.error and got.error.kind == "ModuleNotFoundError":
            advice = (
                " If that is the student's module, name it with \"file\". If it is the course's, "
                'list it under "provide".'
            )
        problem = f"pytest cannot collect {choice.file.name} with the reference: it {did}.{advice}"
        raise BankError(choice.place, problem)

    def _all_tests(self, choice: _Choice, function: Function) -> list[str]:
        if choice.file not in self._tests:
            with self._open(function, self._whole_suite(choice)) as run:
                found = list_tests(run, "")
            self._run.require_loaded(function)
            if isinstance(found, Outcome):
                self._refuse_collection(choice, function, found)
            self._tests[choice.file] = found
        return self._tests[choice.file]

    def _suite(self, choice: _Choice, function: Function) -> Suite:
        """What the choice's worker is given. For a visible group, that holds no hidden test."""
        whole = self._whole_suite(choice)
        if choice.is_hidden and self._files.provided_as(choice.file):
            problem = f'{choice.file.name} is also under "provide", so students would get it.'
            raise BankError(choice.place, f"{problem} Move the hidden tests elsewhere.")
        others = [other for other in self._choices if other.file == choice.file]
        if choice.is_hidden or not any(other.is_hidden for other in others):
            return whole
        shown: set[str] = set()
        hidden: set[str] = set()
        for test in self._all_tests(choice, function):
            for other in (other for other in others if other.holds(test)):
                (hidden if other.is_hidden else shown).add(test.partition("[")[0])
        if both := sorted(shown & hidden):
            problem = f"{both[0]} is in a visible and in a hidden group. Keep it in one of them."
            raise BankError(choice.place, problem)
        code = _without_tests(whole.files[whole.path], hidden)
        return replace(whole, files=whole.files | {whole.path: code})

    def _passing(self, choice: _Choice, function: Function, stretch: float) -> dict[str, str]:
        """Give each test that passes on the reference, with the worker's answer for it."""
        every = self._all_tests(choice, function)
        chosen = [test for test in every if choice.holds(test)]
        if not chosen:
            advice = suggestion(
                choice.part, {part for t in every for part in (t, t.split("::")[0])}
            )
            what = f'no test "{choice.part}"' if choice.part else "no test"
            raise BankError(
                choice.place, f"pytest finds {what} in {choice.file.name}. {advice}".strip()
            )
        jobs = [Job(request_for("", test, every).text(), 1, stretch) for test in chosen]
        with self._open(function, self._suite(choice, function)) as run:
            outcomes = [got for _, (got,) in run.cases(jobs)]
        for test, got in zip(chosen, outcomes, strict=True):
            did = clip(end_messages.happened(got.end, got, function.limits).partition("\n")[0], 200)
            if got.end in LIMIT_VERDICTS:
                problem = (
                    f'on {test}, the reference {did}. Raise the "limits", or choose other tests.'
                )
                raise BankError(choice.place, problem)
            if got.error and got.error.kind == "PermissionError":
                did += " (tests may not start a process, or use the network or outside files)"
            if not passed(got):
                self.left_out.append(LeftOutTest(choice.place, test, did))
        return {test: got.value for test, got in zip(chosen, outcomes, strict=True) if passed(got)}

    def add_group(
        self, function: Function, group: model.GroupSpec, key: Key
    ) -> tuple[Function, list[Case]]:
        """Give the function with the group's suites added, and the group's cases."""
        for other in ("cases", "generate", "check", "raises"):
            if getattr(group, other):
                problem = f'a group with a "suite" cannot have "{other}". Use a second group.'
                raise BankError(self._places.at(*key, other), problem)
        stretch = quantities.stretch(function.limits, group.limits, self._places, key)
        cases: dict[str, Case] = {}
        for choice in self._choices_of(group, key):
            suite = self._suite(choice, function)
            names = (name for name, known in function.suites.items() if known == suite)
            name = next(names, str(len(function.suites)))
            function = replace(function, suites=function.suites | {name: suite})
            for test, answer in self._passing(choice, function, stretch).items():
                text = request_for(name, test, self._tests[choice.file], suite.path).text()
                expected = (Expected(value=answer),)
                cases[text] = Case(request=text, expected=expected, stretch=stretch)
        if not cases:
            first = self.left_out[-1]
            raise ReferenceViolation(
                self._places.at(*key, "suite"),
                f"none of these tests passes on the reference. On {first.test} it {first.why}",
            )
        return function, list(cases.values())
