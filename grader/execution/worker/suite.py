"""Running files of tests through real pytest, one test for each request of the judge.

pytest collects the tests while the worker loads, and the worker then serves requests from inside
pytest's own loop. pytest is imported only when a suite is run.
"""

from __future__ import annotations

import contextlib
import importlib.util
import io
import math
import os
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

from grader.execution.worker.apart.faults import cause_of
from grader.execution.worker.forgiving_tests import Forgiven, NotPassed
from grader.execution.worker.ready_pytest import ReadyPytest

# pytest's own plugins that no test uses, unless it says one of these words.
_UNUSED = {
    **dict.fromkeys(("stepwise", "pastebin", "faulthandler", "setuponly", "setupplan"), "addopts"),
    **dict.fromkeys(("unraisableexception", "threadexception", "terminalprogress"), "\0"),
    "cacheprovider": "cache",
    "junitxml": "record_",
    "doctest": "doctest",
}
# Plugins that change what a test means: each package's module, and the words that call for it.
PLUGINS = {
    "pytest_mock": ("pytest_mock", "mocker"),
    "pytest_asyncio": ("pytest_asyncio.plugin", "mark.asyncio", "asyncio_mode", "pytest_asyncio"),
    "anyio": ("anyio.pytest_plugin", "mark.anyio"),
    "pytest_timeout": ("pytest_timeout", "mark.timeout", "--timeout", "\ntimeout"),
    "pytest_check": ("pytest_check.plugin", "pytest_check"),
    "pytest_order": ("pytest_order.plugin", "mark.order"),
    "pytest_dependency": ("pytest_dependency", "mark.dependency"),
}
# Options in the staff's settings for plugins that only report, or that share the tests out.
_IGNORED_FLAGS = "--cov-branch --cov-append --no-cov-on-fail --self-contained-html --json-report"
_IGNORED_OPTIONS = "--cov --cov-report --cov-config --cov-fail-under --html --dist --numprocesses"
_TEMPORARY = ".pytest-tmp"
_COMPLAINT = 10_000  # characters


class TestId(NamedTuple):
    path: str  # of its file
    name: str  # pytest's id for it, without the file
    variant: int = 0  # its position among those that differ only in their parameters


def _without_parameters(test: str) -> str:
    return test.partition("[")[0]


def _is_skipped_outright(item: Any) -> bool:
    """Say whether the staff have marked a test to be skipped, whatever the machine."""
    conditions = [mark.args[:1] for mark in item.iter_markers("skipif")]
    return bool(item.get_closest_marker("skip")) or () in conditions


def _description(item: Any) -> dict[str, Any]:
    """Give what the bank needs to know of a test, with what gradescope-utils' decorators say."""
    function, timeout = getattr(item, "function", None), item.get_closest_marker("timeout")
    seconds = timeout and (timeout.args[:1] or [timeout.kwargs.get("timeout")])[0]
    weight = getattr(function, "__weight__", None)
    return {
        "weight": None if weight is None else float(weight),
        "is_hidden": getattr(function, "__visibility__", "visible") != "visible",
        "is_leaderboard": hasattr(function, "__leaderboard_column__") and weight is None,
        "is_marked_skipped": _is_skipped_outright(item),
        "seconds": float(seconds or 0),
        "number": str(getattr(function, "__number__", None) or ""),
        "title": str(getattr(function, "__doc__", None) or "").strip().partition("\n")[0],
        "in_place_of_errors": str(getattr(function, "__hide_errors__", None) or ""),
        "visibility": str(getattr(function, "__visibility__", "")),
    }


class _WithoutHooks:
    """A plugin that others can still use, and that pytest no longer tells of each test."""

    def __init__(self, plugin: Any) -> None:
        self._plugin = plugin

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plugin, name)


