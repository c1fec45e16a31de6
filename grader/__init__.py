"""An autograder for Python courses.

The names in `__all__` are the public API; every submodule is internal. They are imported on first
use, because workers and the pytest plugin import this package and must stay light.
"""

__version__ = "0.1.0"

_HOMES = {
    "BankError": "errors",
    "Code": "hook_api",
    "Explanation": "hook_api",
    "GraderError": "errors",
    "InputError": "errors",
    "Observed": "hook_api",
    "Plan": "plan",
    "Result": "result",
    "Submission": "submission",
    "grade": "api",
    "grade_many": "api",
    "load_bank": "bank",
}
__all__ = [
    "BankError",
    "Code",
    "Explanation",
    "GraderError",
    "InputError",
    "Observed",
    "Plan",
    "Result",
    "Submission",
    "grade",
    "grade_many",
    "load_bank",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grader.api import grade, grade_many
    from grader.bank import load_bank
    from grader.errors import BankError, GraderError, InputError
    from grader.hook_api import Code, Explanation, Observed
    from grader.plan import Plan
    from grader.result import Result
    from grader.submission import Submission
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'grader' has no attribute {name!r}")
        return getattr(__import__(f"grader.{_HOMES[name]}", fromlist=[name]), name)
