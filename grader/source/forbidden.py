"""Find what a bank forbids in a function and in all of the student's code that it reaches.

This reads syntax trees and runs nothing. A false accusation is worse than a miss, so where a name
might be the student's own, it is.
"""

from __future__ import annotations

import ast
import builtins
import collections
import io
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from grader.source.resolver import (
    BuiltinValue,
    External,
    Meaning,
    NameResolver,
    StudentDefined,
    Value,
)
from grader.source.scopes import COMPREHENSIONS, FUNCTIONS, Scope, imported
from grader.source.trees import parse_if_valid

MAX_BREACHES = 20
_CONSTRUCTS = {
    "For": ("a for loop", {"loops", "for"}),
    "AsyncFor": ("a for loop", {"loops", "for"}),
    "While": ("a while loop", {"loops", "while"}),
    "ListComp": ("a list comprehension", {"loops", "comprehensions"}),
    "SetComp": ("a set comprehension", {"loops", "comprehensions"}),
    "DictComp": ("a dict comprehension", {"loops", "comprehensions"}),
    "GeneratorExp": ("a generator expression", {"loops", "comprehensions"}),
    "If": ("an if statement", {"if"}),
    "IfExp": ("an if expression", {"if"}),
    "Lambda": ("a lambda", {"lambda"}),
    "Try": ("a try statement", {"try"}),
    "TryStar": ("a try statement", {"try"}),
    "Global": ("a global statement", {"global"}),
    "Slice": ("a slice", {"slices"}),
}
_COMMON_METHODS = {
    name for kind in (list, dict, set, str, collections.deque, io.StringIO) for name in dir(kind)
}
_ALSO_NOUNS = {"count", "index", "items", "keys", "values", "title", "center", "format", "reverse"}
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_MAX_EVALUATED = 10_000  # characters


class ForbiddenUse(NamedTuple):
    """One use of something forbidden."""

    file: str
    line: int
    what: str  # "sorted", "the method .sort()", "the module itertools", "a for loop", ...
    inside: str  # the student's function that holds the line; empty at the top level


def breaches(
    files: Mapping[str, Sequence[ast.stmt]],
    file: str,
    function: str,
    *,
    names: Collection[str] = (),
    methods: Collection[str] = (),
    imports: Collection[str] = (),
    constructs: Collection[str] = (),
    stop_at: Collection[str] = (),
) -> list[ForbiddenUse]:
    """Where `function` breaks the rules. An empty `function` is the file run as a program."""
    if not (names or methods or imports or constructs):
        return []
    watched = {*imports, *(name.rpartition(".")[0] for name in names)}
    meanings = NameResolver(files, "" if function else file, watched)
    rules = _Rules(names, {method.lstrip(".") for method in methods}, imports, constructs)
    search = _Search(meanings, rules, function, {*stop_at} - {function})
    return sorted(search.run(meanings.module(file)))[:MAX_BREACHES]


class _Rules(NamedTuple):
    names: Collection[str]
    methods: Collection[str]
    imports: Collection[str]
    constructs: Collection[str]

    def against(self, path: str) -> Iterable[str]:
        """What is forbidden about using "builtins.sorted", "math" or "math.sqrt"."""
        owner, _, last = path.rpartition(".")
        for name in self.names:
            # A rule against max is not about sys.float_info.max, nor format about str.format.
            is_member = "." in owner and (hasattr(builtins, last) or owner.startswith("builtins."))
            if name in (path, path.removeprefix("builtins.")) or (name == last and not is_member):
                yield name
        for module in self.imports:
            if f"{path}.".startswith(f"{module}.") and owner != "builtins":
                yield f"the module {module}"


