"""Tell the functions and classes that students must write from the rest of a reference."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from grader.bank.authoring.examples import Definition, doctest_of, examples_within, nodes_in
from grader.source.names import free_names, imported_modules
from grader.source.trees import first_line

_SUPPORTING_BASES = ("Error", "Exception", "Warning", "TestCase", "Enum", "Protocol", "ABC")
_TEST_MODULES = {"doctest", "unittest", "pytest"}
_TEST_NAME = re.compile(r"_*[tT]ests?(?![a-z])")
_TEST_HELPER_NAME = re.compile(r"check|assert|expect|test|verify|almost_?equal", re.IGNORECASE)
_HELPER_NAME = re.compile(r"(^|_)(helper|aux)(_|\d*$)|[a-z]Helper")
_SAID_TO_BE_GIVEN = re.compile(
    r"(provided|given|written) (for|to) you\b|^\W*(provided|given|starter)( code| helper|\W*$)"
    r"|(do not|don't) (edit|modify|change) this (function|class|code|helper)",
    re.IGNORECASE | re.MULTILINE,
)


def _exported(tree: ast.Module) -> list[object] | None:
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                return [item.value for item in items if isinstance(item, ast.Constant)]
    return None


def _has_no_body(node: ast.FunctionDef) -> bool:
    """Say whether a function is only there to hold a docstring."""
    rest = node.body[1:]
    return bool(ast.get_docstring(node)) and all(isinstance(part, ast.Pass) for part in rest)


def _gives_a_value(node: ast.FunctionDef) -> bool:
    kinds = (ast.Return, ast.Yield, ast.YieldFrom)
    return any(isinstance(inner, kinds) and inner.value for inner in ast.walk(node))


def _has_assert(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Assert) for inner in ast.walk(node))


class _Survey:
    """Who uses each definition of a reference, in its code and in its doctests."""

    def __init__(self, tree: ast.Module, code: str) -> None:
        self.defined = {node.name: node for node in tree.body if isinstance(node, Definition)}
        self._lines = code.split("\n")
        self._exported = _exported(tree)
        self._reads = {name: set(free_names([node])) for name, node in self.defined.items()}
        self._run = set(free_names(s for s in tree.body if not isinstance(s, Definition)))
        self._run |= self._reads.get("main", set())
        calls = [node for node in nodes_in(examples_within(tree)) if isinstance(node, ast.Call)]
        self._passed = {a.id for call in calls for a in call.args if isinstance(a, ast.Name)}
        self._passed -= {ast.unparse(call.func) for call in calls}
        self.exemplified = {name for name, node in self.defined.items() if examples_within(node)}
        self.exemplified |= {name for example in doctest_of(tree) for name in example.reads}
        definitions = (node for node in ast.walk(tree) if isinstance(node, Definition))
        marks = (mark for node in definitions for mark in node.decorator_list)
        self._decorators = {ast.unparse(m.func if isinstance(m, ast.Call) else m) for m in marks}

    def users(self, name: str) -> set[str]:
        return {user for user, reads in self._reads.items() if name in reads and user != name}

    def _description(self, node: Definition) -> Iterator[str]:
        """Give the docstring, and then the comments directly above the definition."""
        yield ast.get_docstring(node) or ""
        for line in reversed(self._lines[: first_line(node) - 1]):
            if not line.startswith("#"):
                return
            yield line

    def _is_driver(self, node: ast.FunctionDef) -> bool:
        """Say whether a function only runs the others, as a test or a demonstration does."""
        if node.name == "main":
            return True
        takes_nothing = len(node.args.args) + len(node.args.posonlyargs) == len(node.args.defaults)
        if _TEST_NAME.match(node.name):
            return takes_nothing or (_has_assert(node) and not _gives_a_value(node))
        if not takes_nothing or _gives_a_value(node):
            return False
        reads = self._reads[node.name]
        if _TEST_MODULES & {*reads, *imported_modules(node.body)}:
            return True
        is_run = node.name in self._run or _has_assert(node)
        return is_run and not reads.isdisjoint(self.defined)

    def reason(self, node: Definition) -> str | None:
        """Say why a definition is no task, going by itself. The reason is empty if it is plain."""
        name = node.name
        if name.startswith("_"):
            return ""
        if isinstance(node, ast.ClassDef):
            bases = [ast.unparse(base) for base in node.bases]
            if _TEST_NAME.match(name) or any(base.endswith(_SUPPORTING_BASES) for base in bases):
                return ""
        elif _has_no_body(node):
            return "it has no body"
        elif name == "main" or (name not in self.exemplified and self._is_driver(node)):
            return "" if name == "main" or _TEST_NAME.match(name) else "it only runs other code"
        if self._exported is not None and name not in self._exported:
            return "it is not in __all__"
        if any(map(_SAID_TO_BE_GIVEN.search, self._description(node))):
            return "it is described as given to students"
        if name in self.exemplified:
            return None
        if name in self._decorators:
            return "it is the reference's decorator"
        if name in self._passed and isinstance(node, ast.FunctionDef):
            return "the doctests only pass it to other functions"
        if _HELPER_NAME.search(name) and self.users(name):
            return "it is the reference's own helper"
        return None

    def is_test_helper(self, name: str) -> bool:
        """Say whether a function that no task uses is there to check the answers of others."""
        node = self.defined[name]
        if not isinstance(node, ast.FunctionDef) or not _TEST_HELPER_NAME.search(name):
            return False
        callers = [self.defined[user] for user in self.users(name)]
        if not callers and name not in self._run:
            return False
        # It takes what was returned and what was expected.
        names = {arg.arg.lower() for arg in node.args.args}
        is_comparison = bool(names & {"expected", "want", "actual", "got"})
        return is_comparison or bool(re.search(r"assert|almost", name, re.IGNORECASE))


def scaffolding(tree: ast.Module, code: str) -> dict[str, str]:
    """Name the definitions that are not graded, each with a reason unless it is plain."""
    survey = _Survey(tree, code)
    reasons = {name: survey.reason(node) for name, node in survey.defined.items()}
    found = {name: reason for name, reason in reasons.items() if reason is not None}
    rest = [name for name in survey.defined if name not in found and name not in survey.exemplified]
    for name in rest:
        if survey.users(name) <= found.keys() and survey.is_test_helper(name):
            found[name] = "only the reference's tests use it"
    # Where the tasks have doctests, a function that has none and serves them is the author's own.
    served = [name for name in survey.defined if name in survey.exemplified and name not in found]
    for user in served:
        for name in survey.defined:
            is_candidate = name in rest or name.startswith("_")
            if is_candidate and name not in served and user in survey.users(name):
                served.append(name)
                found.setdefault(name, f"it has no doctest, and {user} uses it as a helper")
    return found
