"""The worker that runs pytest, in which the code under test has only stand-ins."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import re
import sys
import threading
import warnings
from importlib import import_module
from io import FileIO
from types import ModuleType
from typing import Any
from unittest import mock

from grader.execution.worker import protocol
from grader.execution.worker.apart import patches
from grader.execution.worker.apart.expectations import Expectations
from grader.execution.worker.apart.faults import ORIGIN, Unseen
from grader.execution.worker.apart.folder import SharedFolder
from grader.execution.worker.apart.guard import Guard
from grader.execution.worker.apart.handles import far_of
from grader.execution.worker.apart.link import Link
from grader.execution.worker.apart.stand_ins import StandIns, stand_in
from grader.execution.worker.orders import SuiteOrder
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

_MEASURES = (
    *(("sys", name) for name in ("settrace", "setprofile", "addaudithook")),
    *(("time", name) for name in ("process_time", "process_time_ns")),
    ("tracemalloc", "start"),
)
_LOCKS = re.compile(rb"\b(R?Lock|(Bounded)?Semaphore|Condition)\(")


def _uses_locks(path: str) -> bool:
    with contextlib.suppress(OSError), FileIO(path) as file:
        return bool(_LOCKS.search(file.readall()))
    return False


def _in_json(path: str) -> str:
    return json.dumps(path)[1:-1]


class TestsSide(Link):
    """The tests' end of the boundary. Make it before any test is collected."""

    def __init__(self, channel: protocol.Channel, order: SuiteOrder, scratch: str) -> None:
        def located(paths: tuple[str, ...]) -> set[str]:
            return {os.path.join(scratch, *path.split("/")) for path in paths}

        self._order = order
        self._own_files, self._far_files = located(order.trusted), located(order.under_test)
        private = set() if order.are_students else located(order.private)
        folder = SharedFolder(scratch, private, is_guarded=not order.are_students)
        guard = (
            None if order.are_students else Guard(self._is_own, folder.private, holds_code=False)
        )
        super().__init__(channel, folder, guard, order.shared_modules, first_number=1)
        if order.data_sources is not None:
            self.expectations = Expectations(order.data_sources, is_enforced=True)
        self._folders: tuple[str, str] | None = None  # this side's, and the other's
        self._settings: dict[str, Any] = {}
        self._seed: int | None = None
        self._warnings: list[Any] = []
        self._levels: Any = ()
        self._random = patches.RandomState()
        self._watcher: patches.PatchWatcher | None = None
        self._minds_races = False
        self._threads: set[threading.Thread] = set()  # that have used the code in this test
        self._greet(scratch)
        own_code = [file for file in self._own_files if file.endswith(".py")]
        StandIns(self, self._is_far, self._far_files, own_code).install()
        for name in order.far_libraries:
            package, _, last = name.rpartition(".")
            sys.modules[name] = vars(import_module(package))[last] = self._far_module(name)
        if guard and order.data_sources is None:
            for module, name in _MEASURES:
                self._refuse_measuring(import_module(module), name)
            self._minds_races = any(map(_uses_locks, self._far_files))
        self._watch_patches()
        # pytest would name a test's folder after its parameters, which may be the answer.
        vars(sys.modules["_pytest.tmpdir"])["_mk_tmp"] = lambda _, factory: factory.mktemp("test")

    def _refuse_measuring(self, module: ModuleType, name: str) -> None:
        """With the reference, fail a test that would pass whatever the code did."""
        measure = getattr(module, name)

        def refused(*args: Any) -> Any:
            if self.folder.holds(sys._getframe(1).f_globals.get("__file__")):
                self.fault = self.fault or Unseen(f"{module.__name__}.{name} cannot see the code")
            return measure(*args)

        setattr(module, name, refused)

    def _refuse_racing(self) -> None:
        """Calls cross one at a time, so code that lacks the reference's locks would pass too."""
        self._threads.add(threading.current_thread())
        asyncio = sys.modules.get("asyncio")
        tasks = asyncio.all_tasks() if asyncio and asyncio._get_running_loop() else ()
        if len(self._threads - {threading.main_thread()}) > 1 or len(tasks) > 2:
            self.fault = self.fault or Unseen("its threads or tasks cannot race in the code")

    def module_for(self, name: str, theirs: Any) -> ModuleType:
        """Make a module that stands for one of the other side."""
        return stand_in(self, ModuleType(name), theirs)

    def _far_module(self, name: str) -> ModuleType:
        return self.module_for(name, self.ask("library", name))

    def _greet(self, scratch: str) -> None:
        """Learn where the other side lives. None of its code has run yet."""
        theirs, environment = self.ask("greet")
        os.environ.update({name: text for name, text in environment if theirs not in text})
        self._folders = _in_json(scratch), _in_json(theirs)
        self._random.agree()

    def _watch_patches(self) -> None:
        self._watcher = watcher = patches.PatchWatcher(self._order.imports, self.is_library)
        patcher: Any = mock._patch
        monkeypatch = sys.modules["_pytest.monkeypatch"].MonkeyPatch
        get_original, set_attribute = patcher.get_original, monkeypatch.setattr

        def watch(target: Any) -> None:
            if not far_of(target):
                watcher.watch(target)

        def before_patch(patch: Any) -> Any:
            watch(patch.getter())
            return get_original(patch)

        def before_monkeypatch(patch: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
            owner = target
            if isinstance(target, str):
                with contextlib.suppress(Exception):
                    owner = sys.modules["_pytest.monkeypatch"].resolve(target.rpartition(".")[0])
            watch(owner)
            return set_attribute(patch, target, *args, **kwargs)

        patcher.get_original, monkeypatch.setattr = before_patch, before_monkeypatch

    def _is_own(self, module: str) -> bool:
        """Say whether a module is written in one of the files that run on this side."""
        loaded = sys.modules.get(module)
        return not far_of(loaded) and getattr(loaded, "__file__", None) in self._own_files

    def _is_far(self, path: str) -> bool:
        if self._order.are_students:
            return path in self._far_files
        return self.folder.holds(path) and path not in self._own_files

    def is_expected(self, name: str) -> bool:
        return name in self._order.names

    def public_names(self, module: ModuleType) -> Any:
        """Give `import *` only what the reference would, or a student's `abs` could judge."""
        try:
            names = super().public_names(module)
        except AttributeError:
            names = [name for name in self.ask("names", module) if not name.startswith("_")]
        caller = sys._getframe(2)
        if self.guard is None or not self.folder.holds(caller.f_globals.get("__file__")):
            return names
        if caller.f_code.co_name != "<module>":  # a test is looking at the list
            return super().public_names(module)
        for statement in filter(None, self._order.names.values()):  # of the libraries' names
            exec(statement, caller.f_globals)
        return [name for name in names if self._order.names.get(name) == ""]

    def translate(self, text: str, *, is_outgoing: bool) -> str:
        """Make a path in one side's folder lead to the same place in the other's."""
        if self._folders is None:
            return text
        return text.replace(*(self._folders if is_outgoing else self._folders[::-1]))

    def note_origin(self, error: BaseException, described: Any) -> None:
        object.__getattribute__(error, "__dict__").setdefault(ORIGIN, described)

    def begin_test(self, name: str, seed: int) -> None:
        """Call this when this side's own generators have been given the seed."""
        self._seed, self.fault, self.overhead = seed, None, 0.0
        self.expectations.compares = name in self._order.comparing
        self.equality.begin_test(name)
        self._threads.clear()
        self._random.agree()

    def _log_levels(self) -> Any:
        loggers: Any = {"": logging.root, **logging.root.manager.loggerDict}
        return tuple((name, getattr(logger, "level", 0)) for name, logger in loggers.items())

    def surroundings(self) -> dict[str, Any]:
        if self._watcher is None:
            return {}
        if self._minds_races:
            self._refuse_racing()
        old, self._settings = self._settings, patches.settings(self.folder.path, self.extra_frames)
        changed: dict[str, Any] = {
            "settings": tuple(
                pair for pair in self._settings.items() if pair[1] != old.get(pair[0])
            ),
            "patches": self._watcher.patches(),
            "random": self._random.changes(),
        }
        if "logging" in self._order.imports and (levels := self._log_levels()) != self._levels:
            changed["levels"] = tuple({*levels} - {*self._levels})
            self._levels = levels
        changed = {name: part for name, part in changed.items() if part}
        if self._seed is not None:
            changed["seed"], self._seed = self._seed, None
        return changed

    def take_surroundings(self, changed: dict[str, Any]) -> None:
        if "random" in changed:
            self._random.apply(changed["random"])
        for name, stream in (("printed", sys.stdout), ("errors", sys.stderr)):
            if name in changed:
                stream.write(changed[name].decode(errors="replace"))
        for name, level, file, line, text in changed.get("logs", ()):
            logger = logging.getLogger(None if name == "root" else name)
            logger.handle(logger.makeRecord(name, level, file, line, text, (), None))
        self._warnings += changed.get("warnings", ())

    def after_answer(self) -> None:
        """A filter may turn a warning into an exception, so it waits until the turn is over."""
        waiting, self._warnings = self._warnings, []
        for text, kind, file, line in waiting:
            is_warning = isinstance(kind, type) and issubclass(kind, Warning)
            warnings.warn_explicit(text, kind if is_warning else UserWarning, file, line)
