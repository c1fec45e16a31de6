"""The real server: its commands, crashes, backups, edits, a proxy and a cluster."""

import http.client
import json
import os
import pty
import re
import shutil
import socket
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta, timezone
from urllib.request import Request, urlopen

import psutil
import pytest
from helpers import ROOT, command, run, write
from server.handin.made_up_course import (
    BANK,
    HALF,
    RIGHT,
    cli,
    make_course,
    table,
    term_of,
    until,
)
from waitress import create_server, wasyncore

from grader.execution.sandbox import backends
from grader.model.errors import InputError
from grader.server.handin import server as serving
from grader.server.handin.client import Connection
from grader.server.handin.context import ARRIVED

slow = pytest.mark.slow
MANY = "id\n" + "".join(f"s{number}\n" for number in range(12))


def hand_in(link, code=RIGHT):
    return Connection(link).hand_in("hw1", {"hw.py": code.encode()})


def marks(course):
    return {student: row["hw1"] for student, row in term_of(course).items()}


def staff_page(server, path="/"):
    address, _, token = server.link.partition("/link/")
    with urlopen(Request(address + path, headers={"Authorization": f"Bearer {token}"})) as page:
        return page.read().decode()


def test_it_refuses_to_serve_unconfined(tmp_path, monkeypatch):
    monkeypatch.setattr(backends, "obstacle", lambda: "no Landlock")
    with pytest.raises(InputError, match="never served unconfined"):
        serving.serve(make_course(tmp_path), 0, None, None, print)


@pytest.mark.parametrize(
    ("link", "why"),
    [("hw1", "not a link"), ("http://grader.example.edu/link/00", "It needs https")],
)
def test_submit_sends_nothing_to_what_is_no_safe_link(link, why):
    with pytest.raises(InputError, match=why):
        Connection(link)


def test_a_request_is_timed_when_it_arrives_and_not_when_a_thread_is_free():
    def application(environment, start_response):
        start_response("200 OK", [])
        return [environment[ARRIVED].isoformat().encode()]

    server = create_server(application, host="127.0.0.1", port=0, threads=0)
    server.channel_class = serving._Channel
    with closing(http.client.HTTPConnection("127.0.0.1", server.effective_port)) as connection:
        sent = datetime.now(timezone.utc)
        connection.request("GET", "/")
        while not server.task_dispatcher.queue:
            wasyncore.poll(0.05, server._map)
        queued = datetime.now(timezone.utc)
        server.task_dispatcher.queue.popleft().service()
        assert sent <= datetime.fromisoformat(connection.getresponse().read().decode()) <= queued
    wasyncore.close_all(server._map)


@slow
def test_a_newcomer_hands_in_to_the_course_that_init_wrote(tmp_path, serve):
    assert run("init", tmp_path).returncode == 0
    server = serve(tmp_path / "course.yaml")
    link, work = server.links["student1"], tmp_path / "submissions/sudoku/perfect.py"
    done = run("submit", link, "sudoku", work, "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["result"]["score"], answer["result"]["unchecked"]) == (
        0,
        76,
        24,
    )
    assert answer["receipt"]["files"][0]["name"] == "perfect.py"
    assert "is being served already" in run("serve", server.course, "--port", 0).stderr
    assert {c.laddr.ip for c in server.process.net_connections()} == {"127.0.0.1"}
    until(lambda: term_of(server.course)["student1"]["sudoku"] == "100")
    assert "/link/" not in server.stop()
    assert run("release", server.course, "sudoku").returncode == 0
    assert run("term", server.course).stdout.splitlines()[:2] == [
        "student,sudoku,late_days_used,total",
        "student1,100,0,100",
    ]


