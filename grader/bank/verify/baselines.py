"""What can be earned with no work: by a constant answer, or by the starter file."""

from __future__ import annotations

import builtins
import re
from collections import Counter

from msgspec.structs import replace

from grader.bank.compiler import Compiled
from grader.bank.kit_export import starter_files
from grader.bank.verify.findings import BankFinding, at
from grader.judge.grading import Judge
from grader.model.errors import GraderError
from grader.model.plan import Expected, Function
from grader.model.result import FunctionResult, Result
from grader.model.submission import Submission
from grader.values import render
from grader.values.codec import decode
from grader.values.english import clip

_IMPORTS = "from collections import deque\nfrom decimal import *\nfrom fractions import *\n"
_STUB = "raise NotImplementedError"
_PER_GROUP = 2


def marked(judge: Judge, submission: Submission, *only: str) -> Result:
    result = judge.grade(submission, only=only, detail="marks")
    if result.status == "grader_error":
        raise GraderError(f"{submission.student} could not be graded: {result.error}")
    return result


def _statement(function: Function, wanted: Expected) -> str:
    """One line that always does what is wanted here."""
    parts = [f"print({wanted.printed!r}, end='')"] if wanted.printed else []
    if wanted.raises:
        kind = wanted.raises
        kind = kind if hasattr(builtins, kind) else f"type({kind!r}, (Exception,), {{}})"
        parts.append(f"raise {kind}({wanted.message or ''!r})")
    elif function.kind == "program":
        parts.append(f"raise SystemExit({wanted.status})")
    else:
        parts.append(f"return {render.to_source(decode(wanted.value))}")
    return "; ".join(parts)


def _constants(function: Function) -> list[str]:
    """The commonest answers of each group, and of them all. No other can earn more."""
    counts = [
        Counter(_statement(function, wanted) for case in group.cases for wanted in case.expected)
        for group in function.groups
    ]
    counts.append(sum(counts, Counter[str]()))
    return list(dict.fromkeys(s for count in counts for s, _ in count.most_common(_PER_GROUP)))


def _submission(name: str, files: dict[str, bytes]) -> Submission:
    return Submission(student=name, files=files, main=next(iter(files)))


def _always(compiled: Compiled, function: Function, statement: str) -> Submission:
    stubs = starter_files(compiled._replace(bank=replace(compiled.bank, starter=None)))
    file = function.file or next(iter(stubs))
    code = re.sub(rf"(def __init__\(.*\s+){_STUB}", r"\1pass", stubs[file].decode())
    code = statement if function.kind == "program" else code.replace(_STUB, statement)
    return _submission("a constant answer", stubs | {file: (_IMPORTS + code).encode()})


def _earnings(name: str, how: str, result: FunctionResult) -> str:
    groups = [f'"{group.name}"' for group in result.groups if group.score]
    parts = ", ".join([*groups, *(f'"{rule.name}"' for rule in result.rules if rule.score)])
    return f"  {name}{how} earns {result.score:g} of {result.max_score:g}, from {parts}"


def _verdict(
    compiled: Compiled,
    name: str,
    what: str,
    earned: dict[str, tuple[str, FunctionResult]],
    fix: str,
) -> BankFinding:
    total, share = compiled.plan.max_score, compiled.bank.verify.trivial_share
    score = round(sum(result.score for _, result in earned.values()), 2)
    summary = f"{what} earns {score:g} of {total:g}"
    if score <= share * total + 0.005:
        return BankFinding(name, summary)
    lines = [
        at(
            compiled.places.at("verify", "trivial_share"),
            f"{summary}, over the {share:.0%} allowed.",
        ),
        *(_earnings(n, how, result) for n, (how, result) in earned.items() if result.score),
        f'{fix}, or raise "trivial_share" under "verify".',
    ]
    return BankFinding(name, summary, ("\n".join(lines),))


def check_constants(compiled: Compiled, judge: Judge) -> BankFinding:
    best = {}
    for name, function in compiled.plan.functions.items():
        if function.kind in ("variable", "suite"):  # a constant is an answer, or has no place
            continue
        tries = [
            (statement, marked(judge, _always(compiled, function, statement), name).functions[name])
            for statement in _constants(function)
        ]
        statement, result = max(tries, key=lambda pair: pair[1].score)
        best[name] = f", as `{clip(statement, 60)}`,", result
    fix = "Give each of these groups cases with different answers"
    return _verdict(compiled, "constants", "a constant answer", best, fix)


def check_starter(compiled: Compiled, judge: Judge) -> BankFinding:
    result = marked(judge, _submission("the starter file", starter_files(compiled)))
    earned = {name: ("", function) for name, function in result.functions.items()}
    fix = "Give these groups a case that the starter fails"
    return _verdict(compiled, "starter", "the starter file", earned, fix)
