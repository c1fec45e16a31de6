"""The doctests in a reference's docstrings, and the names that each of them uses."""

from __future__ import annotations

import ast
import doctest
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from grader.source.names import bound_names, free_names, imported_modules
from grader.source.trees import callee, parse_if_valid

Definition = ast.FunctionDef | ast.ClassDef

# With these an example looks at how the reference is written, and not at what it does.
_INTROSPECTION_MODULES = {"inspect", "ast", "dis", "doctest"}
_INTROSPECTION_ATTRIBUTES = {"__doc__", "__code__", "__dict__", "__annotations__", "__closure__"}


class DoctestExample(NamedTuple):
    """One `>>>` statement of a docstring."""

    parsed: doctest.Example
    tree: ast.Module
    reads: tuple[str, ...]
    binds: tuple[str, ...]

    @property
    def source(self) -> str:
        """The example's text, without a trailing comment such as a doctest directive."""
        text = self.parsed.source
        if len(self.tree.body) == 1 and self.expression:
            return ast.get_source_segment(text, self.tree.body[0]) or text.strip()
        return text.strip()

    @property
    def expression(self) -> ast.expr | None:
        """The example as an expression, or None if it is another kind of statement."""
        match self.tree.body:
            case [ast.Expr(value)]:
                return value
        return None

    @property
    def is_import(self) -> bool:
        return all(isinstance(part, ast.Import | ast.ImportFrom) for part in self.tree.body)


Doctest = tuple[DoctestExample, ...]  # the examples of one docstring, which share their variables


def doctest_of(node: Definition | ast.Module) -> Doctest:
    """Read the examples of a docstring, apart from those that are skipped or are not Python."""
    try:
        found = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
    except ValueError:  # badly indented
        return ()
    examples = []
    for parsed in found:
        tree = parse_if_valid(parsed.source)
        if tree and tree.body and not parsed.options.get(doctest.SKIP):
            names = (n for n in ast.walk(tree) if isinstance(n, ast.Name))
            loaded = {name.id for name in names if isinstance(name.ctx, ast.Load)}
            binds = [name for statement in tree.body for name in bound_names(statement)]
            reads = (*free_names([tree]), *(name for name in binds if name in loaded))
            examples.append(DoctestExample(parsed, tree, reads, tuple(binds)))
    return tuple(examples)


def examples_within(tree: Definition | ast.Module) -> list[DoctestExample]:
    """List the examples of every docstring in a file or a definition, its own included."""
    documented = (node for node in ast.walk(tree) if isinstance(node, Definition | ast.Module))
    return [example for node in documented for example in doctest_of(node)]


def nodes_in(examples: Iterable[DoctestExample]) -> Iterator[ast.AST]:
    for example in examples:
        yield from ast.walk(example.tree)


def calls_in(examples: Iterable[DoctestExample], name: str) -> list[ast.Call]:
    """List the examples' calls to a function or a method of this name."""
    calls = (node for node in nodes_in(examples) if isinstance(node, ast.Call))
    return [call for call in calls if callee(call) == name]


def shows_whole_answer(examples: Doctest, name: str) -> bool:
    """Say whether any example shows just what a function gives, and not only `sorted` of it."""
    results: set[str] = set()  # variables that hold an answer

    def is_answer(node: ast.AST | None) -> bool:
        match node:
            case ast.Call(ast.Name("list" | "tuple" | "next" | "print" | "repr"), [inner]):
                return is_answer(inner)
            case ast.Compare(left, [ast.Eq() | ast.Is()]) | ast.ListComp(left):
                return is_answer(left)
            case ast.Tuple(items) | ast.List(items):
                return any(map(is_answer, items))
            case ast.Name(variable):
                return variable in results
        return isinstance(node, ast.Call) and callee(node) == name

    for example in examples:
        match example.tree.body:
            case [ast.Assign(value=value)] if is_answer(value):
                results.update(example.binds)
            case [ast.For(iter=items)] if is_answer(items):
                return True
        if is_answer(example.expression):
            return True
    return False


def _inspects_code(example: DoctestExample) -> bool:
    modules = {*example.reads, *imported_modules(example.tree.body)}
    attributes = {node.attr for node in nodes_in([example]) if isinstance(node, ast.Attribute)}
    return bool(modules & _INTROSPECTION_MODULES or attributes & _INTROSPECTION_ATTRIBUTES)


def _only_asks_if_defined(example: DoctestExample, own: Collection[str]) -> bool:
    match example.expression:
        case ast.Name(name) | ast.Call(ast.Name("callable" | "type"), [ast.Name(name)]):
            return name in own
    return False


def about(examples: Doctest, name: str, own: Collection[str], others: Collection[str]) -> Doctest:
    """Keep the examples that show what `name` does, with those that set them up.

    An example shows something if it uses one of the reference's `own` names, or a variable made
    from one. Examples that use any of the `others` but not `name` belong elsewhere.
    """
    kept: list[DoctestExample] = []
    derived: set[str] = set()
    dropped: set[str] = set()
    for example in examples:
        reads = set(example.reads)
        is_own = name in reads or bool(reads & derived)
        shows = is_own or not reads.isdisjoint(own)
        is_foreign = not is_own and not reads.isdisjoint(others)
        is_idle = bool(example.parsed.want) and not shows
        if is_foreign or is_idle or reads & dropped or _inspects_code(example):
            dropped.update(example.binds)
        elif not _only_asks_if_defined(example, {name} - derived):
            kept.append(example)
            dropped.difference_update(example.binds)
            if shows:  # it may also fill in a variable that it is given
                earlier = {one for before in kept if not before.is_import for one in before.binds}
                derived.update(example.binds, reads & earlier)
    read = {one for example in kept for one in example.reads}
    if name not in read:
        return ()
    return tuple(e for e in kept if not e.is_import or not read.isdisjoint(e.binds))
