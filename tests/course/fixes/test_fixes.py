import json

import pytest
from helpers import ISOLATION, SAMPLES, SUDOKU, judge_of, make_bank, run, write

from grader import Submission, load_bank
from grader.course.fixes.edits import edited_text
from grader.course.fixes.finder import FixFinder
from grader.course.fixes.listing import ParsedFile
from grader.course.fixes.preparation import prepare, right_file
from grader.course.fixes.unloadable import loadable_versions
from grader.model.result import FixEdit, for_student, to_json
from grader.report.pages import staff_page, student_page

REFERENCE = """
def total(numbers):
    result = 0
    for number in numbers:
        result += number
    return result

def mean(numbers):
    if len(numbers) == 0:
        return 0
    return total(numbers) / len(numbers)
"""
BANK = """
functions:
  total:
    forbid: {names: [sum]}
    groups:
      - name: Lists
        points: 1
        cases: ["total([])", "total([4])", "total([1, 2, 9])", "total([3, -5])"]
  mean:
    groups:
      - name: Lists
        points: 1
        cases: ["mean([])", "mean([4])", "mean([1, 2, 9])", "mean([3, -5])"]
"""
TOTAL = "def total(xs):\n    t = 0\n    for x in xs:\n        t += x\n    return t\n"
MEAN = "def mean(xs):\n    if not xs:\n        return 0\n    return total(xs) / len(xs)\n"


def handed_in(code, name="hw.py"):
    data = code if isinstance(code, bytes) else code.encode()
    return Submission(student="ada", files={name: data}, main=name)


class Course:
    """A bank with its judge and its finder, and the right solutions of some classmates."""

    def __init__(self, judge, classmates=()):
        self.judge = judge
        right = [right_file(judge.grade(handed_in(code))) for code in classmates]
        assert all(right)
        self.preparation = prepare(judge.cache, judge.plan.functions, right)
        self.finder = FixFinder(self.preparation, ISOLATION)

    def fixed(self, code, name="hw.py"):
        submission = handed_in(code, name)
        return self.finder.with_fixes(submission, self.judge.grade(submission))

    def close(self):
        self.finder.close()


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    with judge_of(make_bank(tmp_path_factory.mktemp("bank"), REFERENCE, BANK)) as judge:
        made = Course(judge)
        yield made
        made.close()


def fixed_once(folder, reference, bank, code, classmates=()):
    with judge_of(make_bank(folder, reference, bank)) as judge:
        made = Course(judge, classmates)
        result = made.fixed(code)
        made.close()
    return result


def edits(result, name):
    fix = result.functions[name].fix
    return fix and [(edit.line, edit.remove, *edit.insert) for edit in fix.edits]


SLIPS = {
    "a token, in the student's spacing and with their comment": (
        "def total(xs):\n  t=1  # start\n  for x in xs:\n    t+=x\n  return t\n",
        [(2, 1, "  t=0  # start")],
    ),
    "a return that is indented too far, among tabs": (
        "def total(xs):\n\tt = 0\n\tfor x in xs:\n\t\tt += x\n\t\treturn t\n",
        [(5, 1, "\treturn t")],
    ),
    "a loop that never ends": (
        "def total(xs):\n    t = i = 0\n    while i < len(xs):\n        t += xs[i]\n    return t\n",
        [(5, 0, "        i += 1")],
    ),
    "a loop and its body on one line": (
        "def total(xs):\n    t = 0\n    for x in xs: t -= x\n    return t\n",
        [(3, 1, "    for x in xs: t += x")],
    ),
    "one line of a statement that has several": (
        TOTAL.replace("t += x", "t = (t -\n             x)"),
        [(4, 1, "        t = (t +")],
    ),
    "two separate mistakes": (
        "def total(xs):\n    t = 1\n    for x in xs:\n        t += x\n    print(t)\n",
        [(2, 1, "    t = 0"), (5, 1, "    return t")],
    ),
    "the signs of += the wrong way round": (
        TOTAL.replace("+= x", "=+ x"),
        [(4, 1, "        t += x")],
    ),
    "a missing colon": (TOTAL.replace("xs:", "xs"), [(3, 1, "    for x in xs:")]),
    "a misspelt name": (TOTAL.replace("total", "totl"), [(1, 1, "def total(xs):")]),
    "the later of two definitions": (
        "def total(xs):\n    pass\n" + TOTAL.replace("0", "1"),
        [(4, 1, "    t = 0")],
    ),
    "a constant at the top of the file": (
        "START = 1\ndef total(xs):\n    return xs[0] + total(xs[1:]) if xs else START\n",
        [(1, 1, "START = 0")],
    ),
}


