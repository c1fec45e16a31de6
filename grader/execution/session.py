"""A line of workers for one submission. When one is lost, the next takes up where it stopped."""

from __future__ import annotations

import json
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import msgspec
from msgspec.structs import replace

from grader.execution.outcome import End, Loaded, Outcome, Parsed, frames_in
from grader.execution.student_code import StatementRef, StudentCode
from grader.plan import VARIADIC_KINDS, Function, Helper, Job, Limits
from grader.sandbox.launch import Backend
from grader.sandbox.supervisor import Stopped, Supervisor
from grader.worker import protocol

T = TypeVar("T")

_PARSING = 20.0  # seconds
_IMPORTING = 10.0  # seconds for one import: a large library is slow, and is not the student's
_FRAME_COST = 64  # bytes of the output limit, so that empty frames cannot go on for ever
# What lending costs a worker is not the student's doing. Both are well above the real cost.
_ASKING = 0.0002  # seconds for one question
_WATCHED = 2  # times the CPU limit
_PROMPTS = 10_000
# After so many statements have each used up a limit, these kinds are skipped without a try.
_PATIENCE = (
    (3, {"call"}),
    (6, {"call", "other"}),
    (9, {"call", "other", "import", "definition"}),
)

_PLAIN = {payload: Outcome(text) for text, payload in protocol.PLAIN.items()}

