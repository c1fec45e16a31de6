"""What a file of carried-over tests imports, as `grader_cells`."""

from __future__ import annotations

import contextlib
import json
import re
import sys
from binascii import crc32
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from grader.execution.worker.apart.faults import Broken
from grader.execution.worker.apart.handles import FarModule, FarNames
from grader.execution.worker.cell_tests import checks, names, nose_tools
from grader.execution.worker.cell_tests.checks import Test
from grader.execution.worker.cell_tests.stepping import run_code
from grader.execution.worker.forgiving_tests import NotPassed
from grader.execution.worker.own_builtins import keep_builtins
from grader.source.notebook import landmarks, shell

if TYPE_CHECKING:
    from grader.execution.worker.apart.tests_side import TestsSide

keep_builtins(globals())

_END = sys.maxsize  # a line after every other


class Host(NamedTuple):
    """What the worker that runs pytest lends to the tests."""

    ask: Callable[..., Any]  # calls a method of the `Stepper`, in whichever worker has the code
    link: TestsSide | None  # None where the tests run beside the code
    watch: Callable[[int], AbstractContextManager[Any]]  # see `Forgiven.watch`
    comparing: Sequence[str]


_hosts: list[Host] = []
_notebooks: list[Notebook] = []


def install(host: Host) -> None:
    _hosts.append(host)
    sys.modules["grader_cells"] = sys.modules[__name__]


def run_notebooks() -> None:
    """Run the notebooks of the tests that have been collected, and keep each test's result."""
    for notebook in _notebooks:
        notebook.run()


class _Tests:
    """Makes a function for pytest out of each test's text."""

    def __init__(self, is_recording: bool) -> None:
        self._file_names = sys._getframe(2).f_globals
        self._host = _hosts[-1]
        self._is_recording = is_recording  # each test passes, and prints what it has seen
        self._tests: dict[Callable[[], None], Test] = {}
        self._words: set[str] = set()  # of the tests that may use what is imported
        self._names: names.TestNames | None = None
        nose_tools.install()

    def transcript(self, text: str, **options: Any) -> Callable[[], None]:
        """Make a test of statements at the prompt, each with what it must show."""
        return self._add(Test(text=text, is_transcript=True, **options))

    def cell(self, text: str, **options: Any) -> Callable[[], None]:
        """Make a test of code that must run without an error."""
        return self._add(Test(text=text, **options))

    def _add(self, test: Test) -> Callable[[], None]:
        test.line = sys._getframe(2).f_lineno

        def report() -> None:
            self._judge(test)
            if self._is_recording:
                error = test.error and f"{type(test.error).__name__}: {test.error}"
                print(f"\n{json.dumps(test.record | {'error': error})}")
            elif test.error:
                raise checks.with_message(test.error, test.message)
            elif test.share < 1:
                vars(report)["__score__"] = test.share * (test.weight or 0)

        vars(report)["__weight__"] = test.weight
        vars(report)["__visibility__"] = "hidden" if test.hidden else "visible"
        self._tests[report] = test
        return report

    def _judge(self, test: Test) -> None:
        """Settle `test.error`, when pytest asks for the test."""
        raise NotImplementedError

    def _import(
        self, name: str, scope: Any = None, own: Any = None, members: Any = (), level: int = 0
    ) -> Any:
        files = {file for test in self._tests.values() for file in test.files}
        if name == "__main__" or names.is_the_tests_own(name) or f"{name}.py" in files:
            return __import__(name, None, None, members, level)
        module = self._far_module(name, self._host.ask("import_module", name, tuple(members or ())))
        if members != ("*",):
            return module
        # Each value must cross, so `import *` gives only those that are mentioned.
        mentioned = ModuleType(name)
        public = (one for one in module.__all__ if one in self._words)
        vars(mentioned).update({one: getattr(module, one) for one in public})
        return mentioned

    def _far_module(self, name: str, theirs: Any) -> ModuleType:
        if self._host.link is None or type(theirs) is FarModule:
            return theirs  # type: ignore[no-any-return]
        return self._host.link.module_for(name, theirs)

    def _runner(self, test: Test) -> checks.Runner:
        file = self._file_names["__file__"]
        self._words.update(re.findall(r"\w+", test.text))

        def run(source: str, line: int) -> str | None:
            if test.beside or self._names is None:
                return self._host.ask("run", source, file, line)  # type: ignore[no-any-return]
            return run_code(source, self._names, file, line, names.prepare)

        return run


class Modules(_Tests):
    """OK's tests of Python files. Each case starts with no names, and imports what it tests."""

    def __init__(self, *, is_recording: bool = False) -> None:
        super().__init__(is_recording)

    def _start_afresh(self) -> None:
        self._host.ask("start_afresh")
        if self._host.link:
            self._names = names.TestNames(self._file_names["__name__"], {}, self._import)

    def _judge(self, test: Test) -> None:
        test.error = None
        self._start_afresh()
        try:
            run = self._runner(test)
            checks.run_transcript(test, run, self._start_afresh, goes_on=self._is_recording)
        except (Exception, SystemExit) as error:
            test.error = error