class CollectedTests:
    """The pytest plugin that holds the collected tests, and runs one when it is asked to."""

    def __init__(self, forgiven: Forgiven) -> None:
        self.serve: Callable[[CollectedTests], None] = lambda tests: None
        self._forgiven = forgiven
        self._items: dict[tuple[str, str], Any] = {}
        self._variants: dict[tuple[str, str], list[Any]] = {}  # by id without parameters
        self._following: dict[Any, Any] = {}
        self._errors: list[BaseException] = []  # of the latest test
        self._collection_errors: dict[str, BaseException] = {}  # by file, or "" for all
        self._reports: list[Any] = []
        self.share: float | None = None  # of its weight, that the latest test has given itself

    def pytest_addoption(self, parser: Any) -> None:
        for option in _IGNORED_FLAGS.split():
            parser.addoption(option, action="store_true")
        for option in _IGNORED_OPTIONS.split():
            parser.addoption(option, action="append", nargs="?")
        parser.getgroup("general")._addoption("-n", dest="ignored_n")

    def pytest_sessionstart(self, session: Any) -> None:
        """Let nothing that pytest would tell a terminal pass for the code's own output."""
        plugins = session.config.pluginmanager
        if reporter := plugins.get_plugin("terminalreporter"):
            reporter._tw._file = io.StringIO()
            plugins.unregister(reporter)
            plugins.register(_WithoutHooks(reporter), "terminalreporter")

    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, Any]:
        report = yield
        path = collector.nodeid.partition("::")[0]
        if report.skipped:
            self._collection_errors[path] = NotPassed(report.longrepr[2])
        elif report.failed:
            error = report.call.excinfo.value
            self._collection_errors.setdefault(path, cause_of(error.__cause__ or error))
        return report

    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, Any]:
        report = yield
        if call.excinfo and not report.passed:
            self._errors.append(call.excinfo.value)
        return report

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    def pytest_runtestloop(self, session: Any) -> bool:
        for item in session.items:
            path, _, test = item.nodeid.partition("::")
            self._items[path, test] = item
            self._variants.setdefault((path, _without_parameters(test)), []).append(item)
        self._following = dict(zip(session.items, session.items[1:], strict=False))
        self.serve(self)
        return True

    def fail_collection(self, error: BaseException) -> None:
        self._collection_errors[""] = error
        self.serve(self)

    def _collection_error(self, path: str) -> BaseException | None:
        errors = self._collection_errors
        return next((errors[at] for at in errors if at in ("", ".") or path.startswith(at)), None)

    def listing(self, path: str) -> list[dict[str, Any]]:
        """Describe a file's tests, in pytest's order, and then those that could not be made."""
        if error := self._collection_error(path):
            raise error
        made = [
            {"name": name} | _description(item)
            for (file, name), item in self._items.items()
            if file == path
        ]
        return made + [{"name": name} for name in self._forgiven.unmade(path)]

    def _find(self, test: TestId) -> Any:
        """An id may be made from a student's own object, so its position will do too."""
        variants = self._variants.get((test.path, _without_parameters(test.name)), [])
        by_position = variants[test.variant] if test.variant < len(variants) else None
        return self._items.get((test.path, test.name)) or by_position

    def _run(self, item: Any) -> None:
        with contextlib.suppress(Exception):  # what was kept for a test that was not asked for
            item.session._setupstate.teardown_exact(item)
        function = getattr(item, "function", None)
        notes = getattr(function, "__dict__", {})
        notes.pop("__score__", None)
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=self._following.get(item))
        finally:
            score, weight = notes.get("__score__"), notes.get("__weight__")
            if score is not None and weight and math.isfinite(float(score)):
                self.share = float(score) / weight
        if notes.get("__hide_errors__") and self._errors:
            self._errors = [AssertionError(str(notes["__hide_errors__"]))]

    def run(self, test: TestId) -> int:
        """Run one test with its fixtures, and raise unless it passes.

        Gives True, or the number of its subtests that were skipped if there are any.
        """
        self._errors, self._reports, self.share = [], [], None
        item = self._find(test)
        if item is None:
            absent = self._forgiven.why_absent(test.path, _without_parameters(test.name))
            error = self._collection_error(test.path) or absent
            raise error or NotPassed("pytest did not find this test")
        self._forgiven.require_all_defined(item)
        self._run(item)
        # A skipped subtest is no failure. The test's own report is the last of its phase.
        last = {report.when: report for report in self._reports}
        if "call" in last and not any(report.failed for report in self._reports):
            if all(report.passed for report in last.values()):
                return sum(report.skipped for report in self._reports) or True
            if hasattr(last["call"], "wasxfail") and _is_marked_to_fail(item):
                return True
        raise cause_of(self._errors[0]) if self._errors else NotPassed("it did not pass")


def _is_marked_to_fail(item: Any) -> bool:
    owners = (getattr(item, "function", None), getattr(item, "cls", None))
    is_expected = any(getattr(one, "__unittest_expecting_failure__", False) for one in owners)
    return is_expected or bool(item.get_closest_marker("xfail"))


def words_in(text: str) -> tuple[str, ...]:
    """List the words in some tests and their settings that call for a plugin, or define one."""
    words = {"pytest_", *_UNUSED.values(), *(word for row in PLUGINS.values() for word in row[1:])}
    return tuple(sorted(word for word in words if word in text))


