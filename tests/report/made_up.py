"""Made-up results, built without the judge, so that each output can be tested alone."""

from msgspec.structs import replace

from grader.model.result import (
    Adjustment,
    CaseResult,
    Difference,
    FunctionResult,
    Grid,
    GroupResult,
    Line,
    Note,
    Result,
    RuleResult,
)
from grader.model.submission import Origin

SOURCE = '''\
import missing_module

def legal(values):
    """No repeats,
    except 0."""
    return values[0] < 5  # too lax

def row_ok(board, row):
    return legal(board[row])
'''
SECRET = "987654321"
MARKUP = (
    "<img src=x onerror=alert(1)></pre></script>[red]\x1b[2J\u202e\ud800\n::error::x ##[group]```"
)

CASE = CaseResult(
    "wrong_value",
    "legal([1, 1, 0, 0])",
    "legal([1, 1, 0, 0]) returned True, but should return False.",
    reason="1 appears twice",
    difference=Difference("returned value", "False", "True"),
    grids=(Grid("values", (("1", "1", "", ""),), marked=((0, 0), (0, 1))),),
    printed="checking\n",
    frames=(Line("hw.py", 6, "line 6", "    return values[0] < 5  # too lax", "legal"),),
)
HIDDEN_CASE = CaseResult("wrong_value", f"legal([{SECRET}])", f"legal([{SECRET}]) returned True.")


def group(name="Small lists", status="passed", points=5, **changes):
    passed = status == "passed"
    fields = {"score": points * passed, "total": 4, "passed": 4 if passed else 1, **changes}
    return GroupResult(name=name, max_score=points, status=status, **fields)


def function(**changes):
    fields = {"score": 10, "max_score": 10, "signature": "ok", "header": "legal(values)"}
    fields["groups"] = (group(), group("Large lists", hidden=True))
    return FunctionResult(**{**fields, **changes})


def failing(case=CASE, pattern="a", **changes):
    fields = {
        "score": 0,
        "summary": case.message,
        "example": case,
        "staff_example": HIDDEN_CASE,
        "counterexample": HIDDEN_CASE.call,
        "at": Line("hw.py", 3, "line 3"),
        "last_line": 6,
        "groups": (
            group(status="failed", pattern=pattern, cases=(case,), hint="Look for repeats."),
            group("Large lists", "failed", hidden=True, cases=(HIDDEN_CASE,), hint="Think big."),
        ),
    }
    return function(**{**fields, **changes})


def result(student="right", functions=None, **changes):
    functions = {"row_ok": function(), "legal": function()} if functions is None else functions
    fields = {
        "status": "graded",
        "score": sum(f.score for f in functions.values()),
        "max_score": sum(f.max_score for f in functions.values()) or 20,
        "unchecked": sum(f.unchecked for f in functions.values()),
        "isolation": "sandbox",
        "title": "Lists",
        "file": "hw.py",
        "sources": {"hw.py": SOURCE},
    }
    return Result(student=student, functions=functions, **{**fields, **changes})


def wrong(student="wrong", case=CASE, pattern="a", **changes):
    blamed = function(blamed_on="legal", summary="row_ok is right: fix legal first.")
    functions = {"row_ok": blamed, "legal": failing(case, pattern)}
    return result(student, functions, fix_first="legal", **changes)


def from_kit():
    groups = (group(), group("Large lists", "unchecked", hidden=True))
    return result("kit", {"legal": function(score=5, unchecked=5, groups=groups)})


def grader_error():
    return result("unlucky", {}, status="grader_error", score=None, error="the disk is full")


def absent():
    return result("absent", {}, status="no_submission", sources={}, choice="The folder is empty.")


def unreadable():
    missing = function(score=0, signature="missing", summary="legal is missing.", groups=())
    return result("binary", {"legal": missing}, notes=(Note("file", "hw.py is not text."),))


def filled_with(text, functions=1, repeats=1):
    """A result with this text in every field that holds any."""
    at = Line(text, 1, text, text, text, column=2, repeats=3)
    grid = Grid(text, ((text, "1"), ("2", text)), 2, ((0, 0),), ((0, 1),), ((0, 0), (1, 1)))
    case = CaseResult(
        "wrong_output",
        text,
        text + "!",
        text + "?",
        Difference(text, text, text + " ", 2, 2, is_text=True),
        (grid,) * repeats,
        text,
        (text,) * repeats,
        text,
        (at, replace(at, column=0)) * repeats,
        (text,) * repeats,
    )
    notes = (Note("syntax", text + ".", at),) * repeats
    rule = RuleResult(name=text, score=0, max_score=1, status="failed", message=text, hint=text)
    groups = (group(text, "failed", hint=text + ";", cases=(replace(case, call="f()"),) * repeats),)
    broken = failing(case, groups=groups * repeats, rules=(rule,) * repeats, notes=notes)
    broken = replace(broken, at=at, header=text, staff_example=case, blamed_on=text)
    return result(
        text,
        {f"{index}{text}": broken for index in range(functions)},
        title=text,
        file=text,
        choice=text,
        error=text,
        notes=(Note("skipped", text, at),) * repeats,
        attention=(text,) * repeats,
        origin=Origin(name=text, entry=text, submitted=text, members=(Origin(name=text),)),
        adjustments=(Adjustment(1, text),) * repeats,
        sources={text: text},
    )
