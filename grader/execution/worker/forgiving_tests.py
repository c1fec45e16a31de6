"""Forgiving loading for a file of tests: a statement that fails costs only the tests that use it.

Each top-level statement is wrapped in a `try`, and `from hw import a, b` becomes one import for
each name. The names that a failed statement would have bound get an `Undefined` instead.
"""

from __future__ import annotations

import _imp
import ast
import builtins
import os
import re
import sys
from binascii import crc32
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from types import CodeType, FunctionType
from typing import Any, NoReturn

from grader.execution.worker.apart.faults import UndefinedUse, cause_of
from grader.execution.worker.apart.handles import far_of
from grader.source import type_hints
from grader.source.names import bound_names

_HOOK = "__forgive__"  # the built-in name by which a wrapped statement finds its `Forgiven`
_GRADESCOPES_FOLDERS = re.compile(r"/autograder/(?:submission|source)\b")


class NotPassed(Exception):
    """A test did not pass, though nothing in it raised an exception."""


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


def _may_fail(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.FunctionDef):
        return True
    parameters = (node for node in ast.walk(statement.args) if isinstance(node, ast.expr))
    return bool(statement.decorator_list or statement.returns or any(parameters))


def _guarded(statement: ast.stmt) -> ast.stmt:
    names = [name for name in bound_names(statement) if name != "*"]
    # Only a call can hang. A class's statements and a function's body are not this one's.
    parts: list[Any] = [statement]
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        parts = [*statement.decorator_list, getattr(statement, "args", ast.Pass())]
    may_hang = any(isinstance(node, ast.Call) for part in parts for node in ast.walk(part))
    if not (may_hang or _may_fail(statement)):
        return statement
    guard: Any = ast.parse(
        f"try:\n with {_HOOK}.attempt(__name__, {statement.lineno}): pass\n"
        f"except BaseException: {_HOOK}.note_failure({names!r})"
    ).body[0]
    for node in ast.walk(guard):
        ast.copy_location(node, statement)
    (guard.body[0] if may_hang else guard).body = [statement]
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


def _see_through_handles(tree: ast.Module) -> None:
    """Have `type(x)` give the library's own class where `x` stands for a generator, say."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("type") as function, [argument], []):
                if not isinstance(argument, ast.Starred):
                    hook = ast.copy_location(ast.Name(_HOOK, ast.Load()), function)
                    node.func = ast.copy_location(ast.Attribute(hook, "type_of", ast.Load()), hook)
                    node.args = [function, argument]


def _leave_gradescope(tree: ast.Module) -> None:
    """Have the folders in which Gradescope puts a submission mean the one that it is in here."""
    for node in ast.walk(tree):
        match node:
            case ast.Constant(str(text)):
                node.value = _GRADESCOPES_FOLDERS.sub(".", text)
            case ast.Call(ast.Name("check_submitted_files"), [_], []):
                node.args.append(ast.copy_location(ast.Constant("."), node))


def compile_tests(path: str, is_own: Callable[[str], bool], *, is_forgiving: bool) -> CodeType:
    """Compile a file of tests with pytest's own rewriting of its assertions."""
    from _pytest.assertion.rewrite import rewrite_asserts

    with open(path, "rb") as file:
        source = file.read()
    tree = ast.parse(source, path)
    if b"/autograder/" in source or b"check_submitted_files" in source:
        _leave_gradescope(tree)
    rewrite_asserts(tree, source, path)
    if b"type(" in source:
        _see_through_handles(tree)
    if is_forgiving:
        tree.body = list(_forgiving(tree.body, is_own))
    type_hints.guard_all(tree)
    return compile(tree, path, "exec", dont_inherit=True)


def _names_in(code: CodeType) -> Iterator[str]:
    import dis

    yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


class Forgiven:
    """The pytest plugin that notes the failed statements of a file, by the names they define."""

    def __init__(self) -> None:
        # It tells the judge of a piece of the collection, and raises if that once hung.
        self.watch: Callable[[int], AbstractContextManager[Any]] = nullcontext
        self._errors: dict[str, BaseException] = {}
        self._unmade: dict[str, BaseException] = {}  # by the test's whole id

    def install(self, compiled: Mapping[str, CodeType]) -> None:
        """Have pytest run what `compile_tests` has made of some files, which are given by path."""
        from _pytest.assertion import rewrite

        rewrite_test = rewrite._rewrite_test

        def already_rewritten(path: Any, config: Any) -> Any:
            code = compiled.get(os.path.normpath(path))
            if code is None:
                return rewrite_test(path, config)
            vars(_imp)["_fix_co_filename"](code, str(path))  # it was compiled in another folder
            return None, code

        vars(rewrite)["_rewrite_test"] = already_rewritten
        setattr(builtins, _HOOK, self)

    @staticmethod
    def type_of(function: Callable[[Any], Any], value: Any) -> Any:
        far = far_of(kind := function(value))
        return (far and far.library_class) or kind

    def attempt(self, *place: object) -> AbstractContextManager[Any]:
        return self.watch(crc32(ascii(place).encode()))

    def note_failure(self, names: list[str]) -> None:
        raised, scope = sys.exc_info()[1], sys._getframe(1).f_locals
        assert raised is not None
        error = cause_of(raised)
        for name in names:
            self._errors[name] = error
            if not name.lower().startswith(("test", "pytest")):  # or pytest would use it
                scope[name] = Undefined(name, error)

    def pytest_pycollect_makeitem(
        self, collector: Any, name: str, obj: object
    ) -> Generator[None, Any, Any]:
        """Leave out a test whose parameters cannot be made, where pytest would drop the file."""
        has_marks = type(obj) is FunctionType and hasattr(obj, "pytestmark")
        test = f"{collector.nodeid}::{name}"
        try:
            with ExitStack() as stack:
                try:
                    stack.enter_context(self.attempt(test) if has_marks else nullcontext())
                except NotPassed:
                    vars(obj)["pytestmark"] = []  # pytest goes on in any case, and must not hang
                    yield
                    raise
                return (yield)
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:  # pytest's own complaints are not `Exception`s
            self._unmade[test] = cause_of(error.__cause__ or error)
            return []

    def unmade(self, path: str) -> list[str]:
        """List the tests of a file that pytest could not make."""
        ids = (test.partition("::") for test in self._unmade)
        return [name for file, _, name in ids if file == path]

    def why_absent(self, path: str, test: str) -> BaseException | None:
        """Give the error that kept a test, or its class, from being defined."""
        errors = [self._unmade.get(f"{path}::{test}"), *map(self._errors.get, test.split("::"))]
        return next((error for error in errors if error is not None), None)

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

    def require_all_defined(self, item: Any) -> None:
        """Fail a test that so much as names something undefined, as in `assert f is not None`."""
        if (undefined := self._undefined_in(item)) is not None:
            raise undefined._error
