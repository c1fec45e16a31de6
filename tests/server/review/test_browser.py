"""Marking in real Chromium."""

import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from course.similarity.programs import disguised, program
from helpers import make_bank, run, write
from playwright.sync_api import expect
from report.test_browser import browser  # noqa: F401
from server.review.marked_class import (
    MARKUP,
    SQUARES,
    Server,
    book_of,
    edit_bank,
    grade,
    grades,
    import_rows,
    marker,
    marking,
    page_of,
    saved,
    scores,
)

NAMED_KEYS = re.compile(r"Enter|Escape|Tab|Shift\+Enter|Arrow\w+")
expect.set_options(timeout=30_000)


@pytest.fixture
def visit(browser):  # noqa: F811
    """Opens a link, then holds the page to no script error, dialog or breach of its policy."""
    pages, events = [], []

    def note_message(message):
        if "Failed to load resource" not in message.text:  # a refusal, which the page shows
            events.append(message.text)

    def open_link(link):
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.on("console", note_message)
        page.on("pageerror", events.append)
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.goto(link)
        pages.append(page)
        return page

    yield open_link
    for page in pages:
        page.close()
    assert events == []


def settle(page):
    page.wait_for_selector("body:not([aria-busy])")


def press(page, *keys):
    """Type without waiting for the page in between, as a practised marker does."""
    for key in keys:
        (page.keyboard.press if NAMED_KEYS.fullmatch(key) else page.keyboard.type)(key)
    settle(page)


def click(page, text):
    page.get_by_text(text, exact=True).locator("visible=true").first.click()
    settle(page)


def comments(course, student):
    return [(comment.line, comment.text) for comment in marking(course, student).comments]


@pytest.mark.slow
def test_a_whole_round_is_marked_by_keyboard_alone(serve, visit, course):
    server = serve()
    page = visit(server.link)
    press(page, "n01", "gGood work.", "Shift+Enter", "No notes: 100%", "Enter", "n")
    expect(page.locator("h1")).to_have_text("bob")
    press(page, "12u", "aLong lines", "Enter", "-0.5", "Enter", "ArrowDown", "s1,5", "Enter")
    press(page, "mNo test of zero", "Enter", "jjcThis squares n.", "Enter")
    expect(page.locator("#total")).to_have_text("8 of 18")
    press(page, "n40", "ArrowUp", "4", "Jjcsqu")
    expect(page.locator(".earlier li")).to_have_text(["This squares n."])
    press(page, "ArrowDown", "Enter", "e Double it.", "Enter", "ArrowDown", "0n")
    expect(page.locator("#done")).to_be_visible()
    expect(page.locator("#progress")).to_have_text("3 of 3 marked")
    server.stop()
    assert grades(course) == {"ada": "17", "bob": "8", "cyd": "8.5"}
    assert comments(course, "ada") == [(0, "Good work.\nNo notes: 100%")]
    assert comments(course, "cyd") == [(3, "This squares n. Double it.")]
    for words in ("Unclear names", "Long lines", "No test of zero", "This squares n."):
        assert words in page_of(course, "bob")


@pytest.mark.slow
def test_two_markers_see_each_other_and_a_clash_loses_neithers_words(serve, visit, course):
    server = serve()
    first, second = visit(server.link), visit(server.second_link)
    press(first, "n")
    press(second, "n")
    expect(second.locator("h1")).to_have_text("bob")
    press(second, "ArrowLeft", "gFrom the second")
    press(first, "1gFrom the first", "Enter")
    expect(first.locator("#others")).to_have_text("ta2 is here too")
    expect(second.locator("#total")).to_have_text("13 of 18 so far")
    press(second, " marker", "Enter", "n")
    expect(second.get_by_role("alert")).to_contain_text(re.compile("ta1 changed.*From the first"))
    expect(second.get_by_label("General comment")).to_have_value("From the second marker")
    assert comments(course, "ada") == [(0, "From the first")]
    click(second, "Save mine instead")
    assert comments(course, "ada") == [(0, "From the second marker")]

    press(second, "s4")
    press(first, "s2", "Enter")
    press(second, "Enter")
    press(second, "Escape")
    expect(second.get_by_label("Score for Readability")).to_have_value("2")
    who = [action.marker for action in book_of(course).store.actions()]
    assert who == ["ta1", "ta1", "ta2", "ta1"]


