"""What a reference's source says of itself. Nothing here runs it."""

from __future__ import annotations

import ast
import copy
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from grader.bank.authoring.examples import (
    Definition,
    Doctest,
    DoctestExample,
    about,
    calls_in,
    doctest_of,
    examples_within,
    nodes_in,
)
from grader.bank.authoring.scaffolding import scaffolding
from grader.judge.inputs.from_types import ReferenceParameter, annotation_of
from grader.source.names import bound_names, free_names, imported_modules
from grader.source.reach import Dependencies
from grader.source.trees import callee, parse_if_valid, parse_quietly, strings_in
from grader.values.libraries import DATA_SCIENCE

_PROPERTY_MARKS = {"property", "cached_property"}
_TAKE_COLUMNS = ("groupby", "sort_values", "set_index", "dropna", "nlargest", "drop_duplicates")
_SAYS_PRIVATE = re.compile(r"helper|\binternal\b", re.IGNORECASE)
_SAYS_SORTED = re.compile(r"\b(sorted|ascending|increasing)\b|sorted_", re.IGNORECASE)


class Target(NamedTuple):
    """A function, method or class for which cases are drafted."""

    name: str
    parameters: tuple[ReferenceParameter, ...]  # the positional ones, without `self`
    doctests: tuple[Doctest, ...] = ()
    calls: tuple[str, ...] = ()  # functions that it calls, directly or through ungraded helpers
    raises: tuple[str, ...] = ()  # on purpose
    methods: tuple[Target, ...] | None = None  # None unless it is a class
    attributes: tuple[str, ...] = ()  # of a class: those that a student's must have too
    unread: tuple[
        str, ...
    ] = ()  # examples of its own that are about something else than its answers


def _literals(nodes: Iterable[ast.expr | None]) -> list[object]:
    values = []
    for node in filter(None, nodes):
        try:
            values.append(ast.literal_eval(node))
        except (ValueError, TypeError):
            continue
    return [value for value in values if value is not None]


def _arguments(
    examples: Sequence[DoctestExample], function: str, n: int, name: str
) -> list[ast.expr]:
    """List what the examples pass for one parameter. A variable stands for its first value."""
    variables: dict[str, ast.expr] = {}
    for node in nodes_in(examples):
        match node:
            case ast.Assign([ast.Name(variable)], value):
                variables.setdefault(variable, value)
    passed = []
    for call in calls_in(examples, function):
        passed += call.args[n : n + 1]
        passed += [keyword.value for keyword in call.keywords if keyword.arg == name]
    return [variables.get(one.id, one) if isinstance(one, ast.Name) else one for one in passed]


def _reads_file(node: ast.AST) -> bool:
    """Say whether this is a call such as `pd.read_csv(...)` or `np.loadtxt(...)`."""
    name = callee(node) if isinstance(node, ast.Call) else ""
    return name.startswith("read_") or name in ("load", "loadtxt", "genfromtxt", "imread")


def files_read(code: str) -> list[str]:
    """List the texts in a reference that reads data files, any of which may name one."""
    tree = parse_if_valid(code)  # an error is reported later, with its place
    if tree is None or not any(map(_reads_file, ast.walk(tree))):
        return []
    return [text for text in strings_in([tree]) if not text.endswith((".py", ".ipynb"))]


def _is_used_as_table(parameter: str, node: ast.FunctionDef) -> bool:
    uses = (part for part in ast.walk(node) if isinstance(part, ast.Attribute))
    members = {use.attr for use in uses if ast.unparse(use.value) == parameter}
    return parameter == "df" or not members.isdisjoint(("loc", "iloc", *_TAKE_COLUMNS))


def _table_type(node: ast.FunctionDef) -> str:
    """Write the type of a DataFrame with the columns that a function picks out by name."""
    picked: list[ast.expr] = []
    for part in ast.walk(node):
        if isinstance(part, ast.Subscript):
            picked.append(part.slice)
        elif isinstance(part, ast.Call) and getattr(part.func, "attr", "") in _TAKE_COLUMNS:
            picked += [*part.args, *(k.value for k in part.keywords if k.arg in ("by", "subset"))]
    columns = list(dict.fromkeys(strings_in(picked)))
    return f"DataFrame{columns or ['a', 'b']}"


