"""What a reference's source says of itself. Nothing here runs it."""

from __future__ import annotations

import ast
import doctest
from collections.abc import Iterator
from typing import NamedTuple

Definition = ast.FunctionDef | ast.ClassDef


class ReferenceParameter(NamedTuple):
    name: str
    annotation: str  # empty if nothing is known
    is_optional: bool = False


class Target(NamedTuple):
    """A function, method or class."""

    name: str
    parameters: tuple[ReferenceParameter, ...]  # the positional ones, without `self`
    doctests: tuple[tuple[doctest.Example, ...], ...] = ()  # by docstring
    calls: tuple[str, ...] = ()  # names that it reaches through private helpers, itself included
    raises: tuple[str, ...] = ()  # on purpose
    methods: tuple[Target, ...] | None = None  # None unless it is a class


def annotation_of(value: object) -> str:
    """The type of an example's value, as far as that shows it."""
    if isinstance(value, dict) and value:
        return "dict[{}, {}]".format(*map(annotation_of, next(iter(value.items()))))
    if isinstance(value, tuple) and len(set(map(type, value))) > 1:
        return f"tuple[{', '.join(map(annotation_of, value))}]"
    if isinstance(value, list | tuple | set) and value:
        inner = max(map(annotation_of, value), key=lambda text: (len(text), text))
        return f"{type(value).__name__}[{inner}{', ...' * isinstance(value, tuple)}]"
    return "None" if value is None else type(value).__name__


def _literal_type(node: ast.expr | None) -> str:
    try:
        found = annotation_of(ast.literal_eval(node)) if node else ""
    except (ValueError, TypeError):
        return ""
    return "" if found == "None" else found


def _examples(node: Definition | ast.Module) -> tuple[doctest.Example, ...]:
    try:
        found = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
    except ValueError:  # badly indented
        return ()
    return tuple(example for example in found if not example.options.get(doctest.SKIP))


def _calls_in(examples: tuple[doctest.Example, ...], name: str) -> Iterator[ast.Call]:
    for example in examples:
        try:
            nodes = ast.walk(ast.parse(example.source))
        except SyntaxError:
            continue
        yield from (n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == name)


def _parameters(
    node: ast.FunctionDef, shown: list[ast.Call], skip: int
) -> tuple[ReferenceParameter, ...]:
    """A type comes from an annotation, or else from the examples, or else from a default."""
    args = [*node.args.posonlyargs, *node.args.args]
    defaults = [*[None] * (len(args) - len(node.args.defaults)), *node.args.defaults]
    found = []
    for n, (arg, default) in enumerate(list(zip(args, defaults, strict=True))[skip:]):
        seen = [_literal_type(call.args[n]) for call in shown if n < len(call.args)]
        known = max(seen, key=len, default="") or _literal_type(default)
        annotation = ast.unparse(arg.annotation) if arg.annotation else known
        found.append(ReferenceParameter(arg.arg, annotation, default is not None))
    return tuple(found)


def _reached(node: ast.AST, through: dict[str, Definition]) -> list[ast.AST]:
    nodes, entered = list(ast.walk(node)), {getattr(node, "name", "")}
    for inner in nodes:
        if isinstance(inner, ast.Name) and inner.id in through and inner.id not in entered:
            entered.add(inner.id)
            nodes += ast.walk(through[inner.id])
    return nodes


def _raised(nodes: list[ast.AST]) -> tuple[str, ...]:
    errors = (node.exc for node in nodes if isinstance(node, ast.Raise) and node.exc)
    names = (ast.unparse(e.func if isinstance(e, ast.Call) else e).split(".")[-1] for e in errors)
    return tuple(dict.fromkeys(name for name in names if name.isidentifier()))


def _class(node: ast.ClassDef) -> Target:
    methods, parameters = [], None
    doctests = [_examples(node)]
    for member in node.body:
        if not isinstance(member, ast.FunctionDef):
            continue
        marks = {ast.unparse(mark).rpartition(".")[2] for mark in member.decorator_list}
        doctests.append(_examples(member))
        shown = [*_calls_in(doctests[0], node.name)] if member.name == "__init__" else []
        own = _parameters(member, shown, skip=int("staticmethod" not in marks))
        if member.name == "__init__":
            parameters = own
        elif not marks & {"property", "setter", "cached_property"}:
            methods.append(Target(member.name, own))
    fields = (member for member in node.body if isinstance(member, ast.AnnAssign))
    if parameters is None:  # a dataclass or a named tuple
        parameters = tuple(
            ReferenceParameter(
                ast.unparse(f.target), ast.unparse(f.annotation), f.value is not None
            )
            for f in fields
        )
    return Target(node.name, parameters, tuple(filter(None, doctests)), methods=tuple(methods))


def _is_task(node: Definition) -> bool:
    if isinstance(node, ast.ClassDef):
        kinds = ("Error", "Exception", "Warning", "TestCase", "Enum", "Protocol", "ABC")
        return not any(ast.unparse(base).endswith(kinds) for base in node.bases)
    is_bare = not (node.args.args or node.args.posonlyargs)
    is_test = node.name.startswith("test") and is_bare
    return not is_test and node.name != "main"


def targets(tree: ast.Module) -> list[Target]:
    """The public functions and classes, in their order."""
    defined = {node.name: node for node in tree.body if isinstance(node, Definition)}
    private = {name: node for name, node in defined.items() if name.startswith("_")}
    found = []
    for name, node in defined.items():
        if name in private or not _is_task(node):
            continue
        if isinstance(node, ast.ClassDef):
            found.append(_class(node))
            continue
        above = tuple(e for e in _examples(tree) if e.source.startswith(f"{name}("))
        doctests = tuple(filter(None, (_examples(node), above)))
        shown = [call for examples in doctests for call in _calls_in(examples, name)]
        used = (n.id for n in _reached(node, private) if isinstance(n, ast.Name))
        calls = (n for n in dict.fromkeys(used) if isinstance(defined.get(n), ast.FunctionDef))
        raises = _raised(_reached(node, defined))
        found.append(Target(name, _parameters(node, shown, 0), doctests, tuple(calls), raises))
    return found


def is_program(tree: ast.Module) -> bool:
    """Whether running the file reads from the person who runs it."""
    defined = {node.name: node for node in tree.body if isinstance(node, Definition)}
    top = ast.Module([node for node in tree.body if not isinstance(node, Definition)], [])
    words = {getattr(n, "id", None) or getattr(n, "attr", None) for n in _reached(top, defined)}
    return bool(words & {"input", "argv", "stdin", "parse_args"})
