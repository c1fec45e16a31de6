"""The student's side: a notebook that is run a stretch at a time, with tests in between."""

from __future__ import annotations

import ast
import sys
from bisect import bisect_right
from collections.abc import Callable
from types import CodeType
from typing import Any

from grader.execution.worker.cell_tests import nose_tools
from grader.execution.worker.cell_tests.checks import expect
from grader.execution.worker.imports import Namespace
from grader.execution.worker.loader import Loader
from grader.execution.worker.orders import Setup
from grader.execution.worker.own_builtins import keep_builtins
from grader.source.names import names_read
from grader.source.notebook import landmarks, shell

keep_builtins(globals())


def run_code(
    source: str,
    namespace: Namespace,
    file: str,
    line: int,
    prepare: Callable[[ast.Module], None] = lambda tree: None,
) -> str | None:
    """Run code as a prompt would, and give the `repr` of its last value unless that is None."""
    tree = ast.increment_lineno(ast.parse(source, file), line - 1)
    last = tree.body[-1] if tree.body and not source.rstrip().endswith(";") else None
    if isinstance(last, ast.Expr):
        kept = ast.Assign([ast.Name("@value", ast.Store())], last.value)
        tree.body[-1] = ast.fix_missing_locations(ast.copy_location(kept, last))
    prepare(tree)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code: CodeType = compile(tree, file, "exec", flags, dont_inherit=True)
    shell.execute(code, namespace)
    value = dict.pop(namespace, "@value", None)
    return None if value is None else repr(value)


class Stepper:
    """Its public methods are what the tests' side may ask for."""

    def __init__(self, loader: Loader, setup: Setup, file: str) -> None:
        self._loader = loader
        self._file = file
        self._cells = setup.cells.get(file, [])
        self._landmarks = setup.landmarks.get(file, ())
        self._namespace: Namespace = {}
        self._before_each_cell = ""
        self._left_out: list[range] = []
        self._next = 0  # the index of a statement
        self._cell = 0  # that has begun, from 1
        self._stopped: set[int] = set()  # cells of which no more is run

    def landmarks(self) -> tuple[tuple[str, int, int], ...]:
        return tuple(self._landmarks)

    def begin(self, before_each_cell: str, replaced: tuple[tuple[int, int], ...]) -> Any:
        """Give the notebook's empty module. `replaced` has the first and last lines of cells."""
        module = self._loader.begin_stepwise()
        self._namespace, self._before_each_cell = vars(module), before_each_cell
        ignored = (span for name, *span in self._landmarks if name == landmarks.IGNORED)
        self._left_out = [range(first, last + 1) for first, last in (*replaced, *ignored)]
        if self._cells:  # Jupyter runs nothing of a cell that has a syntax error
            broken = (unit for unit in self._loader.statements if unit.code is None)
            self._stopped = {self._cell_of(unit.first) for unit in broken}
        return module

    def words(self) -> tuple[str, ...]:
        """List the names that the student's own cells mention."""
        units = (unit for unit in self._loader.statements if not self._is_left_out(unit.first))
        return tuple({name for unit in units if unit.code for name in names_read(unit.code)})

    def _is_left_out(self, line: int) -> bool:
        return any(line in lines for lines in self._left_out)

    def _cell_of(self, line: int) -> int:
        return bisect_right(self._cells, line)

    def _enter(self, cell: int) -> None:
        if cell != self._cell and self._before_each_cell:
            exec(self._before_each_cell, self._namespace)
        self._cell = cell

    def run_to(self, line: int) -> None:
        """Run the statements that start on this line or before it. An error ends its cell."""
        units = self._loader.statements
        stubs = {first for name, first, _ in self._landmarks if name == landmarks.STUB}
        while self._next < len(units) and units[self._next].first <= line:
            index, unit = self._next, units[self._next]
            self._next += 1
            cell = self._cell_of(unit.first)
            if cell in self._stopped or self._is_left_out(unit.first):
                continue
            self._enter(cell)
            has_run = unit.first not in stubs and self._loader.run_step(index, self._namespace)
            # A library that the student's own machine had may be absent here.
            if not has_run and self._cells and unit.kind != "import":
                self._stopped.add(cell)
        self._enter(self._cell_of(line) if line < sys.maxsize else -1)

    def start_afresh(self) -> None:
        """Give what `run` runs next an empty namespace, as OK gives each case."""
        self._namespace = {"__name__": "__main__"}

    def run(self, source: str, file: str, line: int) -> str | None:
        """Run the staff's code among the student's own names."""
        if "nose" in source:
            nose_tools.install()
        if "_expect(" in source:
            self._namespace["_expect"] = expect
        return run_code(source, self._namespace, file, line)

    def import_module(self, name: str, members: tuple[str, ...]) -> Any:
        return __import__(name, fromlist=members)
