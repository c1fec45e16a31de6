"""The judge's findings on one submission: what `results/<id>.json` holds.

A `Result` is the staff's view. Anything that a student will see is made from `for_student(result)`.
All text in it is plain, and may come from a student: every output escapes it.
"""

from __future__ import annotations

from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.model.errors import InputError, require_format
from grader.model.notebook import Cell
from grader.model.rubric import Marking, total
from grader.model.submission import Origin
from grader.values.views import Picture, TableExcerpt

FORMAT = 1

Mark = int | float  # whole where it can be; otherwise rounded half up to two decimals
Isolation = Literal["sandbox", "process"]
ShowFixes = Literal["edit", "place", "nothing"]
Status = Literal["passed", "failed", "not_run", "unchecked"]  # "unchecked" arises only with a kit
Verdict = Literal[
    "passed",
    "not_run",
    "unchecked",
    "wrong_value",
    "wrong_type",
    "no_return",
    "printed_instead",
    "wrong_output",
    "wrong_file",
    "wrong_exit",
    "changed_argument",
    "wrong_change",
    "not_new",
    "exception",
    "missing_exception",
    "wrong_exception",
    "unusable_value",
    "timeout",
    "waiting",
    "recursion",
    "memory",
    "output_limit",
    "disk",
    "crash",
    "exit",
    "input",
    "breakpoint",
    "window",
    "descriptors",
]


class Line(Struct, frozen=True):
    """A line of the student's code."""

    file: str
    line: int  # in `Result.sources[file]`
    label: str  # for people: "line 12", "shapes.py, line 12" or "cell 3, line 2"
    text: str = ""
    function: str = ""
    column: int = 0  # from 1, where a caret belongs
    repeats: int = 0  # in a traceback: how many further frames were folded away after this one


class Note(Struct, frozen=True):
    """Something to know that is not about one case."""

    kind: Literal[
        "file", "syntax", "skipped", "signature", "forbidden", "required", "advice", "finding"
    ]
    message: str
    at: Line | None = None


class Grid(Struct, frozen=True):
    """A grid to draw, of at most 32 by 32 cells. See `Explanation` for the marks."""

    title: str  # a parameter's name, "expected" or "actual"
    rows: tuple[tuple[str, ...], ...]  # "" is a blank cell
    block: int = 0
    region: tuple[tuple[int, int], ...] = ()
    marked: tuple[tuple[int, int], ...] = ()
    path: tuple[tuple[int, int], ...] = ()
    bad_step: tuple[tuple[int, int], tuple[int, int]] | None = None


class Difference(Struct, frozen=True):
    """Expected against actual. Long ones are cut, with "…", around the first difference."""

    subject: str  # "returned value", "printed output", "file out.txt", "values after the call"
    expected: str
    actual: str
    expected_at: int = 0  # index of the first difference in each
    actual_at: int = 0
    is_text: bool = False  # raw text, where whitespace matters; otherwise Python source
    tables: tuple[TableExcerpt, ...] = ()  # the expected and the actual, where tables differ
    pictures: tuple[Picture, ...] = ()  # the same for plots


class CaseResult(Struct, frozen=True):
    verdict: Verdict
    call: str  # Python to paste; a scenario up to its failing step; or a program's command line
    message: str = ""  # whole sentences: "f([[2]]) returned True, but should return False."
    reason: str = ""  # the bank's own words: "5 appears twice in column 2"
    difference: Difference | None = None
    grids: tuple[Grid, ...] = ()
    input: str = ""  # fed to the call
    prompts: tuple[str, ...] = ()
    printed: str = ""
    frames: tuple[Line, ...] = ()  # outermost first; the student's own only
    after: tuple[str, ...] = ()  # it fails only after these calls: the function keeps state
    once_right: tuple[str, ...] = ()  # it ends this way only once these helpers are right
    # A console case. Each turn is what the screen showed, and the line then typed, if any was.
    transcript: tuple[tuple[str, str | None], ...] = ()
    expected_transcript: tuple[tuple[str, str | None], ...] = ()