@pytest.mark.parametrize("name", SLIPS)
def test_the_fix_is_the_smallest_edit_in_the_students_own_layout(course, name):
    code, wanted = SLIPS[name]
    result = course.fixed(code + MEAN)
    assert edits(result, "total") == wanted
    edited = edited_text(code + MEAN, result.functions["total"].fix.edits)
    assert course.judge.grade(handed_in(edited)).score == 2


@pytest.mark.slow
def test_a_missing_check_goes_after_the_docstring_and_is_named_as_one(course):
    code = TOTAL + 'def mean(xs):\n    """Doc."""\n    n = len(xs)\n    return total(xs) / n\n'
    result = course.fixed(code)
    assert edits(result, "total") is None
    assert edits(result, "mean") == [(8, 0, "    if not xs:", "        return 0")]
    assert result.functions["mean"].fix_hint == "A check is missing before line 8."


def test_a_caller_that_needs_only_its_helpers_fix_has_none_of_its_own(course):
    result = course.fixed(TOTAL.replace("    return t\n", "") + MEAN)
    assert edits(result, "total") == [(5, 0, "    return t")]
    mean = result.functions["mean"]
    assert (mean.fix, mean.fix_lines, mean.fix_hint) == (None, (), "Mending total is enough.")


@pytest.mark.slow
def test_a_callers_fix_works_alone_but_shows_only_its_own_lines(course):
    code = TOTAL.replace("    return t\n", "") + MEAN.replace(" / ", " // ")
    result = course.fixed(code)
    assert edits(result, "total") == [(5, 0, "    return t")]
    assert edits(result, "mean") == [
        (5, 0, "    return t"),
        (8, 1, "    return total(xs) / len(xs)"),
    ]
    mean = result.functions["mean"]
    assert mean.fix_hint == "Look at line 8. Mend total as well."
    added = [line.text for line in mean.fix_lines if line.change == "added"]
    assert added == ["    return total(xs) / len(xs)"]


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_lines_are_counted_in_the_file_as_it_was_saved(course, encoding):
    code = ("# café\n\x0c\n" + TOTAL.replace("0", "1  # é") + MEAN).replace("\n", "\r\n")
    assert edits(course.fixed(code.encode(encoding)), "total") == [(4, 1, "    t = 0  # é")]


@pytest.mark.slow
@pytest.mark.parametrize("indent", [1, None])
def test_a_notebooks_edits_are_to_its_json_and_its_hint_names_the_cell(course, indent):
    sources = ["%matplotlib inline", TOTAL.replace("\n    return t\n", ""), MEAN]
    cells = [{"cell_type": "code", "source": text.splitlines(True)} for text in sources]
    text = json.dumps({"cells": cells, "nbformat": 4}, indent=indent)
    total = course.fixed(text, "hw.ipynb").functions["total"]
    assert total.fix_hint == "Something is missing after cell 2, line 4."
    assert [line.text for line in total.fix_lines if line.change == "added"] == ["    return t"]
    edited = edited_text(text, total.fix.edits)
    assert course.judge.grade(handed_in(edited, "hw.ipynb")).score == 2


@pytest.mark.parametrize("body", ["pass", "return 0", "t = 0\n    return t", "raise ValueError"])
def test_a_stub_gets_no_fix(course, body):
    assert edits(course.fixed(f"def total(xs):\n    {body}\n" + MEAN), "total") is None