@pytest.mark.slow
def test_back_reload_and_a_restart_lose_nothing(serve, visit, course):
    server = serve()
    page = visit(server.link)
    press(page, "n1n2gLeft by Back")
    page.go_back()
    expect(page.locator("h1")).to_have_text("ada")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("Unclear names")
    page.go_forward()
    expect(page.locator("h1")).to_have_text("bob")
    page.reload()
    expect(page.get_by_label("General comment")).to_have_value("Left by Back")
    server.kill()
    press(page, "mTyped while it was down", "Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    serve()
    expect(page.get_by_role("alert")).to_be_hidden()
    press(page, "n")
    expect(page.locator("h1")).to_have_text("cyd")
    assert scores(course, "bob") == [4, None]
    assert "Typed while it was down" in [each.comment for each in marking(course, "bob").criteria]


@pytest.mark.slow
def test_the_mouse_reaches_one_criterion_a_shared_mistake_and_an_appeal(serve, visit, course):
    page = visit(serve().link)
    click(page, "Readability")
    expect(page.locator(".criterion")).to_have_count(1)
    press(page, "1n1n")
    click(page, "Full marks")
    expect(page.locator("#progress")).to_have_text("3 of 3 marked for Readability")
    page.get_by_label("Edit the item Unclear names").click()
    page.locator("[open] [name=points]").fill("-3")
    click(page, "Save for everyone")
    assert [scores(course, student)[0] for student in ("ada", "bob", "cyd")] == [2, 2, 5]

    page.locator("#line-0-1 .gutter").click()
    press(page, MARKUP)
    click(page, "1 other did this")  # leaving a comment saves it
    expect(page.locator("tbody th")).to_have_text(["bob", "cyd"])
    page.get_by_label("One comment").fill("Squared, not doubled")
    click(page, "Comment for all 2")
    page.get_by_label("Points to add").fill("+2")
    page.get_by_label("Reason for the adjustment").fill("The handout misled")
    click(page, "Adjust all 2")
    assert comments(course, "bob") == [(1, "Squared, not doubled")]
    assert comments(course, "cyd") == [(1, MARKUP), (2, "Squared, not doubled")]
    assert [marking(course, each).adjustment for each in ("ada", "bob", "cyd")] == [0, 2, 2]
    click(page, "Undo")

    click(page, "cyd")
    expect(page.locator(".remark .text").first).to_have_text(MARKUP)
    assert page.locator("body img, body script").count() == 0
    press(page, "v")
    click(page, "Adjust this mark")
    page.get_by_label("Mark for double").fill("7")
    press(page, "Enter", "Upheld on appeal", "Enter")
    assert [marking(course, each).adjustment for each in ("ada", "bob", "cyd")] == [0, 0, 3]
    press(page, "h")
    assert "cyd" not in page.content()


@pytest.mark.slow
def test_every_page_is_accessible_in_light_and_dark(serve, visit, course):
    write(course, {"class/dee.py": program(1), "class/eve.py": disguised(program(1), 1)})
    grade(course)
    assert run("similar", "out", cwd=course).returncode == 0
    page = visit(serve().link)

    def check():
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            found = Axe().run(page).response["violations"]
            serious = [v for v in found if v["impact"] in ("serious", "critical")]
            assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == [], page.title()
        page.set_viewport_size({"width": 600, "height": 768})
        assert page.evaluate("document.documentElement.scrollWidth") <= 600, page.title()
        page.set_viewport_size({"width": 1366, "height": 768})

    press(page, "nn1cA comment", "Enter", "ArrowDown", "1s9", "Enter")
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    check()
    press(page, "Escape", "v")
    check()
    press(page, "l")
    click(page, "double")
    check()
    press(page, "?")
    check()
    press(page, "Escape")
    for link in ("Markers", "Similar"):
        click(page, link)
        check()
    page.get_by_role("link", name="dee and eve").click()
    expect(page.locator(".pane:has(.alike)")).to_have_count(2)
    check()


def clash_of(page):
    return page.locator(".clash")


@pytest.mark.slow
def test_typing_never_answers_a_clash_and_the_text_that_gives_way_is_in_the_history(
    serve, visit, course
):
    theirs, mine = ("Theirs goes on. " * 12 + "End A"), ("Mine goes on. " * 12 + "End B")
    page = visit(serve().link)
    press(page, "n1", "g")
    page.keyboard.insert_text(mine)
    marker(course, "ta2").comment_on_whole(saved(course, "ada"), theirs)
    page.get_by_label("Comment on Testing").click()  # leaving the first box saves it
    expect(clash_of(page).locator("dd")).to_have_text([theirs, mine])
    press(page, "Add a unit test 0 1", "Enter")
    press(page, " but u n 2 and more ", "Enter")
    page.get_by_text("Unreadable", exact=True).locator("..").focus()
    press(page, " ")
    expect(clash_of(page)).to_be_visible()
    assert scores(course, "ada") == [3, None]
    assert marking(course, "ada").criteria[1].comment == "Add a unit test 0 1"
    clash_of(page).get_by_role("button", name="Keep theirs").click()
    expect(page.get_by_label("General comment")).to_have_value(theirs)
    for text in (theirs, mine):
        expect(page.locator("#history")).to_contain_text(text)
    assert comments(course, "ada") == [(0, theirs)]


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "score"), [("Save mine instead", 4), ("Keep both", 2)])
def test_a_clash_over_items_keeps_both_only_when_asked_to(serve, visit, course, answer, score):
    page = visit(serve().link)
    press(page, "n")
    page.route("**/pulse*", lambda route: None)  # so the page cannot learn of the other's mark
    page.reload()
    marker(course, "ta2").set_item(
        saved(course, "ada"), "Readability", "Unclear names", applies=True
    )
    press(page, "2")
    click(page, answer)
    assert scores(course, "ada")[0] == score


