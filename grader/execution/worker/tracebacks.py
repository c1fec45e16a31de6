"""An exception as plain data: how the code ended, and the student's own frames."""

from __future__ import annotations

import errno
import os
from collections.abc import Container, Iterator
from types import FrameType
from typing import Any

from grader.execution.worker.console import Refused
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

_KEPT = 12  # frames, after folding
# These can have frames of their own, but the student wrote no call.
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_RUNAWAY = 5000  # frames; deeper than this, whatever was raised, the cause is the recursion


def _walk(error: BaseException) -> Iterator[tuple[FrameType, int]]:
    trace = error.__traceback__
    while trace is not None:
        yield trace.tb_frame, trace.tb_lineno or 0
        trace = trace.tb_next


def fold(frames: Iterator[tuple[FrameType, int]], files: Container[str]) -> list[list[Any]]:
    """List [file, line, function, repeats] for each place in `files`, once, outermost first."""
    places: dict[tuple[str, int], list[Any]] = {}
    last = None
    for frame, line in frames:
        code = frame.f_code
        if code.co_filename not in files:
            continue
        last = places.get((code.co_filename, line))
        if last is None:
            last = places[code.co_filename, line] = [code.co_filename, line, code.co_name[:100], 0]
        elif code.co_name not in _COMPREHENSIONS:
            last[3] += 1
    folded = [place for place in places.values() if place is not last] + ([last] if last else [])
    return folded if len(folded) <= _KEPT else folded[:2] + folded[2 - _KEPT :]


def _message(error: BaseException) -> str:
    try:
        return str.__str__(str(error))[:2000].encode("utf-8", "backslashreplace").decode()
    except BaseException:
        return ""


def _missing_path(error: BaseException) -> str:
    """The path that a file was looked for at in vain, if that is what went wrong."""
    if isinstance(error, FileNotFoundError) and isinstance(error.filename, str | os.PathLike):
        return str(error.filename)[-500:].encode("utf-8", "replace").decode()
    return ""


def describe(error: BaseException, files: Container[str]) -> dict[str, Any]:
    """Give the fields of an outcome for code that raised `error`."""
    kind = type(error)
    frames = fold(_walk(error), files)
    end, status = "raised", 0
    if isinstance(error, Refused):
        debugging = any(f.f_globals.get("__name__") == "bdb" for f, _ in _walk(error))
        end = "breakpoint" if debugging else error.args[0]
    elif isinstance(error, SystemExit):
        code = error.code
        end, status = "exit", 0 if code is None else code % 256 if isinstance(code, int) else 1
    elif kind is RecursionError or sum(frame[3] for frame in frames) > _RUNAWAY:
        end = "recursion"
    elif isinstance(error, MemoryError):
        end = "memory"
    elif isinstance(error, OSError) and error.errno == errno.EFBIG:
        end = "disk"
    name = getattr(error, "name", None) if kind is NameError else None
    details = {
        "types": [base.__name__[:100] for base in kind.__mro__[:-1]][:20],
        "message": _message(error),
        "name": name if isinstance(name, str) else "",
        "path": _missing_path(error),
    }
    return {"end": end, "status": status, "error": details, "frames": frames}
