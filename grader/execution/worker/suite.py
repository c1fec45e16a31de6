"""Running a file of tests through real pytest, one test for each request of the judge.

pytest collects the tests while the worker loads, and the worker then serves requests from inside
pytest's own loop. pytest is imported only when a suite is run.
"""

from __future__ import annotations

import importlib.util
import io
import os
import sys
import warnings
from collections.abc import Callable, Generator
from typing import Any, NoReturn

from grader.execution.worker import forgiving_tests
from grader.execution.worker.forgiving_tests import cause_of
from grader.execution.worker.orders import SuiteOrder

# pytest's own plugins that only report, or that keep something between runs.
_UNUSED = (
    *("cacheprovider", "stepwise", "junitxml", "pastebin", "doctest", "faulthandler"),
    *("unraisableexception", "threadexception", "setuponly", "setupplan", "terminalprogress"),
)
_IF_INSTALLED = {  # plugins that change what a test means, by package
    "pytest_mock": "pytest_mock",
    "pytest_asyncio": "pytest_asyncio.plugin",
}


class NotPassed(Exception):
    """A test did not pass, though nothing in it raised an exception."""


def _without_parameters(test: str) -> str:
    return test.partition("[")[0]


class CollectedTests:
    """The pytest plugin that holds the collected tests, and runs one when it is asked to."""

    def __init__(self, serve: Callable[[CollectedTests], None]) -> None:
        self._serve = serve
        self._stdout = sys.stdout
        self._items: dict[str, Any] = {}  # by id, without the file's name
        self._variants: dict[str, list[Any]] = {}  # by id without parameters
        self._errors: list[BaseException] = []  # of the collection, or else of the latest test
        self._collection_error: BaseException | None = None
        self._reports: list[Any] = []
        self.forgiven = forgiving_tests.Forgiven()

    def pytest_sessionstart(self) -> None:
        sys.stdout = self._stdout  # pytest's reporter keeps the stream that it was made with

    def pytest_exception_interact(self, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value
            self._collection_error = self._collection_error or error.__cause__ or error

    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, Any]:
        report = yield
        if call.excinfo and not report.passed:
            self._errors.append(call.excinfo.value)
        return report

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    def pytest_runtestloop(self, session: Any) -> bool:
        for item in session.items:
            test = item.nodeid.partition("::")[2]
            self._items[test] = item
            self._variants.setdefault(_without_parameters(test), []).append(item)
        self._serve(self)
        return True

    def fail_collection(self, error: BaseException) -> None:
        self._collection_error = error
        self._serve(self)

    def names(self) -> list[str]:
        """List the ids of the tests, in the order in which pytest would run them."""
        if self._collection_error:
            raise self._collection_error
        return list(self._items)

    def _find(self, test: str, variant: int) -> Any:
        """An id may be made from a student's own object, so its position will do too."""
        variants = self._variants.get(_without_parameters(test), [])
        return self._items.get(test) or (variants[variant] if variant < len(variants) else None)

    def run(self, test: tuple[str, int], following: tuple[str, int] | None) -> int:
        """Run one test with its fixtures, and raise unless it passes.

        Gives True, or the number of its subtests that were skipped if there are any.
        """
        item = self._find(*test)
        if item is None:
            error = self._collection_error or self.forgiven.why_absent(_without_parameters(test[0]))
            raise error or NotPassed("pytest did not find this test")
        self.forgiven.require_all_defined(item)
        self._errors, self._reports = [], []
        next_item = self._find(*following) if following else None
        if next_item is item or (next_item and not self.forgiven.are_all_defined(next_item)):
            next_item = None  # it will not run, so no fixture is kept for it
        item.ihook.pytest_runtest_protocol(item=item, nextitem=next_item)
        # A skipped subtest is no failure. The test's own report is the last of its phase.
        last = {report.when: report for report in self._reports}
        has_failed = any(report.failed for report in self._reports)
        if not has_failed and "call" in last and all(report.passed for report in last.values()):
            return sum(report.skipped for report in self._reports) or True
        raise cause_of(self._errors[0]) if self._errors else NotPassed("it did not pass")

    def answer(self, test: tuple[str, int], following: tuple[str, int] | None) -> Any:
        """Answer a `SuiteTest`, given as its id and variant, and those of the one after it."""
        return self.run(test, following) if test[0] else self.names()


def _arguments(folder: str, path: str) -> list[str]:
    """Give pytest its settings, so that no file of the student's has a say."""
    plugins = [name for package, name in _IF_INSTALLED.items() if importlib.util.find_spec(package)]
    return [
        *(f"--config-file={os.devnull}", f"--rootdir={folder}", f"--confcutdir={folder}"),
        *("--import-mode=importlib", "--capture=no", "--tb=native", "--color=no"),
        f"--basetemp={os.path.join(folder, '.pytest-tmp')}",
        "--override-ini=tmp_path_retention_policy=failed",
        *(word for name in _UNUSED for word in ("-p", f"no:{name}")),
        *(word for name in plugins for word in ("-p", name)),
        path,
    ]


def _run_pytest(folder: str, path: str, tests: CollectedTests, *plugins: object) -> None:
    import pytest

    pytest.hookimpl(wrapper=True)(CollectedTests.pytest_runtest_makereport)
    pytest.hookimpl(tryfirst=True)(CollectedTests.pytest_runtestloop)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    stdout, stderr = sys.stdout, sys.stderr
    sys.stdout = io.StringIO()
    try:
        pytest.main(_arguments(folder, path), plugins=[tests, *plugins])
    finally:
        sys.stdout, sys.stderr = stdout, stderr


def warm_up(folder: str) -> None:
    """Run pytest once before any fork, so that no worker pays for what it sets up on first use."""
    path = os.path.join(folder, "test_warm_up.py")
    with open(path, "w", encoding="utf-8") as file:
        file.write("import unittest.mock\ndef test_a(tmp_path, capsys):\n    assert [1] == [2]\n")

    def serve(tests: CollectedTests) -> None:
        try:
            tests.run(("test_a", 0), None)
        except Exception:
            return

    with warnings.catch_warnings():
        _run_pytest(folder, path, CollectedTests(serve))
    del sys.modules["test_warm_up"]


def serve_suite(
    order: SuiteOrder,
    folder: str,
    is_own: Callable[[str], bool],
    serve: Callable[[CollectedTests], NoReturn],
) -> NoReturn:
    """Collect the suite, whose files lie in `folder`, and hand its tests to `serve`."""
    tests = CollectedTests(serve)
    path = os.path.join(folder, order.path)
    if os.path.dirname(path) not in sys.path:
        sys.path.insert(0, os.path.dirname(path))
    plugins = []
    if order.is_forgiving:
        tests.forgiven.install(path, is_own)
        plugins.append(tests.forgiven)
    try:
        _run_pytest(folder, path, tests, *plugins)
        raise NotPassed("pytest could not start. Check the conftest.py")
    except BaseException as error:
        tests.fail_collection(error)
    raise AssertionError("`serve` never returns")