class _Search:
    """Walks the code that one function reaches, each part once and without recursion."""

    def __init__(
        self, meanings: NameResolver, rules: _Rules, entry: str, stop_at: set[str]
    ) -> None:
        self.meanings, self.rules, self.entry, self.stop_at = meanings, rules, entry, stop_at
        self.found: set[ForbiddenUse] = set()
        self.pending: list[tuple[ast.AST, Scope, ast.AST]] = []  # the last is the calling unit
        self.seen: set[ast.AST] = set()
        self.labels: dict[ast.AST, str] = {}  # names of lambdas
        self.called: set[ast.AST] = set()  # expressions whose value is called
        self.mentioned: set[ast.AST] = set()  # those that are only looked at: isinstance(x, C)
        self.calls: dict[ast.AST, list[tuple[ast.AST, ForbiddenUse]]] = {}
        self.made: dict[Scope, None] = {}  # the classes that the reached code makes objects of
        self.guessed: set[str] = set()  # attributes read from objects of unknown class

    def run(self, module: Scope) -> set[ForbiddenUse]:
        if self.entry:
            first, *rest = self.entry.split(".")
            entries = self.meanings.named(first, module)
            for name in rest:
                entries = self.meanings.members(entries, name)
            for entry in entries:
                self._begin(entry, module)
        else:
            self._enter(module)
        while self.pending:
            while self.pending:
                self._visit(*self.pending.pop())
            self._follow_guesses()
        if "recursion" in self.rules.constructs:
            self.found.update(_in_cycles(self.calls))
        return self.found

    def _begin(self, entry: Meaning, module: Scope) -> None:
        if isinstance(entry, External):  # mySort = sorted
            for binding in module.live(self.entry.partition(".")[0])[:1]:
                for what in self.rules.against(entry.path):
                    self.found.add(ForbiddenUse(module.file, binding.after[0], what, self.entry))
        elif isinstance(entry, Value):
            self.labels[entry.node] = self.entry
        elif isinstance(entry, StudentDefined):
            self.stop_at.discard(entry.scope.name)
            if isinstance(entry.scope.node, ast.Lambda):
                self.labels[entry.scope.node] = self.entry
            if entry.kind == "class":
                for cls in self.meanings.lineage(entry.scope):
                    for name in cls.bindings:
                        self._reach(self.meanings.members([entry], name))
        self._reach([entry])

    def _queue(self, nodes: Iterable[ast.AST], scope: Scope, unit: ast.AST) -> None:
        for node in nodes:
            if node not in self.seen:
                self.seen.add(node)
                self.pending.append((node, scope, unit))

    def _is_stopped(self, scope: Scope) -> bool:
        owner = scope.name.rpartition(".")[0]
        is_sibling = self.entry == owner or self.entry.startswith(f"{owner}.")
        return scope.name in self.stop_at or (owner in self.stop_at and not is_sibling)

    def _enter(self, scope: Scope) -> None:
        if self._is_stopped(scope):
            return
        self._queue(scope.contents(), scope, scope.node)
        if scope.parent:
            self._queue(scope.parent.parts(scope.node), scope.parent, scope.parent.node)
            self._check_construct(scope.node, scope, scope.node)

    def _reach(self, meanings: Iterable[Meaning]) -> None:
        for meaning in meanings:
            if isinstance(meaning, Value) and meaning.scope.in_order:
                self._queue([meaning.node], meaning.scope, meaning.node)
            elif isinstance(meaning, StudentDefined) and meaning.kind == "function":
                self._enter(meaning.scope)
            elif isinstance(meaning, StudentDefined) and meaning.kind == "class":
                self._make(meaning)

    def _make(self, cls: StudentDefined) -> None:
        if cls.scope in self.made or self._is_stopped(cls.scope):
            return
        self.made[cls.scope] = None
        # Operators run with no call in sight. Those of the class under test have their own marks.
        is_helper = not self.entry.startswith(f"{cls.scope.name}.")
        for scope in self.meanings.lineage(cls.scope):
            if scope.parent:
                parts = scope.parent.parts(scope.node)
                self.mentioned.update(getattr(scope.node, "bases", ()))
                self._queue(parts, scope.parent, scope.node)
            for name in scope.bindings:
                is_operator = name.startswith("__") and name not in ("__repr__", "__str__")
                if name in _CONSTRUCTORS or (is_helper and is_operator and name.endswith("__")):
                    self._reach(self.meanings.members([cls], name))

    def _follow_guesses(self) -> None:
        for name in sorted(self.guessed):
            owners = [cls for cls in self.meanings.classes if name in cls.bindings]
            if len(owners) > 1 or name in _COMMON_METHODS:
                helpers = (cls for cls in owners if not self.entry.startswith(f"{cls.name}."))
                owners = [cls for cls in helpers if cls in self.made]
            self._reach(
                self.meanings.members([StudentDefined("class", cls) for cls in owners], name)
            )

    def _breach(self, what: str, node: ast.AST, scope: Scope, unit: ast.AST) -> ForbiddenUse:
        inside = self.labels.get(unit) or scope.name
        return ForbiddenUse(scope.file, getattr(node, "lineno", 1), what, inside)

    def _check_construct(self, node: ast.AST, scope: Scope, unit: ast.AST) -> None:
        what, kinds = _CONSTRUCTS.get(type(node).__name__, ("", set()))
        match node:
            case ast.If(ast.Compare(ast.Name("__name__"))):
                return
        if not kinds.isdisjoint(self.rules.constructs):
            self.found.add(self._breach(what, node, scope, unit))
        if "if" in self.rules.constructs and isinstance(node, COMPREHENSIONS):
            for test in (test for clause in node.generators for test in clause.ifs):
                self.found.add(self._breach("an if in a comprehension", test, scope, unit))

    def _visit(self, node: ast.AST, scope: Scope, unit: ast.AST) -> None:
        self._check_construct(node, scope, unit)
        match node:
            case ast.Name(_, ast.Load()) | ast.Subscript(_, ast.Constant(str()), ast.Load()):
                self._use(node, scope, unit)
            case ast.Attribute(owner, name, context):
                self.mentioned.add(owner)
                if isinstance(context, ast.Load):
                    self._use(node, scope, unit)
                    self._attribute(node, owner, name, scope, unit)
            case ast.Call():
                self._call(node, scope, unit)
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope, unit)
            case ast.Assign([ast.Name()], ast.Lambda()):
                return  # like a def, it counts once it is used
            case ast.Lambda():
                self._queue(scope.child(node).contents(), scope.child(node), unit)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return
        if isinstance(node, COMPREHENSIONS):
            self._queue(scope.child(node).contents(), scope.child(node), unit)
        self._queue(scope.parts(node), scope, unit)

    def _use(self, node: ast.AST, scope: Scope, unit: ast.AST) -> None:
        meanings = self.meanings.of(node, scope)
        for meaning in meanings:
            if isinstance(meaning, External):
                for what in self.rules.against(meaning.path):
                    self.found.add(self._breach(what, node, scope, unit))
                match node, meaning.path.split("."):  # s = list.sort, and later s(x)
                    case ast.Name(), ["builtins", _, method] if method in self.rules.methods:
                        self.found.add(self._breach(f"the method .{method}()", node, scope, unit))
            elif isinstance(meaning, StudentDefined | Value):
                target = meaning.node if isinstance(meaning, Value) else meaning.scope.node
                if isinstance(target, ast.Lambda) and not meaning.scope.name:
                    self.labels.setdefault(target, getattr(node, "id", ""))
                if node in self.called:
                    breach = self._breach("recursion", node, scope, unit)
                    self.calls.setdefault(unit, []).append((target, breach))
        if node in self.mentioned:
            meanings = [meaning for meaning in meanings if not isinstance(meaning, StudentDefined)]
        self._reach(meanings)

    def _attribute(
        self, node: ast.AST, owner: ast.AST, name: str, scope: Scope, unit: ast.AST
    ) -> None:
        owners = [each for each in self.meanings.of(owner, scope) if not isinstance(each, Value)]
        if not owners:
            self.guessed.add(name)
        if name in self.rules.methods and self._is_method(node, owners, name):
            breach = self._breach(f"the method .{name}()", node, scope, unit)
            line = node.end_lineno if isinstance(node, ast.Attribute) else None
            self.found.add(breach._replace(line=line or breach.line))

    def _is_method(self, node: ast.AST, owners: Sequence[Meaning], name: str) -> bool:
        """Whether an attribute is surely a method that the student did not write."""
        is_theirs = name in self.meanings.attributes or any(
            name in cls.bindings for cls in self.meanings.classes
        )
        if not owners:
            is_verb = name in _COMMON_METHODS and name not in _ALSO_NOUNS
            return not is_theirs and (node in self.called or is_verb)
        for owner in owners:
            if isinstance(owner, External):
                last = owner.path.rpartition(".")[2]
                if not (
                    owner.path.startswith("builtins.") or last[:1].isupper() or last == "deque"
                ):
                    return False  # os.path.join is a function
            elif isinstance(owner, StudentDefined):
                lineage = self.meanings.lineage(owner.scope)
                bases = (base for cls in lineage for base in self.meanings.bases(cls))
                if not any(isinstance(base, External) for base in bases):
                    return False
                if any(name in cls.bindings for cls in lineage[owner.kind == "base" :]):
                    return False
                if name in self.meanings.attributes:
                    return False
        return node in self.called or name in _COMMON_METHODS or BuiltinValue() in owners

    def _call(self, call: ast.Call, scope: Scope, unit: ast.AST) -> None:
        paths = {path.removeprefix("builtins.") for path in self.meanings.paths(call.func, scope)}
        self.called.add(call.func)
        self.called.update(word.value for word in call.keywords if word.arg == "key")
        # In `f = memoize(f)`, calling the new f calls the old one.
        if paths & {"map", "filter", "functools.reduce"} or call is unit:
            self.called.update(call.args[:1])
        if paths & {"isinstance", "issubclass", "super"}:
            for argument in call.args:
                self.mentioned.update([argument, *getattr(argument, "elts", ())])
        for meaning in self.meanings.of(call.func, scope):
            match meaning:  # f = x.count, and later f(3)
                case Value(ast.Attribute(owner, name) as alias, home):
                    self.called.add(alias)
                    self._attribute(alias, owner, name, home, unit)
        self._use(call, scope, unit)
        match call.args:
            case [owner, ast.Constant(str(name)), *_] if "getattr" in paths:
                self._attribute(call, owner, name, scope, unit)
            case [ast.Constant(str(name)), *_] if "operator.methodcaller" in paths:
                self.called.add(call)
                self._attribute(call, call, name, scope, unit)
            case [ast.Constant(str(source)), *_] if paths & {"eval", "exec"}:
                if tree := _evaluated(source, call):
                    # Names that it binds are its own, as they are in a function.
                    inner = scope.child(tree)
                    self._queue(inner.contents(), inner, unit)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope, unit: ast.AST) -> None:
        for alias, (_, module, member) in zip(node.names, imported(node), strict=True):
            found = self.meanings.imported(module if member else alias.name, scope)
            if member:
                found = [*found, *self.meanings.members(found, member)]
            for meaning in found:
                if (
                    isinstance(meaning, StudentDefined)
                    and meaning.kind == "module"
                    and not self.entry
                ):
                    self._enter(meaning.scope)
                elif isinstance(meaning, External) and scope.in_function:
                    for what in self.rules._replace(names=()).against(meaning.path):
                        self.found.add(self._breach(what, node, scope, unit))


