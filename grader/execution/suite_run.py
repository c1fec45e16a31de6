"""A run of a function that has suites. A process that has collected one serves nothing else."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from grader.execution.outcome import Loaded, Outcome
from grader.execution.process import Process
from grader.execution.relay import Relay
from grader.execution.runs import AnyCase, Run
from grader.execution.suite_layout import SuiteSetups, setups_for
from grader.model.errors import GraderError
from grader.model.plan import Case, Function, Job, Limits, Plan, Runnable, Suite
from grader.values.request import SuiteTest, parse_any

IS_IN_A_BROWSER = sys.platform == "emscripten"
# Rewriting their assertions is much of what tests cost, and comes out the same for every student.
_compiled_tests: dict[object, bytes] = {}
_KEPT = 64


def _source_of(suite: Suite, setups: SuiteSetups) -> object:
    """Give all that the compiled tests depend on."""
    assert setups.tests is not None
    order, files = setups.order, setups.tests.files
    code = tuple((path, files.get(path)) for path in order.trusted if path.endswith(".py"))
    return code, order.paths, order.under_test, suite.is_forgiving


def missing_here(suite: Suite) -> str:
    """Say what a suite needs that this machine lacks, if it lacks anything."""
    if suite.starts_processes and IS_IN_A_BROWSER:
        return "a way to start a process"
    absent = (name for name in suite.needs if importlib.util.find_spec(name) is None)
    return next((f"the package {name}" for name in absent), "")


def runnable_here(plan: Plan) -> Plan:
    """Give a kit in which the tests that cannot run on this machine are left unchecked."""

    def checked(function: Function, case: Case) -> Case:
        request = parse_any(case.request)
        lack = isinstance(request, SuiteTest) and missing_here(function.suites[request.suite])
        why = f"Some tests of {function.name} need {lack}, so they are not checked here."
        return replace(case, withheld=why) if lack else case

    functions = dict(plan.functions)
    for name, function in plan.functions.items():
        if plan.staff is None and any(map(missing_here, function.suites.values())):
            groups = [
                replace(group, cases=tuple(checked(function, case) for case in group.cases))
                for group in function.groups
            ]
            functions[name] = replace(function, groups=tuple(groups))
    return plan if functions == plan.functions else replace(plan, functions=functions)


def require_runnable(plan: Plan) -> None:
    """Refuse to give the staff's marks on a machine, such as a cluster's, that lacks something."""
    for function in plan.functions.values() if plan.staff else ():
        for lack in filter(None, map(missing_here, function.suites.values())):
            raise GraderError(f"the tests of {function.name} need {lack}, which is not here")


class SuiteRun(Run):
    """Runs tests under pytest, and the function's other cases as any run does."""

    _suite: Suite | None = None
    _setups: SuiteSetups | None = None
    _has_begun = False  # the suite's `before` has been run

    def _suite_of(self, case: Runnable) -> Suite | None:
        request = parse_any(case.request)
        return self.spec.function.suites[request.suite] if isinstance(request, SuiteTest) else None

    def _is_program(self) -> bool:
        return self._order.is_program and not self._suite

    def _new_process(self) -> Process:
        if self._setups is None:
            return super()._new_process()
        return self._start(self._room, self._setups.code, self._setups.tests)

    def _change_to(self, suite: Suite | None) -> None:
        self._suite, self._setups, self._has_begun = suite, None, False
        if suite:
            self._setups = setups_for(suite, self._code, can_run_apart=not IS_IN_A_BROWSER)
        if suite and self._setups and self._setups.tests:
            compiled = _compiled_tests.get(_source_of(suite, self._setups), b"")
            tests = self._setups.tests._replace(compiled_tests=compiled)
            self._setups = self._setups._replace(tests=tests)
        self._order = self._order._replace(suite=self._setups and self._setups.order)
        waiting, setups = self._process, self._setups
        # The worker that compiled the code can hold it too, if its files lie as they should.
        is_usable = waiting and waiting.is_alive and not waiting.loads
        if waiting and is_usable and setups and setups.tests and setups.code == self._code.setup():
            waiting.add_tests(setups.tests)
        else:
            self._end_process()

    def _begin_batch(self, cases: Sequence[Runnable]) -> int:
        suite = self._suite_of(cases[0])
        if suite is not self._suite:
            self._change_to(suite)
        if suite and suite.before and not (self._is_loaded or self._has_begun):
            self._has_begun = True
            list(self.cases([*map(Job, suite.before)]))
        if self._is_program():
            return 1
        return len(list(takewhile(lambda case: self._suite_of(case) is suite, cases)))

    def _batch(
        self, cases: Sequence[AnyCase], limits: Limits, alarm: float
    ) -> Iterator[tuple[AnyCase, list[Outcome]]]:
        for case, outcomes in super()._batch(cases, limits, alarm):
            if self._suite and "uncarried" in outcomes[0].observed:
                self._refuse(self._suite, case, str(outcomes[0].observed["uncarried"]))
            yield case, outcomes

    def load(self, probe: str = "") -> Loaded | Outcome:
        loaded = super().load(probe)
        relay = self._process and self._process.supervisor
        if self._suite and self._setups and isinstance(relay, Relay) and relay.compiled_tests:
            if len(_compiled_tests) >= _KEPT:
                _compiled_tests.clear()
            _compiled_tests[_source_of(self._suite, self._setups)] = relay.compiled_tests
        return loaded

    def _refuse(self, suite: Suite, case: Runnable, what: str) -> None:
        """Give no mark for a test that has failed through the boundary's own fault."""
        request = parse_any(case.request)
        if suite.data_sources is None and not suite.under_test:  # the bank is being loaded
            return
        detail = ""
        if self.spec.lane == "visible" and isinstance(request, SuiteTest):
            detail = f" ({request.test}: {what[:200]})"
        raise GraderError(
            f"a test of {self.spec.function.name} failed on something that cannot pass between "
            f"the tests' process and the code's{detail}. Run it by hand, and set the mark."
        )

    def _end_batch(self) -> None:
        if self._is_program():
            self._end_process()

    def reload(self) -> None:
        if self._suite and self._process and self._process.loads:
            self._end_process()
        self._has_begun = False
        super().reload()

    def finish(self) -> Process | None:
        if self._suite:
            self._end_process()
        return super().finish()
