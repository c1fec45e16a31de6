"""Python's scoping rules, applied to a student's syntax trees: what binds a name, and where."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.source.main_guard import known_truth

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Position = tuple[int, int]
END: Position = (1 << 62, 0)
_MAX_BINDINGS = 16  # followed for one use of a name
_LEAVES = (ast.Return, ast.Raise, ast.Break, ast.Continue)


class Binding(NamedTuple):
    """One place that gives a name its value. With no node and no module, the value is unknown."""

    after: Position
    sure: bool  # not under a condition, so it replaces all earlier ones
    node: ast.AST | None = None  # a definition, an expression, a `del` or a method's `self`
    module: str = ""  # as imported, with any leading dots
    member: str = ""  # from module import member
    exact: bool = True  # the name is the expression's value, not some part or result of it


class Scope:
    """A module, class, function or comprehension."""

    def __init__(self, file: str, node: ast.AST, parent: Scope | None, *, main: bool) -> None:
        self.file, self.node, self.parent, self.main = file, node, parent, main
        self.module: Scope = parent.module if parent else self
        self.in_order = isinstance(node, ast.Module | ast.ClassDef)
        self.name: str = parent.name if parent else ""
        own = getattr(node, "name", "")
        if own and not (parent and parent.in_function):
            self.name = f"{self.name}.{own}" if self.name else own
        self.in_function: bool = isinstance(node, FUNCTIONS) or bool(parent and parent.in_function)
        self.bindings: dict[str, list[Binding]] = {}
        self.declared: dict[str, bool] = {}  # True for global, False for nonlocal
        self._children: dict[ast.AST, Scope] = {}
        self._collect()

    def child(self, node: ast.AST) -> Scope:
        if node not in self._children:
            self._children[node] = Scope(self.file, node, self, main=self.main)
        return self._children[node]

    def live(self, name: str, at: Position = END) -> list[Binding]:
        """The bindings that may be in force at a position, latest first."""
        bindings = self.bindings.get(name, [])
        if not self.in_order:
            return bindings[:_MAX_BINDINGS]
        end = bisect_right(bindings, at, key=lambda binding: binding.after)
        found = []
        for binding in reversed(bindings[max(0, end - _MAX_BINDINGS) : end]):
            if not isinstance(binding.node, ast.Del):
                found.append(binding)
            if binding.sure:
                break
        return found

    def holder(self, name: str, at: Position) -> tuple[Scope, Position]:
        """The scope in which a name is looked up, and how far that scope has run by then."""
        scope = self
        while scope.parent is not None:
            if scope.declared.get(name):
                return self.module, END
            is_visible = scope is self or not scope.in_order
            if is_visible and name not in scope.declared and scope.live(name, at):
                break
            if isinstance(scope.node, FUNCTIONS):
                at = END
            scope = scope.parent
        return scope, at

    def contents(self) -> list[ast.AST]:
        """The nodes that run directly in this scope."""
        node = self.node
        if isinstance(node, COMPREHENSIONS):
            first, *rest = node.generators
            results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            return [first.target, *first.ifs, *rest, *results]
        body = getattr(node, "body", [])
        return list(_until_exit(body)) if isinstance(body, list) else [body]

    def parts(self, node: ast.AST) -> list[ast.AST]:
        """The children of a node that run in this scope: no inner bodies, hints or dead code."""
        match node:
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):  # pasted data can be vast
                return [item for item in items if not isinstance(item, ast.Constant)]
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
                return [*getattr(node, "decorator_list", ()), *defaults]
            case ast.ClassDef():
                return [*node.decorator_list, *node.bases, *node.keywords]
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return [node.generators[0].iter]
            case ast.AnnAssign():
                return [node.target, node.value] if node.value else []
            case ast.If(test, body, orelse) if (known := self._truth(test)) is not None:
                return list(_until_exit(body if known else orelse))
        found: list[ast.AST] = []
        for _, value in ast.iter_fields(node):
            values = _until_exit(value) if isinstance(value, list) else [value]
            found += (item for item in values if isinstance(item, ast.AST))
        return found

    def _truth(self, test: ast.expr) -> bool | None:
        return known_truth(test, main=self.main)

    def _bind(self, name: str, binding: Binding) -> None:
        self.bindings.setdefault(name, []).append(binding)

    def _collect(self) -> None:
        if isinstance(self.node, FUNCTIONS):
            self._bind_parameters(self.node)
        values: dict[ast.AST, tuple[Position, ast.expr, bool]] = {}
        pending = [(node, True) for node in self.contents()]
        while pending:
            node, sure = pending.pop()
            match node:
                case ast.Name(name, ast.Store()):
                    after, value, exact = values.get(node, (_end(node), None, False))
                    self._bind(name, Binding(after, sure, value, exact=exact))
                case ast.Name(name, ast.Del() as deletion):
                    self._bind(name, Binding(_end(node), sure, deletion))
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                    self._bind(name, Binding(_end(node), sure, node))
                case ast.Import() | ast.ImportFrom():
                    for name, module, member in imported(node):
                        self._bind(name, Binding(_end(node), sure, None, module, member))
                case ast.Call(
                    ast.Attribute(attr="run_line_magic"),
                    [ast.Constant("run"), ast.Constant(str(arguments))],
                ):  # a notebook's %run gives names as a star import does
                    self._bind("*", Binding(_end(node), sure, None, _run_module(arguments), "*"))
                case ast.Global(names) | ast.Nonlocal(names):
                    self.declared.update(dict.fromkeys(names, isinstance(node, ast.Global)))
                case (
                    ast.ExceptHandler(name=str(name))
                    | ast.MatchAs(name=str(name))
                    | ast.MatchStar(name=str(name))
                    | ast.MatchMapping(rest=str(name))
                ):
                    self._bind(name, Binding(start(node), False))
                case ast.AnnAssign(ast.Name(name), value=None) if not self.in_order:
                    self._bind(name, Binding(start(node), False))
                case ast.Assign() | ast.AnnAssign() | ast.NamedExpr() | ast.AugAssign():
                    for target, source, exact in assigned(node):
                        values[target] = (_end(node), source, exact)
                    sure = sure and not isinstance(node, ast.AugAssign)
                case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                    self._bind_walruses(node)
            is_settled = isinstance(node, ast.If) and self._truth(node.test) is not None
            if hasattr(node, "orelse") or isinstance(node, ast.Match):
                sure = sure and is_settled
            pending += ((part, sure) for part in self.parts(node))
        for bindings in self.bindings.values():
            bindings.sort(key=lambda binding: binding.after)

    def _bind_walruses(self, comprehension: ast.AST) -> None:
        if not isinstance(self.node, COMPREHENSIONS):
            for node in ast.walk(comprehension):
                if isinstance(node, ast.NamedExpr):
                    self._bind(node.target.id, Binding(_end(node), False))

    def _bind_parameters(self, function: Function) -> None:
        spec = function.args
        positional = [*spec.posonlyargs, *spec.args]
        decorators = {getattr(node, "id", "") for node in getattr(function, "decorator_list", ())}
        is_method = self.parent is not None and isinstance(self.parent.node, ast.ClassDef)
        receiver = positional[:1] if is_method and "staticmethod" not in decorators else []
        for parameter in filter(None, [*positional, *spec.kwonlyargs, spec.vararg, spec.kwarg]):
            node = parameter if parameter in receiver else None
            self._bind(parameter.arg, Binding((0, 0), True, node))


def start(node: ast.AST) -> Position:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _end(node: ast.AST) -> Position:
    return getattr(node, "end_lineno", 0) or 0, getattr(node, "end_col_offset", 0) or 0


def _run_module(arguments: str) -> str:
    """The file that `%run -i lib/util.py x` runs, as the module `lib.util`."""
    file = next((word for word in arguments.split() if not word.startswith("-")), "")
    file = file.strip("\"'").removeprefix("./")
    return file.removesuffix(".py").removesuffix(".ipynb").replace("/", ".")


def _until_exit(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    for node in body:
        yield node
        if isinstance(node, _LEAVES):
            return


def imported(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str, str]]:
    """Each name that an import binds, with its module and member."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            yield alias.asname or alias.name, "." * node.level + (node.module or ""), alias.name
        elif alias.asname:
            yield alias.asname, alias.name, ""
        else:
            package = alias.name.partition(".")[0]
            yield package, package, ""


def assigned(
    node: ast.Assign | ast.AnnAssign | ast.NamedExpr | ast.AugAssign,
) -> Iterator[tuple[ast.expr, ast.expr, bool]]:
    """Each target, the expression that it comes from, and whether it is exactly that value."""
    if node.value is None:
        return
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    pending = [(target, node.value, not isinstance(node, ast.AugAssign)) for target in targets]
    while pending:
        target, value, exact = pending.pop()
        if isinstance(target, ast.Starred):
            pending.append((target.value, value, False))
        elif not isinstance(target, ast.Tuple | ast.List):
            yield target, value, exact
        elif isinstance(value, ast.Tuple | ast.List) and len(value.elts) == len(target.elts):
            pending += ((*pair, exact) for pair in zip(target.elts, value.elts, strict=True))
        else:
            pending += ((part, value, False) for part in target.elts)
