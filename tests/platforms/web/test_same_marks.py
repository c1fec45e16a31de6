"""The samples and the verdict fixtures get the terminal's marks in the page, or say why not."""

import json
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from helpers import ROOT, SAMPLES, SUDOKU
from platforms.web.student import Student, assert_agrees

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

FIXTURES = ROOT / "tests" / "fixtures" / "verdicts"
EXPECTED = yaml.safe_load((FIXTURES / "expected.yaml").read_text("utf-8"))
# A browser has no threads, windows or native code, and cannot tell a crash from deep recursion.
# An error raised some 20,000 calls deep stops its Python, even in right code that catches it.
UNCHECKED = {
    *("abort.py", "crash.py", "absent_module_used.py", "window.py", "loop_in_a_thread.py"),
    *("thread_left_running.py", "recursion_limit_raised.py"),
}


@pytest.fixture(scope="module")
def page_of(browser, write_kit):
    """One open page serves many files, so nothing may leak from one check to the next."""
    students = []

    @cache
    def open_once(bank):
        kit, _ = write_kit(bank)
        students.append(Student(browser, kit))
        return students[-1], kit

    yield open_once
    for student in students:
        student.leave()


@pytest.fixture(scope="module")
def verdict_bank(tmp_path_factory):
    @cache
    def changed(changes):
        bank, changes = yaml.safe_load((FIXTURES / "bank.yaml").read_bytes()), json.loads(changes)
        changes["limits"] = bank["limits"] | changes.get("limits", {})
        changes["reference"] = str(FIXTURES / bank["reference"])
        path = tmp_path_factory.mktemp("bank") / "bank.yaml"
        path.write_text(json.dumps(bank | changes), encoding="utf-8")
        return path

    return changed


@pytest.mark.parametrize("work", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_a_sudoku_sample_gets_the_terminals_mark(page_of, work):
    uses_a_set = work.is_file() and b"set(" in work.read_bytes()
    hangs_often = work.name == "endless_search.py"
    assert_agrees(*page_of(SUDOKU), work, may_be_unchecked=uses_a_set or hangs_often)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_verdict_fixture_gets_the_terminals_mark_and_words(page_of, verdict_bank, name):
    student, kit = page_of(verdict_bank(json.dumps(EXPECTED[name].get("bank", {}))))
    work = FIXTURES / "submissions" / name
    result = assert_agrees(student, kit, work, may_be_unchecked=name in UNCHECKED)
    example = result.functions["double"].example
    if example and not student.unsettled():
        assert " ".join(example.message.split()[:4]) in student.report()


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.mark.parametrize("is_sudoku", [True, False])
def test_the_page_works_from_a_static_host(page_of, open_page, verdict_bank, is_sudoku):
    _, kit = page_of(SUDOKU if is_sudoku else verdict_bank("{}"))
    works = [FIXTURES / "submissions" / name for name in ("loop.py", "printing.py", "right.py")]
    if is_sudoku:
        works = [SAMPLES / "perfect.py", SAMPLES / "blocks_down.py"]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=kit)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        student = open_page(f"http://127.0.0.1:{server.server_port}/check.html")
        server.shutdown()
    student.page.context.set_offline(True)
    for work in works:
        assert_agrees(student, kit, work)
