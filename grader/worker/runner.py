"""Runs requests in the loaded namespace, and reports an outcome for each step."""

from __future__ import annotations

import gc
import io
import marshal
import sys
from binascii import a2b_base64, crc32
from collections.abc import Callable
from contextlib import suppress
from os import _exit
from random import seed
from time import process_time
from typing import Any

from grader.values.codec import TAKE, Unusable, encode, revive
from grader.values.standins import Code
from grader.worker import protocol
from grader.worker.call_recorder import HelperInterceptor
from grader.worker.console import Console
from grader.worker.introspect import find, probe, signature_of
from grader.worker.loader import Loader
from grader.worker.observers import MutationObserver, RecursionObserver
from grader.worker.scratch import ScratchDir, fits
from grader.worker.tracebacks import describe, fold

Outcome = dict[str, Any]
_PLAIN = ',{"dict":[]},{"dict":[]}]'  # how most requests end: no keywords, and no options
_BRIEF = 0.001  # seconds: too short to reach any limit
_RECURSION_LIMIT = 1020  # Python's usual 1000, plus the worker's own frames


def _reseed(number: int) -> None:
    seed(number)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(number)


class Runner:
    def __init__(
        self, channel: protocol.Channel, scratch: str, disk: int, setup: dict[str, Any]
    ) -> None:
        self._channel = channel
        self._console = Console(channel)
        self._console.on_endless_input = self._give_up_on_input
        self._console.open()
        self._loader = Loader(channel, self._console, setup)
        self._fits: Callable[[], bool] = lambda: fits(scratch, disk)
        self._folder = ScratchDir(scratch, setup["data"])
        self._loader.fits = lambda: not self._folder.is_in_use() or self._fits()
        self._namespace: dict[str, Any] = {}
        self._spies: HelperInterceptor | None = None
        self._file = ""
        self._own_threads = len(sys._current_frames())
        self._parameters: list[str] = []
        self._arguments: MutationObserver | None = None  # of the call that is running
        self._is_listing_calls = False
        # Seeding takes as long as a small case does. Any other use is still seeded at each load.
        texts = (*setup["files"].values(), *setup["provided"].values())
        self._may_be_random = any("random" in text for text in texts)

    def _give_up_on_input(self) -> None:
        stack, frame = [], sys._getframe()
        while frame.f_back:
            stack.append((frame, frame.f_lineno))
            frame = frame.f_back
        self._console.flush()
        frames = fold(reversed(stack), self._loader.files)
        self._channel.post(protocol.GIVE_UP, {"end": "input", "frames": frames})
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
            self._spies = HelperInterceptor(
                self._channel, order["helpers"], loader.files, order["lend"]
            )
            loader.watch = self._spies.watch
            if order.get("foreseen"):
                self._spies.lent = marshal.loads(a2b_base64(order["foreseen"]))
        sys.setrecursionlimit(_RECURSION_LIMIT)
        sys.argv = [self._file]
        self._folder.reset({}, [])
        self._console.open()
        _reseed(0)
        loader.patience = order.get("patience")
        self._namespace = {} if order["program"] else loader.load(self._file)
        loader.patience = None
        loader.preload(self._file, order["program"])
        self._tidy()
        found = probe(self._namespace, order["probe"]) if order["probe"] else {}
        self._console.flush()
        self._channel.post(protocol.LOADED, found | {"threads": self._threads()})

    def run(self, line: bytes) -> None:
        text = line.decode()
        kwargs: dict[str, Any]
        options: dict[str, Any]
        try:
            if text.endswith(_PLAIN):
                (head, args), kwargs, options = revive(text[: -len(_PLAIN)] + "]"), {}, {}
            else:
                head, args, kwargs, options = revive(text)
        except Exception as error:  # such as an array argument where NumPy cannot be imported
            self._channel.post(protocol.GIVE_UP, describe(error, ()))
            _exit(0)
        if "files" in options:
            self._folder.reset(options["files"], options["writes"])
        self._console.open(options.get("input"))
        if self._may_be_random or "random" in text:
            _reseed(crc32(line))
        if "forces" in options:
            self._trace(text, options)
        elif "steps" in options:
            self._scenario(options)
        elif "argv" in options:
            sys.argv = [self._file, *options["argv"]]
            self._step(options, self._loader.run_program, self._file)
        else:
            if self._spies:
                self._spies.begin(head, {})
            self._step(options, self._call, head, args, kwargs, options)

    def _step(self, options: dict[str, Any], action: Callable[..., Any], *args: Any) -> None:
        outcome: Outcome = {}
        depth = RecursionObserver(self._loader.files) if "depth" in options else None
        self._arguments = None
        started = process_time()
        try:
            try:
                if depth:
                    depth.start()
                value = action(*args)
            finally:
                self._tidy()
                if self._arguments:
                    self._arguments.report(outcome)
            if self._arguments and "new" in options and self._arguments.are_shared_by(value):
                outcome["shares"] = True
            outcome["value"] = encode(value, options.get("take", TAKE))
            if self._arguments and outcome["value"].startswith('{"items":'):
                self._arguments.report(outcome)  # a generator runs only while it is drawn from
        except Unusable as problem:
            outcome.update(end="unusable_value", detail=str(problem))
        except BaseException as error:
            outcome.update(describe(error, self._loader.files))
            if outcome["end"] == "breakpoint":
                sys.settrace(None)
        value = self._arguments = None
        if depth:
            outcome["depth"] = depth.stop()
        self._console.flush()
        cpu = process_time() - started
        if cpu > _BRIEF:
            outcome["cpu"] = cpu
        # The judge looks only now and then.
        may_be_full = cpu > _BRIEF or self._folder.is_in_use()
        if may_be_full and outcome.get("end") != "memory" and not self._fits():
            outcome["end"] = "disk"
        if options:
            self._add_extras(options, outcome)
        if len(sys._current_frames()) > self._own_threads:
            outcome["threads"] = True
        if len(outcome) == 1 and (common := protocol.PLAIN.get(outcome.get("value", ""))):
            self._channel.send(protocol.OUTCOME, common)
        else:
            self._channel.post(protocol.OUTCOME, outcome)

    def _add_extras(self, options: dict[str, Any], outcome: Outcome) -> None:
        if options.get("writes"):
            if "argv" in options:
                _close_files()
            outcome["files"] = {name: self._folder.read(name) for name in options["writes"]}
        if self._spies and self._is_listing_calls:
            outcome["calls"] = list(self._spies.calls.values())

    def _scope(self, options: dict[str, Any]) -> dict[str, Any]:
        """Only the names that the case uses: a student's own `list` or `sum` must not leak in."""
        own = self._namespace
        scope = {name: own[name] for name in options.get("uses", ()) if name in own}
        exec(options.get("setup", ""), scope)
        return scope

    def _call(self, name: str, args: Any, kwargs: Any, options: Any) -> Any:
        try:
            target = self._namespace[name] if "." not in name else find(self._namespace, name)
        except LookupError:
            raise NameError(f"name {name!r} is not defined", name=name) from None
        if "uses" in options:
            scope = self._scope(options)
            args = [eval(a.source, scope) if type(a) is Code else a for a in args]
            kwargs = {k: eval(a.source, scope) if type(a) is Code else a for k, a in kwargs.items()}
        self._arguments = MutationObserver([*args, *kwargs.values()], options.get("new"))
        return target(*args, **self._renamed(target, kwargs)) if kwargs else target(*args)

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
            self._step(options, perform, source)

    def _trace(self, text: str, options: dict[str, Any]) -> None:
        """One run for each of "forces": -1 as recorded, or else with that answer replaced."""
        spies = self._spies
        assert spies is not None
        table = options["answers"]
        recorded = None if table is None else {(h, key): answer for h, key, answer in table}
        call = text[: options["call_length"]] + "0]"

        for force in options["forces"]:
            answers = recorded
            if recorded is not None and force >= 0:
                answers = recorded | {tuple(table[force][:2]): {"value": options["obeys"]}}
            head, args, kwargs, _ = revive(call)
            spies.begin(head, answers)
            self._console.open(options.get("input"))
            if self._may_be_random:
                _reseed(options["seed"])
            self._is_listing_calls = force < 0
            self._step(options, self._call, head, args, kwargs, options)
        self._is_listing_calls = False


def _close_files() -> None:
    """A program that ends without closing a file still writes it."""
    for item in gc.get_objects():
        if type(item) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(Exception):
                item.flush()
