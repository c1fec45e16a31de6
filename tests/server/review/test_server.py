"""`grader review` without a browser: who gets in, and what survives."""

import re
import socket
import stat
import subprocess
import sys
import time
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest
from helpers import ISOLATION, command, run, write
from msgspec.structs import replace
from server.review.marked_class import MARKUP, book_of, grade, grades, marking, saved, scores

from grader.course.marking.work import code_digest
from grader.model.result import FixLine, to_json
from grader.server.review.app import create_app
from grader.server.review.classroom import Classroom
from grader.server.review.context import Desk
from grader.server.review.links import Links
from grader.server.review.presence import Presence

open_url = build_opener(ProxyHandler({})).open


class Visitor:
    """Makes requests of the application in this process, with one marker's token."""

    def __init__(self, course, address="http://localhost", **settings):
        self.course, self.links = course, Links(course / "out")
        self.links.add("ta1")
        self.links.add("ta2")
        classroom = Classroom(course / "out", self.links.alias)
        desk = Desk(classroom, self.links, Presence(), "ta1", address, **settings)
        self.app = create_app(desk)
        self.client = self.app.test_client()

    def get(self, path, who="ta1", headers=None, **query):
        query = {"token": self.links.tokens[who], **query}
        return self.client.get(path, query_string=query, headers=headers, follow_redirects=True)

    def post(self, path, who="ta1", headers=None, **form):
        query = {"token": self.links.tokens[who]}
        return self.client.post(path, query_string=query, headers=headers, data=form)

    def student(self, name, page="", **query):
        return self.get(f"/student/{self.links.alias(name)}{page}", **query)

    def save(self, name, what, /, **form):
        form = {"seen": 0, "code": code_digest(saved(self.course, name)), **form}
        return self.post(f"/save/{self.links.alias(name)}/{what}", **form)


@pytest.fixture
def visitor(course):
    return Visitor(course)


def save_score(server, course, student, score):
    address = urlsplit(server.link)
    alias = Links(course / "out").alias(student)
    form = {"seen": book_of(course).version, "code": code_digest(saved(course, student))}
    for criterion in ("Readability", "Testing"):
        body = urlencode(form | {"criterion": criterion, "score": score}).encode()
        open_url(address._replace(path=f"/save/{alias}/score").geturl(), body).close()


def wait_for(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it did not happen within a minute")


def test_no_page_or_form_answers_without_a_markers_token(visitor):
    alias = visitor.links.alias("ada")
    rules = [r for r in visitor.app.url_map.iter_rules() if not r.rule.endswith(("css", "name>"))]
    assert len(rules) > 20
    for rule in rules:
        method = "POST" if "POST" in rule.methods else "GET"
        for query in ("", "?token=", "?token=wrong", "?token=%C3%A9"):
            path = re.sub("<.*?>", alias, rule.rule) + query
            assert visitor.client.open(path, method=method).status_code == 403, path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "elsewhere.invalid"}, 403),
        ({"Host": "localhost.elsewhere.invalid"}, 403),
        ({"Origin": "http://elsewhere.invalid"}, 403),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_host_names_and_origins_are_refused(visitor, course, headers, status):
    assert visitor.get("/", headers=headers).status_code == status
    answer = visitor.save("ada", "no-items", criterion="Readability", headers=headers)
    assert answer.status_code == status
    assert scores(course, "ada")[0] == (5 if status == 200 else None)


@pytest.mark.slow
@pytest.mark.parametrize("host", ["marks.invalid", "127.0.0.1:8000"])
def test_the_address_of_a_proxy_is_let_in_whichever_host_name_it_passes_on(course, host):
    visitor = Visitor(course, "https://marks.invalid")
    for origin, status in (("https://marks.invalid", 200), ("https://other.invalid", 403)):
        assert visitor.get("/", headers={"Host": host, "Origin": origin}).status_code == status


def test_a_page_allows_only_its_own_files_and_a_students_text_stays_text(visitor):
    page = visitor.student("cyd")
    policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    assert MARKUP not in page.text and "&lt;img src=x" in page.text
    assert "//" not in page.text


