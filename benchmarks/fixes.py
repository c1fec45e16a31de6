"""Measures how often `--fixes` finds a fix, and at what cost. Run it alone to see each fix."""

import ast
import ctypes
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from grader import Submission, load_bank
from grader.course.fixes.edits import edited_text, edits_between, size_of
from grader.course.fixes.finder import FixFinder
from grader.course.fixes.preparation import is_right, prepare, right_file, wrong_functions
from grader.judge.grading import Judge
from grader.model.result import from_json
from grader.source.mutation.slips import slips_in

ROOT = Path(__file__).parent.parent
EXERCISES = sorted((ROOT / "benchmarks" / "first_year").glob("*.txt"))
_SET_CHILD_SUBREAPER = 36  # for prctl
MUTANTS = 10  # for each exercise
SLIPS = 25  # the same, for the measure of places


def _completed(code, model):
    """Add the functions of `model` that the code leaves out."""
    own = {name.lower() for name in re.findall(r"(?m)^def (\w+)", code)}
    others = [node for node in ast.parse(model).body if node.name not in own]
    return "\n".join([code, *(ast.unparse(node) + "\n" for node in others)])


def _mutant(code, rng):
    """Make one random slip in some code, with the operators of `grader verify`."""
    slips = slips_in(code)
    return rng.choice(slips)[1] if slips else code


def _parts(path):
    _, *pieces = re.split(r"(?m)^=== (\w+)\n", path.read_text(encoding="utf-8"))
    return list(zip(pieces[::2], pieces[1::2], strict=True))


def write_exercise(path, folder):
    """Write an exercise's bank and class into a folder, and give the paths of both."""
    parts = _parts(path)
    named, work = dict(parts), folder / "class"
    work.mkdir(parents=True)
    head = "format: 1\nreference: solution.py\nsupport: cases.py\n"
    (folder / "bank.yaml").write_text(head + named["bank"])
    (folder / "solution.py").write_text(named["reference"])
    (folder / "cases.py").write_text(named.get("support", "# No support code is needed.\n"))
    right = [code for kind, code in parts if kind == "right"]
    for number, (kind, code) in enumerate(parts):
        if kind in ("right", "wrong", "stub"):
            (work / f"{kind}_{number:02}.py").write_text(_completed(code, right[0]))
    rng = random.Random(path.stem)
    for number in range(MUTANTS):
        # Two slips, so that the solution it came from is not simply one line away.
        code = _mutant(_mutant(rng.choice(right), rng), rng)
        (work / f"mutant_{number:02}.py").write_text(code)
    return folder / "bank.yaml", work


