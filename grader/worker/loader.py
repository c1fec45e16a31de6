"""Fresh namespaces from a submission's units. A unit that fails is reported and skipped."""

from __future__ import annotations

import builtins
import contextlib
import gc
import importlib
import marshal
import os
import sys
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from grader.analysis import fast_compile, statements
from grader.analysis.forbidden import breaches
from grader.analysis.recovery.parse import BrokenCode, parse
from grader.analysis.statements import Statement
from grader.worker import protocol
from grader.worker.console import Console, forbid_windows
from grader.worker.naps import Naps
from grader.worker.tracebacks import describe

Namespace = dict[str, Any]
_NEVER_PRELOADED = {"antigravity", "this", "pdb", "turtle", "tkinter"}


def _module_name(file: str) -> str:
    return file.rpartition(".")[0].replace("/", ".").removesuffix(".__init__")


class Loader:
    """Also the import system's finder and loader for the student's and the course's modules."""

    def __init__(self, channel: protocol.Channel, console: Console, setup: dict[str, Any]) -> None:
        self._channel = channel
        self._console = console
        self.files: dict[str, str] = setup["files"]
        self._cells: dict[str, list[int]] = setup["cells"]
        self._provided: dict[str, str] = setup["provided"]
        self._modules = {
            name: file
            for file in (*self.files, *self._provided)
            if (name := _module_name(file)).partition(".")[0] not in sys.stdlib_module_names
            or file != setup["main"]
        }
        self._packages = {
            name[:at] for name in self._modules for at, c in enumerate(name) if c == "."
        }
        self._units: dict[str, list[Statement]] = {}
        self._inner_imports: dict[str, dict[str, list[str]]] = {}
        self._imported: list[str] = []
        self._builtins = dict(vars(builtins))
        self._built_in_order = [*self._builtins.values()]
        self._naps = Naps()
        self.patience: float | None = None  # seconds of sleep for one statement, during a load
        self.skip: set[tuple[str, int]] = set()
        self.fits: Callable[[], bool] = lambda: True  # whether the folder is within its limit
        self.watch: Callable[[str, Namespace], None] | None = None
        if setup["compiled"]:
            saved, self._inner_imports = marshal.loads(a2b_base64(setup["compiled"]))
            self._units = {
                file: [Statement(*unit) for unit in found] for file, found in saved.items()
            }
            channel.post(protocol.PARSED, {})
        else:
            gc.disable()  # a syntax tree is many objects, and none of them is garbage
            channel.post(protocol.PARSED, self._compile(setup["rules"]))
            gc.enable()
        if any("tkinter" in code or "turtle" in code for code in self.files.values()):
            forbid_windows()
        sys.meta_path.insert(0, self)

    def _compile(self, rules: dict[str, dict[str, Any]]) -> dict[str, Any]:
        """Everything that can be known without running: no student code can have forged it."""
        broken: dict[str, list[BrokenCode]] = {}
        trees = {}
        for file, code in self.files.items():
            cells = self._cells.get(file, ())
            if not rules and not cells and (quick := fast_compile.build(code, file)):
                (self._units[file], trees[file]), broken[file] = quick, []
            else:
                self._units[file], broken[file], trees[file] = statements.build(code, file, cells)
            self._inner_imports[file] = statements.inner_imports(code, trees[file])
        saved = {file: [tuple(unit) for unit in found] for file, found in self._units.items()}
        return {
            "units": {file: [unit[:4] for unit in found] for file, found in self._units.items()},
            "broken": {file: errors[:200] for file, errors in broken.items()},
            "breaches": {name: breaches(trees, **rule) for name, rule in rules.items()},
            "compiled": b2a_base64(marshal.dumps((saved, self._inner_imports))).decode(),
        }

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._modules and name not in self._packages:
            return None
        is_package = name in self._packages or self._modules[name].endswith("/__init__.py")
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self._imported.append(module.__name__)
        file = self._modules.get(module.__name__)
        if file is None:
            return
        module.__file__ = os.path.abspath(file)
        if file in self._provided:
            code = compile(self._provided[file], f"<course {file}>", "exec", dont_inherit=True)
            exec(code, vars(module))
        else:
            self._execute(file, vars(module))

    def _fresh(self, name: str, file: str) -> Namespace:
        while self._imported:
            sys.modules.pop(self._imported.pop(), None)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = os.path.abspath(file)
        self._imported.append(name)
        return vars(module)

    def load(self, file: str) -> Namespace:
        name = _module_name(file)
        usable = self._modules.get(name) == file and name.isidentifier() and name != "__main__"
        namespace = self._fresh(name if usable else "submission", file)
        self._execute(file, namespace)
        return namespace

    def preload(self, file: str, program: bool) -> None:
        """Import what the cases will, so that a slow library is not charged to one of them."""
        code = self.files[file]
        wanted = [name for names in self._inner_imports[file].values() for name in names]
        if program:
            imports = (u.code.co_names for u in self._units[file] if u.code and u.kind == "import")
            wanted += [names[0] for names in imports if names]
        if "numpy" in code and "random" in code:
            wanted.append("numpy.random")  # so that it can be seeded
        for name in dict.fromkeys(wanted):
            skipped = name in _NEVER_PRELOADED or (program and name in self._modules)
            if skipped or name in sys.modules or (file, -1) in self.skip:
                continue
            self._channel.post(protocol.ENTER, [file, -1])
            with contextlib.suppress(BaseException):
                importlib.import_module(name)
            self._console.flush()
            self._channel.send(protocol.LEAVE)

    def run_program(self, file: str) -> None:
        """As `python file` would, but an absent module or a broken definition waits for a use."""
        namespace = self._fresh("__main__", file)
        for unit in self._units[file]:
            if unit.code is None:
                if not unit.names:
                    raise SyntaxError(f"line {unit.first} cannot be run")
                continue
            try:
                exec(unit.code, namespace)
            except ImportError:
                if unit.kind != "import":
                    raise

    def _execute(self, file: str, namespace: Namespace) -> None:
        import_failed = False
        for index, unit in enumerate(self._units[file]):
            if self.watch and unit.kind != "safe":  # a safe one can bind no alias
                self.watch(file, namespace)
            if unit.code is None:
                # The broken definition was meant to replace an earlier one, often the starter's
                # stub. In a notebook the earlier one stays, as it does in Jupyter.
                if unit.names and file not in self._cells:
                    namespace.pop(unit.names[0], None)
            elif unit.kind == "safe":
                exec(unit.code, namespace)
            elif (file, index) not in self.skip:
                self._channel.post(protocol.ENTER, [file, index])
                failure = self._attempt(unit.code, namespace)
                if failure and import_failed and failure["error"]["name"]:
                    failure = self._without_annotations(file, unit, namespace, failure)
                import_failed |= bool(failure) and unit.kind == "import"
                if not (failure and failure["end"] == "memory") and not self.fits():
                    failure = {"end": "disk"}
                self._console.flush()
                if failure:
                    self._channel.post(protocol.LEAVE, failure)
                else:
                    self._channel.send(protocol.LEAVE)
        if self.watch:
            self.watch(file, namespace)

    def restore_builtins(self) -> None:
        """The worker shares them with the student's code."""
        current = builtins.__dict__
        if [*current.values()] != self._built_in_order:  # far quicker than comparing the dicts
            current.update(self._builtins)
            self._built_in_order = [*current.values()]

    def _attempt(self, code: Any, namespace: Namespace) -> dict[str, Any] | None:
        try:
            outer, self._naps.room = self._naps.room, self.patience
            try:
                exec(code, namespace)
            finally:
                self._naps.room = outer
                self.restore_builtins()
        except BaseException as error:
            return describe(error, self.files)
        return None

    def _without_annotations(
        self, file: str, unit: Statement, namespace: Namespace, failure: dict[str, Any]
    ) -> dict[str, Any] | None:
        """Naming an absent module in an annotation is not really using it."""
        if unit.kind == "definition":
            for piece in parse(self.files[file], file, self._cells.get(file, ())):
                if not isinstance(piece, BrokenCode) and statements.first_line(piece) == unit.first:
                    lazy = statements.compile_statement(piece, file, statements.LAZY_ANNOTATIONS)
                    return self._attempt(lazy, namespace)
        return failure
