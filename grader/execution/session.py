"""A line of workers for one submission. When one is lost, the next takes up where it stopped."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeVar, cast

import msgspec
from msgspec.structs import asdict, replace

from grader.execution.dialogue import CannotGoOn, Dialogue
from grader.execution.outcome import End, Loaded, Outcome, Parsed, Screen, frames_in
from grader.execution.sandbox.launch import Backend, Resources
from grader.execution.sandbox.supervisor import Stopped, Supervisor
from grader.execution.screen import ScreenRecorder
from grader.execution.student_code import StatementRef, StudentCode
from grader.execution.worker import protocol
from grader.execution.worker.orders import Load, SuiteOrder, WatchedHelper
from grader.execution.worker.scratch import room_for
from grader.model.plan import VARIADIC_KINDS, Function, Helper, Job, Limits, Suite
from grader.values.request import SuiteTest, TracedCall, parse_any

T = TypeVar("T")

_PARSING = 60.0  # seconds
# Compiling a long literal takes Python 500 times its size, so long code has a worker to itself.
_LONG_CODE, _COMPILING_MEMORY = 20_000, 1500 << 20  # characters, and bytes
_LONG_REQUEST = 1 << 20  # characters
_IMPORTING = 10.0  # seconds for one import: a large library is slow, and is not the student's
_FRAME_COST = 64  # bytes of the output limit, so that empty frames cannot go on for ever
# What lending costs a worker is not the student's doing. Both are well above the real cost.
_ASKING = 0.0002  # seconds for one question
_WATCHED = 2  # times the CPU limit
# After so many statements have each used up a limit, these kinds are skipped without a try.
_PATIENCE = (
    (3, {"call"}),
    (6, {"call", "other"}),
    (9, {"call", "other", "import", "definition"}),
)

_BLANK = Screen()

_outcomes = msgspec.json.Decoder(Outcome)
_loaded = msgspec.json.Decoder(Loaded)
_parsed = msgspec.json.Decoder(Parsed)
_spots = msgspec.json.Decoder(tuple[str, int])
_asks = msgspec.json.Decoder(tuple[str, str])
_prompts = msgspec.json.Decoder(str | None)
_reads = msgspec.json.Decoder(tuple[str | None, str | None])


@dataclass
class Substitution:
    """Helpers' answers, for one run."""

    lend: Callable[[str, str], bytes]  # a helper and its arguments, to an ANSWER
    foreseen: str = ""  # answers that the worker need not ask for
    asked: int = 0
    is_refused: bool = False