@pytest.mark.slow
def test_only_whoever_started_the_server_manages_links(visitor, course):
    token = visitor.links.tokens["ta2"]
    assert visitor.get("/markers", who="ta2").status_code == 403
    assert visitor.post("/save/add-marker", who="ta2", name="ta3").status_code == 403
    assert token in visitor.get("/markers").text
    assert visitor.post("/save/revoke-marker", name="ta2").status_code == 200
    assert visitor.get("/", token=token).status_code == 403
    if sys.platform != "win32":
        assert stat.S_IMODE((course / "out" / "review-links.json").stat().st_mode) == 0o600


@pytest.mark.slow
@pytest.mark.parametrize(
    ("what", "form", "problem"),
    [
        ("score", {"criterion": "Testing", "score": "9"}, "not between 0 and 3"),
        ("score", {"criterion": "Style", "score": "1"}, "no criterion"),
        ("score", {"criterion": "Testing", "score": "1", "seen": "x"}, "not a whole number"),
        ("score", {"criterion": "Testing", "score": "1", "code": "old"}, "has just been replaced"),
        ("item", {"criterion": "Testing", "item": "Other", "applies": 1}, "has no item"),
        ("new-item", {"criterion": "Testing", "name": "Tries zero", "points": 1}, "already has"),
        ("line-comment", {"file": 0, "line": 99, "text": "Hm"}, "no such line"),
        ("line-comment", {"file": 3, "line": 1, "text": "Hm"}, "no such line"),
        ("adjustment", {"function": "double", "score": "5", "text": " "}, "Give a reason"),
        ("adjustment", {"function": "double", "score": "11", "text": "Why"}, "between 0 and 10"),
    ],
)
def test_a_bad_form_is_explained_and_saves_nothing(visitor, course, what, form, problem):
    answer = visitor.save("ada", what, **form)
    assert answer.status_code == 400 and problem in answer.json["problem"]
    assert book_of(course).version == 0


@pytest.mark.slow
def test_with_names_hidden_no_page_or_address_holds_one(course):
    visitor = Visitor(course, hides_names=True)
    pages = [visitor.get("/", hide=""), visitor.student("ada"), visitor.student("bob", "/cases")]
    for page in pages:
        assert page.status_code == 200
        assert not re.search(r"(?i)\b(ada|bob|cyd)\b", page.text)
    assert "# By XXXX" in pages[1].text


@pytest.mark.slow
def test_every_case_is_shown_for_an_appeal_until_the_files_have_changed(visitor, course):
    page = visitor.student("bob", "/cases").text
    assert all(call in page for call in ("double(0)", "double(2)", "double(50) returned 2500"))
    assert 'id="differs"' not in page
    write(course, {"class/cyd.py": "def double(n): return 2 * n"})
    assert "moved or changed" in visitor.student("cyd", "/cases").text


@pytest.mark.slow
def test_the_undo_key_never_reaches_back_to_a_change_for_everyone(visitor):
    form = {"criterion": "Testing", "item": "Tries zero", "name": "Tries 0", "points": 1, "seen": 0}
    visitor.post("/save/edit-item", **form)
    assert 'data-key="u"' in visitor.student("bob").text
    visitor.save("ada", "no-items", criterion="Testing")
    assert 'data-key="u"' in visitor.student("ada").text
    assert 'data-key="u"' not in visitor.student("bob").text


@pytest.mark.slow
def test_a_suggested_fix_is_shown_whatever_the_student_may_see_of_it(visitor, course):
    lines = (FixLine("removed", "line 2", "result = n * n"), FixLine("added", "", MARKUP))
    bob = saved(course, "bob")
    fixed = replace(bob, functions={"double": replace(bob.functions["double"], fix_lines=lines)})
    write(course, {"out/results/bob.json": to_json(replace(fixed, show_fixes="nothing"))})
    assert "<del>- result = n * n</del><ins>+ &lt;img" in visitor.student("bob").text


def test_two_markers_are_never_sent_to_one_student(visitor):
    titles = [
        re.search(r"<title>(\w+)", visitor.get("/next", who=who).text)[1] for who in ("ta1", "ta2")
    ]
    assert titles == ["ada", "bob"]
    assert "With ta2" in visitor.get("/").text


