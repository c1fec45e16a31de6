"""The `style` key: ruff's rules, held against the text of a submission. No student code runs."""

from __future__ import annotations

import ast
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from fractions import Fraction
from types import EllipsisType
from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.execution.student_code import StudentCode
from grader.execution.unbroken import without_syntax_errors
from grader.judge.checks.base import Check, CheckResult
from grader.model.errors import BankError, GraderError, ReferenceViolation
from grader.model.plan import CheckData, Function, Plan, mark
from grader.model.result import Note
from grader.source.trees import DEFINITIONS, nested_statements, parse_if_valid
from grader.storage.yamlio.fields import Key, Points, Spec
from grader.values.english import clip, count, listed

if TYPE_CHECKING:
    from grader.bank.check_context import BankEntry, RecordingContext
    from grader.judge.context import GradingContext
    from grader.judge.scored import ScoredFunction

_TITLE = "Follows the style rules"
_SHARES = 4  # a rule that is broken costs at least one part in so many
_SHOWN = 5  # findings of one rule that a report lists
_SECONDS = 120  # for one file, which takes milliseconds
_NOTEBOOK_HABITS = {"E402", "B015", "B018"}  # a late import, and a value that a cell shows


class Style(Spec, frozen=True, kw_only=True):
    """Marks for the style of the code, by ruff's rules."""

    points: Points
    select: list[str]  # rule codes or their prefixes, such as F401 or N
    line_length: Annotated[int, msgspec.Meta(ge=1, le=320)] = 88
    hint: str = ""


class _Settings(Struct, frozen=True, kw_only=True):
    select: list[str]
    line_length: int
    hint: str = ""
    shares: int = _SHARES  # each rule that is broken costs one part in so many
    starter: str = ""
    constants_are_work: bool = False  # since the reference does no more than return or print them
    ruff: str = ""  # its version, so that an upgrade brings a regrade


class _Position(Struct):
    row: int
    column: int


class _Finding(Struct):
    """An entry of ruff's JSON output."""

    code: str | None
    message: str
    location: _Position


class _RuffFailed(Exception):
    pass


