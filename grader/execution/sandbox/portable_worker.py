"""The start of a worker on the portable back end: no fork, signals or `resource`."""

from __future__ import annotations

import _thread
import contextlib
import faulthandler
import gc
import json
import os
import sys
from time import sleep
from types import FrameType

from grader.execution.worker import protocol
from grader.execution.worker.console import Streams
from grader.execution.worker.scratch import DiskRoom
from grader.execution.worker.serve import import_libraries, prepare, serve

_BEAT = 0.05
_DEEP = 100


def _frames(thread: int, frame: FrameType | None) -> str:
    """Report frames in faulthandler's words. Its own is slow, and endless in Python 3.13.0."""
    lines = [f"Current thread 0x{thread:016x} (most recent call first):\n"]
    while frame and len(lines) <= _DEEP:
        code = frame.f_code
        lines.append(f'  File "{code.co_filename}", line {frame.f_lineno} in {code.co_name}\n')
        frame = frame.f_back
    return "".join(lines) + ("  ...\n" if frame else "")


def _report_frames(stacks: int, main: int) -> None:
    """Keep the grader told where the code is, since it cannot ask with a signal."""
    with contextlib.suppress(Exception):
        while True:
            # Fires only if this thread is kept waiting, by a long call into C.
            faulthandler.dump_traceback_later(3 * _BEAT, repeat=True, file=stacks)
            sleep(_BEAT)
            report = _frames(main, sys._current_frames().get(main))
            os.write(stacks, report.encode("ascii", "backslashreplace"))


def _open_streams() -> Streams:
    flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
    outputs = (os.open(name, flags | os.O_APPEND) for name in ("stdout", "stderr"))
    return Streams(os.open("stdin", flags, 0o600), *outputs)


def main() -> None:
    _, disk, _, libraries, *_ = json.loads(os.environ["RESOURCES"])
    prepare()
    channel = protocol.Channel(os.dup(0), os.dup(1))
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        ctypes.windll.kernel32.SetErrorMode(0x8003)  # a crash opens no dialog
        for descriptor in (channel.incoming, channel.outgoing):
            msvcrt.setmode(descriptor, os.O_BINARY)
    stacks = os.dup(2)
    faulthandler.enable(stacks)
    streams, folder = _open_streams(), os.getcwd()
    if libraries:
        for descriptor in (1, 2):  # what a library says as it starts is nobody's output
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        import_libraries(libraries, folder)
    gc.freeze()  # a program's last collection need not look at any of this
    _thread.start_new_thread(_report_frames, (stacks, _thread.get_ident()))
    serve(channel, streams, os.path.join(folder, "scratch"), DiskRoom(*disk))
