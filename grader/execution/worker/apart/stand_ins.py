"""Keeping the code under test out of the tests' process, whichever way a test would run it.

Its files are there to be read. To import one, to `exec` its text or to start a process is to have
the other side do so.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from io import FileIO
from types import CodeType, FrameType, GenericAlias, ModuleType
from typing import Any

from grader.execution.worker.apart.evaluation import Evaluation
from grader.execution.worker.apart.faults import Uncarried
from grader.execution.worker.apart.handles import FarModule, FarNames, attach, far_of
from grader.execution.worker.apart.link import Link
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

_GIVEN = ("__name__", "__file__", "__package__")  # of the special names that code is run with
_COMPARES = re.compile(r"[|;&\n]\s*(diff|cmp|comm)\s|^\s*(diff|cmp|comm)\s.*<\(")


def _text_of(source: Any) -> str:
    if isinstance(source, ast.AST):
        return ast.unparse(source)
    return source if isinstance(source, str) else decode_source(bytes(source))


def _lines(paths: Collection[str]) -> set[str]:
    """Give the lines of some files, both as they are written and as `ast` writes them."""
    texts = []
    for path in paths:
        with contextlib.suppress(OSError, SyntaxError, ValueError), FileIO(path) as file:
            texts.append(decode_source(file.readall()))
            texts.append(ast.unparse(compile(texts[-1], path, "exec", ast.PyCF_ONLY_AST)))
    return {line.strip() for text in texts for line in text.split("\n")}


def _with_builtins(names: Any) -> Any:
    """Without these, `exec` would give a namespace this module's private copy."""
    if type(names) is dict:
        names.setdefault("__builtins__", vars(builtins))
    return names


def stand_in(link: Link, module: ModuleType, theirs: Any) -> ModuleType:
    """Make a module of this side forward every use to one of the other side."""
    if far := far_of(theirs):
        attach(module, far).__class__ = FarModule
        far.keeps = theirs
        link.exchange.hold(far.number, module, for_good=True)
    return module