def plugins_for(text: str) -> list[str]:
    """List the installed plugins' packages that the text of some tests and settings calls for."""
    wanted = (name for name, row in PLUGINS.items() if any(word in text for word in row[1:]))
    return [package for package in wanted if importlib.util.find_spec(package)]


def _arguments(folder: str, settings: str, text: str) -> list[str]:
    """Give pytest its options, so that no file of the student's has a say.

    `settings` is the path of the staff's own file of them, and `text` has the tests' `words_in`.
    """
    unused = [name for name, word in _UNUSED.items() if word not in text]
    if "addopts" in text:
        unused = [name for name in unused if _UNUSED[name] == "\0"]
    return [
        *(f"--config-file={settings or os.devnull}", f"--rootdir={folder}"),
        *(f"--confcutdir={folder}", "--capture=tee-sys", "--tb=no", "--color=no", "--maxfail=0"),
        f"--basetemp={os.path.join(folder, _TEMPORARY)}",
        "--override-ini=tmp_path_retention_policy=failed",
        *(word for name in unused for word in ("-p", f"no:{name}")),
        *(word for package in plugins_for(text) for word in ("-p", PLUGINS[package][0])),
    ]


class Pytest:
    """One run of pytest, with the two plugins through which a worker serves its tests."""

    def __init__(self) -> None:
        import pytest

        pytest.hookimpl(wrapper=True)(CollectedTests.pytest_runtest_makereport)
        pytest.hookimpl(wrapper=True)(CollectedTests.pytest_make_collect_report)
        pytest.hookimpl(tryfirst=True)(CollectedTests.pytest_sessionstart)
        pytest.hookimpl(tryfirst=True)(CollectedTests.pytest_runtestloop)
        pytest.hookimpl(wrapper=True)(Forgiven.pytest_pycollect_makeitem)
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        self.forgiven = Forgiven()
        self.tests = CollectedTests(self.forgiven)
        self._ready: ReadyPytest | None = None

    def get_ready(self, folder: str) -> None:
        self._ready = ReadyPytest(_arguments(folder, "", ""), [self.tests, self.forgiven])

    def run(self, folder: str, settings: str, words: str, paths: Sequence[str]) -> str:
        """Collect the tests and serve them. This returns only to say why pytest could not."""
        import unittest

        import pytest

        main, said = pytest.main, _Copy(sys.stderr)
        with (
            _replaced(unittest, "main"),  # a file may end by running its own tests
            _replaced(pytest, "main"),
            contextlib.redirect_stderr(said),
        ):
            if self._ready:
                self._ready.run(folder, os.path.join(folder, _TEMPORARY), paths)
            else:
                main([*_arguments(folder, settings, words), *paths], [self.tests, self.forgiven])
        return " ".join(said.getvalue().split())[-400:]


_ready: list[Pytest] = []


def pytest_for(settings: str, words: str) -> Pytest:
    """Give the run that has been got ready, if it will do for a suite, and otherwise a new one."""
    return _ready.pop() if _ready and not (settings or words) else Pytest()


class _Copy(io.StringIO):
    """Keeps the start of what is written to a stream, which is where pytest complains."""

    def __init__(self, stream: Any) -> None:
        super().__init__()
        self._stream = stream

    def write(self, text: str) -> int:
        if self.tell() < _COMPLAINT:
            super().write(text)
        return int(self._stream.write(text))


@contextlib.contextmanager
def _replaced(module: Any, name: str) -> Generator[None, None, None]:
    original = getattr(module, name)
    setattr(module, name, lambda *args, **kwargs: 0)
    try:
        yield
    finally:
        setattr(module, name, original)


def warm_up(folder: str) -> None:
    """Run pytest once before any fork, so that no worker pays for what it sets up on first use."""
    path = os.path.join(folder, "test_warm_up.py")
    with open(path, "w", encoding="utf-8") as file:
        file.write("import unittest.mock\ndef test_a(tmp_path, capsys):\n    assert [1] == [2]\n")

    def serve(tests: CollectedTests) -> None:
        with contextlib.suppress(Exception):
            tests.run(TestId("test_warm_up.py", "test_a"))

    search, run = [*sys.path], Pytest()
    run.tests.serve = serve
    with warnings.catch_warnings():
        run.run(folder, "", "", [path])
    sys.path[:] = search
    del sys.modules["test_warm_up"]


def get_ready(folder: str) -> None:
    """Set pytest up for the workers that will be forked."""
    run = Pytest()
    run.get_ready(folder)
    _ready.append(run)
