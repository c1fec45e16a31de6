"""Trying a bank's arithmetic in a worker, before it is worked out in this process.

Nothing here can interrupt a long call into C, such as `sum(range(10**12))`, but a worker can be
ended. Support code never runs in a worker, so only the parts that use none are tried.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Container, Iterator

from grader.execution.run_spec import RunSpec
from grader.execution.sandbox.launch import Backend
from grader.execution.student_code import StudentCode
from grader.execution.workers import Workers
from grader.model.errors import BankError, Place
from grader.model.plan import Function, Job, Limits, Plan
from grader.model.submission import Submission
from grader.source.names import free_names
from grader.values.english import clip, seconds, size
from grader.values.request import CaseNames, Scenario

_LIMITS = Limits(cpu=2, memory=1 << 30)
_WORK = (ast.Call, ast.BinOp, ast.ListComp, ast.SetComp, ast.DictComp)
_AT_HAND = frozenset((*vars(builtins), "math"))


def _plain_work(node: ast.AST, staff_names: Container[str]) -> Iterator[ast.expr]:
    """Give the largest parts of an expression that compute with Python's own names alone."""
    if isinstance(node, _WORK):
        names = free_names([node])
        if all(name in _AT_HAND and name not in staff_names for name in names):
            yield node
            return
    if not isinstance(node, ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _plain_work(child, staff_names)


class Rehearsal:
    """Refuses the expressions of a bank that would never end. Close it to end its worker."""

    def __init__(self, backend: Backend) -> None:
        nothing = Submission(student="bank", files={"bank.py": b"import math"}, main="bank.py")
        code = StudentCode(Plan(assignment="", functions={}), nothing)
        self._workers = Workers(backend, code, _LIMITS)

    def require_end(self, tree: ast.expr, staff_names: Container[str], place: Place) -> None:
        for part in _plain_work(tree, staff_names):
            source = ast.unparse(part)
            request = Scenario((f"_ = ({source})",), CaseNames(("math",)))
            with self._workers.open(RunSpec(Function(name="", limits=_LIMITS), "secret")) as run:
                (got,) = run.one(Job(request.text()))
            if got.end in ("timeout", "waiting"):
                problem = f"did not end within {seconds(_LIMITS.cpu)}"
            elif got.end == "memory":
                problem = f"needs more than {size(_LIMITS.memory)} of memory"
            else:
                continue
            raise BankError(place, f"{clip(source, 80)} {problem}. Give the case a smaller value.")

    def close(self) -> None:
        self._workers.close()