def test_a_fix_must_keep_the_structure_rules(course):
    # Dropping "+ 1" would pass every case, but would still use sum.
    assert edits(course.fixed("def total(xs):\n    return sum(xs) + 1\n" + MEAN), "total") is None


ONE_FUNCTION = "functions:\n  f:\n    groups: [{name: All, points: 1, cases: [%s]}]\n"


@pytest.mark.slow
def test_a_line_that_does_all_the_work_by_itself_is_no_fix(tmp_path):
    reference = "def f(word):\n    return word.swapcase()\n"
    code = (
        "def f(w):\n    n = 0\n    for c in w:\n        if c > 'm':\n            n += 1\n"
        "    return n\n"
    )
    result = fixed_once(tmp_path, reference, ONE_FUNCTION % "f('aB'), f('Zoo'), f('')", code)
    assert edits(result, "f") is None


@pytest.mark.slow
def test_an_edit_that_fits_only_the_banks_cases_is_passed_over(tmp_path):
    reference = "def f(n):\n    return n * n\n"
    # On the bank's own inputs, `n * 2` is right too.
    bank = ONE_FUNCTION % "f(0), f(2)"
    result = fixed_once(tmp_path, reference, bank, "def f(k):\n    return k * 3\n")
    assert edits(result, "f") == [(2, 1, "    return k * k")]


@pytest.mark.slow
def test_a_classmates_line_is_used_without_their_names_or_words(tmp_path):
    reference = "def f(xs):\n    return max(xs, key=abs, default=0)\n"
    classmate = (
        "def f(bos_list):\n    bos_best = 0  # Bo\n    for bos_item in bos_list:\n"
        "        if abs(bos_item) > abs(bos_best):\n            bos_best = bos_item\n"
        "    assert bos_best != 'by Bo'\n    return bos_best\n"
    )
    code = (
        "def f(v):\n    top = 0\n    for x in v:\n        if x > top:\n            top = x\n"
        "    return top\n"
    )
    bank = ONE_FUNCTION % "'f([1, -7, 3])', 'f([])', 'f([2, 5])', 'f([-4, -9, 6, 0])'"
    with judge_of(make_bank(tmp_path, reference, bank)) as judge:
        made = Course(judge, [classmate])
        result = made.fixed(code)
        made.close()
    assert edits(result, "f") == [(4, 1, "        if abs(x) > abs(top):")]
    known = repr(made.preparation.functions["f"].right_code)
    assert "abs" in known and "bos_" not in known and "Bo" not in known


@pytest.mark.slow
def test_a_method_is_fixed_through_its_scenarios(tmp_path):
    reference = (
        "class Jar:\n    def __init__(self):\n        self.coins = 0\n"
        "    def add(self, n):\n        self.coins += n\n        return self.coins\n"
    )
    bank = (
        "functions:\n  Jar:\n    groups:\n      - name: All\n        points: 1\n"
        "        cases: [{steps: ['j = Jar()', 'j.add(2)', 'j.add(5)']}]\n"
    )
    result = fixed_once(tmp_path, reference, bank, reference.replace("+=", "="))
    assert edits(result, "Jar") == [(5, 1, "        self.coins += n")]


@pytest.mark.parametrize(
    ("shown", "has_place", "has_edit"),
    [("place", True, False), ("edit", True, True), ("nothing", False, False)],
)
def test_students_see_only_what_the_bank_allows(tmp_path, shown, has_place, has_edit):
    bank = f"show_fixes: {shown}\n" + ONE_FUNCTION % "f(3), f(5), f(8)"
    result = fixed_once(
        tmp_path, "def f(n):\n    return n + 4321\n", bank, "def f(k):\n    return k + 7\n"
    )
    assert result.functions["f"].fix.edits == (FixEdit(2, 1, ("    return k + 4321",)),)
    assert "4321" in staff_page(result)
    for view in (student_page(result), to_json(for_student(result)).decode()):
        assert ("Look at line 2." in view, "4321" in view) == (has_place, has_edit)


