# ruff: noqa: E501  (a submission reads best on one line)
"""Playing against a program, and the ways in which a console case may end."""

import pytest
from helpers import ISOLATION, graded, make_bank, run, submission
from lesson import lesson_in

from grader import BankError, load_bank
from grader.bank.compiler import compile_bank
from grader.bank.kit_export import student_plan
from grader.judge.grading import Judge
from grader.report.pages import student_page
from grader.report.text import function_text

GAME = """
import random
secret = random.randint(1, 100)
while (guess := int(input("Guess? "))) != secret:
    print("Higher" if guess < secret else "Lower")
print("You won")
"""
HOOKS = """
import re
def player(screen):
    low, high = 1, 100
    for guess, reply in re.findall(r"(\\d+)\\n(Higher|Lower)", screen):
        low, high = (int(guess) + 1, high) if reply == "Higher" else (low, int(guess) - 1)
    assert low <= high, "its hints contradict one another"
    assert screen.endswith("? ") or 1 / 0
    return str((low + high) // 2)
def was_won(seen):
    return seen.transcript.endswith(f"? {seen.input.split()[-1]}\\nYou won\\n") or "it was not won"
"""
GAME_BANK = """
publish: [hooks.py]
limits: {wall: 300ms}
functions:
  game:
    program: true
    check: was_won
    groups: [{name: Play, points: 3, credit: proportional, cases: [{input: {with: player}}, {input: {with: player}}, {input: {with: player}}]}]
"""


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("game"), GAME, GAME_BANK, **{"hooks.py": HOOKS}) as made:
        yield made


@pytest.mark.parametrize(
    "code",
    [
        GAME.replace("random.randint(1, 100)", "random.Random().choice(range(1, 101))"),
        GAME.replace('input("Guess? ")', "print('Well? ', end='') or __import__('sys').stdin.readline()"),
        GAME.replace('input("Guess? ")', "print('Well? ', end='') or next(__import__('sys').stdin)"),
        GAME.replace('input("Guess? ")', "print('Well? ', end='') or __import__('sys').stdin.buffer.readline()"),
    ],
)  # fmt: skip
def test_a_game_is_played_whatever_it_draws_and_however_it_reads(game, code):
    game.accepts("game", code)


def test_each_game_draws_other_numbers(game):
    cases = load_bank(game.bank).functions["game"].groups[0].cases
    assert len({case.expected[0].turns for case in cases}) > 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "message"),
    [
        (GAME.replace("<", ">"), "its hints contradict one another"),
        (GAME.replace("You won", "Bye"), "it was not won"),
        ("while True: input('Guess? ')", "still asking for input after 1,000 lines"),
        ("input('Guess? ')\nwhile True: pass", "ran out of time"),
    ],
)
def test_a_wrong_game_is_refused_and_the_cause_named(game, code, message):
    row = graded(game.bank, code).functions["game"]
    assert (row.score, message in function_text("game", row)) == (0, True)


def test_a_player_that_raises_fails_the_case_and_warns_staff(game):
    result = game.result(submission("input('Guess: ')"))
    assert result.score == 0
    assert any("player raised ZeroDivisionError" in doubt for doubt in result.attention)


def test_a_slow_player_costs_the_student_nothing(tmp_path):
    hooks = "import time\ndef slow(screen):\n    time.sleep(0.08)\n    return 'a'\n"
    bank = "limits: {wall: 50ms}\nfunctions:\n  echo:\n    groups: [{name: All, points: 1, cases: [{call: echo(), input: {with: slow}}]}]"
    code = "def echo():\n    return input() + input()\n"
    assert graded(make_bank(tmp_path, code, bank, hooks), code).score == 1


def test_a_kit_without_the_player_leaves_the_case_unchecked(tmp_path):
    bank = make_bank(tmp_path, GAME, GAME_BANK.replace("publish: [hooks.py]\n", ""), HOOKS)
    judge = Judge(student_plan(compile_bank(bank)), ISOLATION)
    result = judge.grade(submission(GAME))
    judge.close()
    assert (result.score, result.unchecked) == (0, 3)


ASK = """
import sys
def height():
    while True:
        try:
            return int(input("Height: "))
        except ValueError:
            print("Try again")
def play():
    input()
    print("You won")
def usage():
    sys.exit("usage")
"""
ENDINGS = """
functions:
  height:
    groups:
      - {name: All, points: 1, cases: [{call: height(), input: [cat, ""], still_asking: true}, {call: height(), input: [4]}]}
  play:
    groups: [{name: All, points: 1, cases: [{call: play(), input: [a], exits: 0}]}]
  usage:
    groups: [{name: All, points: 1, cases: [{call: usage(), exits: nonzero}]}]
"""


@pytest.fixture(scope="module")
def endings(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("endings"), ASK, ENDINGS) as made:
        yield made


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("height", "except ValueError", "except"),
        ("play", 'print("You won")', 'print("You won"); exit()'),
        ("usage", 'sys.exit("usage")', "raise SystemExit(2)"),
    ],
)
def test_every_ending_that_the_bank_allows_is_accepted(endings, name, old, new):
    endings.accepts(name, ASK.replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("height", 'print("Try again")', "return 0", "should have asked for more input"),
        ("height", "Try again", "No", "printed the wrong output"),
        ("play", 'print("You won")', "exit()", "You won"),
        ("play", 'print("You won")', 'print("You won"); exit(1)', "status 1, but should end with 0"),
        ("usage", 'sys.exit("usage")', "pass", "should end with another"),
        ("usage", 'sys.exit("usage")', "1 / 0", "ZeroDivisionError"),
    ],
)  # fmt: skip
def test_any_other_ending_is_refused(endings, name, old, new, message):
    endings.refuses(name, ASK.replace(old, new), message)


def test_a_report_shows_both_transcripts_with_typed_lines_marked(endings):
    result = endings.result(submission(ASK.replace("Try again", "<No>")))
    text = function_text("height", result.functions["height"])
    lines = [line.strip() for line in text.splitlines()]
    assert "Height: <cat>|Try again|Height: <>|Try again|Height:" in "|".join(lines)
    assert "Height: <cat>|<No>|Height: <>|<No>|Height:" in "|".join(lines)
    assert '&lt;No&gt;\nHeight: <kbd class="typed">↵</kbd>' in student_page(result)


@pytest.mark.parametrize(
    ("case", "problem"),
    [
        ("{call: height(), input: [4], still_asking: true}", "is not still asking"),
        ("{call: height(), input: [cat]}", 'add "still_asking: true"'),
        ("{call: height(), input: [4], exits: any}", "returns a value"),
        ("{call: height(), input: {with: nobody}}", 'no function "nobody"'),
        ("{call: height(), input: {with: broken}}", "broken raised IndexError"),
        ("{call: height(), input: {with: listed}}", "must return a line or None"),
        ("{call: height(), input: [4], exits: never}", "nonzero"),
    ],
)
def test_a_bank_that_gets_a_dialogue_wrong_is_told_how(tmp_path, case, problem):
    hooks = "def broken(screen):\n    return [][0]\ndef listed(screen):\n    return ['a']\n"
    bank = f"functions:\n  height:\n    groups: [{{name: All, points: 1, cases: [{case}]}}]"
    with pytest.raises(BankError) as refusal:
        load_bank(make_bank(tmp_path, ASK, bank, hooks))
    assert problem in str(refusal.value)


@pytest.mark.slow
def test_verify_sees_the_lines_that_only_a_case_that_is_still_asking_reaches(endings):
    report = run("verify", endings.bank).stdout
    assert "sys.exit('usag')" in report
    assert "Try agai'" not in report
