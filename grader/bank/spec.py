"""The keys of a bank. These records load banks and make the JSON Schema.

Each check adds a key of its own; see the end of this file.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import UNSET, Meta, defstruct, field

from grader.judge.checks.table import CHECKS
from grader.storage.yamlio.fields import Points, Source, Spec

FORMAT = 1

Hook = Annotated[str, Meta(description="The name of a function in the support file.")]
Duration = Annotated[float | str, Meta(description="Seconds, or such as 500ms or 2s.")]
Size = Annotated[str, Meta(description="Such as 64KB or 256MB.")]


class LimitsSpec(Spec, frozen=True, kw_only=True):
    """What one case may use. A function's own limits may set `cpu`, `wall` and `output`."""

    cpu: Duration | None = None
    wall: Duration | None = None
    load: Duration | None = None
    memory: Size | None = None
    output: Size | None = None
    disk: Size | None = None
    # At once. Default: none, unless the reference or a suite starts one.
    processes: Annotated[int, Meta(ge=0, le=200)] | None = None


class Compare(Spec, frozen=True, kw_only=True):
    """How answers are compared. A case's keys override its group's, function's and bank's."""

    tolerance: Annotated[float, Meta(ge=0)] | None = None  # absolute
    relative: Annotated[float, Meta(ge=0)] | None = None
    order: Literal["exact", "any", "any-nested"] | None = None
    sequences: Literal["exact", "any"] | None = None  # any: list, tuple, array and iterator alike
    numbers: Literal["exact", "any"] | None = None  # any: 1, 1.0, True and Fraction(1) alike
    case: Literal["exact", "ignore"] | None = None
    whitespace: Literal["exact", "trailing", "collapse", "ignore"] | None = None
    message: Literal["ignore", "compare"] | None = None  # of an expected exception
    prompts: Literal["ignore", "compare"] | None = None
    debug: Literal["compare", "ignore"] | None = None  # printed lines that start with DEBUG
    take: Annotated[int, Meta(ge=1, le=100_000)] | None = None  # items drawn from an iterator
    objects: Literal["whole", "public"] | None = None  # public: whatever else they keep is ignored
    rows: Literal["exact", "any"] | None = None  # their order, in a table
    columns: Literal["exact", "any"] | None = None
    index: Literal["compare", "ignore"] | None = None
    dtypes: Literal["ignore", "compare"] | None = None
    names: Literal["ignore", "compare"] | None = None  # of a Series, and of an index
    plots: Literal["compare", "ignore"] | None = None
    styles: Literal["ignore", "compare"] | None = None  # a plot's colours, line styles and markers


class Raises(Spec, frozen=True, kw_only=True):
    """An expected exception. A stated message or pattern is required of students too."""

    type: str
    message: str | None = None
    matches: str | None = None


class Stated(Spec, frozen=True, kw_only=True):
    """What a bank may say of an outcome. It must agree with the reference."""

    returns: Any = UNSET
    raises: str | Raises | None = None
    prints: str | None = None
    matches: str | None = None  # a pattern for the whole returned text, or else the printed text


class Step(Stated, frozen=True, kw_only=True):
    """One statement or expression of a scenario."""

    run: Source


class Player(Spec, frozen=True, kw_only=True):
    """Input from `def name(screen)`, which gives the next line, or None to end the input."""

    with_: Hook = field(name="with")


class CaseSpec(Stated, frozen=True, kw_only=True):
    """A `call`, a scenario of `steps`, or, for a program, its `args` and `input`."""

    call: Source | None = None
    steps: list[Source | Step] = []
    args: list[str] = []
    input: str | list[str] | Player | None = None  # the text, its lines, or a hook that types
    exits: int | Literal["nonzero", "any"] | None = None  # a function that returns has status 0
    still_asking: bool = False  # the case ends when the code asks for a line after the last
    files: dict[str, str] = {}  # name: content, put in the working folder first
    writes: list[str] | dict[str, str] = []  # files to compare afterwards, with or without content
    output: Literal["compare", "ignore"] | None = None  # default: as its group has it
    compare: Compare = Compare()
    check: Hook | None = None


class Generate(Spec, frozen=True, kw_only=True):
    """Cases from `def name(rng)`, which yields argument tuples, calls as text, or case dicts."""

    with_: Hook = field(name="with")
    count: Annotated[int, Meta(ge=1, le=10_000)] | None = None  # default: all that it yields
    seed: int = 0


class GroupLimits(Spec, frozen=True, kw_only=True):
    """A longer limit than the function's, for a group of large cases."""

    cpu: Duration | None = None


class Bug(Spec, frozen=True, kw_only=True):
    """A wrong version of the file under test, and what to tell a student whose tests miss it."""

    file: str
    hint: str = ""


