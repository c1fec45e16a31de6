"""The worker that holds the code under test, and does what the tests' worker asks of it."""

from __future__ import annotations

import builtins
import contextlib
import logging
import marshal
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any

from grader.execution.worker import protocol
from grader.execution.worker.apart import patches
from grader.execution.worker.apart.faults import UndefinedUse
from grader.execution.worker.apart.folder import SharedFolder
from grader.execution.worker.apart.guard import Guard
from grader.execution.worker.apart.handles import far_of
from grader.execution.worker.apart.link import Link
from grader.execution.worker.apart.operations import Pairs
from grader.execution.worker.console import Console
from grader.execution.worker.loader import Loader
from grader.execution.worker.orders import SuiteOrder
from grader.execution.worker.own_builtins import keep_builtins
from grader.execution.worker.tracebacks import describe

keep_builtins(globals())

_Popen = subprocess.Popen
_PATCHABLE = {  # by a student's tests, besides the public names of what the code imports
    "builtins": ("input", "print", "open", "exit", "quit"),
    "sys": ("stdin", "stdout", "stderr", "exit"),
}


def _input(prompt: object = "", /) -> str:
    """Python's own `input`, as it is where there is no terminal."""
    if prompt != "":
        sys.stdout.write(str(prompt))
    line: str = sys.stdin.readline()
    if not line:
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")


def _evaluate(code: bytes, given: Pairs) -> tuple[Any, Pairs]:
    """Run text that the tests would not run among themselves. See `evaluation`."""
    before = {"__builtins__": vars(builtins), **dict(given)}
    names = dict(before)
    value = eval(marshal.loads(code), names)
    changed = (name for name in names if name not in before or before[name] is not names[name])
    return value, tuple((name, names[name]) for name in changed)


class _LogRelay(logging.Handler):
    def __init__(self, records: list[Any]) -> None:
        super().__init__()
        self._records = records

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(Exception):  # as `logging` forgives a bad format
            where = record.pathname, record.lineno
            self._records.append((record.name, record.levelno, *where, record.getMessage()))


