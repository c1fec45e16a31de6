"""Which of a file's tests a group counts, and which the staff have waived."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import NamedTuple

from grader.execution.suites import ListedTest
from grader.model.errors import Place
from grader.source.trees import DEFINITIONS


class Choice(NamedTuple):
    """One entry of a `suite` key: a file, and perhaps one class or test in it."""

    file: Path
    part: str  # what follows "::"
    place: Place

    def holds(self, test: str) -> bool:
        return not self.part or f"{test}::".startswith((f"{self.part}::", f"{self.part}["))


class ChosenTest(NamedTuple):
    """A test that counts for a group."""

    choice: Choice
    listed: ListedTest
    is_hidden: bool


def is_named_by(entry: str, file: Path, test: str) -> bool:
    """Say whether an entry of `leave_out` means a test. It may omit the file and the class."""
    start, _, rest = entry.partition("::")
    if start.endswith(".py"):
        if Path(start).name != file.name:
            return False
        entry = rest
    ends = (f"::{entry}::", f"::{entry}[")
    return not entry or any(end in f"::{test}::" for end in ends)


def _called(node: ast.expr) -> str:
    called = node.func if isinstance(node, ast.Call) else node
    return str(getattr(called, "attr", getattr(called, "id", "")))


def _always_skips(definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    for decorator in definition.decorator_list:
        conditions = [getattr(one, "value", None) for one in getattr(decorator, "args", ())[:1]]
        is_constant = _called(decorator).lower() == "skipif" and conditions == [True]
        if _called(decorator) == "skip" or is_constant:
            return True
    first = next(s for s in (*definition.body, ast.Pass()) if not _is_docstring(s))
    action = getattr(first, "exc", None) if isinstance(first, ast.Raise) else None
    action = first.value if isinstance(first, ast.Expr) else action
    return action is not None and _called(action) in ("skip", "skipTest", "SkipTest")


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def is_waived(test: ListedTest, tree: ast.Module) -> bool:
    """Say whether the staff's own file skips a test, whatever is installed."""
    body = tree.body
    for name in test.name.partition("[")[0].split("::"):
        found = [node for node in body if isinstance(node, DEFINITIONS) and node.name == name]
        if not found:
            break
        if _always_skips(found[-1]):
            return True
        body = found[-1].body
    return test.is_marked_skipped