@pytest.mark.slow
def test_a_comment_typed_during_a_regrade_reaches_its_own_line(serve, visit, course):
    page = visit(serve().link)
    press(page, "nn", "jjcThis")
    write(course, {"class/bob.py": f"import os\nimport re\n{SQUARES}"})
    grade(course)
    expect(page.get_by_role("status")).to_contain_text("New work has come in")
    expect(page.locator(".row:has(form[data-local]) > code")).to_have_text("result = n * n")
    press(page, " squares", "Enter")
    expect(page.locator("#line-0-4 .text")).to_have_text("This squares")
    expect(page.locator("#look")).to_contain_text("has changed")


@pytest.mark.slow
def test_a_double_click_acts_once_and_an_appeal_shows_in_the_functions_mark(serve, visit, course):
    server = serve()
    page = visit(server.link)
    press(page, "nn")
    for delay in (0, 150):
        page.get_by_text("Has examples" if delay else "Unclear names").first.dblclick(delay=delay)
        settle(page)
    assert scores(course, "bob") == [3, 2]
    click(page, "Adjust this mark")
    page.get_by_label("Mark for double").fill("7")
    page.get_by_label("Reason, which").fill("Upheld")
    page.locator("#adjust-double .primary").dblclick()
    expect(page.locator("#function-double > summary")).to_contain_text("7 of 10, adjusted")
    settle(page)
    expect(page.get_by_role("alert")).to_be_hidden()
    assert len(book_of(course).store.actions()) == 3
    server.stop()
    assert "7 of 10, adjusted" in page_of(course, "bob")


@pytest.mark.slow
def test_a_shared_comment_is_withdrawn_but_for_a_copy_that_was_edited(serve, visit, course):
    bob = saved(course, "bob")
    marker(course).comment_on_function([bob, saved(course, "cyd")], "double", "For all")
    marker(course, "ta2").edit_comment(bob, *book_of(course).comments(bob), "For Bob")
    page = visit(serve().link)
    click(page, "Undo")
    expect(page.locator("#history")).to_contain_text("but for 1 student whose own was edited")
    assert (comments(course, "bob"), comments(course, "cyd")) == ([(1, "For Bob")], [])


@pytest.mark.slow
def test_points_from_adjust_all_stay_added_when_a_student_mends_the_function(serve, visit, course):
    page = visit(serve().link)
    click(page, "double")
    page.get_by_label("Points to add").fill("+2")
    page.get_by_label("Reason for the adjustment").fill("The handout misled")
    page.get_by_text("Adjust all 2").dblclick()
    settle(page)
    expect(page.get_by_role("alert")).to_be_hidden()
    write(course, {"class/bob.py": "def double(n): return n + n"})
    grade(course)
    page.reload()
    click(page, "Everyone")
    for student, total in (("bob", "10 of 18"), ("cyd", "6 of 18")):
        click(page, student)
        expect(page.locator("#total")).to_contain_text(total)
        press(page, "l")