@pytest.mark.slow
def test_the_command_gives_the_same_fixes_with_any_jobs_and_moves_no_mark(tmp_path):
    bank = make_bank(tmp_path, REFERENCE, BANK)
    assert load_bank(bank).show_fixes == "place"
    wrong = {"ada.py": TOTAL.replace("0", "1") + MEAN, "bo.py": TOTAL + MEAN.replace(" / ", " * ")}
    work = write(tmp_path / "class", wrong | {"cy.py": TOTAL + MEAN})

    def grade(out, *options):
        done = run("grade", bank, work, "--out", tmp_path / out, "--isolation", ISOLATION, *options)
        assert done.returncode == 0, done.stderr
        saved = sorted((tmp_path / out / "results").glob("*.json"))
        functions = [json.loads(path.read_bytes())["functions"] for path in saved]
        marks = (tmp_path / out / "grades.csv").read_bytes()
        return done.stdout, marks, [{name: f[name]["fix"] for name in f} for f in functions]

    _, marks, none = grade("one")
    said, marks_after, fixes = grade("one", "--fixes", "--jobs", "1")
    assert none == [{"total": None, "mean": None}] * 3
    assert "Found fixes for 2 of 2 files" in said and marks_after == marks
    edit = {"line": 2, "remove": 1, "insert": ["    t = 0"]}
    assert fixes[0]["total"] == {"file": "ada.py", "edits": [edit]}
    assert grade("two", "--fixes", "--jobs", "2")[2] == fixes
    explained = run("explain", bank, work, "ada", "--isolation", ISOLATION).stdout
    assert "+     t = 0" in explained


@pytest.mark.slow
def test_a_line_too_deep_to_rewrite_stops_neither_its_author_nor_the_class(course):
    deep = "    unused = " + "+".join(["1"] * 600) + "\n    t = 0"
    right = TOTAL.replace("    t = 0", deep) + MEAN
    with_classmate = Course(course.judge, [right])
    result = with_classmate.fixed(right.replace("t += x", "t -= x"))
    with_classmate.close()
    assert edits(result, "total") == [(5, 1, "        t += x")]