class _Lost(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class WorkerSession:
    """Runs one submission's code, in as many workers as that takes.

    Each function gets a new worker, and so does each case of a program. A worker is used again
    only if it says that nothing can have left a trace in it.

    Only a session that `records_load_failures` adds to what is known of the sources. That is the
    one which never sees a hidden input or a lent answer.
    """

    def __init__(
        self,
        backend: Backend,
        sources: StudentCode,
        limits: Limits,
        *,
        records_load_failures: bool = False,
    ) -> None:
        self._backend = backend
        self._sources = sources
        self._limits = limits
        self._records_load_failures = records_load_failures
        self._own_failures: dict[StatementRef, Outcome] = (
            sources.failed if records_load_failures else {}
        )
        self._worker: Supervisor | None = None
        self._spare: Supervisor | None = None  # for a program's next case, while `run` is under way
        self._order = Load("")
        self._suites: dict[str, Suite] = {}
        self._shared_file: str | None = None  # whose namespace the next function may keep
        self._largest_file = max(limits.disk, limits.output + 1)
        self._longest_request = 0  # of those that are long
        self._memory, self._disk = limits.memory, limits.disk
        self._substitution: Substitution | None = None
        self._request = ""  # of the case that is running
        self._dialogue: tuple[Dialogue, bool] | None = None  # and whether it stops the case
        self._is_ending = False  # the worker has been told to end that case, and itself
        self._excused = 0.0  # seconds of the current step that went on asking
        self._is_loaded = self._has_traces = self._keeps_namespace = False
        self._past = 0.0

    @property
    def used(self) -> float:
        """Seconds that its workers have spent running or asleep."""
        return self._past + (self._worker.used if self._worker else 0)

    def close(self) -> None:
        if self._worker:
            self._past += self._worker.used
            self._worker.close()
        self._worker = None
        self._is_loaded = self._has_traces = self._keeps_namespace = False

    def begin(
        self,
        function: Function,
        watched: dict[str, Helper] | None = None,
        aliases: dict[str, str] | None = None,
        substitution: Substitution | None = None,
        *,
        observers: tuple[str, ...] = (),
    ) -> None:
        """Have what runs next do so in a fresh namespace, with these helpers watched.

        The `observers` watch the load and every step. Functions that share a load, and are not
        watched, run one after another in the same namespace.
        """
        is_shared = function.shares_load and not (watched or observers)
        self._limits, self._substitution = function.limits, substitution
        if substitution:
            self._limits = replace(function.limits, cpu=function.limits.cpu * _WATCHED)
        helpers = {}
        for name, helper in (watched or {}).items():
            names = (name, aliases[name]) if aliases and name in aliases else (name,)
            file = self._sources.file_of(helper.file)
            helpers[name] = WatchedHelper(file, names, helper.parameters, helper.any_order)
        parameters = function.parameters or ()
        order = Load(
            file=self._sources.file_of(function.file),
            is_program=function.kind == "program",
            as_main=is_shared or function.kind == "variable",
            parameters=tuple(p.name for p in parameters if p.kind not in VARIADIC_KINDS),
            sleep_limit=function.limits.load,
            observers=observers,
            lend=substitution is not None,
            prefetched=substitution.foreseen if substitution else "",
            helpers=helpers,
        )
        is_there = self._is_loaded or self._keeps_namespace
        self._keeps_namespace = is_shared and is_there and self._shared_file == order.file
        self._shared_file = order.file if is_shared else None
        self._order, self._is_loaded, self._suites = order, False, function.suites
        self._allow_file(function.limits.output + 1)

    def refresh(self) -> None:
        """Have what runs next do so in a fresh namespace."""
        self._is_loaded = self._keeps_namespace = False

    def _allow_file(self, size: int) -> None:
        """Make room for a case's input or output, which are files like any other."""
        if size > self._largest_file:
            self._largest_file = size
            self.close()

    def _lose(self, stopped: Stopped) -> Outcome:
        self.close()
        frames, runaway = frames_in(stopped.stack, self._sources.escaped_names)
        end = "recursion" if runaway and stopped.end in ("crash", "memory") else stopped.end
        return Outcome(end=cast(End, end), status=stopped.status or 0, frames=frames, fatal=True)

    def _read(self, decoder: msgspec.json.Decoder[T], payload: bytes) -> T:
        try:
            return decoder.decode(payload)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            assert self._worker is not None
            raise self._worker.stop("descriptors") from None

    def _given_up(self, payload: bytes) -> _Lost:
        said = self._outcome(payload)
        self.close()
        end = "crash" if said.end == "returned" else said.end
        return _Lost(Outcome(end=end, error=said.error, frames=said.frames, fatal=True))

    def _start_worker(self, memory: int) -> Supervisor:
        setup = self._sources.setup()
        sizes = [len(data) for data in setup.files.values()]
        resources = Resources(
            # It keeps the files, to lay them out again, and makes a few copies of a case's input.
            memory=memory + 2 * sum(sizes) + 5 * self._longest_request,
            disk=room_for(setup.files, self._disk),
            largest_file=max([self._largest_file, *sizes]),
            libraries=self._sources.libraries(),
        )
        worker = Supervisor(self._backend, resources)
        worker.allow(_PARSING, _PARSING, self._limits.output)
        worker.send(protocol.SETUP, setup.encode())
        return worker

    def _compile(self) -> None:
        """Have the first worker compile the code. It stays, if it is like any other."""
        is_long = sum(len(text.code) for text in self._sources.texts.values()) > _LONG_CODE
        self._worker = worker = self._start_worker(
            self._memory + (_COMPILING_MEMORY if is_long else 0)
        )
        kind, payload = worker.receive()
        if kind != protocol.PARSED:
            raise self._given_up(payload)
        self._sources.parsed = self._read(_parsed, payload)
        if is_long or self._sources.libraries() != worker.resources.libraries:
            self.close()

    def _connect(self) -> Supervisor:
        if self._sources.parsed is None:
            self._compile()
        if self._worker is None:
            self._worker, self._spare = self._spare or self._start_worker(self._memory), None
        return self._worker

    def parse(self) -> Outcome | None:
        """Have the sources parsed. Gives the reason if that is too much for a worker."""
        try:
            self._connect()
        except Stopped as stopped:
            return self._lose(stopped)
        except _Lost as lost:
            return lost.outcome
        return None

    def _skipped(self) -> list[StatementRef]:
        failed = self._sources.failed | self._own_failures
        stalled = [spot for spot, outcome in failed.items() if outcome.fatal]
        kinds = next((kinds for n, kinds in reversed(_PATIENCE) if len(stalled) >= n), None)
        if kinds is None or self._sources.parsed is None:
            return stalled
        return stalled + [
            (file, index)
            for file, units in self._sources.parsed.units.items()
            for index, unit in [*enumerate(units), (-1, None)]
            if (unit.kind if unit else "import") in kinds
        ]

    def load(self, probe: str = "") -> Loaded | Outcome:
        """Make the namespace now. An outcome says why there can be none."""
        if self._has_traces and not self._keeps_namespace:
            self.close()
        while True:
            entered: list[StatementRef] = []
            skipped = self._skipped()
            try:
                return self._load(probe, skipped, entered)
            except Stopped as stopped:
                failure = self._lose(stopped)
            except _Lost as lost:
                failure = lost.outcome
            if not entered or entered[-1] in skipped or len(skipped) > 10_000:
                return failure
            self._own_failures[entered[-1]] = failure

    def _allowance(self, spot: StatementRef) -> float:
        assert self._sources.parsed is not None and self._worker is not None
        file, index = spot
        units = self._sources.parsed.units.get(file)
        if units is None or not -1 <= index < len(units):
            raise self._worker.stop("descriptors")
        if index < 0 or units[index].kind == "import":
            return max(_IMPORTING, self._limits.load)
        return self._limits.load

    def _load(self, probe: str, skipped: list[StatementRef], entered: list[StatementRef]) -> Loaded:
        """Try the load once. If the worker is lost, `entered` ends with the statement to blame."""
        worker, limits = self._connect(), self._limits
        deadline = worker.used + 2 * _IMPORTING + 5 * limits.load
        depth = 0

        def allow(seconds: float) -> None:
            seconds = min(seconds, deadline - worker.used)
            if seconds <= 0:
                raise worker.stop("timeout")
            worker.allow(seconds, seconds, limits.output)

        allow(_IMPORTING)
        keeps, self._keeps_namespace = self._keeps_namespace, False
        order = self._order._replace(keeps_namespace=keeps, probe=probe, skip=tuple(skipped))
        worker.send(protocol.LOAD, order.encode())
        for _ in range(1_000_000):
            kind, payload = worker.receive()
            if kind == protocol.LOADED and not depth:
                loaded = self._read(_loaded, payload)
                self._is_loaded = True
                self._has_traces |= loaded.has_traces
                return loaded
            if kind == protocol.ENTER:
                spot = self._read(_spots, payload)
                allow(self._allowance(spot))
                entered[depth:] = [spot]
                depth += 1
            elif kind == protocol.LEAVE and depth:
                depth -= 1
                if payload:
                    failure = self._outcome(payload)
                    if failure.end in ("memory", "disk"):  # what it took may still be held
                        failure.fatal = True
                        del entered[depth + 1 :]
                        self.close()
                        raise _Lost(failure)
                    failure.fatal = False
                    self._own_failures.setdefault(entered[depth], failure)
                if depth:
                    del entered[depth:]
                    allow(self._allowance(entered[-1]))
            elif kind in (protocol.PRINTED, protocol.STDERR, protocol.READ):
                worker.charge(len(payload) + _FRAME_COST)
            elif kind == protocol.GIVE_UP:
                raise self._given_up(payload)
            else:
                break
        raise worker.stop("descriptors")

    def _suite_of(self, job: Job) -> SuiteOrder | None:
        request = parse_any(job[0])
        if not isinstance(request, SuiteTest):
            return None
        return SuiteOrder(**asdict(self._suites[request.suite]))

    def _next_batch(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """Give the leading jobs that one worker can be sent together, and order their suite."""
        if self._suites:
            suite = self._suite_of(jobs[0])
            if suite != self._order.suite:
                self._order, self._is_loaded = self._order._replace(suite=suite), False
            if suite:
                self._allow_file(4 * max(map(len, suite.files.values())))
            jobs = list(takewhile(lambda job: self._suite_of(job) == suite, jobs))
        return jobs[:1] if self._order.is_program and not self._order.suite else jobs

    def run(
        self, jobs: Sequence[Job], limits: Limits | None = None
    ) -> Generator[list[Outcome], None, None]:
        """Give each job's outcomes, up to one that is fatal. Close this to stop part-way."""
        done, owed = 0, False
        longest = max((len(request) for request, _, _ in jobs), default=0)
        if longest > max(_LONG_REQUEST, self._longest_request):
            self._longest_request = longest
            self.close()
        self._allow_file(max(longest, (limits or self._limits).output + 1))
        try:
            while done < len(jobs):
                batch = self._next_batch(jobs[done:])
                if not self._is_loaded and isinstance(failure := self.load(), Outcome):
                    for _ in batch:  # a second try would fail alike
                        done += 1
                        yield [failure]
                    continue
                assert self._worker is not None
                given = limits or self._limits
                end = done + len(batch)
                if self._order.is_program and end < len(jobs) and not self._suites:
                    self._spare = self._start_worker(self._memory)  # it gets ready meanwhile
                self._worker.send(protocol.CASES, "\n".join([job[0] for job in batch]).encode())
                while self._is_loaded and done < end:
                    owed = True
                    self._request, steps, stretch = jobs[done]
                    self._dialogue, self._is_ending = None, False
                    own = given if stretch == 1 else replace(given, cpu=given.cpu * stretch)
                    outcomes = [self._step(own)]
                    while len(outcomes) < steps and self._worker:
                        outcomes.append(self._step(own))
                    if outcomes[-1].fatal:
                        outcomes[-1].stretch = stretch
                    if self._order.is_program and not self._order.suite:
                        self.close()
                    done += 1
                    owed = done < len(jobs)
                    yield outcomes
        finally:
            if owed:
                self.close()
            if self._spare:
                self._spare.close()
                self._spare = None

    def run_one(self, request: str, steps: int = 1, stretch: float = 1) -> list[Outcome]:
        (outcomes,) = self.run([(request, steps, stretch)])
        return outcomes

    def _outcome(self, payload: bytes) -> Outcome:
        """Read an outcome, with the judge's own word in the fields that are not the worker's."""
        outcome = self._read(_outcomes, payload)
        outcome.screen = _BLANK
        if outcome.end == "input":  # it read where no input was given
            outcome.detail = ""
        if error := outcome.error:
            advice = self._sources.advice_on_path(error.path[:500]) if error.path else ""
            outcome.error = replace(error, advice=advice)
        return outcome

    def _step(self, limits: Limits) -> Outcome:
        worker = self._worker
        assert worker is not None
        worker.allow(limits.cpu, limits.wall, limits.output)
        recorder: ScreenRecorder | None = None
        self._excused = 0.0
        try:
            kind, payload = worker.receive()
            if kind == protocol.VALUE:
                return Outcome(payload.decode(errors="replace"))
            while kind not in (protocol.OUTCOME, protocol.VALUE):
                recorder = recorder or ScreenRecorder()
                self._aside(worker, kind, payload, recorder)
                kind, payload = worker.receive()
            if kind == protocol.VALUE:
                outcome = Outcome(payload.decode(errors="replace"))
            else:
                outcome = self._outcome(payload)
            self._has_traces |= outcome.has_traces
            if outcome.cpu > limits.cpu + self._excused and outcome.end != "memory":
                outcome = Outcome(end="timeout")  # it ended between two readings of the clock
            outcome.fatal = outcome.end in ("memory", "timeout", "disk")
            if outcome.fatal or self._is_ending:
                self.close()
        except Stopped as stopped:
            outcome = self._lose(stopped)
            outcome.fatal = not (self._order.is_program and outcome.end == "exit")
            recorder = recorder or ScreenRecorder()
            recorder.add_last(stopped.output)
        except _Lost as lost:
            outcome = lost.outcome
        if recorder:
            outcome.screen = recorder.screen()
            # Which limit an endless print loop meets first depends on the machine's speed.
            flood = min(limits.output // 16, 100_000 * limits.cpu)
            if outcome.end == "timeout" and recorder.size > flood:
                outcome.end = "output_limit"
        return outcome

    def _lend(self, worker: Supervisor, substitution: Substitution, question: bytes) -> None:
        answer = substitution.lend(*self._read(_asks, question))
        if not substitution.is_refused:
            cost = _ASKING + (len(question) + len(answer)) / 2e6
            self._excused += cost
            self._past -= cost
            worker.excuse(cost)
        worker.send(protocol.ANSWER, answer)

    def _begin_dialogue(self, worker: Supervisor) -> tuple[Dialogue, bool]:
        request = parse_any(self._request)
        request = request.call if isinstance(request, TracedCall) else request
        if not (request.player or request.stops_at_last_line):
            raise worker.stop("descriptors")
        return Dialogue(request.player, self._sources.hooks), request.stops_at_last_line

    def _type_line(self, worker: Supervisor, prompt: str | None, recorder: ScreenRecorder) -> None:
        """Answer code that is waiting for input, or end its case there."""
        self._dialogue = dialogue, stops = self._dialogue or self._begin_dialogue(worker)
        worker.charge(len(prompt or "") + 1)
        line = None
        try:
            line = dialogue.next_line(recorder.since_last_read() + (prompt or ""))
        except CannotGoOn as problem:
            outcome = self._lose(worker.stop("input"))
            outcome.detail = problem.args[0]
            raise _Lost(outcome) from None
        finally:
            recorder.add_read(prompt, line)
        self._is_ending = line is None and stops
        self._excused += _ASKING
        worker.excuse(_ASKING)
        worker.send(protocol.ANSWER, msgspec.json.encode(False if self._is_ending else line))

    def _aside(
        self, worker: Supervisor, kind: bytes, payload: bytes, recorder: ScreenRecorder
    ) -> None:
        """Deal with a frame that comes before a step's outcome."""
        if kind == protocol.ASK and self._substitution:
            self._lend(worker, self._substitution, payload)
        elif kind == protocol.WAITING and len(recorder.reads) <= protocol.MAX_READS:
            self._type_line(worker, self._read(_prompts, payload), recorder)
        elif kind == protocol.GIVE_UP:
            raise self._given_up(payload)
        elif kind == protocol.PRINTED:
            recorder.add_output(payload)
            worker.charge(len(payload) or _FRAME_COST)
        elif kind == protocol.READ and len(recorder.reads) < protocol.MAX_READS:
            prompt, typed = self._read(_reads, payload)
            recorder.add_read(prompt, typed and typed[: protocol.MAX_TYPED])
            worker.charge(len(prompt or ""))
        elif kind in (protocol.STDERR, protocol.READ, protocol.ENTER, protocol.LEAVE):
            recorder.size += len(payload)
            worker.charge(len(payload) + _FRAME_COST)
        else:
            raise worker.stop("descriptors")