class Notebook(_Tests):
    """Tests that run where they stand in the student's notebook.

    The notebook is run once, as soon as the tests are collected, so that they come in its own
    order. A cell or a test that hangs is left out of the next try, as any statement of a load is.
    """

    def __init__(
        self,
        *,
        before_each_cell: str = "",
        cells: Sequence[str] = (),
        locked: Mapping[str, str] | None = None,
        is_recording: bool = False,
    ) -> None:
        """`cells` has nbgrader's ids in their order, and `locked` the staff's code for
        those of which a student's copy is never run.
        """
        super().__init__(is_recording)
        self._before_each_cell = before_each_cell
        self._cells = cells
        self._locked = locked or {}
        self._places: dict[str, tuple[int, int]] = {}  # the first and last lines of each landmark
        self._by_name: dict[str, Test] = {}
        _notebooks.append(self)

    def _line_of(self, at: str) -> int:
        """Give the student's last line that is run before a test."""
        if not self._cells:
            return self._places.get(landmarks.check(at), (0, _END))[1]
        if landmarks.cell(at) in self._places:
            return self._places[landmarks.cell(at)][1]
        # The cell has been deleted, so it runs in front of the next one that is still there.
        later = (landmarks.cell(name) for name in self._cells[self._cells.index(at) :])
        return next((self._places[name][0] - 1 for name in later if name in self._places), _END)

    def _steps(self) -> Iterator[tuple[str, Test]]:
        """Give the tests and the locked cells, in the order of the student's notebook."""
        replaced = {test.replaces for test in self._by_name.values()}
        steps = [(name, test) for name, test in self._by_name.items() if name not in replaced]
        for name, text in self._locked.items():
            if text and landmarks.cell(name) in self._places:
                steps.append((f"locked {name}", Test(at=name, text=text, beside=True)))
        order = {name: position for position, name in enumerate(self._cells)}
        yield from sorted(steps, key=lambda s: (self._line_of(s[1].at), order.get(s[1].at, 0)))

    def _begin(self) -> None:
        ask = self._host.ask
        self._places = {name: (first, last) for name, first, last in ask("landmarks")}
        staffs = {landmarks.cell(name) for name in self._locked}
        replaced = tuple(span for name, span in self._places.items() if name in staffs)
        secret = (test.before_each_cell for test in self._tests.values() if test.before_each_cell)
        before_each_cell = next(secret, self._before_each_cell)
        module = self._far_module("__main__", ask("begin", before_each_cell, replaced))
        if self._host.link:
            sys.modules["__main__"] = module  # for `patch("__main__.helper")`
            shell.install({})
            self._names = names.TestNames(
                self._file_names["__name__"], FarNames(module), self._import
            )
            self._names.shared = {n for test in self._tests.values() for n in test.uses.split()}
            statements = (one for test in self._tests.values() for one in test.imports)
            self._names.imports = {one.split()[-1].partition(".")[0]: one for one in statements}

    def _run_test(self, name: str, test: Test) -> None:
        link, run = self._host.link, self._runner(test)
        if link:
            link.fault, link.expectations.compares = None, name in self._host.comparing
        try:
            with self._host.watch(crc32(name.encode())):
                if test.is_transcript:
                    checks.run_transcript(test, run, None, goes_on=True)
                else:
                    checks.run_cell(test, run)
        except NotPassed:
            test.error = AssertionError("the code did not finish within the limits.")
        except BaseException as error:
            test.error = error
        if link:
            test.error, test.compares = link.fault or test.error, link.expectations.compares

    def run(self) -> None:
        found = self._file_names.items()
        self._by_name = {n: self._tests[f] for n, f in found if callable(f) and f in self._tests}
        self._words.update(re.findall(r"\w+", " ".join(t.text for t in self._tests.values())))
        self._begin()
        wanted = {*self._host.ask("words"), *re.findall(r"\w+", " ".join(self._locked.values()))}
        for test in self._tests.values():
            wanted.update(re.findall(r"\w+", test.text) if test.beside else ())
        link = self._host.link
        for name, test in self._steps():
            if link and link.is_broken:  # so the fault that broke it is this test's too
                test.error = link.fault or Broken("the code under test was interrupted")
                continue
            try:
                self._host.ask("run_to", self._line_of(test.at))
            except BaseException as error:  # the other side can no longer be reached
                test.error = error
                continue
            self._run_test(name, test)
            if self._names is not None:
                with contextlib.suppress(BaseException):  # only a cell that needs it then fails
                    self._names.hand_over(wanted)

    def _judge(self, test: Test) -> None:
        if self._host.link:
            self._host.link.expectations.compares = test.compares
        for name in test.needs:
            if self._by_name[name].error and not test.error:
                test.error = AssertionError(f"{name} failed, and the question is all or nothing.")
