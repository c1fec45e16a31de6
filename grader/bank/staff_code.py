"""Running a bank's own Python while the bank loads, so that its faults have a place."""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, TypeVar

from grader.execution import staff_hooks, staff_limits
from grader.model.errors import BankError, InputError, Place
from grader.model.plan import Module
from grader.values.english import clip, suggestion
from grader.values.libraries import advice_on_import

T = TypeVar("T")


class StaffCode:
    """The names that a bank's support file and published files define."""

    def __init__(self, modules: tuple[Module, ...], place: Place) -> None:
        self._paths = {module.path for module in modules}
        self.names: dict[str, Any] = {}
        if modules:
            self.names = self.run(lambda: staff_hooks.names_in(modules), place, "the support code")

    def _where(self, frames: Iterable[tuple[FrameType, int]]) -> str:
        """`frames` has the innermost first."""
        own = ((f.f_code.co_filename, n) for f, n in frames if f.f_code.co_filename in self._paths)
        return next((f" (at {file}:{line})" for file, line in own), "")

    def run(self, action: Callable[[], T], place: Place, what: str) -> T:
        """Do something that runs staff code. If that fails, `what` names it in a `BankError`."""
        try:
            return staff_limits.run_limited(action)
        except staff_limits.TooSlow as stopped:
            where = self._where(traceback.walk_stack(stopped.frame)) if stopped.frame else ""
            raise BankError(
                place,
                f"{what} did not end within {staff_limits.SECONDS} seconds{where}. "
                "Look for a loop that never ends.",
            ) from None
        except (InputError, KeyboardInterrupt):
            raise
        except BaseException as error:
            where = self._where(reversed(list(traceback.walk_tb(error.__traceback__))))
            told = clip(f"{type(error).__name__}: {error}", 300).rstrip(".: ")
            advice = f" {advice_on_import(str(error))}" if isinstance(error, ImportError) else ""
            raise BankError(place, f"{what} raised {told}{where}.{advice}".rstrip()) from None

    def require_arguments(self, hook: str, count: int, place: Place) -> None:
        """A hook that cannot be called would otherwise show only once a student fails."""
        try:
            inspect.signature(self.names[hook]).bind(*range(count))
        except TypeError:
            problem = f"{hook} must take the function's own arguments, and a case has {count}."
            raise BankError(place, problem) from None
        except ValueError:  # a built-in that does not tell
            return

    def require(self, hook: str | None, place: Place) -> str:
        """The hook's name, once it is known to be a function."""
        if hook and not callable(self.names.get(hook)):
            known = [name for name, value in self.names.items() if callable(value)]
            advice = suggestion(hook, known) if self._paths else 'Name a file with "support:".'
            raise BankError(place, f'the support file has no function "{hook}". {advice}'.strip())
        return hook or ""
