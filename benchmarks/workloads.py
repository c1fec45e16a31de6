"""Made-up classes and banks to time. Every file differs from every other."""

import random
from pathlib import Path

import homework
import yaml

from grader import load_bank
from grader.values.request import parse_request

ROOT = Path(__file__).resolve().parent.parent
SUDOKU = ROOT / "testcases" / "sudoku.yaml"
SAMPLES = ROOT / "submissions" / "sudoku"

RIGHT = ["perfect", "terse", "course_template"]
WRONG = [
    *("blocks_down", "fourth_rule", "nine_only", "no_helpers", "not_booleans", "one_by_one"),
    *("repeated_blanks", "skips_blocks", "sorts_values", "syntax_error", "tour_wraps"),
    "trusts_types",
]
HANGING = ["endless_search"]


def hundred_cases():
    """(call, answer) pairs, spread evenly over the Sudoku bank's visible cases."""
    groups = [g for f in load_bank(SUDOKU).functions.values() for g in f.groups if not g.hidden]
    cases = [case for group in groups for case in group.cases]
    picked = [cases[index * len(cases) // 100] for index in range(100)]
    return [
        (parse_request(case.request).source(), case.expected[0].value == "true") for case in picked
    ]


def write_bank(folder, cases):
    by_function = {}
    for call, answer in cases:
        by_function.setdefault(call.partition("(")[0], []).append({"call": call, "returns": answer})
    functions = {
        name: {"groups": [{"name": "Cases", "points": len(own), "cases": own}]}
        for name, own in by_function.items()
    }
    bank = {"format": 1, "reference": str(ROOT / "reference/sudoku.py"), "functions": functions}
    path = folder / "hundred.yaml"
    path.write_text(yaml.safe_dump(bank, sort_keys=False, width=10_000), encoding="utf-8")
    return path


def write_class(folder, kinds, *, with_homework=False):
    """A file for each sample named in `kinds`, alone or among the rest of a week's homework."""
    folder.mkdir(parents=True)
    rng = random.Random(0)
    texts = {kind: (SAMPLES / f"{kind}.py").read_text(encoding="utf-8") for kind in set(kinds)}
    for number, kind in enumerate(kinds):
        code = homework.around(texts[kind], rng) if with_homework else texts[kind]
        (folder / f"s{number:05}.py").write_text(f"STUDENT = {number}\n{code}", encoding="utf-8")
    return folder


def write_hanging(folder):
    """One file, in which every graded function runs for ever."""
    folder.mkdir(parents=True)
    headers = [function.header for function in load_bank(SUDOKU).functions.values()]
    code = "".join(f"def {header}:\n    while True:\n        pass\n\n\n" for header in headers)
    (folder / "hanging.py").write_text(code, encoding="utf-8")
    return folder


def mixed(count):
    """Half wrong, 2% hanging and the rest right, in a fixed shuffled order."""
    hanging, wrong = count // 50, count // 2
    kinds = [
        pool[index % len(pool)]
        for pool, size in ((HANGING, hanging), (WRONG, wrong), (RIGHT, count - hanging - wrong))
        for index in range(size)
    ]
    random.Random(1).shuffle(kinds)
    return kinds
