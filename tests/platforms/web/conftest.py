"""Kits with a page, and real Chromium to open them in with the network off."""

import os
import shutil

import pytest
from helpers import run
from platforms.web.student import Student
from playwright.sync_api import sync_playwright
from report.test_browser import QUIET


def need(program):
    path = shutil.which(program)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on PATH")
    return path


@pytest.fixture(scope="session")
def web_cache(pytestconfig):
    """A cache that lasts between runs of the tests, so that the runtime is fetched only once."""
    return pytestconfig.cache.mkdir("web")


@pytest.fixture(scope="session")
def write_kit(web_cache, tmp_path_factory):
    """Gives the kit's folder, and what the command said."""

    def write(bank):
        need("npm")
        out = tmp_path_factory.mktemp("kit")
        done = run("kit", bank, "--out", out, "--web", GRADER_CACHE=str(web_cache))
        if "could not fetch" in done.stderr and not os.environ.get("CI"):
            pytest.skip("the page's runtime could not be fetched")
        assert done.returncode == 0, done.stderr
        return out, done.stdout + done.stderr

    return write


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=need("chromium"), args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """Opens a page, then holds it to no request, dialog, error or breach of its policy."""
    students = []

    def open_it(address, **options):
        students.append(Student(browser, address, **options))
        return students[-1]

    yield open_it
    for student in students:
        student.leave()