class CodeSide(Link):
    """The code's end of the boundary."""

    def __init__(
        self,
        channel: protocol.Channel,
        order: SuiteOrder,
        scratch: str,
        console: Console,
        loader: Loader,
        begin_test: Callable[[int], None],
    ) -> None:
        """`begin_test` is given each test's seed."""
        private = [os.path.join(scratch, *path.split("/")) for path in order.private]
        private *= order.are_students  # or else they are the other side's
        folder = SharedFolder(scratch, private, is_guarded=order.are_students)
        guard = Guard(self._is_own, private, holds_code=True) if order.are_students else None
        super().__init__(channel, folder, guard, order.shared_modules, first_number=2)
        self._order = order
        self._private = private
        self._console = console
        self._loader = loader
        self._begin_test = begin_test
        self._is_testing = False
        self._environment = dict(os.environ)
        self._imported: set[str] = set()  # by the tests
        self._patcher = patches.Patcher(self._may_patch)
        self._random = patches.RandomState()
        self._warnings: list[Any] = []
        self._records: list[Any] = []
        self._read_attribute = self.operations["get"]
        self.operations |= {"greet": self._greet, "get": self._get, "import": self._import}
        self.operations |= {"start": self._start, "run": self._run}
        if not guard:
            self.operations |= {"library": import_module, "evaluate": _evaluate}
        console.keeps_output = True
        builtins.input = _input
        logging.root.addHandler(_LogRelay(self._records))
        warnings.simplefilter("always")
        vars(warnings)["showwarning"] = self._show_warning

    def _is_own(self, module: str) -> bool:
        return not self.is_library(module)

    def _may_patch(self, module: str, name: str) -> bool:
        if type(module) is not str or type(name) is not str:
            return False
        if self.guard is None or name in _PATCHABLE.get(module, ()):
            return True
        is_imported = module in self._order.imports and module not in _PATCHABLE
        return is_imported and bool(name) and not name.startswith("_")

    def _show_warning(self, message: Any, kind: type, file: str, line: int, *_: Any) -> None:
        self._warnings.append((str(message), kind, file, line))

    def describe(self, error: BaseException) -> Any:
        described = describe(error, self._loader.files)
        return described["end"], described["frames"]

    def surroundings(self) -> dict[str, Any]:
        printed, errors = self._console.take_output()
        changed = {"printed": printed, "errors": errors, "random": self._random.changes()}
        changed |= {"warnings": tuple(self._warnings), "logs": tuple(self._records)}
        self._warnings.clear()
        self._records.clear()
        return {name: part for name, part in changed.items() if part}

    def take_surroundings(self, changed: dict[str, Any]) -> None:
        if "seed" in changed:
            self._is_testing = True
            self._begin_test(changed["seed"])
            self._random.agree()
        for name, value in changed.get("settings", ()):
            if self.guard is None or name in ("argv", "environment", "folder"):
                with contextlib.suppress(OSError, RecursionError):
                    patches.take_setting(name, value, self.extra_frames)
        for name, level in changed.get("levels", ()):
            logging.getLogger(name).setLevel(level)
        for patch in changed.get("patches", ()):
            with contextlib.suppress(ImportError, AttributeError, TypeError):
                self._patcher.apply(*patch)
        if "random" in changed:
            self._random.apply(changed["random"])

    def _greet(self) -> tuple[str, Pairs]:
        self._random.agree()
        return self.folder.path, tuple(os.environ.items())

    def _get(self, value: Any, name: str) -> Any:
        try:
            return self._read_attribute(value, name)
        except AttributeError as error:
            # Under pytest the file would not have loaded, so no test may pass on this error.
            is_broken = type(value) is ModuleType and self._loader.defines(name)
            if is_broken and self._is_testing:
                raise UndefinedUse(error) from None
            raise

    def _require_under_test(self, path: str) -> None:
        if self.guard and (type(path) is not str or os.path.abspath(path) not in self._private):
            raise ImportError("tests may run only the files that they test")

    def _import(self, name: str, path: str, module: ModuleType | None) -> ModuleType:
        """Run a module's file as an import does, or as a reload does if there is a `module`."""
        self._require_under_test(path)
        package, is_first = name.rpartition(".")[0], name not in self._imported
        self._imported.add(name)
        if package:
            with contextlib.suppress(ImportError):
                import_module(package)
        if is_first and getattr(sys.modules.get(name), "__file__", None) == path:
            return sys.modules[name]  # another of the files has imported it
        folder, file = os.path.split(path)
        stem = os.path.splitext(file)[0]
        if stem == "__init__":
            folder, stem = os.path.split(folder)
        sys.path_importer_cache.pop(folder, None)
        found = PathFinder.find_spec(stem, [folder])
        if found is None or found.loader is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        spec: Any = spec_from_file_location(name, path, loader=found.loader)
        if file == "__init__.py":
            spec.submodule_search_locations = [os.path.dirname(path)]
        found.loader.name = name  # type: ignore[attr-defined]
        sys.modules[name] = module = module or module_from_spec(spec)
        found.loader.exec_module(module)
        if package in sys.modules:
            setattr(sys.modules[package], name.rpartition(".")[2], module)
        return module

    def _run(self, text: str, path: str, names: Pairs) -> ModuleType:
        """Run a file whole, or some text of the tests' making, as `exec` and `runpy` do."""
        self._require_under_test(path)
        module = ModuleType("")
        vars(module).update(pair for pair in names if pair[0] != "__builtins__")
        vars(module)["__builtins__"] = vars(builtins)
        previous = sys.modules.get(name := str(module.__name__))
        is_listed = name == "__main__" or previous is None
        if is_listed:
            sys.modules[name] = module
        try:
            self._loader.run_for_tests(path, None if self.guard else text, vars(module))
        finally:
            if is_listed and previous:
                sys.modules[name] = previous
        return module

    def _is_the_program(self, args: tuple[Any, ...], named: dict[str, Any]) -> bool:
        """Say whether a command only runs one of the files under test."""
        words = [] if isinstance(args[0], str) else [*map(os.fspath, args[0])]
        if far_of(args[0]) or any(far_of(part) for part in (*args[0], *named)):
            return False
        is_python = words[:1] in ([sys.executable], ["python"], ["python3"])
        is_plain = named.keys().isdisjoint(("executable", "env", "shell", "preexec_fn"))
        is_file = len(words) > 1 and os.path.abspath(words[1]) in self._private
        return len(args) == 1 and is_python and is_plain and is_file

    def _start(self, args: tuple[Any, ...], options: Pairs, files: Pairs) -> Any:
        """Start a process for the tests. `files` says where its streams are, if in files."""
        named = dict(options)
        if self.guard:
            if not self._is_the_program(args, named):
                raise PermissionError("tests may start only the program that they test")
            named["env"] = self._environment
        with contextlib.ExitStack() as stack:
            for stream, (path, position) in files:
                mode = "rb" if stream == "stdin" else "ab"
                named[stream] = stack.enter_context(open(path, mode, buffering=0))
                named[stream].seek(position)
            return _Popen(*args, **named)
