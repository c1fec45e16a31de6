"""Each mistake is one edit to a sound bank. `§` marks where the message must point."""

from contextlib import closing

import pytest
from helpers import ISOLATION, run, write

from grader import BankError, load_bank
from grader.execution import staff_limits
from grader.execution.sandbox import backends

BANK = """\
format: 1
reference: solution.py
support: cases.py
functions:
  area:
    groups:
      - name: Small
        points: 2
        cases:
          - area(2, 3)
"""
REFERENCE = """\
SIDE = 4
def area(width, height):
    while width == 99: pass
    if width == 98: return lambda: 0
    if width == 97: return (1, 2) if height else object()
    if width == 96: return "no"
    if width == 95: return int(input())
    return width * height // (width - 1)
def unused(n): return n
"""
SUPPORT = """\
def broken(rng): yield 1 // 0, 1
def stuck(rng):
    while True: pass
def endless(rng):
    while True: yield 2, 2
def bare(rng): yield 3
def word(rng): yield "hello"
def one(rng): return 2, 3
def none(rng): return []
def deaf(): yield 2, 3
def zero(rng): yield 1, 3
def misspelt(rng): yield {"call": "area(2, 3)", "return": 6}
def never(seen): return "it is odd"
"""
CALL, POINTS, GROUPS, TOP = "- area(2, 3)", "points: 2", "    groups:", "functions:"


def case(new, message):
    return CALL, f"- {new}", message


def group(new, message):
    return POINTS, f"{POINTS}\n        {new}", message


def function(new, message):
    return GROUPS, f"    {new}\n{GROUPS}", message


def top(new, message):
    return TOP, f"{new}\n{TOP}", message


