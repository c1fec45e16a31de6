"""What an expression in a student's files may stand for, found without running anything."""

from __future__ import annotations

import ast
import builtins
import importlib
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from grader.source.scopes import (
    COMPREHENSIONS,
    END,
    FUNCTIONS,
    Binding,
    Position,
    Scope,
    assigned,
    start,
)
from grader.source.trees import DEFINITIONS

_MAX_DEPTH = 40  # of aliases, attributes and base classes; past it a meaning is unknown
_MAX_MEANINGS = 16
_LITERALS = (ast.Constant, ast.JoinedStr, ast.List, ast.Tuple, ast.Set, ast.Dict, *COMPREHENSIONS)
_MAKERS = {"list", "dict", "set", "frozenset", "tuple", "str", "bytes", "sorted", "input"}


class External(NamedTuple):
    """A module or a member of one that the student did not write: "math.sqrt", "builtins.len"."""

    path: str


class StudentDefined(NamedTuple):
    """Something of the student's. `base` is what super() gives in a class."""

    kind: Literal["module", "function", "class", "instance", "base"]
    scope: Scope


class Value(NamedTuple):
    """The result of an expression of the student's, which runs in `scope`."""

    node: ast.AST
    scope: Scope


class BuiltinValue(NamedTuple):
    """An object of a built-in type, such as a list."""


Meaning = External | StudentDefined | Value | BuiltinValue


