"""In Chromium, inside a frame of Open edX's making. `.ci/open-edx` installs that and runs this."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import requests
from helpers import write
from playwright.sync_api import expect
from report.test_browser import QUIET, browser  # noqa: F401
from server.handin.made_up_course import HALF, cli, course_text, make_course, term_of, until
from server.handin.test_browser import file_of, require_usable

EDX = os.environ.get("OPEN_EDX")
pytestmark = pytest.mark.skipif(not EDX, reason="run by .ci/open-edx")


class Pair:
    """`grader serve` and the platform, each told of the other."""

    def __init__(self, folder, serve):
        self.course = make_course(folder, "", "")
        self.server = serve(self.course)
        self.tool = f"http://127.0.0.1:{self.server.port}"
        program = [Path(EDX, "bin", "python"), Path(__file__).with_name("open_edx_platform.py")]
        self.process = subprocess.Popen([*program, self.tool], stdout=subprocess.PIPE, text=True)
        self.url = url = self.process.stdout.readline().strip()

        keys = {"issuer": url, "client_id": "tool", "deployment_ids": ["1"]}
        keys |= {f"{name}_url": f"{url}/{name}" for name in ("auth", "token", "keys")}
        write(folder, {"course.yaml": course_text("", "", top=f"lti: [{json.dumps(keys)}]")})

    def wait_until_listed(self):
        assert self.url, "the platform did not start"
        login = f"{self.tool}/lti/login", {"iss": self.url, "login_hint": "ada"}
        until(lambda: requests.get(*login, allow_redirects=False).is_redirect)

    def open(self, page, query):
        page.goto(f"{self.url}/course?{query}")
        return page.frame_locator("iframe")

    def state(self):
        return requests.get(f"{self.url}/state").json()

    def marks(self):
        return {each["userId"][3:]: each["resultScore"] for each in self.state()["results"]}


@pytest.fixture
def pair(tmp_path, serve):
    made = Pair(tmp_path, serve)
    try:
        made.wait_until_listed()
        yield made
    finally:
        made.process.kill()
        made.process.communicate()


def test_a_course_runs_inside_the_platform_s_frame(pair, browser):  # noqa: F811
    rival, ada, prof, owner = (browser.new_page() for _ in range(4))
    frame = pair.open(rival, "user=rival&course=other")
    expect(frame.get_by_text("is not connected to this course")).to_be_visible()

    frame = pair.open(ada, "user=ada")
    frame.locator("[type=file]").set_input_files(file_of(HALF))
    frame.get_by_role("button", name="Hand in").click()
    expect(frame.get_by_text("Small").first).to_be_attached()
    until(lambda: term_of(pair.course)["ada"]["hw1"] == "4")

    owner.goto(pair.server.link)
    owner.get_by_role("link", name="has connected. Confirm it.").click()
    home = owner.locator("form", has_text="The home course")
    home.get_by_role("button", name="Confirm").click()
    expect(home.get_by_role("button")).to_have_text(["Disconnect"])

    frame = pair.open(prof, "user=prof")
    prof.on("dialog", lambda dialog: dialog.accept())
    assert pair.marks() == {}
    frame.get_by_role("button", name="Release the marks").click()
    until(lambda: pair.marks() == {"ada": 4, "bob": 0, "cyd": 0, "dee": 0})

    owner.on("dialog", lambda dialog: dialog.accept())
    with owner.expect_navigation():
        owner.get_by_role("button", name="Replace the key").click()
    require_usable(owner)

    text = "format: 1\nadjustments: [{student: ada, points: 1.5, reason: Why}]\n"
    write(pair.course.parent, {"course-data/reports/hw1/adjustments.yaml": text})
    until(lambda: pair.marks()["ada"] == 5.5)
    assert "has taken 4 marks" in cli("release", pair.course, "hw1")[0]  # with the new key
    owner.get_by_role("link", name="Marks sent").click()
    expect(owner.get_by_text("Sent: 4.")).to_be_visible()
    require_usable(owner)

    frame = pair.open(prof, "user=prof&pick=1")
    frame.get_by_role("button", name="Doubling (hw2), 15 points").click()
    expect(frame.get_by_text("The link is made.")).to_be_visible()
    link = pair.state()["link"]
    assert (link["title"], link["lineItem"]["scoreMaximum"]) == ("Doubling", 15)
    frame = pair.open(ada, "user=ada")
    expect(frame.locator("form[action='/assignments/hw2/attempts']")).to_be_visible()

    frame.get_by_role("button", name="Sign out").click()
    expect(frame.get_by_text("open the assignment in your LMS")).to_be_visible()


def test_where_a_frame_has_no_cookies_one_click_opens_a_tab(pair, browser, tmp_path):  # noqa: F811
    # Chromium's own setting, which blocks the tool's cookies while the platform is the page.
    blocked = {"cookies": {"127.0.0.1,localhost": {"setting": 2}}}
    preferences = {"profile": {"content_settings": {"exceptions": blocked}}}
    profile = write(tmp_path / "profile", {"Default/Preferences": json.dumps(preferences)})
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    launch = browser.browser_type.launch_persistent_context
    with launch(profile, executable_path=path, args=QUIET) as context:
        frame = pair.open(context.new_page(), "user=bob")
        with context.expect_page() as opened:
            frame.get_by_role("link", name="Open in a new tab").click()
        expect(opened.value).to_have_url(f"{pair.tool}/assignments/hw1")
        expect(opened.value.locator("nav bdi")).to_have_text("bob")
