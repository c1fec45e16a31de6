"""The start of a worker on the portable back end: no fork, signals or `resource`."""

from __future__ import annotations

import _thread
import contextlib
import faulthandler
import os
import sys
from time import sleep
from types import FrameType

from grader.worker import protocol
from grader.worker.serve import prepare, serve

_BEAT = 0.05
_DEEP = 100


def _frames(thread: int, frame: FrameType | None) -> str:
    """In faulthandler's words. Its own report is slow, and in Python 3.13.0 has no end."""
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


def main() -> None:
    sys.dont_write_bytecode = True
    disk = int(os.environ["DISK"])
    prepare()
    channel = protocol.Channel(os.dup(0), os.dup(1))
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        ctypes.windll.kernel32.SetErrorMode(0x8003)  # a crash opens no dialog
        for descriptor in (channel.incoming, channel.outgoing):
            msvcrt.setmode(descriptor, os.O_BINARY)
    stacks = os.dup(2)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _thread.start_new_thread(_report_frames, (stacks, _thread.get_ident()))
    while len(sys._current_frames()) < 2:  # or it would be taken for one of the student's
        sleep(0.001)
    serve(channel, os.getcwd(), stacks, disk)
