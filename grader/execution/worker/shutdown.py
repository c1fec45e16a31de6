"""The end of a program, in the order of Python's own.

The worker must live on to report, so it takes the interpreter's steps itself, as
`multiprocessing` does for its children.
"""

from __future__ import annotations

import atexit
import gc
import io
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress

_BUFFERED = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)


def report_uncaught(error: BaseException) -> None:
    """Hand an uncaught exception to the program's own `sys.excepthook`, if it has set one."""
    if not isinstance(error, SystemExit) and sys.excepthook is not sys.__excepthook__:
        with suppress(Exception):
            sys.excepthook(type(error), error, error.__traceback__)


def _flush_open_files() -> None:
    for item in gc.get_objects():
        if type(item) in _BUFFERED:
            with suppress(Exception):
                item.flush()


def _drop_main() -> None:
    """Let go of the program's variables, so that their `__del__` methods run."""
    survivor = weakref.ref(sys.modules.pop("__main__", sys))
    gc.collect()
    if (module := survivor()) and module is not sys:
        vars(module).clear()


def shut_down(flush_streams: Callable[[], None]) -> None:
    """Wait for threads, run exit handlers, flush the streams, and finalise what is left."""
    if wait_for_threads := getattr(sys.modules.get("threading"), "_shutdown", None):
        with suppress(Exception):
            wait_for_threads()
    atexit._run_exitfuncs()
    flush_streams()
    _flush_open_files()
    _drop_main()
    _flush_open_files()
