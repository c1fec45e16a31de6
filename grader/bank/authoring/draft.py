"""A bank and its support file, drafted from a reference and proved by grading that reference."""

from __future__ import annotations

import ast
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from grader.bank import spec as model
from grader.bank.authoring.class_cases import draft_class
from grader.bank.authoring.doctest_cases import doctest_cases
from grader.bank.authoring.emit import (
    DraftCase,
    DraftFunction,
    DraftGroup,
    DraftStep,
    in_bank,
    in_support,
    scalar,
)
from grader.bank.authoring.function_cases import draft_function
from grader.bank.authoring.inspect_reference import Target
from grader.bank.authoring.program_cases import draft_program
from grader.bank.authoring.reference_probe import ReferenceProbe, probe_for
from grader.bank.authoring.variable_cases import draft_variables
from grader.bank.compiler import compile_bank
from grader.bank.solution_markers import is_marked
from grader.execution.sandbox import backends
from grader.judge.checks import signature
from grader.judge.grading import Judge
from grader.judge.inputs.from_types import ReferenceParameter
from grader.model.errors import BankError, InputError
from grader.model.plan import POSITIONAL_KINDS
from grader.source.names import free_names
from grader.values.english import clip

_SUPPORT = '"""A generator yields tuples of arguments, drawn from `rng` alone."""\n'
_GUESSING_SECONDS = 10.0  # for the whole reference
_SHARES = 3  # one function may take this many even shares of the time left, as most need little
_LEAST_SECONDS = 0.1  # for one function, whatever the others have taken


class Draft(NamedTuple):
    """The files to write, what their author has left to do, and the bank's points."""

    files: dict[Path, str]
    notes: list[str]
    points: int | float
    left_out: dict[str, str]  # definitions that are not graded, each with the reason


class _Fault(Exception):
    """The draft of one function does not work as part of a bank."""

    def __init__(self, index: int, problem: str) -> None:
        self.index = index
        self.problem = problem


def support_of(bank: Path) -> Path:
    return bank.with_name(f"{bank.stem}_cases.py")


def path_from(bank: Path, file: Path) -> str:
    try:
        return Path(os.path.relpath(file.resolve(), bank.parent.resolve())).as_posix()
    except ValueError:  # on another drive
        return file.resolve().as_posix()


class _Header(NamedTuple):
    """What a drafted bank says above its functions."""

    reference: Path
    provided: Sequence[str]  # files and folders beside the reference
    left_out: dict[str, str]
    given: Sequence[Path]  # others to provide, which the author has named

    def lines(self, bank: Path) -> list[str]:
        lines = [
            "# A draft. The reference gives every answer that a case does not state.",
            *(f"# {name} is left out: {why}." for name, why in self.left_out.items()),
            f"format: {model.FORMAT}",
            f"title: {scalar(bank.stem.replace('_', ' ').capitalize())}",
            f"reference: {scalar(path_from(bank, self.reference))}",
            f"support: {scalar(support_of(bank).name)}",
        ]
        if is_marked(self.reference):
            starter = scalar(path_from(bank, self.reference))
            lines.append(f"starter: {starter}  # without its marked solutions")
        paths = (*(self.reference.parent / name for name in self.provided), *self.given)
        if paths:
            lines.append("provide:  # students get these, so remove any that they must write")
        lines += dict.fromkeys(f"  - {scalar(path_from(bank, path))}" for path in paths)
        return [*lines, "functions:"]


def _files(functions: Sequence[DraftFunction], header: _Header, bank: Path) -> dict[Path, str]:
    entries = "\n\n".join("\n".join(in_bank(function)) for function in functions)
    code = "".join(f"\n\n{in_support(f.name, f.generator)}" for f in functions if f.generator)
    if "Code" in free_names([ast.parse(code)]):
        code = f"\nfrom grader import Code\n{code}"
    return {bank: "\n".join([*header.lines(bank), entries, ""]), support_of(bank): _SUPPORT + code}


def _prove(functions: Sequence[DraftFunction], header: _Header, bank: Path) -> int | float:
    """Write the bank, see that the reference earns all of its points, and give those."""
    for path, text in _files(functions, header, bank).items():
        path.write_text(text, encoding="utf-8")
    try:
        compiled = compile_bank(bank, is_trial=True)
    except BankError as error:
        line = len(header.lines(bank))
        if error.place.file != str(bank) or error.place.line <= line:
            raise
        for index, function in enumerate(functions):
            line += len(in_bank(function)) + 1
            if error.place.line <= line:
                raise _Fault(index, error.problem) from None
        raise
    with closing(Judge(compiled.plan, backends.strongest())) as judge:
        result = judge.grade(compiled.reference.submission, detail="marks")
    for index, marked in enumerate(result.functions.values()):
        if marked.score != marked.max_score:
            raise _Fault(index, "the reference does not give the same answers twice.")
    return result.max_score


def _placeholder_groups(name: str) -> tuple[DraftGroup, ...]:
    """Hold a function's place in the bank and the starter file, for no points."""
    case = DraftCase((DraftStep(f"callable({name})"),), True)
    return (DraftGroup("Is defined", 0, (case,)),)


