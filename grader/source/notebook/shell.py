"""What a running notebook has and a script lacks: `display`, `await` and magics. Runs in a worker.

IPython itself is not used: a course need not have it, and it takes half a second to import.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import io
import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from types import CodeType
from typing import Any

from grader.source.notebook import cells, translate
from grader.source.notebook.display import AbsentIPython, display
from grader.source.notebook.last_values import LastValues

Namespace = dict[str, Any]
_CO_COROUTINE = 0x80  # from `inspect`, which is slow to import
_EXPANDED = re.compile(r"\{([^{}]+)\}|\$(\w+)")


class CapturedOutput:
    """What a %%capture cell printed."""

    def __init__(self, file: str, lines: range, options: list[str]) -> None:
        self._file, self._lines, self._options = file, lines, options
        self._stdout, self._stderr = io.StringIO(), io.StringIO()

    @property
    def stdout(self) -> str:
        return self._stdout.getvalue()

    @property
    def stderr(self) -> str:
        return self._stderr.getvalue()

    def show(self) -> None:
        sys.stdout.write(self.stdout)
        sys.stderr.write(self.stderr)

    __call__ = show

    def covers(self, code: CodeType) -> bool:
        """Whether a statement lies in the cell."""
        lines = (line for _, _, line in code.co_lines() if line)
        return code.co_filename == self._file and max(lines, default=0) in self._lines

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if "--no-stdout" not in self._options:
                stack.enter_context(contextlib.redirect_stdout(self._stdout))
            if "--no-stderr" not in self._options:
                stack.enter_context(contextlib.redirect_stderr(self._stderr))
            yield


class Shell:
    """What `get_ipython()` gives. Commands for the system's shell do nothing."""

    def __init__(self) -> None:
        self.user_ns: Namespace = {}
        self.captured: CapturedOutput | None = None
        self.last_values = LastValues(self.user_ns)

    def keep_last_value(self, value: object, number: int) -> None:
        self.last_values.keep(value, number)

    def system(self, command: str) -> None:
        return None

    def getoutput(self, command: str) -> list[str]:
        return []

    def magic(self, line: str) -> object:
        name, _, arguments = line.lstrip("%").partition(" ")
        return self.run_line_magic(name, arguments)

    def run_line_magic(self, name: str, arguments: str) -> object:
        """Carry out a magic that changes what later code sees, and ignore any other."""
        if name == "pwd":
            return os.getcwd()
        if name == "cd":
            folder = self._expanded(arguments).removeprefix("-q ").strip("\"' ")
            with contextlib.suppress(OSError):  # usually a folder on the student's own machine
                os.chdir(os.path.expanduser(folder.replace("\\ ", " ") or "~"))
        elif name in ("env", "set_env"):
            return _environment(self._expanded(arguments))
        elif name == "run":
            self._run(self._expanded(arguments))
        return None

    def write_file(self, name: str, text: str, appends: bool) -> None:
        with open(name, "a" if appends else "w", encoding="utf-8") as file:
            file.write(text)

    def capture(self, arguments: str, length: int) -> None:
        """Begin a %%capture cell, whose body is the `length` lines after the caller's."""
        caller, words = sys._getframe(1), arguments.split()
        lines = range(caller.f_lineno + 1, caller.f_lineno + 1 + length)
        self.captured = CapturedOutput(caller.f_code.co_filename, lines, words)
        for word in words:
            if word.isidentifier():
                self.user_ns[word] = self.captured

    def _expanded(self, arguments: str) -> str:
        def value(found: re.Match[str]) -> str:
            try:
                return str(eval(found[1] or found[2], self.user_ns))
            except Exception:
                return found[0]

        return _EXPANDED.sub(value, arguments)

    def _run(self, arguments: str) -> None:
        import runpy
        import shlex

        words, options = shlex.split(arguments), []
        while words and words[0].startswith("-"):
            options.append(words.pop(0))
        if not words:
            return
        if "-m" in options:
            self._adopt(runpy.run_module(words[0], run_name="__main__"))
            return
        file = words[0] if os.path.isfile(words[0]) else words[0].removesuffix(".py") + ".py"
        if words[0].endswith(".ipynb"):
            self._run_notebook(words[0])
        else:
            self._run_script(os.path.normpath(file), words[1:], options)

    def _run_script(self, file: str, arguments: list[str], options: list[str]) -> None:
        with open(file, "rb") as source:
            code = compile(source.read(), file, "exec", dont_inherit=True)
        scope = self.user_ns if "-i" in options else {}
        own_name, own_argv = self.user_ns.get("__name__"), sys.argv
        name = os.path.basename(file).removesuffix(".py") if "-n" in options else "__main__"
        scope.update(__name__=name, __file__=os.path.abspath(file))
        folder = os.path.dirname(os.path.abspath(file))
        sys.argv = [file, *arguments]
        sys.path.insert(0, folder)
        try:
            with contextlib.suppress(SystemExit):
                exec(code, scope)
        finally:
            self._adopt(scope)
            self.user_ns["__name__"], sys.argv = own_name, own_argv
            sys.path.remove(folder)

    def _run_notebook(self, file: str) -> None:
        with open(file, encoding="utf-8-sig") as source:
            found = cells.code_cells(source.read())
        if found is None:
            raise ValueError(f"{file} is not a notebook that can be read")
        for cell, lines in zip(found, translate.python_cells(found), strict=True):
            name, flags = f"<{file}, cell {cell.number}>", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            execute(compile("\n".join(lines), name, "exec", flags, dont_inherit=True), self.user_ns)

    def _adopt(self, scope: Namespace) -> None:
        self.user_ns.update({name: scope[name] for name in scope if not name.startswith("__")})


def _environment(arguments: str) -> object:
    """%env sets a variable, or gives one or all of them."""
    name, *value = re.split(r"\s*=\s*|\s+", arguments.strip(), maxsplit=1)
    if value:
        os.environ[name] = value[0]
        return None
    return os.environ.get(name) if name else dict(os.environ)


_shell = Shell()
_absent_ipython = AbsentIPython()


def install(namespace: Namespace) -> None:
    """Get ready to run a notebook in `namespace`."""
    _shell.user_ns, _shell.captured = namespace, None
    _shell.last_values = LastValues(namespace)
    vars(builtins).update(display=display, get_ipython=lambda: _shell)
    if _absent_ipython not in sys.meta_path:
        sys.meta_path.append(_absent_ipython)


@cache
def _event_loop() -> Any:
    """The one loop for all of a notebook, so that a task outlives the cell that starts it."""
    import asyncio

    return asyncio.new_event_loop()


def execute(code: CodeType, namespace: Namespace) -> None:
    """Run one of a notebook's top-level statements, which may use `await`."""
    captured = _shell.captured
    with captured.recording() if captured and captured.covers(code) else contextlib.nullcontext():
        if code.co_flags & _CO_COROUTINE:
            _event_loop().run_until_complete(eval(code, namespace))
        else:
            exec(code, namespace)