def test_a_running_server_takes_in_a_regrade_and_offers_the_resubmission_again(visitor, course):
    for student in ("ada", "bob", "cyd"):
        for criterion in ("Readability", "Testing"):
            visitor.save(student, "no-items", criterion=criterion)
    assert "Nobody else in this list" in visitor.get("/next").text
    write(course, {"class/bob.py": "def double(n): return 2 * n\n"})
    grade(course)
    assert re.findall(r"<bdi>(\w+)</bdi></a>", visitor.get("/", show="look").text) == ["bob"]
    assert "The marks still stand <kbd>" in visitor.get("/next").text
    visitor.save("bob", "confirm")
    assert marking(course, "bob").doubts == ()


@pytest.mark.slow
def test_a_mistake_in_the_adjustments_file_is_shown_until_it_is_mended(visitor, course):
    write(course, {"out/adjustments.yaml": "format: 1\nadjustmints: []\n"})
    assert "adjustments.yaml:2:1" in visitor.get("/").text
    change = "format: 1\nadjustments: [{student: ada, points: -1, reason: Wrong file name}]"
    write(course, {"out/adjustments.yaml": change})
    assert "Wrong file name" in visitor.student("ada").text


@pytest.mark.slow
def test_marks_survive_a_kill_and_the_same_link_works_after_it(serve, course):
    server = serve()
    assert urlsplit(server.link).hostname == "127.0.0.1"
    save_score(server, course, "ada", 3)
    server.kill()
    again = serve()
    assert again.link == server.link
    with open_url(again.link) as page:
        assert "1 of 3 marked" in page.read().decode()
    wait_for(lambda: grades(course)["ada"] == "16")
    save_score(again, course, "bob", 1)
    assert "up to date" in again.stop()
    assert grades(course) == {"ada": "16", "bob": "6", "cyd": ""}


@pytest.mark.slow
def test_marks_given_while_the_class_is_regraded_reach_the_grades(serve, course):
    server = serve("--new-links")
    write(course, {f"class/new{n}.py": "def double(n):\n    while True: pass" for n in range(2)})
    options = ["--out", "out", "--isolation", ISOLATION]
    with subprocess.Popen(command("grade", "bank.yaml", "class", *options), cwd=course) as grading:
        wait_for(lambda: '"complete": false' in (course / "out" / "run.json").read_text())
        save_score(server, course, "ada", 2)
        write(course, {"m.csv": "student,criterion,score\nbob,Readability,1\nbob,Testing,1"})
        assert run("marks", "out", "--import", "m.csv", cwd=course).returncode == 0
    assert grading.returncode == 0
    server.stop()
    assert grades(course) == {"ada": "14", "bob": "6", "cyd": "", "new0": "", "new1": ""}


@pytest.mark.slow
def test_a_server_that_cannot_start_says_why(course):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("review", "out", "--port", taken.getsockname()[1], cwd=course)
    assert done.returncode == 2 and "cannot listen on 127.0.0.1" in done.stderr
    done = run("review", ".", cwd=course)
    assert done.returncode == 2 and "Did you mean out?" in done.stderr


@pytest.mark.slow
def test_new_links_also_shut_the_old_ones_out_of_a_server_that_is_still_running(visitor, serve):
    old = visitor.links.tokens["ta2"]
    assert visitor.get("/", token=old).status_code == 200
    serve("--new-links")
    assert visitor.get("/", token=old).status_code == 403
    visitor.post("/save/add-marker", name="ta3")
    assert old not in Links(visitor.course / "out").tokens.values()


@pytest.mark.slow
def test_a_damaged_file_of_links_lets_nobody_in(visitor, course):
    token = visitor.links.tokens["ta1"]
    write(course, {"out/review-links.json": "{"})
    answer = visitor.client.get("/", query_string={"token": token})
    assert (answer.status_code, answer.mimetype) == (403, "text/plain")


@pytest.mark.slow
def test_a_comment_on_work_that_the_server_no_longer_knows_is_kept_without_a_line(visitor, course):
    assert (
        visitor.save("bob", "line-comment", code="gone", file=0, line=2, text="Kept").status_code
        == 200
    )
    assert [(each.line, each.text) for each in marking(course, "bob").comments] == [(0, "Kept")]