@slow
def test_submit_says_what_was_taken_or_why_not_and_asks_only_in_a_terminal(tmp_path, serve):
    due = datetime.now(timezone.utc) - timedelta(hours=1)
    keys = f"due: {due:%Y-%m-%d %H:%M}, late: {{penalty: 10%, per: day}}, attempts: 2"
    server = serve(make_course(tmp_path, keys))
    write(tmp_path, {"work/hw.py": RIGHT, "work/data/a.txt": "1", "work/__pycache__/x.pyc": "2"})
    arguments = ("submit", server.links["ada"], "hw1", tmp_path / "work")

    def in_terminal(answer):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        done = subprocess.run(command(*arguments), stdin=theirs, capture_output=True, text=True)
        os.close(ours), os.close(theirs)
        return done

    declined = in_terminal(b"n\n")
    assert declined.returncode == 2 and "It costs 1 point of 10." in declined.stdout
    assert marks(server.course)["ada"] == ""
    agreed = in_terminal(b"y\n")
    assert agreed.returncode == 0 and "4 of 10 so far" in agreed.stdout
    assert re.findall(r"(?m)^  (\S+) \(\d+ bytes?\)", agreed.stdout) == ["data/a.txt", "hw.py"]

    def in_script(*more):
        words = command(*arguments, *more)
        return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    taken = in_script("--json", "--no-wait")
    assert taken.returncode == 0 and json.loads(taken.stdout)["result"] is None
    assert "1 day late" in taken.stderr
    refused = in_script("--json")
    assert (refused.returncode, refused.stdout) == (2, "") and "2 attempts" in refused.stderr
    assert "not handed in" in in_script("--check").stdout
    server.stop()
    assert "did not answer" in in_script().stderr


@slow
def test_every_receipt_is_graded_after_a_kill(tmp_path, serve):
    course = make_course(tmp_path)
    write(tmp_path, {"roster.csv": MANY})
    server = serve(course)
    sleepy = "import time\ntime.sleep(0.2)\n" + RIGHT
    for link in server.links.values():
        hand_in(link, sleepy)
    family = server.process.children(recursive=True)
    server.kill()
    assert "" in marks(course).values()
    until(lambda: not [p for p in family if p.is_running() and p.status() != "zombie"])
    again = serve(course, "--jobs", 2)
    assert again.links == server.links
    until(lambda: set(marks(course).values()) == {"10"})


@slow
def test_a_full_disk_gives_no_receipt_and_loses_none(tmp_path, serve):
    course = make_course(tmp_path)
    server = serve(course)
    hand_in(server.links["ada"], "import time\ntime.sleep(1)\n" + RIGHT)
    room = server.process.rlimit(psutil.RLIMIT_FSIZE)
    server.process.rlimit(psutil.RLIMIT_FSIZE, (1, room[1]))
    with pytest.raises(InputError, match="cannot save anything just now"):
        hand_in(server.links["bob"])
    until(lambda: "cannot be used just now" in staff_page(server))
    assert marks(course)["ada"] == ""
    server.kill()
    serve(course)
    until(lambda: marks(course)["ada"] == "10")
    assert marks(course)["bob"] == "0"
    assert len(list(tmp_path.glob("course-data/attempts/hw1/*"))) == 1


@slow
def test_a_backup_made_during_a_rush_restores_every_receipt_before_it(tmp_path, serve):
    course = make_course(tmp_path / "course")
    write(course.parent, {"roster.csv": MANY})
    server = serve(course)
    links, backup = list(server.links.values()), course.parent / "backup.zip"
    taken = [hand_in(link) for link in links[:6]]
    until(lambda: (course.parent / "course-data/reports/hw1/run.json").exists())
    cli("backup", course, backup)
    with ThreadPoolExecutor(2) as rush:
        sent = rush.map(hand_in, links[6:] * 3)
        cli("backup", course, backup)
    assert len(list(sent)) == 18
    server.kill()
    assert "backup.zip" not in zipfile.ZipFile(backup).namelist()
    assert backup.stat().st_mode & 0o077 == 0
    cli("restore", backup, tmp_path / "again")
    with pytest.raises(InputError, match="not an empty folder"):
        cli("restore", backup, tmp_path / "again")
    shutil.rmtree(course.parent)
    again = serve(tmp_path / "again" / "course.yaml", "--jobs", 2)
    assert Connection(links[0]).result(taken[0])["score"] == 4
    until(lambda: "" not in marks(again.course).values())
    assert list(marks(again.course).values())[:6] == ["10"] * 6
    assert "needs mending" not in staff_page(again)


