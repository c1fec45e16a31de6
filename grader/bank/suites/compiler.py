"""Turning the `suite` groups of a bank into cases. Every test counts, unless the staff waive it."""

from __future__ import annotations

import ast
import importlib.util
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.bank import quantities
from grader.bank import spec as model
from grader.bank.files import BankFiles
from grader.bank.reference_run import ReferenceRun
from grader.bank.suites.choices import Choice, ChosenTest, is_named_by, is_waived
from grader.bank.suites.dividing import CannotDivide, Division
from grader.bank.suites.layout import Gathered, StaffLayout
from grader.bank.suites.trial import (
    FailingTest,
    FailingTests,
    Trial,
    is_full_marks,
    with_expectations,
)
from grader.execution.suites import ListedTest, request_for
from grader.execution.worker.suite import plugins_for, words_in
from grader.model.errors import BankError, Place
from grader.model.plan import Case, Expected, Function, Group, Job, Plan, Suite
from grader.source.names import bound_names, imported_modules
from grader.source.trees import strings_in
from grader.storage.yamlio.fields import Key, as_list
from grader.storage.yamlio.reader import SourceMap
from grader.values.english import suggestion

GroupKey = tuple[str, int]  # a function's name, and a group's position in it
_STATEFUL = ("matplotlib.pyplot",)  # tests ask it what the code has drawn


class LeftOutTest(NamedTuple):
    """A test that does not count, because the staff have said so."""

    place: Place
    test: str
    why: str


class _Session(NamedTuple):
    """What tests have in common if pytest collects them together, so that they share state."""

    is_hidden: bool
    is_beside: bool
    namesakes: int  # pytest cannot import two files of one name


def _key(group: GroupKey) -> Key:
    return "functions", group[0], "groups", group[1]


def _star_names(reference: ReferenceRun, words: set[str], course: set[str]) -> dict[str, str]:
    """Give the reference's top-level names that tests use. See `Suite.names`."""
    names: dict[str, str] = {}
    for text in reference.sources.texts.values():
        for statement in ast.parse(text.code).body:
            names |= dict.fromkeys(bound_names(statement), "")
            if isinstance(statement, ast.Import | ast.ImportFrom):
                tops = {name.partition(".")[0] for name in imported_modules([statement])}
                if tops and tops <= sys.stdlib_module_names | course | _installed(tops):
                    for alias in statement.names:
                        one = type(statement)(**{**vars(statement), "names": [alias]})
                        names[bound_names(one)[0]] = ast.unparse(one)
    return {name: source for name, source in names.items() if name in words or name == "*"}


def _installed(names: set[str]) -> set[str]:
    specs = {name: importlib.util.find_spec(name) for name in names - set(sys.builtin_module_names)}
    return {name for name, spec in specs.items() if spec and "-packages" in (spec.origin or "")}


