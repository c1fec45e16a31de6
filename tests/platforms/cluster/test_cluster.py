"""A real scheduler and two worker processes on loopback, shared by these tests."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from helpers import ISOLATION, ROOT, command, make_bank, run, write
from msgspec.structs import replace

from grader import InputError, Submission, load_bank
from grader.platforms.cluster import client
from grader.platforms.cluster.node import objection
from grader.storage import digests

distributed = pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="a node needs Linux"),
]

SOLUTION = "def double(x):\n    return 2 * x\n"
BANK = """
    limits: {wall: 200s}
    functions:
      double:
        groups:
          - {name: Small, points: 3, cases: [double(0), double(2)]}
          - {name: Large, points: 2, hidden: true, cases: [double(1000)]}
"""
CLASS = {
    "right.py": SOLUTION,
    "square.py": SOLUTION.replace("2 *", "x *"),
    "broken.py": "def double(x:\n",
    "nothing/essay.pdf": b"%PDF",
}
NAP = """
    import time
    def double(x):
        if x == 2:
            open("napping", "w").close()
            time.sleep({})
        return 2 * x
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Cluster:
    """The nodes and the command use a copy of the grader, which a test can set against another."""

    def __init__(self, folder):
        self.folder, self.processes, self.nodes = folder, [], []
        self.copy = self.install("same")
        file = folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--no-dashboard", "--scheduler-file", file)
        text = until(lambda: file.exists() and re.search(r"tcp://[\d.:]+", file.read_text("utf-8")))
        self.address = text[0]
        self.watcher = distributed.Client(self.address, set_as_default=False)

    def install(self, name):
        shutil.copytree(ROOT / "grader", self.folder / name / "grader")
        return self.folder / name

    def _start(self, program, *arguments, copy=None, **variables):
        process = psutil.Popen(
            [
                *(sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments),
                *("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"),
            ],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(copy or self.copy)} | variables,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)
        return process

    def join(self, **options):
        flags = ("--nthreads", "1", "--no-nanny", "--no-dashboard")
        self.nodes.append(self._start("worker", self.address, *flags, **options))

    def settle(self):
        until(lambda: len(self.watcher.nthreads()) == len(self.nodes))

    def kill(self, node):
        self.nodes.remove(node)
        node.kill()
        node.wait()

    def resize(self, size):
        for node in self.nodes[size:]:
            self.kill(node)
        self.settle()
        while len(self.nodes) < size:
            self.join()
        self.settle()

    def begin(self, course, *arguments, out="remote", **variables):
        words = ("grade", "bank.yaml", "class", "--out", out, "--isolation", ISOLATION, *arguments)
        return subprocess.Popen(
            command(*words, *["--scheduler", self.address] * (out == "remote")),
            cwd=course,
            env=os.environ | {"PYTHONPATH": str(self.copy)} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def grade(self, course, *arguments, status=0, **options):
        return finish(self.begin(course, *arguments, **options), status)

    def napping(self):
        """The node on which a student's code sleeps, if any, and all that it has started."""
        for node in self.nodes:
            family = node.children(recursive=True)
            if any(os.path.exists(f"/proc/{process.pid}/cwd/napping") for process in family):
                return node, family
        return None

    def close(self):
        self.watcher.close()
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()


def finish(process, status=0):
    output = process.communicate()[0]
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


def saved(folder):
    return {path.stem: json.loads(path.read_bytes()) for path in folder.glob("results/*.json")}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(shared):
    shared.resize(2)
    return shared


@pytest.fixture
def course(tmp_path):
    make_bank(tmp_path, SOLUTION, BANK)
    write(tmp_path / "class", CLASS)
    return tmp_path


def test_a_scheduler_without_workers_is_refused(shared, course, monkeypatch):
    shared.resize(0)
    monkeypatch.setattr(client, "PATIENCE", 0.5)
    plan = load_bank(course / "bank.yaml")
    with pytest.raises(InputError, match="has no workers"):
        client.connect(shared.address, plan, ISOLATION).__enter__()


def test_the_results_equal_a_local_runs_and_a_regrade_does_only_what_changed(cluster, course):
    cluster.grade(course, out="local")
    cluster.grade(course)
    assert saved(course / "remote") == saved(course / "local")
    marks = {student: result["score"] for student, result in saved(course / "remote").items()}
    assert marks == {"right": 5, "square": 3, "broken": 0, "nothing": 0}
    write(course / "class", {"square.py": SOLUTION})
    # The command's own machine need not be able to confine anything.
    output = cluster.grade(course, "--jobs", "1", GRADER_BACKEND="portable")
    assert "1 graded now, and 3 unchanged" in output
    assert "square: 3 -> 5 (the submission changed" in output
    assert not [child for node in cluster.nodes for child in node.children() if not is_gone(child)]


def test_every_kind_of_check_gives_the_same_marks_as_locally(cluster, tmp_path):
    course = shutil.copytree(ROOT / "tests/fixtures/format-1/every-kind", tmp_path / "course")
    cluster.grade(course, out="local")
    cluster.grade(course)
    assert saved(course / "remote") == saved(course / "local")
    assert [saved(course / "remote")[name]["score"] for name in ("ada", "bo")] == [18, 7.83]


def test_ctrl_c_keeps_what_is_done_and_stops_student_code(cluster, course):
    write(course / "class", {"zzz.py": NAP.format(150)})
    process = cluster.begin(course)
    _, family = until(cluster.napping)
    until(lambda: saved(course / "remote"))
    process.send_signal(signal.SIGINT)
    assert "The same command carries on" in finish(process, 130)
    until(lambda: all(map(is_gone, family)))
    done = len(saved(course / "remote"))
    write(course / "class", {"zzz.py": SOLUTION})
    assert f"{5 - done} graded now, and {done} unchanged" in cluster.grade(course)


def test_a_node_that_lacks_what_the_reference_needs_grades_nobody(cluster, course):
    """The plan is changed after it is made, which stands for a library that a node lacks."""
    plan = load_bank(course / "bank.yaml")
    code = b"import absent\ndef double(x):\n    return absent.double(x)\n"
    reference = Submission(student="reference", files={"hw.py": code}, main="hw.py")
    plan = replace(plan, staff=replace(plan.staff, reference=reference))
    with (
        pytest.raises(InputError, match=r"node tcp://\S+ does not give the reference.*absent"),
        client.connect(cluster.address, plan, ISOLATION) as connected,
    ):
        connected.give(None, reference)
        list(connected.finished(0))


def test_a_killed_node_changes_no_mark_and_leaves_no_process(cluster, course):
    write(course / "class", {"ada.py": NAP.format(1)})
    process = cluster.begin(course)
    node, family = until(cluster.napping)
    cluster.kill(node)
    finish(process)
    until(lambda: all(map(is_gone, family)))
    marks = {student: result["score"] for student, result in saved(course / "remote").items()}
    assert marks == {"ada": 5, "right": 5, "square": 3, "broken": 0, "nothing": 0}


def test_a_node_with_another_grader_is_refused_when_it_joins(shared, course):
    shared.resize(1)
    other = shared.install("other")
    with open(other / "grader/model/plan.py", "a", encoding="utf-8") as file:
        file.write("# changed\n")
    write(course / "class", {"zzz.py": NAP.format(150)})
    process = shared.begin(course)
    until(shared.napping)
    shared.join(copy=other)
    output = finish(process, 2)
    shared.resize(1)
    assert re.search(r"The node tcp://\S+ has grader \S+, and this command has", output)


def test_a_node_that_cannot_confine_is_refused_unless_that_is_asked_for(shared, course):
    shared.resize(0)
    shared.join(GRADER_BACKEND="portable")
    shared.settle()
    assert "cannot confine" in shared.grade(course, "--isolation", "sandbox", status=2)
    assert not (course / "remote").exists()
    for name in ("square.py", "broken.py"):
        (course / "class" / name).unlink()
    shared.grade(course, "--isolation", "process")
    right = saved(course / "remote")["right"]
    assert (right["score"], right["isolation"]) == (5, "process")
    shared.resize(0)


def test_another_python_is_an_objection():
    assert "this command has 3.9.1" in objection(("", "3.9.1", digests.grader_version(), "process"))


def test_an_unreachable_scheduler_is_named(course, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE", 0.5)
    plan = load_bank(course / "bank.yaml")
    with socket.socket() as closed:  # bound, so that nothing else can take it, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{address} cannot be reached"):
            client.connect(address, plan, ISOLATION).__enter__()


@pytest.mark.parametrize("address", ["", "head", "http://head:8787", "head:99999"])
def test_what_is_not_an_address_is_refused(address):
    with pytest.raises(InputError, match="is not an address"):
        client.connect(address, None, ISOLATION).__enter__()


def test_without_dask_the_extra_is_named(course):
    write(course, {"lacking/dask.py": "raise ModuleNotFoundError('No module named dask')\n"})
    arguments = ("grade", "bank.yaml", "class", "--scheduler", "127.0.0.1:1")
    done = run(*arguments, cwd=course, PYTHONPATH=str(course / "lacking"))
    assert (done.returncode, ".[cluster]" in done.stderr) == (2, True)


def test_tls_without_certificates_names_the_setting():
    import dask

    with (
        dask.config.set({"distributed.comm.tls.ca-file": None}),
        pytest.raises(InputError, match="needs certificates"),
    ):
        client.connect("tls://127.0.0.1:1", None, ISOLATION).__enter__()
