"""An autograder for Python courses.

The names in `__all__` are the public API; every submodule is internal. They are imported on first
use, because workers and the pytest plugin import this package and must stay light.
"""

__version__ = "0.1.0"

_HOMES = {
    "Adjustment": "result",
    "AnswerTally": "result",
    "BankError": "errors",
    "CaseResult": "result",
    "Code": "hook_api",
    "CriterionMark": "rubric",
    "Definition": "result",
    "Difference": "result",
    "Explanation": "hook_api",
    "Fix": "result",
    "FixEdit": "result",
    "FixLine": "result",
    "FunctionAdjustment": "rubric",
    "FunctionResult": "result",
    "GraderError": "errors",
    "Grid": "result",
    "GroupResult": "result",
    "InputError": "errors",
    "Lettering": "values.views",
    "Line": "result",
    "Marking": "rubric",
    "Mistake": "result",
    "Note": "result",
    "Observed": "hook_api",
    "Origin": "submission",
    "Partial": "hook_api",
    "Picture": "values.views",
    "Plan": "plan",
    "Result": "result",
    "RubricItem": "rubric",
    "RuleResult": "result",
    "StaffComment": "rubric",
    "Stroke": "values.views",
    "Submission": "submission",
    "TableExcerpt": "values.views",
    "for_student": "result",
    "grade": "api",
    "grade_many": "api",
    "load_bank": "bank",
    "student_page": "report.pages",
    "to_json": "result",
}
__all__ = [
    "Adjustment",
    "AnswerTally",
    "BankError",
    "CaseResult",
    "Code",
    "CriterionMark",
    "Definition",
    "Difference",
    "Explanation",
    "Fix",
    "FixEdit",
    "FixLine",
    "FunctionAdjustment",
    "FunctionResult",
    "GraderError",
    "Grid",
    "GroupResult",
    "InputError",
    "Lettering",
    "Line",
    "Marking",
    "Mistake",
    "Note",
    "Observed",
    "Origin",
    "Partial",
    "Picture",
    "Plan",
    "Result",
    "RubricItem",
    "RuleResult",
    "StaffComment",
    "Stroke",
    "Submission",
    "TableExcerpt",
    "for_student",
    "grade",
    "grade_many",
    "load_bank",
    "student_page",
    "to_json",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grader.api import grade, grade_many
    from grader.bank import load_bank
    from grader.errors import BankError, GraderError, InputError
    from grader.hook_api import Code, Explanation, Observed, Partial
    from grader.plan import Plan
    from grader.report.pages import student_page
    from grader.result import (
        Adjustment,
        AnswerTally,
        CaseResult,
        Definition,
        Difference,
        Fix,
        FixEdit,
        FixLine,
        FunctionResult,
        Grid,
        GroupResult,
        Line,
        Mistake,
        Note,
        Result,
        RuleResult,
        for_student,
        to_json,
    )
    from grader.rubric import CriterionMark, FunctionAdjustment, Marking, RubricItem, StaffComment
    from grader.submission import Origin, Submission
    from grader.values.views import Lettering, Picture, Stroke, TableExcerpt
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'grader' has no attribute {name!r}")
        return getattr(__import__(f"grader.{_HOMES[name]}", fromlist=[name]), name)
