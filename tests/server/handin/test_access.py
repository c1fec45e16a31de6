"""Every route against every role, and the other ways in."""

import io
import re

import pytest
from server.handin.made_up_course import HALF, JSON, MARKUP, RIGHT, cli, table

from grader.server.handin import access
from grader.storage.run_store import read_result

ROLES = ("nobody", "ada", "bob", "ta B", "ta A", "instructor")  # ada is in section A, and bob in B
NOBODY = frozenset()
EVERYONE = set(ROLES)
STUDENTS = {"ada", "bob"}
STAFF = {"ta A", "ta B", "instructor"}
HER_STAFF = {"ta A", "instructor"}

# Who gets through when the address names ada, her attempt or her request. No route may be missing.
ALLOWED = {
    **dict.fromkeys(["static", "shared_style", "assets.static", "assets.report_style"], EVERYONE),
    "door.link": NOBODY,  # with a link that is not one
    "door.sign_out": EVERYONE,
    "home.front": STUDENTS | STAFF,
    **{
        f"work.{name}": STUDENTS
        for name in ("assignment", "course_file", "kit", "hand_in", "mark", "ask", "total")
    },
    **{f"work.{name}": {"ada"} for name in ("attempt", "progress", "result", "sent_files")},
    **{
        f"staff.{name}": STAFF
        for name in ("assignment", "retry", "students", "requests", "term", "term_table")
    },
    **{
        f"staff.{name}": HER_STAFF
        for name in ("student", "extend", "hand_in", "sent_files", "answer")
    },
    **{
        f"instructor.{name}": {"instructor"}
        for name in ("release", "replace_link", "tas", "add_ta", "withdraw_ta")
    },
    "lti.keys": EVERYONE,
    **{name: set() for name in ("lti.login", "lti.launch")},  # a session is no launch
    **dict.fromkeys(["lms_marks.marks", "lms_marks.try_again"], STAFF),
    **{
        f"lms.{name}": {"instructor"}
        for name in ("setup", "connect", "read_members", "match", "set_section", "replace_key")
    },
    # The course has its own page for TAs' links.
    **dict.fromkeys(["class.markers", "save.add_marker", "save.revoke_marker"], NOBODY),
    "similar.pair": NOBODY,  # there is no such pair
}


def allowed(rule):
    if rule.endpoint not in ALLOWED and rule.rule.startswith("/review/"):
        return HER_STAFF if "alias" in rule.arguments else STAFF
    return ALLOWED[rule.endpoint]


def test_every_route_lets_in_only_its_roles(site, monkeypatch):
    course = site()
    receipt = course.hand_in("ada", HALF)
    course.hand_in("bob", RIGHT)
    course.publish()
    cli("release", course.course, "hw1")
    course.post("ada", "/assignments/hw1/requests", question="double", text="Please")
    monkeypatch.setattr("grader.server.review.student_pages.replay", read_result)
    alias = course.review_path("ada").rpartition("/")[2]
    values = {"name": "hw1", "reviewed": "hw1", "student_id": "ada", "receipt_id": receipt["id"]}
    values |= {"alias": alias, "first": alias, "second": alias, "request_id": 1, "token": "0"}
    values |= {"file": "handout.md"}
    form = {"assignment": "hw1", "seen": "0", "code": "old", "applies": "1", "remove": "1"}
    found, expected = {}, {}
    last = ("instructor.replace_link", "door.sign_out")  # which end sessions
    rules = sorted(course.app.url_map.iter_rules(), key=lambda rule: rule.endpoint in last)
    for rule in rules:
        values["filename"] = "icon.svg" if rule.endpoint == "static" else "course.js"
        path = rule.build({key: values.get(key, 0) for key in rule.arguments})[1]
        method = "POST" if "POST" in rule.methods else "GET"
        found[rule.endpoint], expected[rule.endpoint] = set(), allowed(rule)
        for role in ROLES:
            client = course.app.test_client() if role == "nobody" else course.client(role)
            with client.open(path, method=method, data=form, headers=JSON) as response:
                assert response.status_code < 500, (role, path)
                assert "script-src 'self'" in response.headers["Content-Security-Policy"]
                if response.status_code not in (403, 404):
                    found[rule.endpoint].add(role)
        if rule.endpoint in last:
            course._clients.clear()
    assert found == expected
    assert len(found) > 50