@pytest.mark.slow
def test_a_comment_stays_within_its_definition_when_new_work_comes_in(serve, visit, course):
    first, second = "def first():\n    total = 0\n", "def second():\n    total = 0\n"
    write(course, {"class/ada.py": first + second})
    grade(course)
    page = visit(serve().link)
    press(page, "n", "jjcOn the first", "Enter", "jjcOn the second", "Enter")
    assert comments(course, "ada") == [(2, "On the first"), (4, "On the second")]
    write(course, {"class/ada.py": second.replace("0", "0  # so far") + "def first(): pass\n"})
    grade(course)
    page.reload()
    expect(page.locator(".row .remark .text")).to_have_text(["On the second"])
    expect(page.locator("#line-0-2 .text")).to_have_text("On the second")
    expect(page.locator(".remark", has_text="On the first")).to_contain_text("total = 0")


@pytest.mark.slow
def test_a_shared_comment_on_a_program_sits_in_its_code(serve, visit, course):
    bank = "functions: {hello: {program: true, groups: [{name: A, points: 1, cases: [args: []]}]}}"
    make_bank(course, "print('Hi')", bank)
    write(course, {f"class/{name}.py": "print('Ho')" for name in ("ada", "bob", "cyd")})
    grade(course)
    page = visit(serve().link)
    click(page, "hello")
    page.get_by_label("One comment").fill("Say Hi")
    click(page, "Comment for all 3")
    click(page, "bob")
    expect(page.locator("#line-0-1 .text")).to_have_text("Say Hi")


@pytest.mark.slow
def test_a_renamed_criterions_marks_move_to_the_one_that_lacks_them(serve, visit, course):
    import_rows(course, "ada,Readability,3,", "ada,Testing,1,", "bob,Testing,2,")
    edit_bank(course, "name: Testing", "name: Examples")
    grade(course)
    page = visit(serve().link)
    expect(page.locator("select")).to_have_value("Examples")
    page.locator("select").select_option("Examples")
    click(page, "Move the marks")
    expect(page.get_by_text("no longer has")).to_have_count(0)
    assert (scores(course, "ada"), scores(course, "bob")) == ([3, 1], [None, 2])


@pytest.mark.slow
def test_the_class_list_keeps_its_place_and_similar_says_who_came_later(serve, visit, course):
    assert run("similar", "out", cwd=course).returncode == 0
    write(course, {f"class/new{number:02}.py": SQUARES for number in range(12)})
    grade(course)
    page = visit(serve().link)
    page.set_viewport_size({"width": 1366, "height": 300})
    press(page, "/new", "Enter")
    page.get_by_role("link", name="new11").scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    assert place > 200
    expect(page.get_by_role("columnheader", name="Final")).to_be_in_viewport()
    click(page, "new11")
    press(page, "l")
    assert (page.evaluate("scrollY"), page.locator("tbody th").count()) == (place, 12)
    click(page, "Similar")
    expect(page.locator("#stale")).to_contain_text("12 students (new00, ")


@pytest.mark.slow
def test_one_question_is_marked_for_one_student_after_another(visit, written_once, tmp_path):
    course = shutil.copytree(written_once, tmp_path / "written")
    server = Server(course)
    try:
        page = visit(server.link)
        work = page.locator("#code")
        click(page, "Why")
        expect(work.locator(".prose")).to_have_count(1)
        expect(work.locator("strong")).to_have_text("zebra")
        press(page, "jcCount again", "Enter", "s1", "Enter")
        expect(page.locator("#cell-0-3 .remark .text")).to_have_text("Count again")
        press(page, "n")
        expect(work).to_contain_text("A yak says")
        assert work.locator(".prose :is(script, form, input, style, a[href])").count() == 0
        press(page, "s0", "Enter", "n")
        expect(work).to_contain_text(re.compile("were not found.*a gnu knows why", re.DOTALL))
        press(page, "l")
        click(page, "Plot")
        expect(work.locator("td")).to_have_text(["Mon", "41"])
        expect(work).not_to_contain_text(re.compile("zebra|Anything else"))
        for picture in work.locator("img").all():
            expect(picture).to_have_js_property("naturalWidth", 90)
        assert work.locator("img").count() == 2
        press(page, "w")
        expect(work).to_contain_text(re.compile("total = 3.*zebra.*Anything else", re.DOTALL))
        found = Axe().run(page).response["violations"]
        assert [v["id"] for v in found if v["impact"] in ("serious", "critical")] == []
    finally:
        server.stop()
    page = visit((course / "out" / "students" / "ada.html").as_uri())
    expect(page.locator(".prose:has(math) + .remark")).to_have_text("Count again")