MISTAKES = [
    # Keys.
    (POINTS, "§point: 2", 'unknown key "point". Did you mean "points"?'),
    ("cases:", "§tests:", 'Did you mean "cases"?'),
    case("{call: area(2, 3), §expected: 6}", 'Did you mean "returns"?'),
    case("{call: area(2, 3), §returns:6}", "Put a space after the colon."),
    function("§points: 3", "It belongs to a group, a design"),
    function("§tolerance: 0.1", 'It belongs under "compare".'),
    group("§forbid: {names: [sum]}", "It belongs to a function: check the indentation."),
    group("§points: 3", 'duplicate key "points": it is also on line 8.'),
    ("      - name: Small\n        points: 2", "      - §name: Small", '"points" is missing'),
    ("format: 1\n", "§", 'Start the file with "format: 1".'),
    ("format: 1", "format: §2", "this grader reads format 1, not 2."),
    ("  area:\n    groups:", "  §- area:\n    groups:", 'Write "name:" without a dash.'),
    ("  area:", "  §area(width, height):", "Give the name alone"),
    ("  area:", "  §aera:", 'no function "aera". Did you mean "area"?'),
    # Values.
    (POINTS, "points: §two", "points must be a number such as 4, 2.5 or 1/3"),
    (POINTS, "points: §-1", "points must be from 0"),
    (POINTS, "points: §1/0", "points must be a number"),
    (POINTS, "points: §2,5", "points must be a number"),
    group("hidden: §maybe", '"hidden" must be true or false'),
    group("credit: §proportionate", 'Did you mean "proportional"?'),
    top("limits: {cpu: §2 hours}", "Write it like 500ms, 2s or 1min."),
    top("limits: {memory: §256}", "Write it like 64KB or 256MB."),
    function("limits: {memory: §1GB}", "Move it to the top."),
    function("forbid: §[sorted]", "The keys are: names, methods, imports, constructs."),
    function("forbid: {names: [§sorted()]}", "Give plain names"),
    function("forbid:\n      names: §sorted, min", "Give plain names in a list"),
    function("forbid: {names: [§for]}", 'Write "constructs: [for]".'),
    function("forbid: {methods: [§list.sort]}", "Give the method alone: sort."),
    function("forbid: {constructs: [§loop]}", 'Did you mean "loops"?'),
    function("raises: §KeyError, OSError", "Write it like [KeyError, OSError]."),
    # YAML.
    ("        points", "§\tpoints", "This line holds a tab"),
    ("        points", "       §points", "Check the indentation"),
    group("hint: Remember§: multiply", "put it in quotes."),
    group('hint: §"Multiply', "A quote is not closed."),
    group('hint: "Multiply" §them', "put it in quotes."),
    group("hint: *Multiply§*", "put it in quotes."),
    ("format: 1\nreference:", "format:\xa01\nreference§:", "The line above holds a no-break"),
    ("format: 1", "§```yaml\nformat: 1", "This line is Markdown."),
    top("title: One\n§---", 'remove this "---"'),
    case("§area(2, 3): 6", "write {call: area(2, 3), returns: ...}"),
    case("§[area(2, n) for n in (1, 2)]", "put it in quotes."),
    ("cases:\n          - area(2, 3)", "cases:§", '"cases" has no value here.'),
    # Calls.
    case("§area(2, 3", "does not parse as Python ('(' was never closed)"),
    case("§area(“a”, 3)", "Retype its curly quotes"),
    case("§x = area(2, 3)", 'A statement belongs in a list of "steps".'),
    case("§assert area(2, 3) == 6", "Write the call alone"),
    case("§area(2, 3) -> 6", "Write the call alone"),
    case("§aera(2, 3)", 'Did you mean "area"?'),
    case("§unused(2)", "is listed under area, but does not call it."),
    case("§area", "this is not a call."),
    case("§area(true, 3)", "In Python, write True."),
    case("§area(SIDE, 3)", "SIDE is a variable of the reference"),
    case("§area(1 / 0, 3)", "1 / 0 raised ZeroDivisionError"),
    case("§area(2)", "Check the call's arguments."),
    case("§{returns: 6}", 'either "call" or "steps"'),
    case("{args: §[2, 3]}", 'Write "call: area(...)"'),
    case("steps: §[x = 1, x]", "these steps never use area"),
    case("{call: area(2, 3), files: §{../x: a}}", "must be a plain file name"),
    # What the bank states, against the reference.
    case("{call: area(2, 3), returns: §5}", "the bank says 5, but the reference returns 6."),
    case("§area(2, 3) == 5", "the bank says 5, but the reference returns 6."),
    case("{call: area(97, 1), returns: §[1, 2]}", 'write !py "(1, 2)"'),
    case("{call: area(97, 1), returns: §'(1, 2)'}", "write !py (1, 2)"),
    case("{call: area(96, 1), returns: §no}", "To state text, put it in quotes."),
    case("{call: area(2, 3), prints: §six}", "the bank says 'six', but the reference gives ''."),
    case("{call: area(2, 3), raises: §ValueError}", "but the reference does not."),
    case("§{call: area(1, 3), raises: ValueError}", "The bank says ValueError"),
    case("{call: area(96, 1), matches: §'('}", "not a regular expression"),
    case("{call: area(96, 1), matches: §n}", "does not match the whole pattern"),
    case("{call: area(2, 3), writes: §[out.txt]}", "the reference does not write out.txt."),
    case("§{call: area(2, 3), check: never}", "does not pass the check never (it is odd)"),
    function("signature: §(width)", "takes 2 parameters, but should take 1"),
    function("signature: §(width height)", "this is not a signature."),
    function("arguments: §changed", "changes no argument in any case."),
    function("require: §recursion", "recurses on none of the cases."),
    function("forbid: §{constructs: [while]}", "itself uses a while loop (at solution.py:3)"),
    function("design: [§{calls: unused}]", "the reference does not call unused"),
    function("design: [{calls: §unusd}]", 'Did you mean "unused"?'),
    function("design: [{calls: §area}]", '"require: recursion"'),
    # A reference or a generator that fails.
    case("§area(1, 3)", "by zero (at solu"),
    case("§area(99, 3)", "the reference ran out of time"),
    case("§area(98, 3)", "returns a function, and those cannot be compared."),
    case("§area(97, 0)", "with no public attribute to compare."),
    function("valid: §never", "never must take the function's own arguments, and a case has 2."),
    case("§area(95, 3)", 'Give the case an "input".'),
    group("generate: {with: §brokn}", 'no function "brokn". Did you mean "broken"?'),
    group("generate: {with: §broken}", "by zero (at cases.py:1)"),
    group("generate: {with: §stuck}", "Look for a loop that never ends."),
    group("generate: {with: §endless}", 'Give it a "count".'),
    group("generate: {with: §bare}", "for one argument, yield (value,)"),
    group("generate: {with: §word}", "for one argument, yield (value,)"),
    group("generate: {with: §one}", "Use yield in place of return."),
    group("generate: {with: §none}", "none yields no case."),
    group("generate: {with: §deaf}", "takes 0 positional arguments"),
    group("generate: {with: §zero}", "for area(1, 3), the reference raised ZeroDivisionError"),
    group("generate: {with: §misspelt}", "unknown field `return`"),
    group("generate: §zero", "Write {with: zero}."),
    # Files.
    ("solution.py", "§solutoin.py", 'Did you mean "solution.py"?'),
    top("provide: [§data.csv]", "Paths are relative to the bank."),
]