def _parameters(
    node: ast.FunctionDef, called_as: str, examples: Sequence[DoctestExample], skip: int = 0
) -> tuple[ReferenceParameter, ...]:
    """Describe the parameters. A type is the annotation, or that of an example or the default."""
    args = [*node.args.posonlyargs, *node.args.args]
    defaults = [*[None] * (len(args) - len(node.args.defaults)), *node.args.defaults]
    found = []
    for n, (arg, default) in enumerate(list(zip(args, defaults, strict=True))[skip:]):
        passed = _arguments(examples, called_as, n, arg.arg)
        seen = _literals(passed)
        # An optional parameter that the examples never pass may be the author's own accumulator.
        typical = seen if calls_in(examples, called_as) else _literals([default])
        known = max(map(annotation_of, typical), key=len, default="")
        description = f"{arg.arg} {ast.get_docstring(node)}"
        annotation = ast.unparse(arg.annotation) if arg.annotation else known
        is_table = not annotation and _is_used_as_table(arg.arg, node)
        if is_table or annotation.rpartition(".")[2] == "DataFrame":
            annotation = _table_type(node)
        parameter = ReferenceParameter(
            name=arg.arg,
            annotation=annotation,
            is_optional=default is not None,
            examples=tuple(seen),
            is_said_sorted=bool(_SAYS_SORTED.search(description)),
            is_built=bool(passed) and not seen,
        )
        found.append(parameter)
    return tuple(found)


def _raised(statements: Iterable[ast.stmt]) -> tuple[str, ...]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    errors = (node.exc for node in nodes if isinstance(node, ast.Raise) and node.exc)
    names = (ast.unparse(e.func if isinstance(e, ast.Call) else e).split(".")[-1] for e in errors)
    return tuple(dict.fromkeys(name for name in names if name.isidentifier()))


def _decorators(node: Definition) -> set[str]:
    marks = (mark.func if isinstance(mark, ast.Call) else mark for mark in node.decorator_list)
    return {ast.unparse(mark).rpartition(".")[2] for mark in marks}


def _attributes_in(nodes: Iterable[ast.AST]) -> list[str]:
    return list(dict.fromkeys(node.attr for node in nodes if isinstance(node, ast.Attribute)))


def _fields(node: ast.ClassDef) -> tuple[ReferenceParameter, ...]:
    """List what the constructor of a dataclass or a named tuple takes."""
    is_named_tuple = any(ast.unparse(base).endswith("NamedTuple") for base in node.bases)
    if "dataclass" not in _decorators(node) and not is_named_tuple:
        return ()
    return tuple(
        ReferenceParameter(ast.unparse(f.target), ast.unparse(f.annotation), f.value is not None)
        for f in node.body
        if isinstance(f, ast.AnnAssign)
    )


def _only_defines(statement: ast.stmt) -> bool:
    """Tell a helper or a constant from a test that binds a name again, in a `try` for instance."""
    return isinstance(statement, Definition | ast.Assign | ast.AnnAssign)


def _unread(node: Definition, doctests: Sequence[Doctest]) -> tuple[str, ...]:
    kept = {example.source for one in doctests for example in one}
    shown = (example.source for example in doctest_of(node) if example.parsed.want)
    return tuple(source for source in shown if source not in kept)


def _without_docstring(statement: ast.stmt) -> str:
    if isinstance(statement, ast.FunctionDef) and ast.get_docstring(statement):
        statement = copy.copy(statement)
        statement.body = statement.body[1:] or [ast.Pass()]
    return ast.unparse(statement)