class StandIns:
    """Replaces the ways in which Python runs code."""

    def __init__(
        self,
        link: Link,
        is_far: Callable[[str], bool],
        far_files: Collection[str],
        own_files: Collection[str],
    ) -> None:
        """`is_far` says whether a path is of code that only the other side may run."""
        self._link = link
        self._is_far = is_far
        self._far_files = far_files
        self._own_files = own_files
        self._evaluation = Evaluation(link, own_files)
        self._diverted: dict[int, tuple[CodeType, str]] = {}  # each with its text

    def install(self) -> None:
        exec_module, link = SourceFileLoader.exec_module, self._link

        def run_module(loader: SourceFileLoader, module: ModuleType) -> None:
            if self._is_far(path := os.path.abspath(loader.path)):
                self._import(path, module)
            else:
                exec_module(loader, module)

        class Popen:
            __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

            def __new__(cls, *args: Any, **named: Any) -> Any:
                return _start(link, args, named)

        SourceFileLoader.exec_module = run_module  # type: ignore[assignment,method-assign]
        vars(builtins).update(compile=self._compile, exec=self._exec, eval=self._eval)
        vars(subprocess)["Popen"] = Popen
        vars(os)["system"] = lambda command: subprocess.call(command, shell=True) << 8
        sys.addaudithook(self._watch)

    def _watch(self, event: str, args: tuple[Any, ...]) -> None:
        if event in ("exec", "function.__new__") and id(args[0]) in self._diverted:
            raise RuntimeError("the code under test cannot be run in the tests' process")

    def _import(self, path: str, module: ModuleType) -> None:
        known = module if far_of(module) else None
        theirs = self._link.ask("import", module.__name__, path, known)
        if not known:
            stand_in(self._link, module, theirs)

    @cached_property
    def _far_lines(self) -> set[str]:
        return _lines(self._far_files) - _lines(self._own_files) - {""}

    def _compile_for(self, caller: FrameType, source: Any, file: Any, *args: Any) -> Any:
        code = compile(source, file, *args)
        if type(code) is not CodeType:
            return code
        path = os.path.abspath(os.fsdecode(file))
        is_file = path.endswith(".py") and self._is_far(path) and os.path.isfile(path)
        if is_file or self._link.folder.holds(caller.f_globals.get("__file__")):
            text = _text_of(source)
            if is_file or not self._far_lines.isdisjoint(map(str.strip, text.split("\n"))):
                self._diverted[id(code)] = code, text
        return code

    def _compile(
        self,
        source: Any,
        filename: Any,
        mode: str,
        flags: int = 0,
        dont_inherit: bool = False,
        optimize: int = -1,
        **internal: Any,
    ) -> Any:
        if flags & ast.PyCF_ONLY_AST or mode == "eval":
            return compile(source, filename, mode, flags, True, optimize, **internal)
        return self._compile_for(sys._getframe(1), source, filename, mode, flags, True, optimize)

    def _exec(self, code: Any, /, globals: Any = None, locals: Any = None, **rest: Any) -> None:
        __tracebackhide__ = True
        caller = sys._getframe(1)
        if globals is None:
            globals, locals = caller.f_globals, caller.f_locals if locals is None else locals
        if type(code) is not CodeType:
            code = self._compile_for(caller, code, "<string>", "exec", 0, True)
        results, place = globals if locals is None else locals, self._evaluation.place_of(caller)
        if id(code) in self._diverted:
            self._run(*self._diverted[id(code)], globals, results)
        elif self._evaluation.may_run_here(code, place):
            exec(code, _with_builtins(globals), locals, **rest)
        else:
            bound = self._evaluation.run_there(code, place, globals, results)[1]
            self._keep(dict(bound), globals, results)

    def _eval(self, code: Any, /, globals: Any = None, locals: Any = None) -> Any:
        __tracebackhide__ = True
        caller = sys._getframe(1)
        if globals is None:
            globals, locals = caller.f_globals, caller.f_locals if locals is None else locals
        place = self._evaluation.place_of(caller)
        if place and type(code) is not CodeType:
            text = code if isinstance(code, str) else decode_source(memoryview(code).tobytes())
            code = compile(str.lstrip(text, " \t"), "<string>", "eval", dont_inherit=True)
        if self._evaluation.may_run_here(code, place):
            return eval(code, _with_builtins(globals), locals)
        return self._evaluation.run_there(code, place, globals, locals or globals)[0]

    def _run(self, code: CodeType, text: str, given: Any, results: Any) -> None:
        """Run code on the other side. A test file's own names are neither sent nor replaced."""
        is_test_file = given.get("__file__") in self._own_files
        names = {name: given[name] for name in _GIVEN if name in given}
        if not is_test_file:
            names |= {name: item for name, item in given.items() if not name.startswith("__")}
        theirs = self._link.ask("run", text, code.co_filename, tuple(names.items()))
        self._keep(FarNames(theirs), given, results)

    def _keep(self, theirs: Mapping[str, Any], given: Any, results: Any) -> None:
        """Take the names that code has bound on the other side."""
        is_test_file = given.get("__file__") in self._own_files
        for name in theirs:
            is_taken = is_test_file and (name in given or hasattr(builtins, name))
            if not (name.startswith("__") or (is_taken and not self._link.is_expected(name))):
                results[name] = theirs[name]


def _lend_what_is_named(link: Link, command: str) -> None:
    """A command for the shell runs whole on the code's side, and may name the tests' data."""
    words = re.findall(r"[^\s<>|;&()'\"]+", command)
    if link.guard and _COMPARES.search(command) and any(map(link.folder.named_by, words)):
        link.fail(Uncarried("a command in which the code could read the output that is expected"))
    for word in words:
        link.folder.lend(word)


def _start(link: Link, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
    if not args:
        args = (named.pop("args"),)
    if isinstance(named.get("env"), Mapping):
        named["env"] = dict(named["env"])
    files = []
    for name in ("stdin", "stdout", "stderr"):
        stream = named.get(name)
        if stream is None or isinstance(stream, int) or far_of(stream):
            continue
        del named[name]
        if stream not in (sys.stdin, sys.stdout, sys.stderr):
            stream.flush()
            files.append((name, (os.path.abspath(stream.name), stream.tell())))
    if isinstance(args[0], str):
        _lend_what_is_named(link, args[0])
    return link.ask("start", args, tuple(named.items()), tuple(files))