RUN_REFERENCE = (
    "from itertools import groupby\n"
    "def f(xs):\n    return max((len(list(run)) for _, run in groupby(xs)), default=0)\n"
)
RUN_CASES = "'f([])', 'f([4])', 'f([1, 1, 2])', 'f([1, 2, 2])', 'f([3, 3, 1, 5, 5, 5, 2])'"
FIND_REFERENCE = "def f(xs, n):\n    return next((x for x in xs if x >= n), None)\n"
FIND_CASES = "'f([], 1)', 'f([3], 3)', 'f([1, 5, 7], 4)', 'f([2], 6)', 'f([9, 2], -4)'"
NATURAL = {
    "a count that is never started afresh": (
        RUN_REFERENCE,
        RUN_CASES,
        """def f(xs):
    top = 0
    count = 1
    for i in range(len(xs)):
        if i and xs[i] == xs[i - 1]:
            count += 1
        top = max(top, count)
    return top
""",
        [(7, 0, "        else:", "            count = 1")],
    ),
    "two mistakes that spoil different cases": (
        RUN_REFERENCE,
        RUN_CASES,
        """def f(xs):
    if xs == []:
        return None
    a = 1
    b = 1
    for i in range(len(xs) - 1):
        if xs[i] == xs[i + 1]:
            a += 1
        if a > b:
            b = a
    return b
""",
        [(3, 1, "        return 0"), (9, 0, "        else:", "            a = 1")],
    ),
    "a last run that is never counted": (
        RUN_REFERENCE,
        RUN_CASES,
        """def f(xs):
    top, count, last = 0, 0, None
    for x in xs:
        if x != last:
            top, count = max(top, count), 0
        count, last = count + 1, x
    return top
""",
        [(7, 1, "    return max(top, count)")],
    ),
    "a range that is one too long, which is not sliced": (
        "def f(xs):\n    return sum(a == b for a, b in zip(xs, xs[1:]))\n",
        RUN_CASES,
        """def f(xs):
    n = 0
    for i in range(len(xs)):
        n += xs[i] == xs[i + 1]
    return n
""",
        [(3, 1, "    for i in range(len(xs) - 1):")],
    ),
    "an early return, which is not turned into a print": (
        FIND_REFERENCE,
        FIND_CASES,
        """def f(xs, n):
    for x in xs:
        if x >= n:
            return x
        else:
            return None
""",
        [(5, 2)],
    ),
    "a wrong check, which is dropped and not made impossible": (
        FIND_REFERENCE,
        FIND_CASES,
        """def f(xs, n):
    if n > xs[-1]:
        return "None"
    for x in xs:
        if x >= n:
            return x
""",
        [(2, 2)],
    ),
    "a rule too many, which is removed and not switched off": (
        FIND_REFERENCE,
        FIND_CASES,
        """def f(xs, n):
    half = len(xs) // 2
    for i in range(half):
        for j in range(half):
            if xs[i] > xs[-1 - j]:
                return None
    for x in xs:
        if x >= n:
            return x
""",
        [(3, 4)],
    ),
    "two words that are swapped between lines": (
        "def f(xs, n):\n    return xs[n // 2][n % 2]\n",
        ", ".join(f"'f([[1, 2], [3, 4]], {n})'" for n in range(4)),
        """def f(xs, n):
    row = n % 2
    column = n // 2
    return xs[row][column]
""",
        [(2, 2, "    row = n // 2", "    column = n % 2")],
    ),
    "a step that is too large": (
        "def f(n):\n    return sum(n % d == 0 for d in range(1, n + 1))\n",
        "'f(1)', 'f(2)', 'f(6)', 'f(9)'",
        """def f(n):
    count = 0
    for d in range(1, n + 1):
        if n % d == 0:
            count += 2
    return count
""",
        [(5, 1, "            count += 1")],
    ),
    "a first value that is missing, and is not taken from another variable": (
        RUN_REFERENCE,
        RUN_CASES,
        """def f(xs):
    top = 0
    count = 0
    for x in xs:
        count = count + 1 if [x] == last else 1
        top = max(top, count)
        last = [x]
    return top
""",
        [(4, 0, "    last = []")],
    ),
    "one comparison too many in a chain": (
        FIND_REFERENCE,
        FIND_CASES,
        """def f(xs, n):
    for i in range(len(xs)):
        if xs[i - 1] < n <= xs[i]:
            return xs[i]
""",
        [(3, 1, "        if n <= xs[i]:")],
    ),
    "the answer of append, which is not given to another variable": (
        "def f(xs):\n    return [2 * x for x in xs]\n",
        RUN_CASES,
        """def f(xs):
    out = []
    for x in xs:
        out = out.append(2 * x)
    return out
""",
        [(4, 1, "        out.append(2 * x)")],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", NATURAL)
def test_the_fix_is_one_that_a_teacher_would_make(tmp_path, name):
    reference, cases, code, wanted = NATURAL[name]
    assert edits(fixed_once(tmp_path, reference, ONE_FUNCTION % cases, code), "f") == wanted


@pytest.mark.slow
def test_the_sudoku_samples_are_sent_to_their_own_slips():
    with judge_of(SUDOKU) as judge:
        made = Course(judge)
        swapped, extra = (
            made.fixed((SAMPLES / name).read_bytes()).functions
            for name in ("blocks_down.py", "fourth_rule.py")
        )
        made.close()
    assert swapped["isLegalBlock"].fix_hint == "Look at line 41 and line 42."
    assert extra["isLegalSudoku"].fix_hint == "Look at line 53 to line 56."


@pytest.mark.slow
def test_no_retyping_is_tried_on_a_broken_line_of_pasted_data():
    def tried(items):
        code = f"def f(x):\n    for y in {[1] * items}\n        return y\n"
        return list(loadable_versions(ParsedFile(code), "f"))

    assert tried(3) and not tried(200)
