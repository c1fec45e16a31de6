"""An autograder for Python courses.

The names in `__all__` are the public API; every submodule is internal. They are imported on first
use, because workers and the pytest plugin import this package and must stay light.
"""

__version__ = "0.2.0"

_HOMES = {
    "Adjustment": "model.result",
    "AnswerTally": "model.result",
    "BankError": "model.errors",
    "CaseResult": "model.result",
    "Cell": "model.notebook",
    "Code": "model.hook_api",
    "CriterionMark": "model.rubric",
    "Definition": "model.result",
    "Difference": "model.result",
    "Explanation": "model.hook_api",
    "Fix": "model.result",
    "FixEdit": "model.result",
    "FixLine": "model.result",
    "FunctionAdjustment": "model.rubric",
    "FunctionResult": "model.result",
    "GraderError": "model.errors",
    "Grid": "model.result",
    "GroupResult": "model.result",
    "InputError": "model.errors",
    "Lettering": "values.views",
    "Line": "model.result",
    "Marking": "model.rubric",
    "Mistake": "model.result",
    "Note": "model.result",
    "NumericAnswer": "model.result",
    "Observed": "model.hook_api",
    "Origin": "model.submission",
    "Output": "model.notebook",
    "Partial": "model.hook_api",
    "Picture": "values.views",
    "Plan": "model.plan",
    "Result": "model.result",
    "RubricItem": "model.rubric",
    "RuleResult": "model.result",
    "StaffComment": "model.rubric",
    "Stroke": "values.views",
    "Submission": "model.submission",
    "TableExcerpt": "values.views",
    "for_student": "model.result",
    "grade": "api",
    "grade_many": "api",
    "load_bank": "bank",
    "student_page": "report.pages",
    "to_json": "model.result",
}
__all__ = [
    "Adjustment",
    "AnswerTally",
    "BankError",
    "CaseResult",
    "Cell",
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
    "NumericAnswer",
    "Observed",
    "Origin",
    "Output",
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
    from grader.model.errors import BankError, GraderError, InputError
    from grader.model.hook_api import Code, Explanation, Observed, Partial
    from grader.model.notebook import Cell, Output
    from grader.model.plan import Plan
    from grader.model.result import (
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
        NumericAnswer,
        Result,
        RuleResult,
        for_student,
        to_json,
    )
    from grader.model.rubric import (
        CriterionMark,
        FunctionAdjustment,
        Marking,
        RubricItem,
        StaffComment,
    )
    from grader.model.submission import Origin, Submission
    from grader.report.pages import student_page
    from grader.values.views import Lettering, Picture, Stroke, TableExcerpt
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'grader' has no attribute {name!r}")
        return getattr(__import__(f"grader.{_HOMES[name]}", fromlist=[name]), name)
