# ruff: noqa: E501  (a submission reads best on one line)
import pytest
from helpers import submission
from lesson import lesson_in

GREET = """
name = input("Name? ")
times = int(input("How often? "))
for _ in range(times):
    print(f"Hello, {name}!")
"""
TOTAL = """
import sys
if len(sys.argv) < 2:
    sys.exit("usage: total.py NUMBER...")
print(sum(map(int, sys.argv[1:])))
"""
DICE = "import random\nprint(random.randint(1, 10**6), random.randint(1, 10**6))\n"
SAVE = "import sys\nopen('out.txt', 'w').write(sys.stdin.read().upper())\n"
ASK = "print(input('Word: '))\n"
BANK = """
functions:
  greet:
    program: true
    groups:
      - name: All
        points: 1
        cases: [{input: [Ada, 2]}, {input: "Grace\\n0\\n"}]
        generate: {with: names, count: 2}
  total:
    program: true
    file: total.py
    groups:
      - {name: Sums, points: 1, cases: [{args: [1, -20], prints: "-19"}]}
      - {name: Usage, points: 1, cases: [{exits: 1}]}
  dice:
    program: true
    file: dice.py
    groups: [{name: All, points: 1, cases: [{}]}]
  save:
    program: true
    file: save.py
    groups: [{name: All, points: 1, cases: [{input: [a, b], writes: [out.txt]}]}]
  ask:
    program: true
    file: ask.py
    compare: {prompts: compare}
    groups: [{name: All, points: 1, cases: [{input: [a]}]}]
"""
SUPPORT = "def names(rng):\n    yield {'input': [rng.choice('XYZ'), rng.randint(1, 3)]}\n"
OTHERS = {"total": TOTAL, "dice": DICE, "save": SAVE, "ask": ASK}


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    files = {f"{name}.py": code for name, code in OTHERS.items()}
    with lesson_in(tmp_path_factory.mktemp("programs"), GREET, BANK, SUPPORT, **files) as made:
        yield made


def files(name, code):
    return {"code": code} if name == "greet" else {"code": GREET, name: code}


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("greet", GREET.replace("Name? ", "Who are you?\\n")),
        (
            "greet",
            GREET.replace('name = input("Name? ")', 'print("Name:", end=" "); name = input()'),
        ),
        (
            "greet",
            "import sys\nname, n = sys.stdin.read().split()\nprint(f'Hello, {name}!\\n' * int(n), end='')",
        ),
        ("greet", "name, n = open(0).read().split()\nprint(f'Hello, {name}!\\n' * int(n), end='')"),
        (
            "greet",
            "def main():"
            + GREET.replace("\n", "\n    ")
            + "\nif __name__ == '__main__':\n    main()",
        ),
        ("greet", GREET + "exit()"),
        ("greet", GREET + "raise SystemExit(0)"),
        ("total", TOTAL.replace('sys.exit("usage: total.py NUMBER...")', "quit(1)")),
        ("dice", "from random import randrange\nprint(*(randrange(10**6) + 1 for _ in 'ab'))"),
        ("save", "out = open('out.txt', 'w')\nfor _ in 'ab': print(input().upper(), file=out)"),
        ("ask", "print('Word: ', end='')\nprint(input())"),
    ],
)
def test_an_honest_program_is_accepted_however_it_reads_and_ends(lesson, name, code):
    lesson.accepts(name, **files(name, code))


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("greet", GREET.replace("Hello,", "Hello"), 'actual    "Hello '),
        ("greet", GREET.replace("range(times)", "range(times + 1)"), "python hw.py printed"),
        ("greet", GREET + "input('Press Enter')", "asked for more input than it was given."),
        ("greet", GREET.replace("int(input", "(input"), "raised TypeError"),
        ("greet", GREET.replace("range(times):", "range(times)"), "syntax error on line 3"),
        ("greet", "def main():" + GREET.replace("\n", "\n    "), "printed nothing"),
        (
            "greet",
            "print('Name?')" + GREET.replace("Name? ", ""),
            "If a line is a prompt, give it to input(...)",
        ),
        (
            "greet",
            GREET + "raise SystemExit(2)",
            "ended with exit status 2, but should end with 0.",
        ),
        ("total", TOTAL.replace("1:]", "2:]"), "python total.py 1 -20 printed the wrong output."),
        ("total", TOTAL.replace("sys.exit(", "str("), "python total.py printed something"),
        ("dice", "import random\nrandom.seed(1)\n" + DICE, "printed the wrong output."),
        ("save", "input()", "did not write the file out.txt."),
        ("ask", ASK.replace("Word", "Text"), "asked with the wrong prompts."),
    ],
)
def test_a_wrong_program_is_refused_and_the_cause_named(lesson, name, code, message):
    lesson.refuses(name, message=message, **files(name, code))


def test_the_difference_leaves_prompts_out(lesson):
    code = GREET.replace("Name? ", "Who? ").replace("!", ".")
    example = lesson.answer("greet", code).example
    assert example.prompts == ("Who? ", "How often? ")
    assert example.difference.actual == example.difference.expected.replace("!", ".")


def test_a_missing_program_costs_only_itself(lesson):
    result = lesson.result(submission(GREET, total=TOTAL, dice=DICE, save=SAVE))
    assert (result.score, result.max_score) == (5, 6)
    assert result.functions["ask"].summary == "The file ask.py was not handed in."


def test_an_unfinished_line_before_readline_is_a_prompt(lesson):
    own = "import sys\ndef input(text):\n    sys.stdout.write(text)\n    return sys.stdin.readline()[:-1]\n"
    lesson.accepts("greet", own + GREET)


def test_what_a_loop_over_the_input_prints_is_output(lesson):
    code = "import sys\nlines = []\nfor line in sys.stdin:\n    lines.append(line[:-1])\n    print('!' * (len(lines) == 1), end='')\ninput = lambda _: lines.pop(0)\n"
    lesson.refuses("greet", code + GREET, "printed")