def _cpu_of(*arguments):
    """Run the grader, and give the CPU seconds of all its processes."""

    def used():
        # A fork server outlives the grader by a moment, and is counted only once it is reaped.
        with suppress(ChildProcessError):
            while True:
                os.wait()
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    before = used()
    command = [sys.executable, "-m", "grader", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return used() - before


class Tally:
    """The outcomes for one kind of wrong file."""

    def __init__(self):
        self.wrong = self.fixed = self.small = 0

    def __str__(self):
        return (
            f"{self.small} of {self.wrong} ({self.small / max(self.wrong, 1):.0%}) in at most "
            f"three lines in all; {self.fixed} with a fix for every wrong function"
        )


def _passes_regrade(judge, path, name, fix):
    text = edited_text(path.read_text(encoding="utf-8"), fix.edits)
    submission = Submission(student="fixed", files={fix.file: text.encode()}, main=fix.file)
    return is_right(judge.grade(submission, only=[name], detail="marks").functions[name])


def _show(result, names):
    for name in names:
        print(f"{result.student} {name}: {result.functions[name].fix_hint or 'no fix'}")
        for line in result.functions[name].fix_lines:
            if line.change != "kept":
                print("   ", "+" if line.change == "added" else "-", line.text)


def _slip_lines(code, slipped):
    """Give the first and last lines of `slipped` that differ from `code`."""
    (edit, *_) = edits = edits_between(code.split("\n"), slipped.split("\n"))
    return edit.line, edit.line + max(len(edits[-1].insert), 1) - 1


def _names_the_slip(edits, first, last):
    """Whether a fix changes a line of the slip, or puts a new line right beside it."""
    return any(
        edit.line <= last and first < edit.line + edit.remove
        if edit.remove
        else first <= edit.line <= last + 1
        for edit in edits
    )


def _handed_in(code):
    return Submission(student="slip", files={"slip.py": code.encode()}, main="slip.py")


def places(path, bank, seed="", show=False):
    """Make one slip in a right solution, and yield whether the place shown is its line, or None.

    The search is not given the solution that the slip was made in.
    """
    right = [code for kind, code in _parts(path) if kind == "right"]
    right = [_completed(code, right[0]) for code in right]
    own, plan = right[1::2], load_bank(bank)
    slips = [(code, slipped) for code in own for _, slipped in slips_in(code)]
    with closing(Judge(plan)) as judge:
        classmates = [right_file(judge.grade(_handed_in(code))) for code in right[::2]]
        preparation = prepare(judge.cache, plan.functions, classmates)
        with closing(FixFinder(preparation, judge.isolation)) as finder:
            rng = random.Random(path.stem + seed)
            for code, slipped in rng.sample(slips, min(SLIPS, len(slips))):
                result = judge.grade(_handed_in(slipped), detail="marks")
                if not (names := wrong_functions(plan, result)):
                    continue
                result = finder.with_fixes(_handed_in(slipped), result)
                fixes = [fix for name in names if (fix := result.functions[name].fix)]
                lines = _slip_lines(code, slipped)
                is_own = all(_names_the_slip(fix.edits, *lines) for fix in fixes)
                if show and not (fixes and is_own):
                    print(f"{path.stem}: a slip on line {lines[0]}, in place of")
                    print("   ", code.split("\n")[lines[0] - 1])
                    print("   ", slipped.split("\n")[lines[0] - 1])
                    _show(result, names)
                yield is_own if fixes else None


def measure(folder, exercises=EXERCISES, show=False):
    """Yield the rows of the benchmark's table, each as the work and its figure."""
    classes = [write_exercise(path, folder / path.stem) for path in exercises]
    if exercises is EXERCISES:
        classes.append((ROOT / "testcases" / "sudoku.yaml", ROOT / "submissions" / "sudoku"))
    tallies = {kind: Tally() for kind in ("wrong", "mutant", "stub", "sudoku")}
    seconds, fixes, failed = {"sudoku": 0, "class": 0}, 0, 0
    for number, (bank, work) in enumerate(classes):
        out, plan = folder / f"out{number}", load_bank(bank)
        command = ("grade", bank, work, "--out", out, "--jobs", 1)
        _cpu_of(*command)
        seconds[work.name] += _cpu_of(*command, "--fixes") - _cpu_of(*command)
        with closing(Judge(plan)) as judge:
            for path in sorted((out / "results").glob("*.json")):
                result = from_json(path.read_bytes(), path.name)
                if not (names := wrong_functions(plan, result)):
                    continue
                found = {name: fix for name in names if (fix := result.functions[name].fix)}
                tally = tallies["sudoku" if work.name == "sudoku" else path.stem.partition("_")[0]]
                tally.wrong += 1
                if all(result.functions[name].fix_hint for name in names):
                    tally.fixed += 1
                    tally.small += size_of({e for fix in found.values() for e in fix.edits}) <= 3
                for name, fix in found.items():
                    source = work / f"{result.student}.py"
                    source = source if source.exists() else work / result.student / fix.file
                    fixes += 1
                    failed += not _passes_regrade(judge, source, name, fix)
                if show:
                    _show(result, names)
    yield "Fixes for made-up first-year mistakes, with 2 to 6 right classmates", tallies["wrong"]
    yield "Fixes for the same right solutions with two random slips each", tallies["mutant"]
    yield (
        "Fixes for stubs, which should get none",
        f"{tallies['stub'].fixed} of {tallies['stub'].wrong}",
    )
    yield "Fixes for the wrong Sudoku samples, stubs and empty files among them", tallies["sudoku"]
    shown = [
        is_own
        for path, (bank, _) in zip(exercises, classes, strict=False)
        for is_own in places(path, bank, show=show)
    ]
    own, given = shown.count(True), len(shown) - shown.count(None)
    yield (
        "Single seeded slips for which the place shown is the slip's own line",
        f"{own} of {given} ({own / max(given, 1):.0%}); {shown.count(None)} more get no fix",
    )
    yield "Fixes that fail their own regrade", f"{failed} of {fixes}"
    first_year = seconds["class"] / sum(tallies[kind].wrong for kind in ("wrong", "mutant"))
    sudoku = seconds["sudoku"] / max(tallies["sudoku"].wrong, 1)
    yield "CPU for each wrong file", f"{first_year:.2f} s first-year, {sudoku:.2f} s Sudoku"


if __name__ == "__main__":
    chosen = [Path(argument) for argument in sys.argv[1:]] or EXERCISES
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        for title, figure in measure(Path(scratch), chosen, show=True):
            print(f"| {title} | {figure} |")