_outcomes = msgspec.json.Decoder(Outcome)
_loaded = msgspec.json.Decoder(Loaded)
_parsed = msgspec.json.Decoder(Parsed)
_spots = msgspec.json.Decoder(tuple[str, int])
_asks = msgspec.json.Decoder(tuple[str, str])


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
    """Only a session that `records_load_failures` adds to what is known of the sources.

    That is the one which never sees a hidden input or a lent answer.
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
        self._order: dict[str, Any] = {}
        self._substitution: Substitution | None = None
        self._excused = 0.0  # seconds of the current step that went on asking
        self._is_loaded = False
        self._has_threads = False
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
        self._is_loaded = self._has_threads = False

    def begin(
        self,
        function: Function,
        watched: dict[str, Helper] | None = None,
        aliases: dict[str, str] | None = None,
        substitution: Substitution | None = None,
    ) -> None:
        """Whatever runs next does so in a fresh namespace, with these helpers watched."""
        if self._has_threads:
            self.close()
        self._limits, self._substitution, self._is_loaded = function.limits, substitution, False
        if substitution:
            self._limits = replace(function.limits, cpu=function.limits.cpu * _WATCHED)
        self._order = {
            "file": self._sources.file_of(function.file),
            "program": function.kind == "program",
            "parameters": [
                p.name for p in function.parameters or () if p.kind not in VARIADIC_KINDS
            ],
            "lend": substitution is not None,
            "foreseen": substitution.foreseen if substitution else "",
            "patience": function.limits.load,
            "helpers": {
                name: {
                    "file": self._sources.file_of(helper.file),
                    "names": [name, aliases[name]] if aliases and name in aliases else [name],
                    "parameters": helper.parameters,
                    "any_order": helper.any_order,
                }
                for name, helper in (watched or {}).items()
            },
        }

    def refresh(self) -> None:
        self._is_loaded = False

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
        said = self._read(_outcomes, payload)
        self.close()
        end = "crash" if said.end == "returned" else said.end
        return _Lost(Outcome(end=end, error=said.error, frames=said.frames, fatal=True))

    def _connect(self) -> Supervisor:
        if self._worker is None:
            limits = self._limits
            self._worker = worker = Supervisor(self._backend, limits.memory, limits.disk)
            worker.allow(_PARSING, _PARSING, limits.output)
            worker.send(protocol.SETUP, self._sources.setup())
            kind, payload = worker.receive()
            if kind != protocol.PARSED:
                raise self._given_up(payload)
            self._sources.parsed = self._sources.parsed or self._read(_parsed, payload)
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
        units = self._sources.parsed.units.get(file, [])
        if not (units and -1 <= index < len(units)):
            raise self._worker.stop("descriptors")
        is_import = index < 0 or units[index].kind == "import"
        return max(_IMPORTING * is_import, self._limits.load)

    def _load(self, probe: str, skipped: list[StatementRef], entered: list[StatementRef]) -> Loaded:
        """`entered` ends with the statement to blame if the worker is lost."""
        worker, limits = self._connect(), self._limits
        deadline = worker.used + 2 * _IMPORTING + 5 * limits.load
        depth = 0

        def allow(seconds: float) -> None:
            seconds = min(seconds, deadline - worker.used)
            if seconds <= 0:
                raise worker.stop("timeout")
            worker.allow(seconds, seconds, limits.output)

        allow(_IMPORTING)
        worker.send(
            protocol.LOAD, json.dumps(self._order | {"probe": probe, "skip": skipped}).encode()
        )
        for _ in range(1_000_000):
            kind, payload = worker.receive()
            if kind == protocol.LOADED and not depth:
                loaded = self._read(_loaded, payload)
                self._is_loaded, self._has_threads = True, loaded.threads > 1
                return loaded
            if kind == protocol.ENTER:
                spot = self._read(_spots, payload)
                allow(self._allowance(spot))
                entered[depth:] = [spot]
                depth += 1
            elif kind == protocol.LEAVE and depth:
                depth -= 1
                if payload:
                    failure = self._read(_outcomes, payload)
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
            elif kind in (protocol.PRINTED, protocol.STDERR, protocol.PROMPT):
                worker.charge(len(payload) + _FRAME_COST)
            elif kind == protocol.GIVE_UP:
                raise self._given_up(payload)
            else:
                break
        raise worker.stop("descriptors")

    def run(
        self, jobs: Sequence[Job], limits: Limits | None = None
    ) -> Generator[list[Outcome], None, None]:
        """Each job's outcomes, up to one that is fatal. Close this to stop part-way."""
        done, owed = 0, False
        try:
            while done < len(jobs):
                if not self._is_loaded and isinstance(failure := self.load(), Outcome):
                    done += 1
                    yield [failure]
                    continue
                assert self._worker is not None
                given = limits or self._limits
                self._worker.send(
                    protocol.CASES, "\n".join([job[0] for job in jobs[done:]]).encode()
                )
                while self._is_loaded and done < len(jobs):
                    owed = True
                    _, steps, stretch = jobs[done]
                    own = given if stretch == 1 else replace(given, cpu=given.cpu * stretch)
                    outcomes = [self._step(own)]
                    while len(outcomes) < steps and not outcomes[-1].fatal:
                        outcomes.append(self._step(own))
                    if outcomes[-1].fatal:
                        outcomes[-1].stretch = stretch
                    done += 1
                    owed = done < len(jobs)
                    yield outcomes
        finally:
            if owed:
                self.close()

    def run_one(self, request: str, steps: int = 1, stretch: float = 1) -> list[Outcome]:
        (outcomes,) = self.run([(request, steps, stretch)])
        return outcomes

    def _step(self, limits: Limits) -> Outcome:
        worker = self._worker
        assert worker is not None
        worker.allow(limits.cpu, limits.wall, limits.output)
        screen: _Screen | None = None
        self._excused = 0.0
        try:
            kind, payload = worker.receive()
            if kind == protocol.OUTCOME and payload in _PLAIN:
                return _PLAIN[payload]
            while kind != protocol.OUTCOME:
                screen = screen or _Screen()
                self._aside(worker, kind, payload, screen)
                kind, payload = worker.receive()
            outcome = self._read(_outcomes, payload)
            self._has_threads |= outcome.threads
            if outcome.cpu > limits.cpu + self._excused and outcome.end != "memory":
                outcome = Outcome(end="timeout")  # it ended between two readings of the clock
            outcome.fatal = outcome.end in ("memory", "timeout", "disk")
            if outcome.fatal:
                self.close()
        except Stopped as stopped:
            outcome = self._lose(stopped)
        except _Lost as lost:
            outcome = lost.outcome
        if screen:
            screen.fill(outcome, limits)
        else:
            outcome.printed = outcome.bare = ""
            outcome.prompts = ()
        return outcome

    def _aside(self, worker: Supervisor, kind: bytes, payload: bytes, screen: _Screen) -> None:
        if kind == protocol.ASK and self._substitution:
            answer = self._substitution.lend(*self._read(_asks, payload))
            cost = (
                0.0
                if self._substitution.is_refused
                else _ASKING + (len(payload) + len(answer)) / 2e6
            )
            self._excused += cost
            self._past -= cost
            if cost:
                worker.excuse(cost)
            worker.send(protocol.ANSWER, answer)
            return
        if kind == protocol.GIVE_UP:
            raise self._given_up(payload)
        if kind == protocol.PRINTED:
            screen.parts[-1] += payload
        elif kind == protocol.PROMPT and len(screen.prompts) < _PROMPTS:
            screen.prompts.append(payload)
            screen.parts.append(bytearray())
        elif kind not in (protocol.STDERR, protocol.PROMPT, protocol.ENTER, protocol.LEAVE):
            raise worker.stop("descriptors")
        screen.size += len(payload)
        worker.charge(
            len(payload) + (_FRAME_COST if kind != protocol.PRINTED or not payload else 0)
        )


class _Screen:
    """What one step printed, in parts that its prompts divide."""

    def __init__(self) -> None:
        self.parts = [bytearray()]
        self.prompts: list[bytes] = []
        self.size = 0

    def fill(self, outcome: Outcome, limits: Limits) -> None:
        parts = [part.decode(errors="replace").replace("\r\n", "\n") for part in self.parts]
        cuts = [part.rpartition("\n") for part in parts[:-1]]
        outcome.printed = "".join(parts)
        outcome.bare = "".join([lines + end for lines, end, _ in cuts] + parts[-1:])
        outcome.prompts = tuple(
            cut[2] + prompt.decode(errors="replace")
            for cut, prompt in zip(cuts, self.prompts, strict=True)
        )
        # Which limit an endless print loop meets first depends on the machine's speed.
        if outcome.end == "timeout" and self.size > min(limits.output // 16, 100_000 * limits.cpu):
            outcome.end = "output_limit"
