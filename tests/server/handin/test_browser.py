"""Students' and staff's jobs in real Chromium."""

from datetime import datetime, timedelta, timezone

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from report.test_browser import browser  # noqa: F401
from server.handin.made_up_course import HALF, MARKUP, RIGHT, WRONG, make_course, term_of, until

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

DROP = """(text) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "hw.py"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def visit(browser):  # noqa: F811
    """Opens a link, then holds the page to no script error, alert or breach of its policy."""
    pages, events = [], []

    def note_message(message):
        if "Failed to load resource" not in message.text:  # a refusal, which the page shows
            events.append(message.text)

    def note_dialog(dialog):
        if dialog.type != "confirm":
            events.append(dialog.message)
        dialog.accept()

    def open_link(link, **options):
        page = browser.new_page(locale="en-GB", **options)
        page.on("console", note_message)
        page.on("pageerror", events.append)
        page.on("dialog", note_dialog)
        page.goto(link)
        pages.append(page)
        return page

    yield open_link
    for page in pages:
        page.close()
    assert events == []


def require_usable(page):
    found = Axe().run(page).response["violations"]
    serious = [v for v in found if v["impact"] in ("serious", "critical")]
    assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def file_of(code, name="hw.py"):
    return {"name": name, "mimeType": "text/plain", "buffer": code.encode()}


def click(page, name, role="link"):
    page.wait_for_load_state()  # so that the page's script is listening
    page.get_by_role(role, name=name).first.click()


def tab_to(page, control):
    for _ in range(30):
        page.keyboard.press("Tab")
        if control.evaluate("(control) => control === document.activeElement"):
            return
    pytest.fail(f"the keyboard never reached {control}")


def test_a_student_on_a_phone_checks_hands_in_by_keyboard_and_agrees_to_be_late(
    tmp_path, serve, visit
):
    late = datetime.now(timezone.utc) - timedelta(hours=1)
    keys = ("due: 2999-01-01 12:00, attempts: 2", f"due: {late:%Y-%m-%d %H:%M}")
    server = serve(make_course(tmp_path, *keys, top="late_days: 2"))
    phone = {"viewport": {"width": 340, "height": 700}, "timezone_id": "Asia/Tokyo"}
    page = visit(server.links["ada"], **phone)
    assert "link" not in page.url and page.evaluate("document.cookie") == ""
    expect(page.locator("main")).to_contain_text("1 Jan 2999, 21:00 GMT+9")
    require_usable(page)

    page.goto(f"{page.url}assignments/hw1")
    require_usable(page)
    page.set_input_files("[type=file]", file_of("%PDF", "essay.pdf"))
    click(page, "Hand in", "button")
    expect(page.get_by_role("alert")).to_contain_text("No Python file")
    page.evaluate(DROP, WRONG)
    expect(page.locator(".chosen")).to_contain_text("hw.py")
    click(page, "Check without handing in", "button")
    expect(page.locator(".lead")).to_contain_text("returned 1")
    require_usable(page)

    click(page, "Back to Doubling")
    expect(page.locator("main")).to_contain_text("2 of 2")
    page.wait_for_load_state()
    tab_to(page, page.get_by_label("Drop your files"))
    page.set_input_files(":focus", file_of(HALF))
    tab_to(page, page.get_by_role("button", name="Hand in", exact=True))
    page.keyboard.press("Enter")
    expect(page.locator("#receipt")).to_contain_text("Digest")
    expect(page.locator(".mark")).to_have_text("4 of 10 so far")

    page.goto(page.url.partition("/attempts")[0] + "/assignments/hw2")
    page.evaluate(DROP, RIGHT)
    click(page, "Hand in", "button")
    expect(page.get_by_role("alert")).to_contain_text("Nothing has been handed in yet")
    page.get_by_label("spends 1 of your 2 late days").check()
    click(page, "Hand in", "button")
    expect(page.locator("#receipt")).to_contain_text("1 day late")
    click(page, "Made up")
    expect(page.locator("main")).to_contain_text("1 of 2 late days left")


def test_a_student_hands_in_without_javascript(tmp_path, serve, visit):
    page = visit(serve(make_course(tmp_path)).links["bob"], java_script_enabled=False)
    click(page, "Doubling")
    page.set_input_files("[type=file]", file_of(RIGHT))
    click(page, "Hand in", "button")
    expect(page.locator(".mark")).to_have_text("4 of 10 so far")


def test_staff_hand_in_extend_mark_release_and_answer(tmp_path, serve, visit):
    server = serve(make_course(tmp_path, None, "due: 2020-03-02, late: {penalty: 10%, per: day}"))
    instructor = visit(server.link)
    require_usable(instructor)
    click(instructor, "TAs")
    instructor.get_by_label("Name").fill("Kim")
    instructor.get_by_label("Section").select_option("A")
    click(instructor, "Make a link", "button")
    ta = visit(instructor.locator(".link").inner_text())

    click(ta, "Students")
    click(ta, "Ada")
    ta.set_input_files("[type=file]", file_of(HALF))
    ta.get_by_label("Received at").fill("2020-03-03 09:00")
    click(ta, "Hand in", "button")
    expect(ta.locator("main")).to_contain_text("1 day late")
    ta.get_by_label("By, or until").fill("a while")
    click(ta, "Give the extension", "button")
    expect(ta.get_by_role("alert")).to_contain_text("not a length of time")
    ta.get_by_label("By, or until").fill("1 day")
    click(ta, "Give the extension", "button")
    expect(ta.locator("#extensions")).to_contain_text("1 day, from Kim")
    require_usable(ta)

    until(lambda: ta.reload() and ta.get_by_text("Mark the work that counts").count())
    click(ta, "Mark the work that counts")
    expect(ta.locator(".criterion[data-current]")).to_be_visible()
    ta.keyboard.press("1")
    until(lambda: term_of(server.course)["ada"]["hw2"] == "7")
    click(ta, "Course")
    expect(ta.locator("#works")).to_contain_text("Cyd C")
    expect(ta.locator("#works")).not_to_contain_text("Bob")
    require_usable(ta)

    instructor.goto(ta.url)
    click(instructor, "Release the marks", "button")
    expect(instructor.locator("main")).to_contain_text("The marks are released.")
    ada = visit(server.links["ada"])
    click(ada, "7 of 15")
    expect(ada.locator("#by-hand")).to_contain_text("Unclear")
    ada.get_by_label("Question").select_option("Style")
    ada.get_by_label("What was missed?").fill(MARKUP)
    click(ada, "Ask for another look", "button")
    expect(ada.locator("#requests")).to_contain_text("Waiting for an answer")
    require_usable(ada)

    click(ta, "Requests")
    expect(ta.locator(".request")).to_contain_text(MARKUP)
    ta.get_by_label("Your answer").fill("The mark stands.")
    click(ta, "Send the answer", "button")
    expect(ta.locator(".notice")).to_contain_text("The mark stands.")
    ada.reload()
    expect(ada.locator("#requests")).to_contain_text("Kim answers: The mark stands.")
    click(ada, "Your total")
    expect(ada.locator("#total")).to_contain_text("Total: 7 of 15")

    click(instructor, "Term")
    require_usable(instructor)
    click(instructor, "Ada")
    click(instructor, "Replace their link", "button")
    expect(instructor.locator("main")).to_contain_text("no longer works")
    assert ada.reload().status == 403