def _simplified(function: DraftFunction, problem: str, reference: Path) -> DraftFunction:
    """Take out of a function's draft the likeliest cause of a fault."""
    why = problem[:1].upper() + problem[1:]
    if function.helpers:
        return function._replace(helpers=function.helpers[:-1])
    if function.generator:
        notes = (*function.notes, f"add a generator. {why}")
        return function._replace(generator=None, notes=notes)
    if len(function.groups) > 1:
        return function._replace(groups=function.groups[:1], notes=(f"add more cases. {why}",))
    simplest = DraftFunction(function.name, groups=_placeholder_groups(function.name))
    if function.is_program or function._replace(notes=()) == simplest:
        raise InputError(f"{reference}: no working case was found for {function.name}. {why}")
    return simplest._replace(notes=(f"write its cases. {why}",))


def _mend(functions: list[DraftFunction], header: _Header, bank: Path) -> int | float:
    """Simplify the functions in place until the bank is proved, and give its points."""
    start = 0  # after a fault, those before it wait for one last proof of the whole bank
    while True:
        try:
            points = _prove(functions[start:], header, bank)
        except _Fault as fault:
            start += fault.index
            functions[start] = _simplified(functions[start], fault.problem, header.reference)
            continue
        if start == 0:
            return points
        start = 0


def _note_on(example: str) -> str:
    source = clip(example.partition("\n")[0], 100)
    return f'the doctest {source} is left out. If it bans something, name that under "forbid".'


def _draft_target(probe: ReferenceProbe, target: Target, seconds: float) -> DraftFunction:
    parameters = probe.load(target.name, seconds).parameters
    is_told = parameters is not None and all(p.default != "..." for p in parameters)
    if target.methods is not None and not target.parameters:  # its constructor may be inherited
        plain = (p for p in parameters or () if p.kind in POSITIONAL_KINDS)
        target = target._replace(
            parameters=tuple(ReferenceParameter(p.name, "", bool(p.default)) for p in plain)
        )
    notes: list[str] = []
    notes += map(_note_on, target.unread)
    written = doctest_cases(probe, target, notes)
    if not any(case.answer for case in written):  # an empty body would pass them all
        written = []
    drafter = draft_function if target.methods is None else draft_class
    function = drafter(probe, target, written, notes)
    is_paid = any(group.points for group in function.groups)
    return function._replace(
        signature=signature.format_signature(parameters) if is_told else "",
        groups=function.groups or _placeholder_groups(target.name),
        helpers=tuple(name for name in target.calls if is_paid and name != target.name),
        is_recursive=target.name in target.calls,
        notes=tuple(notes),
    )


def _draft_all(
    probe: ReferenceProbe, reference: Path, progress: Callable[[int], None]
) -> list[DraftFunction]:
    targets = probe.source.targets()
    is_analysis = probe.is_analysis
    is_program = probe.source.is_program() or not (targets or is_analysis)
    deadline = time.monotonic() + _GUESSING_SECONDS
    functions = []
    try:
        for done, target in enumerate(targets):
            share = min(0.5, _SHARES / (len(targets) - done))
            seconds = max(_LEAST_SECONDS, (deadline - time.monotonic()) * share)
            functions.append(_draft_target(probe, target, seconds))
            progress(len(targets))
    except BankError:  # a script's functions cannot be loaded apart from it
        if not is_program:
            raise
        functions = []
    is_name_taken = any(target.name == reference.stem for target in targets)
    name = f"{reference.stem} program" if is_name_taken else reference.stem
    if is_program and (program := draft_program(probe, name, _GUESSING_SECONDS / 2)):
        functions.append(program)
    if not probe.source.is_program() and (is_analysis or not functions):
        functions = draft_variables(probe) + functions
    if not functions:
        found = f"As a program, {probe.problem}." if probe.problem else "Run, it prints nothing."
        for name, why in probe.source.left_out.items():
            if why:
                found += f" {name} is left out, as {why}."
        raise InputError(f"{reference}: there is no public function or class to grade. {found}")
    return functions


def draft(
    reference: Path,
    bank: Path,
    progress: Callable[[int], None] = lambda total: None,
    provide: Sequence[Path] = (),
) -> Draft:
    """Draft a bank to be saved at `bank`, but write nothing there.

    `progress` is called after each function, with the number of functions.
    """
    with probe_for(reference, provide) as probe:
        functions = _draft_all(probe, reference, progress)
        failures = probe.failed_statements()
    left_out = {name: why for name, why in probe.source.left_out.items() if why}
    header = _Header(reference, probe.imported, left_out, provide)
    with tempfile.TemporaryDirectory() as scratch:
        points = _mend(functions, header, Path(scratch, bank.name))
    notes = [
        f"{name}: the reference uses it, so the bank provides it to every student. "
        'Take it out of "provide" if they must write it.'
        for name in header.provided
    ]
    notes += [f"{failure}. See that it does so on purpose." for failure in failures]
    notes += [f"{function.name}: {note}" for function in functions for note in function.notes]
    return Draft(_files(functions, header, bank), notes, points, left_out)