class NameResolver:
    """Resolves names across a submission's files. An empty list means that nothing is known."""

    def __init__(
        self, files: Mapping[str, Sequence[ast.stmt]], main: str, watched: Collection[str]
    ) -> None:
        """`main` is the file that runs as a program, if any. `watched` are the rules' modules."""
        self._files, self._main, self._watched = files, main, watched
        self._modules: dict[str, Scope] = {}
        self._known: dict[object, list[Meaning]] = {}
        self._depth = 0
        self.classes: list[Scope] = []
        self.attributes: dict[str, list[Value]] = {}  # everything assigned to `something.name`

    def module(self, file: str) -> Scope:
        if file not in self._modules:
            tree = ast.Module(list(self._files.get(file, ())), [])
            self._modules[file] = Scope(file, tree, None, main=file == self._main)
            self._index(self._modules[file])
        return self._modules[file]

    def _index(self, module: Scope) -> None:
        pending = [(node, module) for node in module.contents()]
        while pending:
            node, scope = pending.pop()
            pending += ((part, scope) for part in scope.parts(node) if _holds_statements(part))
            if isinstance(node, DEFINITIONS):
                inner = scope.child(node)
                pending += ((part, inner) for part in inner.contents())
                if isinstance(node, ast.ClassDef):
                    self.classes.append(inner)
                for name, is_global in inner.declared.items():
                    if is_global and name in inner.bindings and name not in module.bindings:
                        last = inner.bindings[name][-1]
                        module.bindings[name] = [last._replace(after=(0, 0), node=None)]
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                for target, value, exact in assigned(node):
                    if isinstance(target, ast.Attribute):
                        source = Value(value if exact else target, scope)
                        self.attributes.setdefault(target.attr, []).append(source)

    def of(self, node: ast.AST, scope: Scope) -> list[Meaning]:
        if node not in self._known and self._depth < _MAX_DEPTH:
            self._known[node] = []
            self._depth += 1
            self._known[node] = list(dict.fromkeys(self._find(node, scope)))[:_MAX_MEANINGS]
            self._depth -= 1
        return self._known.get(node, [])

    def _find(self, node: ast.AST, scope: Scope) -> Iterable[Meaning]:
        match node:
            case ast.Name(name):
                return self.named(name, scope, start(node))
            case ast.Attribute(value, name):
                return self.members(self.of(value, scope), name)
            case ast.Lambda() | ast.FunctionDef() | ast.AsyncFunctionDef():
                return [StudentDefined("function", scope.child(node))]
            case ast.ClassDef():
                return [StudentDefined("class", scope.child(node))]
            case ast.arg() if scope.parent:
                return [StudentDefined("instance", scope.parent)]
            case ast.NamedExpr(_, value):
                return self.of(value, scope)
            case ast.Subscript(value, ast.Slice()):
                return [meaning for meaning in self.of(value, scope) if meaning == BuiltinValue()]
            case ast.Subscript(value, ast.Constant(str(name))):
                paths = self.paths(value, scope)
                if "sys.modules" in paths:
                    return self.imported(name, scope)
                tables = (path for path in paths if path == "builtins" or path.endswith("__dict__"))
                return [External(f"{path.removesuffix('.__dict__')}.{name}") for path in tables]
            case ast.Call():
                return self._result(node, scope)
        return [BuiltinValue()] if isinstance(node, _LITERALS) else []

    def paths(self, node: ast.AST, scope: Scope) -> list[str]:
        return [meaning.path for meaning in self.of(node, scope) if isinstance(meaning, External)]

    def _result(self, call: ast.Call, scope: Scope) -> Iterable[Meaning]:
        paths = self.paths(call.func, scope)
        match call.args:
            case [value, ast.Constant(str(name)), *_] if "builtins.getattr" in paths:
                return self.members(self.of(value, scope), name)
            case [ast.Constant(str(name)), *rest] if any(p.endswith(".__import__") for p in paths):
                is_deep = len(rest) > 2 or any(word.arg == "fromlist" for word in call.keywords)
                return self.imported(name if is_deep else name.partition(".")[0], scope)
            case [ast.Constant(str(name)), *_] if "importlib.import_module" in paths:
                return self.imported(name, scope)
            case [value] if "builtins.vars" in paths:
                return self.members(self.of(value, scope), "__dict__")
        if "builtins.super" in paths and scope.parent:
            return [StudentDefined("base", scope.parent)]
        if any(path.removeprefix("builtins.") in _MAKERS for path in paths):
            return [BuiltinValue()]
        makers = (
            meaning for meaning in self.of(call.func, scope) if isinstance(meaning, StudentDefined)
        )
        return [
            StudentDefined("instance", maker.scope) for maker in makers if maker.kind == "class"
        ]

    def named(self, name: str, scope: Scope, at: Position = END) -> list[Meaning]:
        holder, at = scope.holder(name, at)
        found = self._in_scope(name, holder, at)
        if found is not None:
            return found
        if name == "__builtins__":
            return [External("builtins")]
        return [External(f"builtins.{name}")] if hasattr(builtins, name) else []

    def _in_scope(self, name: str, scope: Scope, at: Position = END) -> list[Meaning] | None:
        """None if the scope does not bind the name at all."""
        bindings = scope.live(name, at)
        since = bindings[0].after if bindings else (0, 0)
        for star in reversed(scope.bindings.get("*", [])[-_MAX_MEANINGS:]):
            if since < star.after <= at:
                found = self._starred(star.module, name, scope, is_free=not bindings)
                if found is not None:
                    return found
        if not bindings:
            return None
        return [meaning for binding in bindings for meaning in self._bound(binding, scope)]

    def _starred(
        self, module: str, name: str, scope: Scope, *, is_free: bool
    ) -> list[Meaning] | None:
        for source in self.imported(module, scope):
            if isinstance(source, StudentDefined) and not name.startswith("_"):
                return self._exported(name, source.scope)
            if isinstance(source, External) and self._offers(source.path, name, scope, is_free):
                return [External(f"{source.path}.{name}")]
        return None

    def _offers(self, module: str, name: str, scope: Scope, is_free: bool) -> bool:
        package = module.partition(".")[0]
        if package in sys.stdlib_module_names and (
            module in self._watched or module in sys.modules or module in ("math", "itertools")
        ):
            # Importing is safe only because the bank, not the student, chose this module.
            try:
                real = importlib.import_module(module)
            except ImportError:
                return False
            return name in getattr(real, "__all__", vars(real)) and not name.startswith("_")
        # Its members are unknown, so it gets only a name that nothing else could have given.
        return is_free and not hasattr(builtins, name) and len(scope.bindings["*"]) == 1

    def _exported(self, name: str, module: Scope) -> list[Meaning] | None:
        key = (module, name)  # guards against files that import each other
        if key in self._known or self._depth >= _MAX_DEPTH:
            return self._known.get(key) or None
        self._known[key] = []
        self._depth += 1
        found = self._in_scope(name, module)
        self._depth -= 1
        self._known[key] = found or []
        return found

    def _bound(self, binding: Binding, scope: Scope) -> list[Meaning]:
        if binding.module:
            module = self.imported(binding.module, scope)
            return self.members(module, binding.member) if binding.member else module
        if binding.node is None:
            return []
        found = self.of(binding.node, scope) if binding.exact else []
        is_alias = isinstance(binding.node, (ast.Name, ast.Attribute, *FUNCTIONS, ast.ClassDef))
        if (is_alias and found) or isinstance(binding.node, ast.arg):
            return found
        return [*found, Value(binding.node, scope)]

    def imported(self, module: str, scope: Scope) -> list[Meaning]:
        name = module.lstrip(".")
        dots = len(module) - len(name)
        folder = scope.file.split("/")[: -max(dots, 1)]
        bases = [folder] if dots else [[], folder]
        for base in bases:
            if found := self._own_module("/".join([*base, *filter(None, name.split("."))])):
                return found
        return [] if dots else [External(name)]

    def _own_module(self, path: str) -> list[Meaning]:
        package = f"{path}/__init__.py".lstrip("/")
        for file in (package, f"{path}.py", f"{path}.ipynb"):
            if file in self._files:
                return [StudentDefined("module", self.module(file))]
        is_folder = not path or any(file.startswith(f"{path}/") for file in self._files)
        return [StudentDefined("module", self.module(package))] if is_folder else []

    def members(self, owners: Iterable[Meaning], name: str) -> list[Meaning]:
        found: list[Meaning] = []
        for owner in owners:
            if isinstance(owner, External):
                found.append(External(f"{owner.path}.{name}"))
            elif isinstance(owner, StudentDefined) and owner.kind == "module":
                inner = self._exported(name, owner.scope)
                if not inner and owner.scope.file.endswith("__init__.py"):
                    inner = self._own_module(owner.scope.file.removesuffix("__init__.py") + name)
                found += inner or []
            elif isinstance(owner, StudentDefined) and owner.kind != "function":
                lineage = self.lineage(owner.scope)[owner.kind == "base" :]
                holder = next((scope for scope in lineage if scope.live(name)), None)
                if holder:
                    found += self._in_scope(name, holder) or []
                elif owner.kind == "instance":
                    found += self._stored(name, lineage)
        return found

    def _stored(self, name: str, lineage: list[Scope]) -> Iterable[Meaning]:
        """The kinds of object that a class's methods keep in an attribute."""
        for node, scope in self.attributes.get(name, [])[:_MAX_MEANINGS]:
            if scope.parent in lineage and getattr(node, "value", True) is not None:
                yield from (each for each in self.of(node, scope) if not isinstance(each, Value))

    def bases(self, cls: Scope) -> list[Meaning]:
        nodes = getattr(cls.node, "bases", ())
        return [meaning for node in nodes for meaning in self.of(node, cls.parent or cls)]

    def lineage(self, cls: Scope) -> list[Scope]:
        """A class and those of the student's that it inherits from."""
        found = [cls]
        for scope in found:
            for base in self.bases(scope):
                if (
                    isinstance(base, StudentDefined)
                    and base.scope not in found
                    and len(found) < _MAX_DEPTH
                ):
                    found.append(base.scope)
        return found


def _holds_statements(node: ast.AST) -> bool:
    return isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case)