class NumericAnswer(Struct, frozen=True, array_like=True):
    """A wrong answer's numbers, for knowing it again in a student who rounds it differently."""

    shape: str  # a key that is equal for answers to one case that differ only in their numbers
    numbers: tuple[float, ...]
    tolerance: float
    relative: float


class Mistake(Struct, frozen=True, kw_only=True):
    """The failing cases of one function that seem to have one cause."""

    cause: str  # a key that is equal for students whose function fails in the same way
    title: str  # for staff: a sentence that is true of every student who has that key
    cost: Mark
    costs: dict[str, Mark] = {}  # the cost, by the name of each group in which it shows
    hidden: bool = False  # it shows in hidden groups only
    example: CaseResult | None = None  # a small failing call that the student may see
    staff_example: CaseResult | None = None  # or else one from a hidden case
    answer: NumericAnswer | None = None  # for staff


class Definition(Struct, frozen=True):
    """Where the student defines a helper of their own."""

    name: str
    at: Line
    last_line: int


class AnswerTally(Struct, frozen=True):
    """The cases of a balanced group that expect one answer."""

    answer: str  # as Python source; empty where it is too long, or is more than a value
    passed: int
    total: int


class GroupResult(Struct, frozen=True, kw_only=True):
    name: str
    score: Mark
    max_score: Mark
    status: Status
    hidden: bool = False
    extra: bool = False  # extra credit: counts in `score`, and not in any total `max_score`
    hint: str = ""
    total: int = 0  # cases
    passed: int = 0
    not_run: int = 0
    pattern: str = ""  # a digest of which cases failed and how; equal for equal mistakes
    cases: tuple[CaseResult, ...] = ()  # the first failures; every case under `grader explain`
    credit: Literal["", "all", "proportional", "balanced"] = ""  # empty in older results
    unchecked: int = 0  # cases that a kit could not judge
    answers: tuple[AnswerTally, ...] = ()  # of a balanced group that lost points


class RuleResult(Struct, frozen=True, kw_only=True):
    """One line that a check adds to a function, such as a design rule."""

    name: str  # "Uses areLegalValues"
    score: Mark
    max_score: Mark
    status: Status
    level: str = ""  # how it failed; for a design rule, "made", "arguments" or "obeyed"
    message: str = ""
    hint: str = ""
    kind: str = "design"  # the word that reports put beside the name


class FixEdit(Struct, frozen=True):
    """Take out `remove` lines, starting at `line`, and put the lines of `insert` in their place."""

    line: int  # from 1, in the file as it was handed in
    remove: int
    insert: tuple[str, ...]  # without line ends


class Fix(Struct, frozen=True):
    """A small change to one file after which a function earns all its marks."""

    file: str
    edits: tuple[FixEdit, ...]  # in the file's order; none overlaps another


class FixLine(Struct, frozen=True):
    """One line of a fix as people read it. In a notebook it is a line of code, and not of JSON."""

    change: Literal["kept", "removed", "added"]
    label: str  # as in `Line`; empty for an added line
    text: str


class FunctionResult(Struct, frozen=True, kw_only=True):
    score: Mark
    max_score: Mark
    signature: Literal["ok", "missing", "mismatch"]
    design: Literal["ok", "violated"] | None = None
    blamed_on: str | None = None
    counterexample: str | None = None
    unchecked: Mark = 0  # points that a kit could not settle
    summary: str = ""  # the one thing to fix here; empty if nothing is wrong. Safe for students
    header: str = ""  # as the assignment asks for it: "isLegalRow(board, row)"
    at: Line | None = None  # where the student's definition starts
    last_line: int = 0  # and where it ends
    file: str = ""  # of a program or the student's tests, which have no one definition
    notes: tuple[Note, ...] = ()
    groups: tuple[GroupResult, ...] = ()
    rules: tuple[RuleResult, ...] = ()
    example: CaseResult | None = None  # the first of the mistakes' that the student may see
    staff_example: CaseResult | None = None  # or else one found from a hidden case
    mistakes: tuple[Mistake, ...] = ()  # the costliest first; at most three have an example
    own_helpers: tuple[Definition, ...] = ()  # ungraded functions that a failing one uses
    substituted: tuple[str, ...] = ()  # helpers that the reference answered for these marks
    fix: Fix | None = None  # found by `--fixes`
    fix_lines: tuple[FixLine, ...] = ()  # the same, to show
    fix_hint: str = ""  # where to look, without the edit: "Look at line 41."
    fix_at: tuple[Line, ...] = ()  # the lines that `fix_hint` names


