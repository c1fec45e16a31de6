import itertools
import time
from functools import cache

import pytest
from server.handin.conftest import judges, needs_confinement, prepared, serve, site  # noqa: F401
from server.handin.made_up_course import course_text
from server.lti.fake_lms import Lms

from grader.server.lti import keys

_nth_pair = cache(lambda number, make=keys.new_pair: make())


@pytest.fixture
def new_lms():
    started = []

    def start(kind=Lms, **options):
        started.append(kind(**options))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def lms(new_lms):
    return new_lms()


class Linked:
    """A course in this process that lists an LMS. Nothing is sent until `send`."""

    def __init__(self, course, lms):
        self.site, self.lms = course, lms
        self.tool, self.sender = (course.app.extensions[name] for name in ("lti", "lti_sender"))

    def launch(self, name, lms=None, **how):
        """Give a new browser, and the answer to its launch."""
        browser = self.site.app.test_client()
        return browser, (lms or self.lms).launch(browser, name, **how)

    def enter(self, name, **how):
        browser, response = self.launch(name, **how)
        assert response.status_code == 303, response.text
        return browser

    def refusal(self, name, **how):
        browser, response = self.launch(name, **how)
        assert response.status_code == browser.get("/").status_code == 403
        return response.text

    def person(self, name):
        (found,) = (p for p in self.tool.records.people.all() if p.sub == f"u-{name}")
        return found

    def decide(self, course, **more):
        (found,) = (each for each in self.tool.records.courses.all() if each.id == course)
        response = self.site.post("instructor", "/staff/lms/course", course=found.key, **more)
        assert response.status_code == 303

    def send(self):
        self.site.publish()
        return self.sender.catch_up()

    def send_all(self):
        """Also what must wait a second after the last score."""
        while (rest := self.send()) <= 1:
            time.sleep(rest)


@pytest.fixture
def linked(site, monkeypatch):  # noqa: F811
    numbers = itertools.count()
    monkeypatch.setattr(keys, "new_pair", lambda: _nth_pair(next(numbers)))

    def link(lms, *assignments, others=(), has_roster=True, top=""):
        top += "\nlti:\n" + "".join(each.entry for each in (lms, *others))
        course = site(*assignments, top=top)
        if not has_roster:
            text = course_text(*assignments, top=top).replace("roster: roster.csv\n", "")
            course.edit({"course.yaml": text})
        for each in (lms, *others):
            each.tool_keys = lambda: course.app.test_client().get("/lti/keys").json
        return Linked(course, lms)

    return link
