"""What the boundary raises in a test. None is an `Exception`, so that no test can expect one."""

from __future__ import annotations

from typing import Any

ORIGIN = "_raised_at"  # of an exception: how and where the other side says that it ended


class Uncarried(BaseException):
    """Something could not cross. That is not the fault of the code under test."""


class Unseen(BaseException):
    """A test measures its own process, in which it would find nothing of the code."""


class WrongType(BaseException):
    """An object was asked to answer for data. `args[0]` says so in a student's words."""


class UndefinedUse(BaseException):
    """A name that could not be defined was used. `args[0]` is the reason, as an exception."""


class Broken(BaseException):
    """The other side can no longer be reached, or has sent nonsense."""


def origin_of(error: BaseException) -> Any:
    return object.__getattribute__(error, "__dict__").get(ORIGIN)


def cause_of(error: BaseException) -> BaseException:
    """Give what went wrong in the first place, where `error` is only a use of its result."""
    cause: Any = error.args[0] if isinstance(error, UndefinedUse) else error
    return cause  # type: ignore[no-any-return]