def test_a_link_becomes_a_cookie_that_no_script_or_other_site_can_use(site):
    course = site(top="url: https://grader.example.edu")
    link = table(cli("links", course.course)[0])["ada"]["link"]
    assert re.fullmatch(r"https://grader.example.edu/link/[0-9a-f]{40}", link)
    client = course.app.test_client()
    response = client.get(link)
    assert (response.status_code, response.location) == (303, "/")
    cookie = response.headers["Set-Cookie"]
    assert cookie.startswith("__Host-") and link[-40:] not in cookie
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(cookie.split("; "))

    def hand_in(**headers):
        data = {"files": (io.BytesIO(RIGHT.encode()), "hw.py")}
        url = "https://grader.example.edu/assignments/hw1/attempts"
        return client.post(url, data=data, headers=headers).status_code

    assert hand_in(Origin="https://other.example.edu") == hand_in(Origin="null") == 403
    assert hand_in(Origin="https://grader.example.edu") == 303
    assert client.get(link.replace("grader.", "other.")).status_code == 403


@pytest.mark.parametrize("way", ["page", "command"])
def test_a_replaced_link_and_its_sessions_stop_working(site, way):
    course = site()
    old = table(cli("links", course.course)[0])
    assert old == table(cli("links", course.course)[0])
    assert old["ada"]["link"] in course.page("instructor", "/staff/students/ada")
    assert "/link/" not in course.page("ta", "/staff/students/ada")
    signed_in, token = course.client("ada"), old["ada"]["link"][-40:]
    bearer = {"Authorization": f"Bearer {token}"}
    assert course.app.test_client().get("/", headers=bearer).status_code == 200
    if way == "page":
        said = course.post("instructor", "/staff/students/ada/link").text
    else:
        said = cli("links", course.course, "--replace", "ada")[0]
    new = table(cli("links", course.course)[0])
    assert new["ada"]["link"] in said and new["bob"] == old["bob"]
    assert signed_in.get("/").status_code == signed_in.get(f"/link/{token}").status_code == 403
    assert course.app.test_client().get("/", headers=bearer).status_code == 403
    assert signed_in.get(new["ada"]["link"]).status_code == 303


def test_a_ta_is_given_a_link_for_a_section_and_loses_it(site):
    course = site()
    assert course.post("instructor", "/staff/tas", name="Kim", section="Z").status_code == 400
    course.post("instructor", "/staff/tas", name="Kim", section="B")
    ta = course.app.test_client()
    ta.get(re.search(r"/link/\w+", course.page("instructor", "/staff/tas"))[0])
    page = ta.get("/staff/students").text
    assert "Bob B" in page and "Cyd C" not in page
    course.post("instructor", "/staff/tas/withdraw", name="Kim")
    assert ta.get("/staff/students").status_code == 403


def test_a_student_called_instructor_is_only_a_student(site):
    course = site()
    course.edit({"roster.csv": "id\ninstructor\n"})
    course.client("instructor")
    client = course.app.test_client()
    client.get(table(cli("links", course.course)[0])["instructor"]["link"][-46:])
    assert (client.get("/total").status_code, client.get("/staff/tas").status_code) == (200, 403)


def test_a_students_names_and_code_stay_text(site):
    course = site()
    name = "<img src=x onerror=alert(1)>.py"
    page = course.upload("ada", f"def double(n):\n    return '{MARKUP}'\n", file=name).json["page"]
    course.settle()
    course.publish()
    staff = ("/staff/students", "/staff/students/ada", "/staff/assignments/hw1", "/staff/term")
    for text in (course.page("ada", page), *(course.page("ta", path) for path in staff)):
        assert "onerror" in text and "<img" not in text


def test_one_student_cannot_hold_every_thread(site):
    course = site()
    ada, bob = course.client("ada"), course.client("bob")
    access._in_flight.change("ada", access.MOST_AT_ONCE)
    try:
        assert (ada.get("/").status_code, bob.get("/").status_code) == (429, 200)
    finally:
        access._in_flight.change("ada", -access.MOST_AT_ONCE)
    assert ada.get("/").status_code == 200


def test_a_large_form_is_refused_where_no_upload_belongs(site):
    assert (
        site().post("ta", "/staff/students/ada/extension", until="9" * 300_000).status_code == 413
    )