class SuiteCompiler:
    """Finds the tests of every `suite` group of a bank, and tries them on the reference."""

    def __init__(
        self,
        plan: Plan,
        bank: model.Bank,
        places: SourceMap,
        files: BankFiles,
        run: ReferenceRun,
    ) -> None:
        self._plan = plan
        self._places = places
        self._run = run
        self._listings: dict[Path, list[ListedTest]] = {}
        self.left_out: list[LeftOutTest] = []
        self._uncounted: list[ChosenTest] = []
        self._specs: dict[GroupKey, model.GroupSpec] = {}
        self._choices: dict[GroupKey, list[Choice]] = {}
        for name, spec in bank.functions.items():
            for index, group in enumerate(spec.groups):
                self._check_keys(group, _key((name, index)))
                if group.suite:
                    self._specs[name, index] = group
                    self._choices[name, index] = [*self._find(files, group, _key((name, index)))]
        if tests := {c.file: c.place for found in self._choices.values() for c in found}:
            module = Path(plan.file or "").with_suffix(".py").name
            self._layout = StaffLayout(tests, run.reference, module, files)

    def _check_keys(self, group: model.GroupSpec, key: Key) -> None:
        for other in ("cases", "generate", "check", "raises", "output"):
            if group.suite and getattr(group, other):
                problem = f'a group with a "suite" cannot have "{other}". Use a second group.'
                raise BankError(self._places.at(*key, other), problem)
        for other in ("leave_out", "beside"):
            if not group.suite and getattr(group, other):
                raise BankError(self._places.at(*key, other), f'"{other}" needs a "suite".')

    def _find(self, files: BankFiles, group: model.GroupSpec, key: Key) -> Iterator[Choice]:
        for index, entry in enumerate(as_list(group.suite)):
            name, _, part = entry.partition("::")
            file = files.find(name, *key, "suite", index)
            yield Choice(file, part, self._places.at(*key, "suite", index))

    def _suite(self, files: Sequence[Path], found: Gathered, *, is_beside: bool) -> Suite:
        text = "\n".join(found.code.values())
        trees = [ast.parse(code) for name, code in found.code.items() if name.endswith(".py")]
        imports = {n.partition(".")[0] for tree in trees for n in imported_modules(tree.body)}
        own = (*found.code, *self._plan.provided, *self._run.sources.texts, self._plan.file or "")
        imports -= {part.removesuffix(".py") for path in own for part in path.split("/")}
        course = {name.partition("/")[0].removesuffix(".py") for name in self._plan.provided}
        first, *others = map(self._layout.name, files)
        has_stars = "import *" in text or "exec" in text
        words = words_in(text)
        needs = _installed(imports - {"pytest"}) | {*plugins_for(" ".join(words))}
        return Suite(
            path=first,
            other_paths=tuple(others),
            files=found.code,
            data=found.data,
            settings=found.settings,
            home=self._layout.home,
            places=self._layout.places,
            modules=tuple(self._run.reference.paths),
            in_doubt=tuple(n for n in self._layout.in_doubt(found) if n not in (first, *others)),
            words=words,
            needs=tuple(sorted(needs)),
            starts_processes=self._plan.limits.processes > 0,
            is_forgiving=not self._plan.strict,
            runs_scripts=self._run.is_script(),
            is_apart=not is_beside,
            far_libraries=tuple(n for n in _STATEFUL if n in self._run.sources.libraries()),
            names=_star_names(self._run, set(re.findall(r"\w+", text)), course)
            if has_stars
            else {},
        )

    def _listing(self, group: GroupKey, choice: Choice) -> list[ListedTest]:
        if choice.file not in self._listings:
            spec = self._specs[group]
            found = self._layout.gather([choice.file], hidden=True)
            suite = self._suite([choice.file], found, is_beside=spec.beside)
            trial = Trial(self._run, self._plan.functions[group[0]])
            self._listings[choice.file] = trial.listing(suite, choice)
        return self._listings[choice.file]

    def listed(self) -> list[tuple[Path, ListedTest]]:
        """Give every test of the bank's files, in pytest's order, whether it counts or not."""
        return [(file, test) for file, tests in self._listings.items() for test in tests]

    def _held(self, group: GroupKey, choice: Choice) -> list[ListedTest]:
        every = self._listing(group, choice)
        if held := [test for test in every if choice.holds(test.name)]:
            return held
        known = {part for test in every for part in (test.name, test.name.split("::")[0])}
        what = f'no test "{choice.part}"' if choice.part else "no test"
        problem = f"pytest finds {what} in {choice.file.name}. {suggestion(choice.part, known)}"
        raise BankError(choice.place, problem.strip())

    def _choose(self, group: GroupKey) -> list[ChosenTest]:
        spec, chosen = self._specs[group], {}
        unused = dict(enumerate(as_list(spec.leave_out)))
        for choice in self._choices[group]:
            tree = ast.parse(self._layout.code_of(choice.file))
            for test in self._held(group, choice):
                entries = enumerate(as_list(spec.leave_out))
                naming = [n for n, entry in entries if is_named_by(entry, choice.file, test.name)]
                for position in naming:
                    unused.pop(position, None)
                is_hidden = spec.hidden or test.is_hidden
                if naming or is_waived(test, tree):
                    why = 'it is under "leave_out"' if naming else "its file skips it"
                    self.left_out.append(LeftOutTest(choice.place, test.name, why))
                    self._uncounted.append(ChosenTest(choice, test, is_hidden))
                elif not test.is_leaderboard:
                    chosen[choice.file, test.name] = ChosenTest(choice, test, is_hidden)
        for position, entry in unused.items():
            names = {test.rpartition("::")[2] for _, test in chosen}
            problem = f'this group has no test "{entry}". {suggestion(entry, names)}'
            raise BankError(self._places.at(*_key(group), "leave_out", position), problem.strip())
        if not chosen:
            raise BankError(self._choices[group][0].place, "every test of this group is left out.")
        return [*chosen.values()]

    @cached_property
    def _chosen(self) -> dict[GroupKey, list[ChosenTest]]:
        return {group: self._choose(group) for group in self._specs}

    @cached_property
    def _shown(self) -> tuple[dict[str, str], set[str]]:
        """The code that visible tests get in a file's place, and the data of the hidden ones."""
        every = [test for tests in self._chosen.values() for test in tests]
        named: tuple[dict[tuple[str, str], Choice], ...] = {}, {}
        for test in (*every, *(test for test in self._uncounted if test.is_hidden)):
            path = self._layout.name(test.choice.file)
            named[test.is_hidden][path, test.listed.name.partition("[")[0]] = test.choice
        visible, hidden = named
        for name, choice in hidden.items():
            if self._layout.is_provided(choice.file):
                problem = f'{choice.file.name} is also under "provide", so students would get it.'
                raise BankError(choice.place, f"{problem} Move the hidden tests elsewhere.")
            if name in visible:
                problem = f"{name[1]} is both visible and hidden. Split it into two tests."
                raise BankError(choice.place, problem)
        if not (visible and hidden):
            return {}, set()
        files = [*dict.fromkeys(test.choice.file for test in every)]
        code = self._layout.gather(files, hidden=True).code
        try:
            division = Division(
                {n: c for n, c in code.items() if n.endswith(".py")}, visible, hidden
            )
            shown = division.visible_code()
        except CannotDivide as problem:
            file, line, why = problem.args
            raise BankError(
                Place(str(self._layout.top / file), line, 1),
                f"{why}, so this file cannot be shown to students. Split it: move what the hidden "
                "tests use to a file of their own.",
            ) from None
        files = [*dict.fromkeys(choice.file for choice in hidden.values())]
        return shown, {*self._layout.gather(files, hidden=True, texts=division.hidden_code()).data}

    def _gather(self, files: Sequence[Path], *, hidden: bool) -> Gathered:
        texts, secret = self._shown
        found = self._layout.gather(files, hidden=hidden, texts=None if hidden else texts)
        if not hidden:  # of a folder that both use, a visible test gets the files that it names
            trees = [ast.parse(code) for name, code in found.code.items() if name.endswith(".py")]
            words = {Path(text).name for text in strings_in(trees)}
            for name in found.in_folders & secret:
                if words.isdisjoint((Path(name).name, Path(name).stem)):
                    del found.data[name]
        return found

    def _job(self, name: str, group: GroupKey, test: ChosenTest) -> Job:
        limits = self._plan.functions[group[0]].limits
        stretch = quantities.stretch(limits, self._specs[group].limits, self._places, _key(group))
        every = [listed.name for listed in self._listings[test.choice.file]]
        request = request_for(name, test.listed.name, every, self._layout.name(test.choice.file))
        return Job(request.text(), 1, max(stretch, test.listed.seconds / limits.cpu))

    def _sessions(self, function: str) -> dict[_Session, list[tuple[GroupKey, ChosenTest]]]:
        namesakes: dict[Path, int] = {}
        sessions: dict[_Session, list[tuple[GroupKey, ChosenTest]]] = {}
        for group, tests in self._chosen.items():
            if group[0] != function:
                continue
            for test in tests:
                file = test.choice.file
                namesakes.setdefault(file, Counter(path.name for path in namesakes)[file.name])
                session = _Session(test.is_hidden, self._specs[group].beside, namesakes[file])
                sessions.setdefault(session, []).append((group, test))
        return sessions

    def compile(self, function: Function) -> tuple[Function, dict[int, list[tuple[Case, bool]]]]:
        """Give the function with its suites, and each group's cases with whether each is hidden."""
        cases: dict[int, list[tuple[Case, bool]]] = {}
        failing: list[FailingTest] = []
        sessions, trial = self._sessions(function.name), Trial(self._run, function)
        for session, members in sessions.items():
            name, tests = str(len(function.suites)), [test for _, test in members]
            jobs = [self._job(name, *member) for member in members]
            # Hidden tests may count on what the visible ones before them have left.
            earlier = sessions.get(session._replace(is_hidden=False))
            preludes = [[], earlier] if session.is_hidden and earlier else [[]]
            for before in preludes:
                files = [*dict.fromkeys(test.choice.file for _, test in (*before, *members))]
                found = self._gather(files, hidden=session.is_hidden)
                suite = replace(
                    self._suite(files, found, is_beside=session.is_beside),
                    before=tuple(self._job(name, *member).request for member in before),
                )
                results = [*zip(tests, trial.outcomes(name, suite, jobs), strict=True)]
                if all(is_full_marks(got) for _, got in results):
                    break
            failing += trial.failing(name, suite, jobs, results)
            suites = function.suites | {name: with_expectations(suite, results)}
            function = replace(function, suites=suites)
            for (group, test), job, (_, got) in zip(members, jobs, results, strict=True):
                weight = test.listed.weight
                case = Case(
                    request=job.request,
                    expected=(Expected(value=got.value),),
                    stretch=job.stretch,
                    weight=None if weight is None else Fraction(str(weight)),
                )
                cases.setdefault(group[1], []).append((case, test.is_hidden))
        if failing:
            raise FailingTests(failing)
        return function, cases


def groups_of(group: Group, cases: list[tuple[Case, bool]], place: Place) -> list[Group]:
    """Fill a group with its tests. Those that a decorator hides get a group of their own."""
    if any(case.weight is not None for case, _ in cases):
        cases = [(replace(case, weight=case.weight or Fraction()), hid) for case, hid in cases]
        group = replace(group, proportional=True, balanced=False)
    weights = [Fraction(1) if case.weight is None else case.weight for case, _ in cases]
    if not (sum(weights) or group.points):  # it only gives feedback
        weights = [Fraction(1)] * len(weights)
    if not sum(weights) or min(weights) < 0:
        raise BankError(
            place, "these tests' weights must add up to more than 0, with none below 0."
        )
    groups: list[Group] = []
    for hidden in dict.fromkeys(sorted(is_hidden for _, is_hidden in cases)):
        own = [position for position, (_, is_hidden) in enumerate(cases) if is_hidden == hidden]
        groups.append(
            replace(
                group,
                name=f"{group.name} (hidden)" if groups else group.name,
                points=group.points * sum(weights[position] for position in own) / sum(weights),
                cases=tuple(cases[position][0] for position in own),
                hidden=hidden,
                praise="" if groups else group.praise,
            )
        )
    return groups