@slow
def test_edits_are_taken_in_and_a_broken_bank_keeps_the_last_good_one(tmp_path, serve):
    server = serve(make_course(tmp_path))
    write(tmp_path, {"hw1.yaml": BANK.replace("points: 4", "point: 4")})
    until(lambda: "hw1.yaml:8:" in staff_page(server))
    ada = Connection(server.links["ada"])
    assert ada.result(hand_in(server.links["ada"], HALF))["score"] == 4
    until(lambda: (tmp_path / "course-data/reports/hw1/run.json").exists())
    write(tmp_path, {"solution.py": HALF, "hw1.yaml": BANK})
    until(lambda: "4 to 10" in staff_page(server, "/staff/assignments/hw1"))
    assert "needs mending" not in staff_page(server)
    page = re.search(r"/review/hw1/student/\w+", staff_page(server, "/staff/students/ada"))[0]
    assert "double(7351)" in staff_page(server, f"{page}/cases")
    assert 'unknown key "point"' in server.stop()


@slow
def test_an_upload_past_the_limit_is_refused_before_it_is_sent(tmp_path, serve):
    connection = http.client.HTTPConnection(
        "127.0.0.1", serve(make_course(tmp_path)).port, timeout=60
    )
    connection.request("POST", "/assignments/hw1/attempts", headers={"Content-Length": 10**9})
    assert connection.getresponse().status == 413
    connection.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def nginx_settings(folder, port, upstream):
    """The manual's recipe, moved to this test's ports and folder."""
    recipe = re.search(r"(?s)```nginx\n(.*?)```", (ROOT / "docs/course.md").read_text("utf-8"))[1]
    recipe = recipe.replace("443", f"127.0.0.1:{port}").replace("8000", str(upstream))
    recipe = recipe.replace("/etc/ssl/grader", str(folder)).replace(
        "grader.example.edu", "localhost"
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};\n" for kind in kinds)
    return (
        f"daemon off; master_process off; pid {folder}/pid; error_log {folder}/error.log;\n"
        f"events {{}}\nhttp {{\naccess_log {folder}/access.log;\n{scratch}{recipe}}}\n"
    )


@slow
def test_the_manuals_proxy_carries_work_over_https_and_logs_no_link(tmp_path, serve):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not (nginx and shutil.which("openssl")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx or openssl is not on PATH")
    port, certificate = free_port(), tmp_path / "cert.pem"
    server = serve(make_course(tmp_path, top=f"url: https://localhost:{port}"))
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"),
            *("-addext", "subjectAltName=DNS:localhost"),
            *("-keyout", tmp_path / "key.pem", "-out", certificate),
        ],
        check=True,
        capture_output=True,
    )
    settings = nginx_settings(tmp_path, port, server.port)
    write(tmp_path, {"nginx.conf": settings, "hw.py": RIGHT, "big.bin": os.urandom(3 << 20)})
    link, trust = server.links["ada"], {"SSL_CERT_FILE": str(certificate), "no_proxy": "*"}
    visit = (
        "import sys, urllib.request as r\n"
        "page = r.build_opener(r.HTTPCookieProcessor()).open(sys.argv[1])\n"
        "print(page.url, 'Your assignments' in page.read().decode())"
    )

    def open_link():
        words = [sys.executable, "-c", visit, link]
        return subprocess.run(words, env=os.environ | trust, capture_output=True, text=True)

    with subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as proxy:
        try:
            until(lambda: answers(port))
            assert open_link().stdout == f"https://localhost:{port}/ True\n"
            arguments = ("submit", link, "hw1", tmp_path / "hw.py", tmp_path / "big.bin", "--json")
            assert json.loads(run(*arguments, **trust).stdout)["result"]["score"] == 4
            assert "certificate" in run(*arguments, no_proxy="*").stderr.lower()
            logs = server.stop()
            assert "502" in open_link().stderr
        finally:
            proxy.terminate()
    logs += (tmp_path / "access.log").read_text() + (tmp_path / "error.log").read_text()
    assert "POST /assignments/hw1/attempts" in logs and link[-40:] not in logs


@slow
def test_a_scheduler_does_the_grading(tmp_path, serve):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, **options
    ) as dask:
        course = make_course(tmp_path)
        server = serve(course, "--port", 0, "--scheduler", dask.scheduler_address)
        taken = [
            hand_in(server.links[name], code) for name, code in (("ada", HALF), ("bob", RIGHT))
        ]
        assert Connection(server.links["ada"]).result(taken[0])["unchecked"] == 6
        until(lambda: list(marks(course).values()) == ["4", "10", "0", "0"])
        assert [child.cmdline() for child in server.process.children()] == []
        assert "Everything is saved" in server.stop()
    assert table(cli("links", course, "--staff")[0], "staff")["instructor"]["link"] == server.link
