"""A bank and its support file, drafted from a reference and proved by grading that reference."""

from __future__ import annotations

import ast
import os
import tempfile
import warnings
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from grader.authoring import cases, inspect_reference
from grader.authoring.emit import DraftFunction, in_bank, in_support, scalar
from grader.authoring.reference_probe import ReferenceProbe, bench_for
from grader.bank import spec as model
from grader.bank.compiler import compile_bank
from grader.errors import BankError, InputError
from grader.grading import Judge
from grader.sandbox import backends

_SUPPORT = '"""A generator yields tuples of arguments, drawn from `rng` alone."""\n'


class Draft(NamedTuple):
    files: dict[Path, str]
    notes: list[str]
    points: int | float


class _Faulty(Exception):
    """`args` are a function's index and what is wrong with it."""


def support_of(bank: Path) -> Path:
    return bank.with_name(f"{bank.stem}_cases.py")


def _files(sketches: list[DraftFunction], reference: Path, bank: Path) -> dict[Path, str]:
    try:
        way = Path(os.path.relpath(reference.resolve(), bank.parent.resolve()))
    except ValueError:  # on another drive
        way = reference.resolve()
    lines = [
        "# A draft. The reference gives every answer that a case does not state.",
        f"format: {model.FORMAT}",
        f"title: {scalar(bank.stem.replace('_', ' ').capitalize())}",
        f"reference: {scalar(way.as_posix())}",
        f"support: {scalar(support_of(bank).name)}",
        "functions:",
        "\n\n".join("\n".join(in_bank(sketch)) for sketch in sketches),
    ]
    code = "".join(f"\n\n{in_support(sketch)}" for sketch in sketches if sketch.generator)
    head = _SUPPORT + "\nfrom grader import Code\n" * ("Code(" in code)
    return {bank: "\n".join(lines) + "\n", support_of(bank): head + code}


def _proved(sketches: list[DraftFunction], reference: Path, bank: Path) -> int | float:
    """The bank's points, once the reference is seen to earn them all."""
    files = _files(sketches, reference, bank)
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    try:
        compiled = compile_bank(bank)
    except BankError as error:
        # Functions are written with an empty line between them.
        above = files[bank].split("\n")[: error.place.line]
        if error.place.file != str(bank) or "functions:" not in above:
            raise
        raise _Faulty(above.count(""), error.problem) from None
    with closing(Judge(compiled.plan, backends.strongest())) as judge:
        result = judge.grade(compiled.reference.submission, detail="marks")
    for index, function in enumerate(result.functions.values()):
        if function.score != function.max_score:
            raise _Faulty(index, "The reference does not give the same answers twice.")
    return result.max_score


def _humbler(sketch: DraftFunction, why: str, reference: Path) -> DraftFunction:
    """The sketch without the likeliest cause of a fault."""
    if sketch.helpers:
        return sketch._replace(helpers=sketch.helpers[:-1])
    simplest = cases.placeholder(sketch.name, "", why[:1].upper() + why[1:])
    if sketch.is_program or (sketch.groups, sketch.signature) == (simplest.groups, ""):
        raise InputError(f"{reference}: no working case was found for {sketch.name}. {why}")
    return simplest


def _sketches(bench: ReferenceProbe, reference: Path) -> list[DraftFunction]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(bench.code)
    targets = inspect_reference.targets(tree)
    graded = [target.name for target in targets if target.methods is None]
    is_program, sketches = inspect_reference.is_program(tree) or not targets, []
    try:
        sketches = [cases.sketch_of(bench, target, graded) for target in targets]
    except BankError:  # a script's functions cannot be loaded apart from it
        if not is_program:
            raise
    name = reference.stem + " program" * any(target.name == reference.stem for target in targets)
    if is_program and (whole := cases.program(bench, name)):
        sketches.append(whole)
    if not sketches:
        found = f"As a program, {bench.problem}." if bench.problem else "Run, it prints nothing."
        raise InputError(f"{reference}: there is no public function or class to grade. {found}")
    return sketches


def draft(reference: Path, bank: Path) -> Draft:
    """Writes nothing at `bank`."""
    if not reference.is_file() or reference.suffix.lower() not in (".py", ".ipynb"):
        problem = "this is not a Python file" if reference.exists() else "there is no such file"
        raise InputError(f"{reference}: {problem}. Name the file that holds your solution.")
    with bench_for(reference) as bench:
        sketches = _sketches(bench, reference)
    with tempfile.TemporaryDirectory() as scratch:
        while True:
            try:
                points = _proved(sketches, reference, Path(scratch, bank.name))
                break
            except _Faulty as fault:
                index, why = fault.args
                sketches[index] = _humbler(sketches[index], why, reference)
    notes = [f"{sketch.name}: {note}" for sketch in sketches for note in sketch.notes]
    return Draft(_files(sketches, reference, bank), notes, points)