class Adjustment(Struct, frozen=True):
    """A change that staff or the late policy made to the automatic mark."""

    points: Mark  # signed
    reason: str


class Result(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    student: str
    status: Literal["graded", "no_submission", "grader_error"]
    score: Mark | None  # the automatic mark; None for a grader error, which is never a zero
    max_score: Mark
    isolation: Isolation
    functions: dict[str, FunctionResult] = {}
    assignment: str = ""
    title: str = ""
    fix_first: str | None = None  # the function to start with
    unchecked: Mark = 0
    file: str | None = None  # the main file
    choice: str = ""  # why that file, or why none
    notes: tuple[Note, ...] = ()  # about the files as a whole: unreadable, syntax, skipped lines
    attention: tuple[str, ...] = ()  # for the staff's "needs a look" list
    error: str = ""  # what went wrong in the grader
    origin: Origin = Origin()
    marking: Marking = Marking()  # the rubric, and all else that markers have given
    adjustments: tuple[Adjustment, ...] = ()
    sources: dict[str, str] = {}  # the student's code, by file; lines end with "\n" alone
    cells: dict[str, tuple[tuple[int, int], ...]] = {}  # per notebook: (cell number, first line)
    notebooks: dict[str, tuple[Cell, ...]] = {}  # as they were saved, for markers
    inputs: dict[str, str] = {}  # digests of all that the mark depends on, for regrades
    show_fixes: ShowFixes = "place"  # how much of a fix the student may see
    fix_inputs: str = ""  # a digest of the solutions that fixes were sought in, if any were

    @property
    def score_so_far(self) -> Mark:
        """The automatic mark, what is marked of the rubric, and every adjustment; at least zero."""
        parts = [self.score or 0, self.marking.score, self.marking.adjustment]
        return max(0, total([*parts, *(change.points for change in self.adjustments)]))

    @property
    def final_score(self) -> Mark | None:
        """The mark for the gradebook. A grader error or an unfinished rubric leaves none."""
        if self.score is None or self.marking.pending:
            return None
        return self.score_so_far

    @property
    def final_max(self) -> Mark:
        """What the mark for the gradebook is out of, the rubric included."""
        return total([self.max_score, self.marking.max_score])


def for_student(result: Result) -> Result:
    """The result without anything that came of a hidden case or is meant for staff."""

    def group_view(group: GroupResult) -> GroupResult:
        if group.hidden:
            return replace(group, total=0, passed=0, not_run=0, pattern="", cases=(), answers=())
        return group

    def mistake_view(mistake: Mistake) -> Mistake:
        return replace(mistake, cause="", title="", staff_example=None, answer=None)

    functions = {
        name: replace(
            function,
            groups=tuple(map(group_view, function.groups)),
            counterexample=function.counterexample if function.example else None,
            staff_example=None,
            mistakes=tuple(map(mistake_view, function.mistakes)),
            fix=function.fix if result.show_fixes == "edit" else None,
            fix_lines=function.fix_lines if result.show_fixes == "edit" else (),
            fix_hint="" if result.show_fixes == "nothing" else function.fix_hint,
            fix_at=() if result.show_fixes == "nothing" else function.fix_at,
        )
        for name, function in result.functions.items()
    }
    marking = replace(result.marking, doubts=())
    return replace(
        result,
        functions=functions,
        marking=marking,
        attention=(),
        error="",
        notebooks={},
        inputs={},
        fix_inputs="",
    )


def to_json(result: Result) -> bytes:
    return msgspec.json.format(msgspec.json.encode(result), indent=1) + b"\n"


class Versioned(Struct):
    """The one key of a stored file that can be read before its format is known."""

    format: int


def from_json(data: bytes, where: str) -> Result:
    try:
        version = msgspec.json.decode(data, type=Versioned).format
        require_format(where, version, FORMAT, "this result")
        return msgspec.json.decode(data, type=Result)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{where}: not a saved result ({error}).") from None
