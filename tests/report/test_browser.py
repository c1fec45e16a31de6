"""The pages in real Chromium."""

import json
import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from helpers import ISOLATION, write
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright
from report import made_up
from report.made_up import MARKUP

from grader import grade, load_bank
from grader.model.result import CaseResult
from grader.report.overview import index_page, summarise
from grader.report.pages import staff_page, student_page

pytestmark = pytest.mark.slow

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
HOSTILE = made_up.filled_with(MARKUP + "W" * 100)
CLASS = [made_up.result(), made_up.grader_error(), made_up.absent(), made_up.wrong(), HOSTILE]
PAGES = {
    "student": lambda: student_page(made_up.wrong()),
    "kit": lambda: student_page(made_up.from_kit()),
    "staff": lambda: staff_page(HOSTILE),
    "class": lambda: index_page(list(map(summarise, CLASS)), title=MARKUP, skipped=[MARKUP]),
}


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, then holds it to no request, dialog, error or breach of its policy."""
    page = browser.new_page()
    file = tmp_path / "page.html"
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))

    def open_page(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert events == [file.as_uri()]


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_accessible_in_light_and_dark_and_fits_a_phone(visit, name):
    page = visit(PAGES[name]())
    unfold(page)
    backgrounds = set()
    for scheme, width in (("light", 1200), ("dark", 320)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found = Axe().run(page).response["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


@pytest.mark.parametrize("name", ["staff", "class"])
def test_markup_stays_text(visit, name):
    page = visit(PAGES[name]())
    unfold(page)
    assert page.locator("body img, body script").count() == 0
    text = page.inner_text("body")
    assert "<img src=x onerror=alert(1)></pre></script>[red]\\x1b[2J\\u202e\\ud800" in text
    assert not {"\x1b", "\u202e"} & set(text)


def test_passing_detail_is_folded_until_asked_for(visit):
    page = visit(student_page(made_up.result()))
    assert "Small lists" not in page.inner_text("main")
    page.click("summary")
    assert "Small lists" in page.inner_text("main")


def test_a_large_cluster_leads_to_its_students_in_the_table(visit):
    results = [made_up.wrong(f"s{index}", pattern=str(index < 13)) for index in range(20)]
    page = visit(index_page(list(map(summarise, results)), title="Lists"))
    page.click("text=and 1 more")
    assert set(page.locator("tbody th").all_inner_texts()) == {f"s{index}" for index in range(13)}


@pytest.fixture
def folder(browser, tmp_path):
    """The class page of four students, beside their staff pages."""
    marks = {"ada": 3, "bo é": 1, "cy": 2, "di": 4}
    results = [replace(made_up.wrong(student), score=mark) for student, mark in marks.items()]
    files = {f"staff/{result.student}.html": staff_page(result) for result in results}
    files["index.html"] = index_page(list(map(summarise, results)), title="Lists")
    write(tmp_path, {name: text.encode() for name, text in files.items()})
    page = browser.new_page()
    page.goto((tmp_path / "index.html").as_uri())
    yield page
    page.close()


def test_sort_and_search_survive_back(folder):
    folder.click("thead th:nth-child(3) button")
    folder.fill("#search", "i")
    folder.click("tbody a")
    folder.wait_for_url("**/di.html")
    folder.go_back()
    assert folder.input_value("#search") == "i"
    assert folder.locator("tbody th").all_inner_texts() == ["di"]
    folder.fill("#search", "")
    assert folder.locator("tbody th").all_inner_texts() == ["bo é", "cy", "ada", "di"]


def test_a_staff_page_leads_to_the_next_student_in_the_tables_order(folder):
    def follow(link, page):
        folder.click(f"text={link}")
        folder.wait_for_url(f"**/{page}")

    follow("ada >> nth=-1", "ada.html")
    follow("Next student", "bo%20%C3%A9.html")
    follow("The class", "index.html")
    folder.click("thead th:nth-child(3) button")
    follow("cy >> nth=-1", "cy.html")
    follow("Previous student", "bo%20%C3%A9.html")
    follow("Next student", "cy.html")
    follow("Next student", "ada.html")
    follow("Next student", "di.html")
    follow("Next student", "index.html")


def test_on_a_phone_the_table_keeps_its_names_in_view(folder):
    folder.set_viewport_size({"width": 280, "height": 600})
    before = folder.locator("tbody th").first.bounding_box()["x"]
    folder.evaluate("document.querySelector('.scroll').scrollLeft = 99")
    assert folder.evaluate("document.querySelector('.scroll').scrollLeft") > 0
    assert folder.locator("tbody th").first.bounding_box()["x"] == before


def test_on_a_phone_a_wrapped_line_stays_right_of_its_indent(visit):
    page = visit(student_page(made_up.wrong()))
    page.set_viewport_size({"width": 280, "height": 600})
    first, *wrapped = page.evaluate(
        """() => {
        const starts = new Map();
        for (const token of document.querySelectorAll(".source > mark > span"))
            for (const box of token.getClientRects())
                if (!starts.has(box.top)) starts.set(box.top, box.left);
        return [...starts.values()];
        }"""
    )
    assert wrapped
    assert min(wrapped) > first


def test_a_large_class_can_be_sorted_and_searched(visit):
    row = summarise(made_up.result())
    rows = [replace(row, student=f"s{index}", score=index / 2) for index in range(5000)]
    rows += [summarise(made_up.grader_error()), replace(row, student="x", name="Été")]
    page = visit(index_page(rows, title="Lists"))

    def shown():
        return page.evaluate(
            "[...document.querySelectorAll('tbody th')]"
            ".filter(cell => cell.checkVisibility()).map(cell => cell.textContent)"
        )

    assert len(shown()) == 200
    page.click("thead th:nth-child(4) button")
    assert shown()[:3] == ["s0", "s1", "s2"]
    page.click("thead th:nth-child(4) button")
    assert shown()[:2] == ["s4999", "s4998"]
    for query, found in (("ETE", ["x"]), ("error", ["unlucky"]), ("s4321", ["s4321"])):
        page.fill("#search", query)
        assert shown() == found
    page.fill("#search", "s1")
    page.click("#all")
    assert len(shown()) == 1111


def notebook(plot, table):
    cells = ["import pandas as pd\nsold = pd.DataFrame({'n': [4, 6, 5]}, list('abc'))", plot, table]
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})


def test_a_wrong_plot_and_a_short_table_point_at_the_difference(visit, tmp_path):
    bank = "format: 1\nreference: right.ipynb\nfunctions:\n"
    for name in ("plot_1", "kept"):
        bank += f"  {name}: {{groups: [{{name: A, points: 1, cases: [{name}]}}]}}\n"
    right = notebook("sold.plot.bar()", "kept = sold")
    wrong = notebook("sold.replace(6, 12).plot.bar()", "kept = sold.drop('b')")
    write(tmp_path, {"bank.yaml": bank, "right.ipynb": right, "hw.ipynb": wrong})
    result = grade(load_bank(tmp_path / "bank.yaml"), tmp_path / "hw.ipynb", isolation=ISOLATION)
    page = visit(student_page(result))
    unfold(page)
    plot, table = (page.locator(".case").filter(has=page.locator(tag)) for tag in ("svg", "table"))
    assert "cell 2" in plot.inner_text().lower()
    assert "sold.replace(6, 12).plot.bar()" in plot.inner_text()
    expected, actual = plot.locator("svg").all()
    assert (
        expected.locator("text").all_text_contents() == actual.locator("text").all_text_contents()
    )
    rings = [svg.locator("path[color='#c5221f']").bounding_box() for svg in (expected, actual)]
    assert rings[0]["y"] > rings[1]["y"] + 50  # each is at the top of its own bar
    assert "lacks the row labelled 'b'" in page.locator("body").inner_text()
    marked = [side.locator("mark").all_text_contents() for side in table.locator("table").all()]
    assert marked == [["b", "6"], []]


def test_back_and_next_keep_to_the_folded_mistake_that_was_opened(browser, tmp_path):
    results = [made_up.wrong(f"s{index:02}", pattern=str(index % 8)) for index in range(40)]
    files = {f"staff/{result.student}.html": staff_page(result) for result in results}
    files["index.html"] = index_page(list(map(summarise, results)), title="Lists")
    write(tmp_path, {name: text.encode() for name, text in files.items()})
    with browser.new_page(viewport={"width": 1000, "height": 500}) as page:
        page.goto((tmp_path / "index.html").as_uri())
        page.click("text=3 more mistakes")
        link = page.locator("#mistakes").get_by_role("link", name="s07")
        for leave in (page.go_back, lambda: page.click("text=The class")):
            link.click()
            page.wait_for_url("**/s07.html")
            leave()
            expect(link).to_be_in_viewport()
        link.click()
        for following in ("s15", "s23", "s31", "s39", "index"):
            page.click("text=Next student")
            page.wait_for_url(f"**/{following}.html")
        expect(link).to_be_in_viewport()
        page.locator("tbody th").last.scroll_into_view_if_needed()
        page.locator(".scroll").scroll_into_view_if_needed()
        expect(page.locator("tbody th").first).not_to_be_in_viewport()
        expect(page.locator("thead th").last).to_be_in_viewport()


def test_a_long_call_shows_its_last_argument_without_scrolling(visit):
    call = f"board = 1\nf({[[0] * 25] * 25}, 'last')"
    case = CaseResult("wrong_value", call, "f is wrong.")
    page = visit(student_page(made_up.result(functions={"f": made_up.failing(example=case)})))
    box = page.locator("pre.call").first
    assert box.inner_text().endswith("'last')")
    assert box.evaluate("b => b.scrollWidth <= b.clientWidth && b.scrollHeight <= b.clientHeight")
