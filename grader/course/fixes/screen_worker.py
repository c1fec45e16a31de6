"""The file that a screening worker loads in place of the student's. It is never imported.

The drafts are defined among its own names, which is why those are so long.
"""

import __future__ as _screen_future

import sys as _screen_sys
from functools import lru_cache as _screen_cache
from types import CodeType as _ScreenCode

_SCREEN_LARGEST = 40_000  # bytes in one variable; a value that doubles in a loop is soon past it
_screen_left = _screen_allowed = 0


class _ScreenStop(BaseException):
    """The draft has had all the steps that it is allowed."""


@_screen_cache(1024)
def _screen_compile(source: str) -> _ScreenCode:
    lazy = _screen_future.annotations.compiler_flag  # a wrong annotation must not stop a draft
    code: _ScreenCode = compile(source, "<draft>", "exec", lazy, dont_inherit=True)
    return code


def _screen_step() -> None:
    """Count one turn of a loop or one call."""
    global _screen_left
    _screen_left -= 1
    if _screen_left < 0:
        raise _ScreenStop
    if not _screen_left & 3:
        for value in _screen_sys._getframe(1).f_locals.values():
            if type(value) in (list, tuple, str, int) and value.__sizeof__() > _SCREEN_LARGEST:
                _screen_left = -1


def _screen_define(sources: list[str], steps: int) -> int:
    """Run a draft's top-level statements. Gives the steps that the last draft took."""
    global _screen_left, _screen_allowed
    taken = _screen_allowed - max(_screen_left, 0)
    _screen_left = _screen_allowed = steps
    for source in sources:
        try:
            exec(_screen_compile(source), globals())
        except (Exception, _ScreenStop):
            _screen_left = -1  # so that what an earlier draft defined cannot pass for this one
    return taken