@pytest.fixture(scope="module")
def backend():
    """Starting one takes longer than all the rest of a test."""
    with closing(backends.start(ISOLATION)) as shared:
        yield shared


@pytest.fixture
def course(tmp_path, monkeypatch, backend):
    monkeypatch.setattr(backends, "start", lambda *args, **options: backend)
    monkeypatch.setattr(backend, "close", lambda: None)
    monkeypatch.chdir(tmp_path)
    return write(tmp_path, {"bank.yaml": BANK, "solution.py": REFERENCE, "cases.py": SUPPORT})


def refusal():
    with pytest.raises(BankError) as caught:
        load_bank("bank.yaml")
    return str(caught.value)


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_gives_its_place_and_the_likely_fix(course, monkeypatch, old, new, message):
    if "stuck" in new:
        monkeypatch.setattr(staff_limits, "SECONDS", 0.2)
    marked = BANK.replace(old, new) + "limits: {cpu: 100ms}\n" * ("99" in new)
    (course / "bank.yaml").write_text(marked.replace("§", ""), encoding="utf-8")
    above = marked.partition("§")[0].split("\n")
    told = refusal()
    assert told.startswith(f"bank.yaml:{len(above)}:{len(above[-1]) + 1}: "), told
    assert message in told
    assert "\n" not in told


@pytest.mark.parametrize(
    ("file", "line", "message"),
    [
        ("solution.py", "def f(:", "solution.py:10:7: the reference has a syntax error."),
        ("solution.py", "import absent", "solution.py:10:1: the reference does not load"),
        ("cases.py", "def f(:", "cases.py:14:7: the support code has a syntax error"),
        ("cases.py", "import absent", "No module named 'absent' (at cases.py:14)"),
        ("cases.py", "raise SystemExit", "the support code raised SystemExit (at cases.py:14)."),
    ],
)
def test_a_fault_in_staff_code_gives_its_own_line(course, file, line, message):
    with open(file, "a", encoding="utf-8") as code:
        code.write(line + "\n")
    assert message in refusal()


def test_with_a_bad_bank_nobody_is_graded(course):
    write(course, {"bank.yaml": BANK.replace(CALL, CALL + " == 5"), "class/ada.py": REFERENCE})
    done = run("grade", "bank.yaml", "class", "--out", "out", cwd=course)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert not (course / "out").exists()


@pytest.mark.parametrize(
    "text",
    [
        "[" * 100_000,
        "a: " + "f(" * 100_000,
        "a: &a [*a]\nformat: *a",
        "- x = " + ": " * 100_000,
        "\0",
        "",
        "just words",
        "#" * (6 << 20),
    ],
    ids=len,
)
def test_a_file_that_is_no_bank_at_all_is_refused(course, text):
    (course / "bank.yaml").write_text(text, encoding="utf-8")
    assert refusal().startswith("bank.yaml:")