class ReferenceSource:
    """The main file of a reference: its tasks, their examples, and what else it holds."""

    def __init__(self, code: str) -> None:
        self._tree = parse_quietly(code)
        self.left_out = scaffolding(self._tree, code)
        self._body = self._tree.body
        self._defined = {node.name: node for node in self._body if isinstance(node, Definition)}
        self._tasks = {n: node for n, node in self._defined.items() if n not in self.left_out}
        self._dependencies = Dependencies(self._body)
        self._untasked = Dependencies(s for s in self._body if s not in self._tasks.values())
        self._shown_attributes = _attributes_in(nodes_in(examples_within(self._tree)))

    def _doctests(self, node: Definition) -> tuple[Doctest, ...]:
        """Gather the examples in a definition's own docstrings, and its share of the module's."""
        used = [s for s in self._dependencies.reached([node.name]) if isinstance(s, ast.Assign)]
        own = {*self._defined, *(name for statement in used for name in bound_names(statement))}
        members = node.body if isinstance(node, ast.ClassDef) else []
        documented = [node, *(member for member in members if isinstance(member, ast.FunctionDef))]
        found = [about(doctest_of(one), node.name, own, ()) for one in documented]
        found.append(about(doctest_of(self._tree), node.name, (), self._tasks))
        return tuple(filter(None, found))

    def _function(self, node: ast.FunctionDef) -> Target:
        doctests = self._doctests(node)
        examples = [example for one in doctests for example in one]
        through = [s for s in self._untasked.reached(statements=[node]) if _only_defines(s)]
        read = dict.fromkeys(name for statement in through for name in free_names([statement]))
        if any(isinstance(n, ast.Name) and n.id == node.name for n in ast.walk(node)):
            read[node.name] = None
        calls = tuple(name for name in read if isinstance(self._tasks.get(name), ast.FunctionDef))
        raises = _raised(self._dependencies.reached([node.name]))
        parameters, unread = _parameters(node, node.name, examples), _unread(node, doctests)
        return Target(node.name, parameters, doctests, calls, raises, unread=unread)

    def _is_required(self, method: ast.FunctionDef, owner: ast.ClassDef, is_shown: bool) -> bool:
        """Say whether a student's class must have a method. `is_shown`: the class has examples."""
        if method.name in self._shown_attributes:
            return True
        if _SAYS_PRIVATE.search(f"{method.name} {ast.get_docstring(method)}"):
            return False
        if not is_shown or ast.get_docstring(method):
            return True
        is_helper = method.name in _attributes_in(ast.walk(owner))
        return not is_helper and method.name not in ("__repr__", "__str__")

    def _class(self, node: ast.ClassDef) -> Target:
        doctests = self._doctests(node)
        examples = [example for one in doctests for example in one]
        parameters, methods = _fields(node), []
        declared = [field.name for field in parameters if not field.name.startswith("_")]
        for member in node.body:
            if not isinstance(member, ast.FunctionDef):
                continue
            marks = _decorators(member)
            if member.name == "__init__":
                parameters = _parameters(member, node.name, examples, skip=1)
            elif marks & _PROPERTY_MARKS:
                declared.append(member.name)
            elif "setter" not in marks and self._is_required(member, node, bool(doctests)):
                skip = 0 if "staticmethod" in marks else 1
                own = _parameters(member, member.name, examples, skip)
                methods.append(Target(member.name, own))
        attributes = _attributes_in(nodes_in(examples)) if doctests else declared
        return Target(
            node.name,
            parameters,
            doctests,
            methods=tuple(methods),
            attributes=tuple(attributes),
            unread=_unread(node, doctests),
        )

    def targets(self) -> list[Target]:
        """List the functions and classes that students must write, in their order."""
        return [
            self._class(node) if isinstance(node, ast.ClassDef) else self._function(node)
            for node in self._tasks.values()
        ]

    def variables(self) -> list[str]:
        """List the public top-level variables, but for those that are only read from a file."""
        assignments = [one for one in self._body if isinstance(one, ast.Assign)]
        names = [
            target.id
            for one in assignments
            for target in one.targets
            if isinstance(target, ast.Name) and not _reads_file(one.value)
        ]
        return [name for name in dict.fromkeys(names) if not name.startswith("_")]

    def is_data_science(self) -> bool:
        return any(name.partition(".")[0] in DATA_SCIENCE for name in imported_modules(self._body))

    def may_compare(self, kind: str, attributes: Collection[str]) -> bool:
        """Say whether a case may require all these attributes of an object of this class."""
        node = self._defined.get(kind)
        if not isinstance(node, ast.ClassDef):
            return bool(attributes)  # a library's object is the same for everyone
        if any(ast.unparse(base).endswith("Enum") for base in node.bases):
            return True
        known = {*self._shown_attributes, *(field.name for field in _fields(node))}
        if not examples_within(node):
            methods = (member for member in node.body if isinstance(member, ast.FunctionDef))
            known.update(one.name for one in methods if _decorators(one) & _PROPERTY_MARKS)
        return bool(attributes) and known.issuperset(attributes)

    def setup(self, examples: Sequence[DoctestExample], target: str) -> list[str]:
        """Copy the imports, constants and small functions that examples take from the reference.

        A student's file need not have these. Classes and whatever the target itself uses stay the
        student's own, since a copy would be another object.
        """
        shared = set(self._dependencies.reached([target]))
        copied: set[ast.stmt] = set()
        for name in free_names(example.tree for example in examples):
            needed = self._dependencies.reached([name])
            if all(self._may_copy(statement, shared) for statement in needed):
                copied.update(needed)
        return [_without_docstring(statement) for statement in self._body if statement in copied]

    def _may_copy(self, statement: ast.stmt, shared: Collection[ast.stmt]) -> bool:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            return True
        is_task = statement in self._tasks.values()
        return not (is_task or isinstance(statement, ast.ClassDef) or statement in shared)

    def uses_libraries(self) -> bool:
        """Say whether it imports anything from outside the standard library."""
        modules = (name.partition(".")[0] for name in imported_modules(self._body))
        return not sys.stdlib_module_names.issuperset(modules)

    def is_program(self) -> bool:
        """Say whether running the file reads from the person who runs it."""
        top = [statement for statement in self._body if not isinstance(statement, Definition)]
        nodes = [n for one in self._dependencies.reached(statements=top) for n in ast.walk(one)]
        words = {*_attributes_in(nodes), *(n.id for n in nodes if isinstance(n, ast.Name))}
        return bool(words & {"input", "argv", "stdin", "parse_args"})
