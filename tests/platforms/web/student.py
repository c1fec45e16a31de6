"""Using check.html as a student does, and comparing it with the terminal."""

import re
from contextlib import closing
from pathlib import Path

from helpers import ISOLATION

from grader import intake, load_bank
from grader.api import expected_files
from grader.judge.grading import Judge
from grader.report.status import mark_line

PATIENCE = 240_000  # milliseconds


class Student:
    def __init__(self, browser, address, *, script="", **options):
        is_file = isinstance(address, Path)
        self.address = (address / "check.html").as_uri() if is_file else address
        self.page = page = browser.new_context(offline=is_file, **options).new_page()
        self.events = events = []
        page.set_default_timeout(PATIENCE)
        page.context.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.add_init_script(script)
        page.goto(self.address)

    def leave(self):
        self.page.context.close()
        assert [event for event in self.events if not event.startswith("blob:")] == [self.address]

    def answer(self):
        self.page.locator("#state.done").wait_for()
        return self.page.inner_text("#status")

    def check(self, *files):
        self.page.set_input_files("input[type=file]", files)
        return self.answer()

    def unsettled(self):
        return self.page.inner_text("#unsettled") if self.page.is_visible("#unsettled") else ""

    def report(self):
        return " ".join(self.page.text_content("#report").split())


def in_terminal(kit, work):
    plan = load_bank(kit)
    with closing(Judge(plan, ISOLATION)) as judge:
        return judge.grade(intake.single(work, expected_files(plan)))


def assert_agrees(student, kit, work, *, may_be_unchecked=False):
    """The page gives the terminal's mark, or says why not and brackets it. Gives the result."""
    is_folder = work.is_dir()
    said = student.check(*(sorted(work.iterdir()) if is_folder else [work]))
    result = in_terminal(kit, work)
    if may_be_unchecked and student.unsettled():
        assert "grader check" in student.unsettled()
        found = re.match(r"Mark: ([\d.]+) of [\d.]+ so far, with ([\d.]+) point", said)
        score, unchecked = map(float, found.groups())
        assert score <= result.score <= result.score + result.unchecked <= score + unchecked + 0.02
    else:
        assert (said.splitlines()[0], student.unsettled()) == (f"Mark: {mark_line(result)}", "")
    return result
