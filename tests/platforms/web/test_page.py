"""check.html in real Chromium: what it holds, how it is used, and what it leaves unchecked."""

import base64
import gzip
import json
import re
import zipfile

import pytest
from axe_playwright_python.sync_playwright import Axe
from helpers import ROOT, make_bank, run, write
from platforms.web.student import Student, assert_agrees

pytestmark = pytest.mark.slow


REFERENCE = """
import threading

def double(n):  # MODEL_ANSWER
    return 2 * n

def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)

def unique(words):
    return sorted(set(words))

def price(name):
    return dict(line.split() for line in open("prices.txt"))[name]

def in_thread(n):
    found = []
    thread = threading.Thread(target=found.append, args=[n])
    thread.start()
    thread.join()
    return found

def total(numbers):
    import numpy
    return int(numpy.sum(numbers))

def width():
    import struct
    return struct.calcsize("P")
"""
SUPPORT = "def secret(rng):  # STAFF_CODE\n    yield (987654321,)\n"
BANK = """
title: Odds & <b>ends</b>
file: hw.py
handout: handout.md
provide: [prices.txt]
limits: {cpu: 300ms}
style: {points: 1, select: [F401]}
functions:
  double:
    groups:
      - {name: Seen, points: 2, cases: [double(1), double(4)]}
      - {name: Unseen, points: 3, hidden: true, generate: {with: secret}}
  depth: {groups: [{name: Deep, points: 1, cases: [depth(900)]}]}
  unique: {groups: [{name: Words, points: 1, cases: ['unique(["a", "b", "c", "d", "e", "a"])']}]}
  price: {groups: [{name: Fruit, points: 1, cases: ['price("fig")']}]}
  in_thread: {groups: [{name: One thread, points: 1, cases: [in_thread(1)]}]}
  total: {groups: [{name: Sums, points: 1, cases: ["total([1, 2])"]}]}
  width: {groups: [{name: Pointers, points: 1, cases: [width()]}]}
"""
HANDOUT = """
# Odds and ends

### Write `double`, and <script>alert(1)</script> more.

![A chart](chart.png)

| Call | Answer |
|---|---|
| `double(2)` | 4 |
"""
RIGHT = "Mark: 5 of 12 so far, with 7 points unchecked"
WRONG = "Mark: 3 of 12 so far, with 7 points unchecked"
MISTAKEN = REFERENCE.replace("2 * n", "2 + n")


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    files = {"handout.md": HANDOUT, "prices.txt": "fig 3\n"}
    return make_bank(tmp_path_factory.mktemp("bank"), REFERENCE, BANK, SUPPORT, **files)


@pytest.fixture(scope="module")
def written(write_kit, bank):
    return write_kit(bank)


@pytest.fixture(scope="module")
def student(browser, written):
    student = Student(browser, written[0])
    yield student
    student.leave()


def saved(folder, code, name="hw.py"):
    return write(folder, {name: code}) / name


def test_a_mistake_is_shown_and_a_difference_of_the_browser_is_not(student, written, tmp_path):
    work = saved(tmp_path, f"import numpy as unused\n{MISTAKEN}")
    assert student.check(work).startswith(WRONG)
    assert "double(1) returned 3, but should return 2." in student.report()
    for reason in ("threads", "module numpy", "ruff", "Even right code", "grader check"):
        assert reason in student.unsettled()
    assert not re.search("Error|was skipped", student.report())
    assert_agrees(student, written[0], work, may_be_unchecked=True)


@pytest.mark.parametrize(
    ("content", "advice"),
    [("", "hw.py is empty. Save your work"), ("%PDF-1.4\n\0", "save it as a plain text .py file")],
    ids=["empty", "pdf"],
)
def test_the_status_says_what_to_hand_in_for_a_file_without_code(
    student, tmp_path, content, advice
):
    said = student.check(saved(tmp_path, content))
    assert said.startswith("Mark: 0 of 12") and advice in said


def test_staff_are_told_which_groups_a_browser_leaves_unchecked(written):
    listed = re.findall(r"(?m)^  (\w+: [\w ]+)\.", written[1])
    assert listed == [
        *("in_thread: One thread", "total: Sums", "width: Pointers"),
        "style: Follows the style rules",
    ]


