"""A submission that does nothing: the reference's functions and classes, with empty bodies."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterator

from grader.execution.student_code import StudentCode
from grader.model.plan import Plan
from grader.model.submission import Submission
from grader.source.trees import parse_if_valid

_KEPT_DECORATORS = ("staticmethod", "classmethod", "property")


def _parameters(arguments: ast.arguments) -> str:
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    arguments.defaults = [ast.Constant(None) for _ in arguments.defaults]
    arguments.kw_defaults = [default and ast.Constant(None) for default in arguments.kw_defaults]
    return ast.unparse(arguments)


def _stubs(body: list[ast.stmt], indent: str = "") -> Iterator[str]:
    yield f"{indent}pass"
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield f"{indent}class {node.name}:"
            yield from _stubs(node.body, f"{indent}    ")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            decorators = map(ast.unparse, node.decorator_list)
            yield from (f"{indent}@{name}" for name in decorators if name in _KEPT_DECORATORS)
            start = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
            yield f"{indent}{start} {node.name}({_parameters(node.args)}): pass"


def idle_submission(plan: Plan) -> Submission:
    assert plan.staff is not None
    code = StudentCode(plan, plan.staff.reference)
    names = {name: f"{posixpath.splitext(name)[0]}.py" for name in code.texts}
    files = dict.fromkeys(plan.staff.reference.files.keys() - names.keys(), b"")
    for name, text in code.texts.items():
        tree = parse_if_valid(text.code)
        files[names[name]] = "\n".join(_stubs(tree.body if tree else [])).encode()
    return Submission(student="nothing", files=files, main=names[code.main])
