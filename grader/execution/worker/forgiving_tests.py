"""Forgiving loading for a file of tests: a statement that fails costs only the tests that use it.

Each top-level statement is wrapped in a `try`, and `from hw import a, b` becomes one import for
each name. The names that a failed statement would have bound get an `Undefined` instead.
"""

from __future__ import annotations

import ast
import builtins
import os
import sys
from collections.abc import Callable, Generator, Iterator
from types import CodeType
from typing import Any, NoReturn

from grader.source.names import bound_names

_HOOK = "__forgive__"  # the built-in name by which a wrapped statement reports its failure


class UndefinedUse(BaseException):
    """An `Undefined` was used. It is no `Exception`, so that a test cannot expect it."""


class Undefined:
    """Stands for a name that could not be defined. Any use of it fails the test."""

    def __init__(self, name: str, error: BaseException) -> None:
        self.__name__ = name  # of which a suite may make a test's id
        self._error = error

    def _fail(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UndefinedUse(self._error)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or name == "pytestmark":  # pytest looks for these on everything
            raise AttributeError(name)
        self._fail()

    __call__ = __eq__ = __ne__ = __bool__ = __iter__ = __len__ = __getitem__ = _fail
    __contains__ = __mro_entries__ = __instancecheck__ = __str__ = _fail
    __lt__ = __le__ = __gt__ = __ge__ = __neg__ = __abs__ = __round__ = __format__ = _fail
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _fail
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _fail
    __and__ = __or__ = __rand__ = __ror__ = __index__ = __float__ = __setitem__ = _fail
    __hash__ = object.__hash__


def cause_of(error: BaseException) -> BaseException:
    """Give what went wrong in the first place, where `error` is only a use of its result."""
    return error.args[0] if isinstance(error, UndefinedUse) else error


def _guarded(statement: ast.stmt) -> ast.stmt:
    names = [name for name in bound_names(statement) if name != "*"]
    guard: Any = ast.parse(f"try: pass\nexcept BaseException: {_HOOK}({names!r})").body[0]
    for node in ast.walk(guard):
        ast.copy_location(node, statement)
    guard.body = [statement]
    return guard  # type: ignore[no-any-return]


def _one_name_each(statement: ast.ImportFrom) -> Iterator[ast.stmt]:
    for alias in statement.names:
        single = ast.ImportFrom(statement.module, [alias], statement.level)
        yield _guarded(ast.copy_location(single, statement))


def _only_explains(attempt: ast.Try) -> bool:
    """Tell whether a `try` is there to raise a friendlier error, and not to fall back."""
    nodes = (node for handler in attempt.handlers for node in ast.walk(handler))
    return any(isinstance(node, ast.Raise) for node in nodes)


def _forgiving(body: list[ast.stmt], is_own: Callable[[str], bool]) -> Iterator[ast.stmt]:
    for statement in body:
        match statement:
            case ast.ImportFrom(module="__future__") | ast.Expr(ast.Constant()):
                yield statement
                continue
            case ast.ImportFrom():
                yield from _one_name_each(statement)
                continue
            case ast.ClassDef():
                statement.body = list(_forgiving(statement.body, is_own))
            case ast.Try() if _only_explains(statement):
                inner: list[ast.stmt] = []
                for part in statement.body:
                    is_split = isinstance(part, ast.ImportFrom) and is_own(part.module or "")
                    inner += _forgiving([part], is_own) if is_split else [part]
                statement.body = inner
        yield _guarded(statement)


def _names_in(code: CodeType) -> Iterator[str]:
    import dis

    yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


class Forgiven:
    """The pytest plugin that notes the failed statements of a file, by the names they define."""

    def __init__(self) -> None:
        self._errors: dict[str, BaseException] = {}

    def install(self, path: str, is_own: Callable[[str], bool]) -> None:
        """Have pytest wrap the statements of this file, just after it rewrites its assertions."""
        import pytest
        from _pytest.assertion import rewrite

        pytest.hookimpl(wrapper=True)(Forgiven.pytest_pycollect_makeitem)
        rewrite_asserts = rewrite.rewrite_asserts

        def rewrite_and_wrap(tree: ast.Module, source: bytes, file: Any = None, *rest: Any) -> None:
            rewrite_asserts(tree, source, file, *rest)
            if os.path.normpath(file or "") == os.path.normpath(path):
                tree.body = list(_forgiving(tree.body, is_own))

        rewrite.rewrite_asserts = rewrite_and_wrap  # type: ignore[assignment]
        setattr(builtins, _HOOK, self._note_failure)

    def _note_failure(self, names: list[str]) -> None:
        raised, scope = sys.exc_info()[1], sys._getframe(1).f_locals
        assert raised is not None
        error = cause_of(raised)
        for name in names:
            self._errors[name] = error
            if not name.lower().startswith("test"):  # or pytest would take it for a test
                scope[name] = Undefined(name, error)

    def pytest_pycollect_makeitem(self, name: str) -> Generator[None, Any, Any]:
        """Leave out a test whose parameters cannot be made, where pytest would drop the file."""
        try:
            return (yield)
        except (Exception, UndefinedUse) as error:
            self._errors[name] = cause_of(error.__cause__ or error)
            return []

    def why_absent(self, test: str) -> BaseException | None:
        """Give the error that kept a test, or its class, from being defined."""
        return next(filter(None, map(self._errors.get, test.split("::"))), None)

    def _undefined_in(self, item: Any) -> Undefined | None:
        if not self._errors:
            return None
        function = getattr(item, "function", None)
        while hasattr(function, "__wrapped__"):
            function = function.__wrapped__  # type: ignore[union-attr]
        values = list(item.callspec.params.values()) if hasattr(item, "callspec") else []
        if code := getattr(function, "__code__", None):
            values += map(function.__globals__.get, _names_in(code))  # type: ignore[union-attr]
        return next((value for value in values if type(value) is Undefined), None)

    def are_all_defined(self, item: Any) -> bool:
        return self._undefined_in(item) is None

    def require_all_defined(self, item: Any) -> None:
        """Fail a test that so much as names something undefined, as in `assert f is not None`."""
        if (undefined := self._undefined_in(item)) is not None:
            raise undefined._error