def test_the_page_holds_only_what_the_kit_holds(written):
    kit = written[0]
    html = (kit / "check.html").read_text("utf-8")
    blocks = re.findall(r'<script type="application/gzip" data-(\w+)="(.+?)">(.*?)<', html)
    held = {(kind, name): gzip.decompress(base64.b64decode(text)) for kind, name, text in blocks}
    files = {name: data for (kind, name), data in held.items() if kind == "file"}
    assert files == {p.name: p.read_bytes() for p in kit.iterdir() if p.name != "check.html"}
    everything = b"".join([html.encode(), *held.values()])
    assert b"grader/judge/grading.py" in everything and len(html) < 20e6
    for secret in ("MODEL_ANSWER", "STAFF_CODE", "[987654321]", "_course/reference"):
        assert secret.encode() not in everything
    assert str(ROOT).encode() not in everything
    assert "Mozilla Public License" in html


def test_the_handout_is_shown_as_text_and_the_starter_is_offered(student, written):
    page = student.page
    assert page.inner_text("h1") == "Odds & <b>ends</b>"
    assert "<script>alert(1)</script>" in page.inner_text(".handout h4")
    assert "Nothing leaves your computer" in page.inner_text(".top")
    with page.expect_download() as download:
        page.click("a[download='hw.py'][href^=blob]")
    assert download.value.path().read_bytes() == (written[0] / "hw.py").read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("def depth", "import functools\n@functools.cache\ndef depth", "deep recursion"),
        ("sorted(set(words))", "list(set(words))", "another order"),
        ("2 * n", "len(range(2 ** 40)) * 0 + 2 * n", "32 bits"),
        ("2 * n", "int(open('two.txt').read()) * n", "opens two.txt"),
        ("2 * n", "int(f'{__import__(\"scipy\") and 2}') * n", "module scipy"),
    ],
)
def test_what_only_a_browser_breaks_costs_nothing(student, tmp_path, old, new, reason):
    said = student.check(saved(tmp_path, REFERENCE.replace(old, new)))
    assert "Start with" not in said
    assert reason in student.unsettled() or said.startswith(RIGHT)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return list(set(words))[:2]", "another order"),
        ("try: 1 // 0\n    except Exception as error: return [str(error)]", "word differently"),
        ("return sorted(words)[:2]", ""),
        ("return ['division by zero']", ""),
    ],
)
def test_a_sets_order_and_pythons_wording_excuse_only_code_that_may_show_them(
    student, tmp_path, body, reason
):
    said = student.check(saved(tmp_path, REFERENCE.replace("return sorted(set(words))", body)))
    assert ("Start with unique" in said) == (not reason)
    assert ("unique" in student.unsettled()) == bool(reason)
    assert reason in student.unsettled()


def test_the_report_sends_the_student_to_a_terminal_for_what_a_browser_left(student, tmp_path):
    assert student.check(saved(tmp_path, REFERENCE)).startswith(RIGHT)
    assert "Run grader check in a terminal to settle" in student.report()
    assert "can settle the other 7 points" not in student.report()


def test_pasted_code_is_checked_and_read_anew(student):
    page = student.page
    page.click("#pasting summary")
    page.fill("#pasted", MISTAKEN)
    page.click("#check-pasted")
    assert student.answer().startswith(WRONG)
    page.fill("#pasted", REFERENCE)
    page.click("#again")
    assert student.answer().startswith(RIGHT)


def test_pasting_outside_the_box_fills_it_only_while_it_is_empty(student):
    page = student.page

    def paste(text):
        page.evaluate("document.getElementById('pasting').open = false")
        page.evaluate(
            """(text) => {
              const clipboardData = new DataTransfer();
              clipboardData.setData("text/plain", text);
              const options = { clipboardData, bubbles: true, cancelable: true };
              document.body.dispatchEvent(new ClipboardEvent("paste", options));
            }""",
            text,
        )

    page.evaluate("document.getElementById('pasted').value = ''")
    paste(MISTAKEN)
    assert student.answer().startswith(WRONG)
    paste("a line copied from the report")
    assert page.is_visible("#pasted")
    assert page.input_value("#pasted") == MISTAKEN


def test_several_files_a_zip_and_a_notebook_are_taken(student, tmp_path):
    files = {"hw.py": "from parts import *\n", "parts.py": MISTAKEN}
    write(tmp_path, files)
    assert "Start with double" in student.check(tmp_path / "hw.py", tmp_path / "parts.py")
    with zipfile.ZipFile(tmp_path / "work.zip", "w") as archive:
        archive.writestr("my work/hw.py", REFERENCE)
    assert student.check(tmp_path / "work.zip").startswith(RIGHT)
    cells = [{"cell_type": "code", "source": code} for code in ("%time x = 1", MISTAKEN)]
    notebook = json.dumps({"nbformat": 4, "cells": cells})
    assert student.check(saved(tmp_path, notebook, "hw.ipynb")).startswith(WRONG)
    assert "not Python code" in student.check(saved(tmp_path, "{}", "bank.kit.json"))