class GroupSpec(Spec, frozen=True, kw_only=True):
    """Cases that earn points together."""

    name: str
    points: Points
    cases: list[Source | CaseSpec] = []
    generate: Generate | list[Generate] = []
    suite: str | list[str] = []  # a file of tests, or "file::name" for a part of it
    leave_out: str | list[str] = []  # tests of the suite that do not count
    beside: bool = False  # the suite runs in the student's own process, which can cheat it
    catches: str | list[str | Bug] = []  # wrong versions, or "mutants"; see `tests_of`
    credit: Literal["all", "proportional", "balanced"] = "all"
    extra: bool = False
    hidden: bool = False
    reveal: bool = False  # a hidden group may show students one shrunk failing call
    hint: str = ""
    praise: str = ""  # shown when the group passes
    limits: GroupLimits = GroupLimits()
    output: Literal["compare", "ignore"] | None = None  # default: as its function has it
    compare: Compare = Compare()
    check: Hook | None = None
    raises: str | list[str] = []  # exceptions that are answers here, where the reference raises one


class FunctionSpec(Spec, frozen=True, kw_only=True):
    """A function, class, method (`Account.deposit`) or whole program that earns marks."""

    groups: list[GroupSpec]
    exact_names: bool = False
    program: bool = False
    file: str | None = None  # where it lives, if not in the main file
    arguments: Literal["unchanged", "changed", "free"] | None = None
    new_object: bool | Literal["shallow"] = False  # the result shares nothing with the arguments
    output: Literal["compare", "ignore"] | None = None  # default: compare if the reference prints
    compare: Compare = Compare()
    check: Hook | None = None
    raises: str | list[str] = []
    valid: Hook | None = None  # valid(*args): does the assignment allow this input?
    shrink: Hook | None = None  # shrink(*args) yields simpler argument tuples, simplest first
    explain: Hook | None = None  # explain(*args) gives an Explanation, a reason, or None
    limits: LimitsSpec = LimitsSpec()


class RubricItemSpec(Spec, frozen=True, kw_only=True):
    """A remark that markers can give to many students. Negative points are a deduction."""

    name: str
    points: float


class CellsSpec(Spec, frozen=True, kw_only=True):
    """The cells of a notebook that hold one question: give `id`, or else `from`."""

    id: str | None = None  # nbgrader's grade_id, or a cell's own id
    from_: str | None = field(default=None, name="from")  # text in the question's first cell
    until: str | None = None  # text in the first cell after it. Default: the notebook's end


class CriterionSpec(Spec, frozen=True, kw_only=True):
    """A part of the mark that people give, with `grader review` or `grader marks`."""

    name: str
    points: Points
    items: list[RubricItemSpec] = []
    cells: CellsSpec | None = None


class Waiver(Spec, frozen=True, kw_only=True):
    """A mutant that no valid input can tell from the reference."""

    mutant: str
    reason: str


class Verify(Spec, frozen=True, kw_only=True):
    """What `grader verify` holds the bank to."""

    samples: str | None = None  # a folder of sample submissions
    marks: dict[str, float | dict[str, float]] = {}  # a total, or marks of functions short of full
    trivial_share: Annotated[float, Meta(ge=0, le=1)] = 0.5
    waive: list[Waiver] = []


class Bank(Spec, frozen=True, kw_only=True):
    """A grader test bank. Paths are relative to the bank."""

    format: int
    reference: str  # a file, or a folder that holds `file`
    functions: dict[str, FunctionSpec]
    title: str = ""
    file: str | None = None
    support: str | None = None
    handout: str | None = None
    starter: str | None = None  # the reference, to take out its marked solutions. Default: stubs
    provide: list[str] = []  # modules and data put beside every submission
    publish: list[str] = []  # files of custom checks; unlike the support file, they go in the kit
    limits: LimitsSpec = LimitsSpec()
    compare: Compare = Compare()
    load: Literal["forgiving", "strict"] = "forgiving"
    follow_through: bool = True
    show_fixes: Literal["edit", "place", "nothing"] = "place"
    seed: int = 0
    rubric: list[CriterionSpec] = []
    verify: Verify = Verify()
    made_from: dict[str, str] = {}  # `grader new` notes here each file that it read, with a digest


def _with_check_keys(record: type[Spec], *more: tuple[str, Any], at_top: bool) -> Any:
    """A record like this one that also has a field for each check, None where it is left out."""
    checks = [check for check in CHECKS if check.is_for_whole_submission == at_top]
    return defstruct(
        record.__name__,
        [*more, *((check.key, check.spec_type | None, None) for check in checks)],
        bases=(record,),
        module=__name__,
        namespace={"__doc__": record.__doc__},
        frozen=True,
        kw_only=True,
    )


if not TYPE_CHECKING:
    FunctionSpec = _with_check_keys(FunctionSpec, at_top=False)
    Bank = _with_check_keys(Bank, ("functions", dict[str, FunctionSpec]), at_top=True)