def _evaluated(source: str, call: ast.Call) -> ast.Module | None:
    """The code in a constant string, placed at the call that runs it."""
    tree = parse_if_valid(source.strip()) if len(source) <= _MAX_EVALUATED else None
    if tree is None:
        return None
    for node in ast.walk(tree):
        ast.copy_location(node, call)
        if hasattr(node, "end_col_offset"):
            vars(node).update(end_lineno=call.lineno, end_col_offset=call.col_offset)
    return tree


def _in_cycles(
    calls: Mapping[ast.AST, list[tuple[ast.AST, ForbiddenUse]]],
) -> Iterable[ForbiddenUse]:
    """The calls that can lead back to their caller, by Kosaraju's algorithm."""
    callers: dict[ast.AST, list[ast.AST]] = {}
    order = []
    seen = set()
    pending = [(unit, False) for unit in calls]
    while pending:
        unit, is_done = pending.pop()
        if is_done:
            order.append(unit)
        elif unit not in seen:
            seen.add(unit)
            pending.append((unit, True))
            for callee, _ in calls.get(unit, ()):
                callers.setdefault(callee, []).append(unit)
                pending.append((callee, False))
    component: dict[ast.AST, ast.AST] = {}
    for root in reversed(order):
        members = [root]
        while members:
            if (unit := members.pop()) not in component:
                component[unit] = root
                members += callers.get(unit, ())
    for unit, made in calls.items():
        if isinstance(unit, FUNCTIONS):
            yield from (breach for callee, breach in made if component[callee] is component[unit])