def drop(page, path):
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 99, "y": 99, "data": data})
    page.locator("#stop").wait_for()


@pytest.mark.parametrize("is_folder", [False, True])
def test_checking_again_reads_dropped_work_anew(student, tmp_path, is_folder):
    work = saved(tmp_path, MISTAKEN)
    drop(student.page, tmp_path if is_folder else work)
    assert student.answer().startswith(WRONG)
    work.write_text(REFERENCE)
    student.page.click("#again")
    assert student.answer().startswith(RIGHT)


def test_checking_again_never_marks_an_old_copy(student, tmp_path):
    work = saved(tmp_path, MISTAKEN)
    assert student.check(work).startswith(WRONG)
    work.write_text(f"{REFERENCE}# saved again\n")
    student.page.click("#again")
    assert student.answer().startswith(RIGHT) or "choose it again" in student.answer()


def test_a_check_shows_its_progress_and_can_be_stopped(student, tmp_path):
    endless = REFERENCE.replace("return 2 * n", "import time; time.sleep(99)")
    student.page.set_input_files("input[type=file]", saved(tmp_path, endless))
    student.page.get_by_text("Checking double (1 of 8)").wait_for()
    student.page.click("#stop")
    assert student.page.inner_text("#state") == "Stopped."
    assert student.check(saved(tmp_path, REFERENCE)).startswith(RIGHT)


def test_a_browser_that_lacks_something_is_told_which_work(open_page, written):
    page = open_page(written[0], script="delete WebAssembly.Suspending").page
    assert "Chrome or Edge" in page.inner_text("#unsupported")
    assert not page.is_visible("#work")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_page_passes_axe_and_fits_the_screen(student, tmp_path, scheme, width):
    page = student.page
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    student.check(saved(tmp_path, MISTAKEN))
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_with_a_copy_of_the_runtime_no_client_is_needed(
    written, web_cache, bank, open_page, tmp_path
):
    options = ["--web", "--runtime", web_cache / "web-runtime"]
    places = {"PATH": str(tmp_path), "GRADER_CACHE": str(tmp_path / "cache")}
    done = run("kit", bank, "--out", tmp_path / "kit", *options, **places)
    assert "Node.js is not on PATH" in done.stdout + done.stderr
    said = open_page(tmp_path / "kit").check(saved(tmp_path, MISTAKEN))
    assert "Start with double" in said


GAME = """
import sys
secret, tries = 7, 1
while (guess := int(input("Guess: "))) != secret:
    print("Higher" if guess < secret else "Lower")
    tries += 1
with open("log.txt", "w") as log:
    log.write(f"{tries}\\n")
print("Won in", tries)
"""
GAME_BANK = """
file: game.py
publish: [cases.py]
functions:
  game:
    program: true
    groups:
      - {name: At once, points: 1, cases: [{input: "7\\n"}]}
      - {name: Both ways, points: 1, cases: [{input: "1\\n9\\n7\\n"}]}
      - {name: Log, points: 1, cases: [{input: "3\\n7\\n", writes: [log.txt]}]}
      - {name: Played, points: 1, cases: [{input: {with: player}}]}
"""
PLAYER = "def player(screen):\n    return '7' if 'Higher' in screen else '2'\n"


def test_programs_get_the_terminals_marks(write_kit, open_page, tmp_path):
    kit, said = write_kit(make_bank(tmp_path, GAME, GAME_BANK, PLAYER))
    assert "The reference passes" in said
    student = open_page(kit)
    by_path = GAME.replace("import sys", "import sys; sys.stdin = open('/dev/stdin')")
    assert assert_agrees(student, kit, saved(tmp_path, by_path, "game.py")).score >= 3
    for code, score in ((GAME, 4), (GAME.replace("Lower", "Less"), 3), ("print(1 / 0)", 0)):
        assert assert_agrees(student, kit, saved(tmp_path, code, "game.py")).score == score


SUITE = """
import pytest
from hw import double

@pytest.mark.parametrize("n", [0, 2, 5, 7])
def test_double(n):
    assert double(n) == n + n
"""


def test_suites_run_in_the_page(write_kit, open_page, tmp_path):
    body = """
    file: hw.py
    functions: {doubling: {groups: [{name: All, points: 4, credit: proportional, suite: t.py}]}}
    """
    right = "def double(n): return 2 * n"
    kit, said = write_kit(make_bank(tmp_path, right, body, **{"t.py": SUITE}))
    assert "The reference passes" in said and (kit / "check.html").stat().st_size < 21e6
    student = open_page(kit)
    for code, score in ((right, 4), (right.replace("2 *", "n *"), 2)):
        assert assert_agrees(student, kit, saved(tmp_path / "work", code)).score == score