def _ruff(*arguments: str, text: str = "") -> str:
    from ruff.__main__ import find_ruff_bin

    try:
        done = subprocess.run(
            [find_ruff_bin(), *arguments],
            input=text.encode(errors="replace"),
            env={name: value for name, value in os.environ.items() if not name.startswith("RUFF")},
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GraderError(f"ruff could not be run ({error})") from None
    if done.returncode not in (0, 1):
        raise _RuffFailed(done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="replace")


def _options(settings: _Settings) -> list[str]:
    """The bank's rules alone: no file of settings has a say."""
    return [
        *("check", "--isolated", "--no-cache", "--config=src=[]"),
        f"--select={','.join(settings.select)}",
        f"--line-length={settings.line_length}",
        f"--target-version=py3{min(sys.version_info.minor, 14)}",
    ]


def _required_names(plan: Plan) -> set[str]:
    """The names that the assignment dictates, for which nobody can be charged."""
    names: set[str] = set()
    for function in plan.functions.values():
        names.update(function.name.split("."), function.methods, function.helpers)
        for parameters in (function.parameters, *function.methods.values()):
            names.update(parameter.name for parameter in parameters or ())
        for helper in function.helpers.values():
            names.update(helper.parameters or ())
    return {name for name in names if name.isidentifier()}


def _findings(plan: Plan, settings: _Settings, code: StudentCode) -> dict[str, list[Note]]:
    """What ruff finds on lines that the student wrote, by rule."""
    exempt = msgspec.json.encode(sorted(_required_names(plan))).decode()
    options = [*_options(settings), f"--config=lint.pep8-naming.extend-ignore-names={exempt}"]
    given = {line for line in settings.starter.split("\n") if line.strip()}
    by_rule: dict[str, list[Note]] = {}
    for file, text in code.texts.items():
        lines, lost_words = without_syntax_errors(code, file)
        shown = text.shown.split("\n")
        output = _ruff(
            *options, "--ignore-noqa", "--output-format=json", "-", text="\n".join(lines)
        )
        for found in msgspec.json.decode(output, type=list[_Finding]):
            if found.code in (None, "invalid-syntax"):
                raise _RuffFailed(found.message)
            row = min(found.location.row, len(shown), len(lines)) - 1
            named = {
                word for name in re.findall("`(.+?)`", found.message) for word in name.split(".")
            }
            if (
                lines[row] != shown[row]  # a magic, or what stands for a syntax error
                or shown[row] in given
                or (found.code.startswith("F") and named & lost_words)
                or (text.cells and found.code in _NOTEBOOK_HABITS)
            ):
                continue
            at = code.line(file, row + 1, column=found.location.column)
            message = f"{found.code} on {at.label}: {clip(found.message, 300)}"
            by_rule.setdefault(found.code, []).append(Note("finding", message, at))
    return by_rule


def _statements(source: str) -> Iterator[ast.stmt]:
    """Every statement at any depth. A worker has already parsed this text within its limits."""
    tree = parse_if_valid(source)
    return nested_statements(tree.body if tree else ())


def _is_placeholder(statement: ast.stmt, constants_are_work: bool) -> bool:
    match statement:
        case ast.Return(ast.Constant() | ast.UnaryOp(operand=ast.Constant())):
            return not constants_are_work
        case ast.Expr(ast.Call(ast.Name("print"), [] | [ast.Constant()])):
            return not constants_are_work
        case ast.Return(None | ast.List([]) | ast.Tuple([]) | ast.Dict([])):
            return True
        case ast.Expr(ast.Constant()) | ast.Assign(value=ast.Constant(None | EllipsisType())):
            return True
        case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
            return True
    return isinstance(statement, (ast.Pass, ast.Import, ast.ImportFrom, *DEFINITIONS))


def _has_work(plan: Plan, settings: _Settings, code: StudentCode) -> bool:
    """Whether any graded code is more than a placeholder, and is not the starter's."""
    given = {ast.dump(statement) for statement in _statements(settings.starter)}
    graded: dict[str, list[range]] = {}
    rows = (row for row in plan.rows.values() if StyleCheck.key not in row.checks)
    for function in rows:
        file = code.file_of(function.file)
        at, last = code.definition(file, function.name)
        if at:
            graded.setdefault(at.file, []).append(range(at.line, last + 1))
        elif function.kind not in ("function", "class") and file in code.texts:
            graded.setdefault(file, []).append(range(sys.maxsize))
    for file, spans in graded.items():
        for statement in _statements("\n".join(without_syntax_errors(code, file).lines)):
            if (
                any(statement.lineno in span for span in spans)
                and not _is_placeholder(statement, settings.constants_are_work)
                and not (given and ast.dump(statement) in given)
            ):
                return True
    return False


def _count_rules(settings: _Settings, entry: BankEntry) -> int:
    """How many rules the bank selects. Each code must select at least one."""
    rules: set[str] = set()
    for index, selector in enumerate(settings.select):
        enabled = []
        if selector.isalnum():
            try:
                options = _options(replace(settings, select=[selector]))
                shown = _ruff(*options, "--show-settings", __file__)
                enabled = (
                    shown.partition("linter.rules.enabled = [")[2].partition("]")[0].split(",")
                )
            except _RuffFailed:
                pass
        if len(enabled) < 2:
            problem = (
                f'"{clip(selector, 40)}" is not a stable rule of ruff. Give codes such as F401.'
            )
            raise BankError(entry.place("select", index), problem)
        rules.update(enabled[:-1])
    if not rules:
        raise BankError(entry.place("select"), "select at least one rule, such as F401.")
    return len(rules)


class StyleCheck(Check):
    key = "style"
    spec_type = Style
    is_for_whole_submission = True

    def titles(self, spec: Style) -> list[tuple[str, Key]]:
        return [(_TITLE, ())]

    def record(self, function: Function, entry: BankEntry, context: RecordingContext) -> Function:
        spec: Style = entry.spec
        plan, code = context.plan, context.reference.sources
        settings = _Settings(select=spec.select, line_length=spec.line_length, hint=spec.hint)
        settings = replace(
            settings,
            shares=min(_SHARES, _count_rules(settings, entry)),
            starter=context.starter,
            ruff=_ruff("--version").strip(),
        )
        settings = replace(settings, constants_are_work=not _has_work(plan, settings, code))
        try:
            found = [note for notes in _findings(plan, settings, code).values() for note in notes]
        except _RuffFailed as failure:
            raise BankError(entry.place(), f"ruff cannot read the reference ({failure}).") from None
        if found and (line := found[0].at):
            raise ReferenceViolation(
                entry.place("select"),
                f"the reference itself breaks a style rule, in "
                f"{context.reference.place(line.file, line.line).file}. {found[0].message}. "
                "Mend it, or leave the rule out.",
            )
        data = CheckData(entry.points(spec.points, "points"), msgspec.to_builtins(settings))
        return replace(function, checks={self.key: data})

    def not_run(self, function: Function) -> list[CheckResult]:
        recorded = function.checks[self.key]
        hint = recorded.read(_Settings).hint
        line = CheckResult(status="not_run", title=_TITLE, kind="style", hint=hint)
        return [replace(line, points=recorded.points)]

    def run(self, scored: ScoredFunction, context: GradingContext) -> list[CheckResult]:
        plan, code = context.plan, context.sources
        settings = scored.function.checks[self.key].read(_Settings)
        (line,) = self.not_run(scored.function)
        if not _has_work(plan, settings, code):
            message = "Style earns marks once there is work to look at: finish a function first."
            return [replace(line, message=message)]
        try:
            by_rule = _findings(plan, settings, code)
        except _RuffFailed:
            message = "The style could not be checked, because the code does not parse."
            return [replace(line, message=message)]
        if not by_rule:
            return [replace(line, status="passed", earned=line.points)]
        cost = line.points / settings.shares
        rules = sorted(by_rule)
        message = (
            f"The code breaks {count(len(rules), 'style rule')}: {clip(listed(rules), 200)}. "
            f"A rule costs {count(mark(cost), 'point')}, however often it is broken."
        )
        notes = []
        for rule in rules:
            notes += by_rule[rule][:_SHOWN]
            if (more := len(by_rule[rule]) - _SHOWN) > 0:
                notes.append(Note("finding", f"{rule} is broken in {count(more, 'more place')}."))
        earned = max(Fraction(), line.points - cost * len(rules))
        failed = replace(line, status="failed", earned=earned, level=" ".join(rules))
        return [replace(failed, message=message, notes=tuple(notes))]
