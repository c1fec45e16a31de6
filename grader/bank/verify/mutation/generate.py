"""The reference with one slip, in every way that the operators allow."""

from __future__ import annotations

import ast
import re
from collections import Counter
from typing import NamedTuple

from grader.bank.verify.coverage import Coverage
from grader.bank.verify.reference_code import (
    ReferenceCode,
    position_of,
)
from grader.model.plan import Function, Plan
from grader.source.mutation.slips import Noticed, slips_within, written

_CONTEXT = 60  # characters of the code around a change that its id may hold


class Mutant(NamedTuple):
    id: str  # "clamp: x < low -> x <= low". It holds no position, so other edits leave it alone
    file: str
    line: int
    code: str  # the whole file
    owner: str  # the graded function that answers for it
    reaching: tuple[str, ...]  # the functions whose cases run the changed statement
    users: tuple[str, ...]  # those that might, on other inputs


def id_key(mutant_id: str) -> str:
    """An id without what Python versions write differently."""
    return re.sub(r"""[\s()'"]""", "", mutant_id)


def _compared(functions: list[Function]) -> Noticed:
    steps = [e for f in functions for g in f.groups for case in g.cases for e in case.expected]
    return Noticed(
        output=any(e.printed is not None or e.pattern is not None for e in steps),
        prompts=any(e.prompts is not None for e in steps),
        messages=any(e.raises and e.message is not None for e in steps),
        asserts=any(e.raises == "AssertionError" for e in steps),
        copies=any(f.new_object or f.arguments == "unchanged" for f in functions),
    )


def _description(path: list[ast.AST], new: ast.AST) -> str:
    """A bare `1 -> 2` would say too little, so a constant is shown with what holds it."""
    shown = path[-1]
    if not isinstance(shown, ast.Constant):
        return f"{ast.unparse(shown)} -> {ast.unparse(new)}"
    for outer in reversed(path[:-1]):
        text = ast.unparse(outer)
        if "\n" in text or len(id_key(text)) > _CONTEXT:
            break
        shown = outer
        if not isinstance(outer, ast.UnaryOp | ast.Slice | ast.keyword):
            break
    return f"{ast.unparse(shown)} -> {written(shown, path, new)}"


def _owner(scope: str, users: list[str]) -> str:
    parts = scope.split(".")
    named = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
    return next((name for name in named if name in users), users[0])


def mutants_of(plan: Plan, code: ReferenceCode, coverage: Coverage) -> list[Mutant]:
    found = []
    seen: Counter[str] = Counter()
    for file, tree in code.trees.items():
        for top in tree.body:
            users = coverage.users(file, top)
            if not users:
                continue
            compared = _compared([plan.functions[name] for name in users])
            for slip in slips_within(code.texts[file], tree, top, compared):
                path, new, changed = slip
                old = path[-1]
                assert isinstance(old, ast.stmt | ast.expr)
                name = f"{slip.scope or file}: {_description(path, new)}"
                seen[id_key(name)] += 1
                if seen[id_key(name)] > 1:
                    name += f" [{seen[id_key(name)]}]"
                owner = _owner(slip.scope, users)
                ranked = sorted(users, key=owner.__ne__)
                statement = next(n for n in reversed(path) if isinstance(n, ast.stmt))
                reaching = tuple(
                    n for n in ranked if n in coverage.reaching(position_of(file, statement))
                )
                found.append(Mutant(name, file, old.lineno, changed, owner, reaching, (*ranked,)))
    return found
