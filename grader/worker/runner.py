"""Runs requests in the loaded namespace, and reports an outcome for each step."""

from __future__ import annotations

import gc
import io
import sys
from binascii import crc32
from collections.abc import Callable
from contextlib import nullcontext, suppress
from os import _exit
from random import seed
from time import process_time
from typing import Any

from grader.worker import wire
from grader.worker.codec import TAKE, Unusable, encode, revive
from grader.worker.console import Console
from grader.worker.effects import Depth, Snapshot, mutable_parts
from grader.worker.failure import describe, fold
from grader.worker.folder import Folder, fits
from grader.worker.loader import Loader
from grader.worker.probe import find, probe, signature_of
from grader.worker.spies import Spies
from grader.worker.values import Code

Outcome = dict[str, Any]
_RECURSION_LIMIT = 1020  # Python's usual 1000, plus the worker's own frames


def _reseed(number: int) -> None:
    seed(number)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(number)


class Runner:
    def __init__(
        self, channel: wire.Channel, scratch: str, disk: int, setup: dict[str, Any]
    ) -> None:
        self._channel = channel
        self._console = Console(channel)
        self._console.on_endless_input = self._give_up_on_input
        self._console.open()
        self._loader = Loader(channel, self._console, setup)
        self._loader.fits = lambda: fits(scratch, disk)
        self._folder = Folder(scratch, setup["data"])
        self._namespace: dict[str, Any] = {}
        self._spies: Spies | None = None
        self._file = ""
        self._own_threads = len(sys._current_frames())
        self._parameters: list[str] = []

    def _give_up_on_input(self) -> None:
        stack, frame = [], sys._getframe()
        while frame.f_back:
            stack.append((frame, frame.f_lineno))
            frame = frame.f_back
        self._console.flush()
        frames = fold(reversed(stack), self._loader.files)
        self._channel.post(wire.GIVE_UP, {"end": "input", "frames": frames})
        _exit(0)

    def _threads(self) -> int:
        """The main thread and the student's."""
        return len(sys._current_frames()) - self._own_threads + 1

    def _tidy(self) -> None:
        """Undo changes to the interpreter that would break the worker or another function."""
        self._loader.restore_builtins()
        if sys.getrecursionlimit() < _RECURSION_LIMIT:
            sys.setrecursionlimit(_RECURSION_LIMIT)

    def load(self, order: dict[str, Any]) -> None:
        self._namespace.clear()
        self._file, self._parameters = order["file"], order["parameters"]
        loader = self._loader
        loader.skip = {(file, index) for file, index in order["skip"]}
        self._spies = loader.watch = None
        if order["helpers"]:
            self._spies = Spies(self._channel, order["helpers"], loader.files, order["lend"])
            loader.watch = self._spies.watch
        sys.setrecursionlimit(_RECURSION_LIMIT)
        sys.argv = [self._file]
        self._folder.reset({}, [])
        self._console.open()
        _reseed(0)
        self._namespace = {} if order["program"] else loader.load(self._file)
        loader.preload(self._file, order["program"])
        self._tidy()
        found = probe(self._namespace, order["probe"]) if order["probe"] else {}
        self._console.flush()
        self._channel.post(wire.LOADED, found | {"threads": self._threads()})

    def run(self, line: bytes) -> None:
        text = line.decode()
        try:
            request = revive(text)
        except Exception as error:  # such as an array argument where NumPy cannot be imported
            self._channel.post(wire.GIVE_UP, describe(error, ()))
            _exit(0)
        head, args, kwargs, options = request
        if "files" in options:
            self._folder.reset(options["files"], options["writes"])
        self._console.open(options.get("input"))
        _reseed(options.get("seed", 0) or crc32(line))
        if "forces" in options:
            self._trace(text, options)
        elif "steps" in options:
            self._scenario(options)
        elif "argv" in options:
            sys.argv = [self._file, *options["argv"]]
            self._step(options, lambda outcome: self._loader.run_program(self._file))
        else:
            if self._spies:
                self._spies.begin(head, {})
            self._step(options, lambda outcome: self._call(head, args, kwargs, options, outcome))

    def _step(self, options: dict[str, Any], action: Callable[[Outcome], Any]) -> None:
        outcome: Outcome = {}
        depth = Depth(self._loader.files) if "depth" in options else None
        started = process_time()
        try:
            with depth or nullcontext():
                try:
                    value = action(outcome)
                finally:
                    self._tidy()
                outcome["value"] = encode(value, options.get("take", TAKE))
        except Unusable as problem:
            outcome.update(end="unusable_value", detail=str(problem))
        except BaseException as error:
            outcome.update(describe(error, self._loader.files))
            if outcome["end"] == "breakpoint":
                sys.settrace(None)
        value = None
        self._console.flush()
        outcome["cpu"] = process_time() - started
        # The judge looks only now and then.
        if outcome.get("end") != "memory" and not self._loader.fits():
            outcome["end"] = "disk"
        if depth:
            outcome["depth"] = depth.deepest
        if options.get("writes"):
            if "argv" in options:
                _close_files()
            outcome["files"] = {name: self._folder.read(name) for name in options["writes"]}
        if self._threads() > 1:
            outcome["threads"] = True
        self._channel.post(wire.OUTCOME, outcome)

    def _scope(self, options: dict[str, Any]) -> dict[str, Any]:
        """Only the names that the case uses: a student's own `list` or `sum` must not leak in."""
        own = self._namespace
        scope = {name: own[name] for name in options.get("uses", ()) if name in own}
        exec(options.get("setup", ""), scope)
        return scope

    def _call(self, name: str, args: Any, kwargs: Any, options: Any, outcome: Outcome) -> Any:
        try:
            target = find(self._namespace, name)
        except LookupError:
            raise NameError(f"name {name!r} is not defined", name=name) from None
        if "uses" in options:
            scope = self._scope(options)
            args = [eval(a.source, scope) if type(a) is Code else a for a in args]
            kwargs = {k: eval(a.source, scope) if type(a) is Code else a for k, a in kwargs.items()}
        values = [*args, *kwargs.values()]
        before = Snapshot(values)
        parts = mutable_parts(values) if "new" in options else None
        try:
            result = target(*args, **(self._renamed(target, kwargs) if kwargs else kwargs))
        finally:
            self._tidy()
            if changed := before.changes():
                outcome["changed"] = changed
        is_shallow = options.get("new") == "shallow"
        if parts and parts.keys() & ({id(result)} if is_shallow else mutable_parts(result)):
            outcome["shares"] = True
        return result

    def _renamed(self, target: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
        """Keywords as the student spells them: renaming a parameter is allowed."""
        signature = signature_of(target)[0]
        own = signature.parameters if signature else {}
        plain = [p.name for p in own.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        spelled = dict(zip(self._parameters, plain, strict=False))
        return {k if k in own else spelled.get(k, k): value for k, value in kwargs.items()}

    def _scenario(self, options: dict[str, Any]) -> None:
        if self._spies:
            self._spies.begin("", {})
        scope: dict[str, Any] = {}

        def perform(source: str) -> Any:
            if not scope:
                scope.update(self._scope(options))
            try:
                code = compile(source, "<case>", "eval", dont_inherit=True)
            except SyntaxError:
                code = compile(source, "<case>", "exec", dont_inherit=True)
            return eval(code, scope)

        for source in options["steps"]:
            self._step(options, lambda outcome, source=source: perform(source))  # type: ignore[misc]

    def _trace(self, text: str, options: dict[str, Any]) -> None:
        """One run for each of "forces": -1 as recorded, or else with that answer replaced."""
        spies = self._spies
        assert spies is not None
        table = options["answers"]
        recorded = None if table is None else {(h, key): answer for h, key, answer in table}
        call = text[: options["call_length"]] + "0]"

        def traced(outcome: Outcome, force: int) -> Any:
            answers = recorded
            if recorded is not None and force >= 0:
                answers = recorded | {tuple(table[force][:2]): {"value": options["obeys"]}}
            head, args, kwargs, _ = revive(call)
            spies.begin(head, answers)
            try:
                return self._call(head, args, kwargs, options, outcome)
            finally:
                if force < 0:
                    outcome["calls"] = list(spies.calls.values())

        for force in options["forces"]:
            self._console.open(options.get("input"))
            _reseed(options["seed"])
            self._step(options, lambda outcome, force=force: traced(outcome, force))  # type: ignore[misc]


def _close_files() -> None:
    """A program that ends without closing a file still writes it."""
    for item in gc.get_objects():
        if type(item) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(Exception):
                item.flush()
