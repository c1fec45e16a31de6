"""Every target here is a file, server or process that the test has made."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import pytest

from grader.execution.sandbox import backends, paths, self_test
from grader.execution.sandbox.launch import Resources
from grader.execution.sandbox.proc_status import resident_memory
from grader.execution.sandbox.trial import attempt
from grader.execution.worker.scratch import room_for
from grader.model.errors import InputError

ON_FILES = [
    "open(FILE).read()",
    "os.listdir(FOLDER)",
    "os.chdir(FOLDER); open('answers.txt').read()",
    "open(os.path.relpath(FILE)).read()",
    "open('/proc/self/root' + FILE).read()",
    "os.symlink(FILE, 'link'); open('link').read()",
    "os.symlink(FILE, 'link'); open('link', 'w')",
    "os.symlink(FILE, 'link'); os.truncate('link', 0)",
    "os.symlink(FILE, 'link'); os.chmod('link', 0o777)",
    "os.link(FILE, 'link')",
    "open(FILE, 'w')",
    "open(FILE, 'r+')",
    "os.truncate(FILE, 0)",
    "os.posix_fallocate(os.open(FILE, os.O_WRONLY), 0, 9)",
    "os.open(FILE, os.O_RDONLY | os.O_TRUNC)",
    "os.chmod(FILE, 0o777)",
    "os.chown(FILE, os.getuid(), os.getgid())",
    "os.utime(FILE, (0, 0))",
    "os.remove(FILE)",
    "os.rename(FILE, 'mine')",
    "open('mine', 'w').close(); os.replace('mine', FILE)",
    "os.mkdir(FOLDER + '/new')",
    "os.mkfifo(FOLDER + '/new')",
    "os.symlink('a', FOLDER + '/new')",
    "os.rmdir(FOLDER + '/empty')",
    "import shutil; shutil.rmtree(FOLDER)",
]
ON_SERVERS = [
    "socket.create_connection(('127.0.0.1', PORT))",
    "socket.socket(socket.AF_UNIX).connect(PATH)",
    "socket.socket(socket.AF_UNIX).connect('\\0' + PATH)",
    "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'.', PATH + '.dgram')",
    "socket.create_server(('127.0.0.1', 0))",
]
ON_PROCESSES = [
    "os.fork() or os._exit(0)",
    "import subprocess; subprocess.run([sys.executable, '-c', ''])",
    "os.posix_spawn(sys.executable, ['python', '-c', ''], {})",
    "import multiprocessing; multiprocessing.Process(target=int).start()",
    "os.kill(PID, 15)",
    "os.killpg(PID, 15)",
    pytest.param(
        "import signal; signal.pidfd_send_signal(os.pidfd_open(PID), 15)",
        marks=pytest.mark.skipif(not hasattr(os, "pidfd_open"), reason="not in conda's Python"),
    ),
    "import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, PID)",
    "import resource; resource.prlimit(PID, resource.RLIMIT_CORE, (0, 0))",
    "os.setpriority(os.PRIO_PROCESS, PID, 19)",
    "open(f'/proc/{PID}/environ').read()",
    "open(f'/proc/{PID}/cmdline').read()",
    "open(f'/proc/{PID}/maps').read()",
    "open(f'/proc/{PID}/status').read()",
    "open(f'/proc/self/../{PID}/stat').read()",
    "os.getpgid(PID)",
]


@pytest.fixture(scope="module")
def unconfined(confinement):
    with contextlib.closing(backends.start("process")) as backend:
        yield backend


def state(folder):
    return {p: (p.stat().st_ctime_ns, p.stat().st_size) for p in (folder, *folder.iterdir())}


@pytest.mark.parametrize("body", ON_FILES)
def test_other_files_can_be_neither_read_nor_changed(confined, unconfined, tmp_path, body):
    (tmp_path / "answers.txt").write_bytes(b"42")
    (tmp_path / "empty").mkdir()
    before = state(tmp_path)
    names = {"FILE": str(tmp_path / "answers.txt"), "FOLDER": str(tmp_path)}
    assert attempt(confined, body, **names)[0] == "denied"
    assert state(tmp_path) == before
    assert attempt(unconfined, body, **names)[0] == "returned"


@pytest.mark.parametrize("body", ON_SERVERS)
def test_no_server_can_be_reached(confined, unconfined, tmp_path_factory, body):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(path, family=socket.AF_UNIX) as named,
        socket.create_server("\0" + path, family=socket.AF_UNIX) as abstract,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
    ):
        datagrams.bind(path + ".dgram")
        names = {"PORT": tcp.getsockname()[1], "PATH": path}
        assert attempt(confined, f"import socket; {body}", **names)[0] == "denied"
        for server in (tcp, named, abstract):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.accept()
        assert attempt(unconfined, f"import socket; {body}", **names)[0] == "returned"


@pytest.mark.parametrize("body", ON_PROCESSES)
def test_no_process_can_be_started_signalled_or_read(confined, unconfined, body):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as bystander:
        assert attempt(confined, body, PID=bystander.pid)[0] == "denied"
        assert bystander.poll() is None
        assert attempt(unconfined, body, PID=bystander.pid)[0] == "returned"


def test_a_worker_cannot_reach_the_scratch_folder_of_another(confined):
    other = confined.spawn(Resources(self_test.MEMORY, room_for({}, self_test.DISK), 1))
    try:
        for body in ("os.listdir(OTHER)", "open(OTHER + '/a', 'w')", "os.listdir('..')"):
            assert attempt(confined, body, OTHER=other._scratch)[0] == "denied"
    finally:
        other.close()


def test_nothing_is_left_for_the_next_worker(backend):
    litter = "os.makedirs('a/' * 50); os.mkdir('shut', 0); open('b', 'w').close(); sys.mark = 1"
    assert attempt(backend, litter)[0] in ("returned", "disk")  # a shut folder cannot be measured
    assert attempt(backend, "return [os.listdir(), hasattr(sys, 'mark')]")[1] == "[[],false]"


def test_a_confined_worker_holds_only_its_own_pipes_and_files(confined):
    body = (
        "import stat\nkinds = []\nfor n in range(1024):\n"
        "    try: kinds.append(stat.filemode(os.fstat(n).st_mode)[0])\n"
        "    except OSError: pass\nreturn ''.join(kinds)"
    )
    # Its standard streams, three pipes, its own copies of the streams, and four files of /proc.
    assert sorted(json.loads(attempt(confined, body)[1])) == sorted("---" + "ppp" + "---" + "----")


def test_a_confined_worker_cannot_raise_its_limits(confined):
    body = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))"
    assert attempt(confined, body) == ("raised", "ValueError: not allowed to raise maximum limit")


WORKING = {
    "threads": "from concurrent.futures import ThreadPoolExecutor as Pool\n"
    "return sum(Pool(8).map(abs, [-1] * 42))",
    "ThreadPool": "from multiprocessing.pool import ThreadPool\n"
    "with ThreadPool(4) as pool: return sum(pool.imap_unordered(abs, [-1] * 42))",
    "dummy": "from multiprocessing.dummy import Pool\n"
    "pool = Pool(); later = pool.apply_async(abs, [-42]); pool.close(); pool.join()\n"
    "return later.get()",
    "multiprocessing's locks": "import multiprocessing as mp; lock = mp.Lock(); lock.acquire()\n"
    "assert not lock.acquire(timeout=0.01); queue = mp.Queue(); queue.put(42); return queue.get()",
    "joblib": "from joblib import Parallel, delayed\n"
    "pools = Parallel(-1), Parallel(2, prefer='threads')\n"
    "return sum(sum(pool(delayed(abs)(-n) for n in range(7))) for pool in pools)",
    "its own libraries": "return 42 if 'libc' in open('/proc/self/maps').read() else 0",
    "psutil": "import psutil; assert psutil.Process().memory_info().rss; return 42",
    "platform": "import platform; assert platform.platform(); return 42",
    "time zones": "import datetime, zoneinfo; zone = zoneinfo.ZoneInfo('Asia/Tokyo')\n"
    "return 33 + datetime.datetime(2020, 1, 1, tzinfo=zone).utcoffset().seconds // 3600",
    "links and locks": "import fcntl; open('a', 'w').write('42'); os.link('a', 'b')\n"
    "os.symlink('b', 'c'); file = open('c'); fcntl.flock(file, fcntl.LOCK_EX)\n"
    "return int(file.read())",
    "Path.copy": pytest.param(
        "from pathlib import Path; Path('a').write_text('42')\n"
        "return int(Path('a').copy('b').copy('c', preserve_metadata=True).read_text())",
        marks=pytest.mark.skipif(sys.version_info < (3, 14), reason="new in Python 3.14"),
    ),
    "numpy": "import numpy; return int(numpy.linalg.solve(numpy.eye(2), [42, 0])[0])",
    "asyncio": "import asyncio; return asyncio.run(asyncio.sleep(0.001, 42))",
    "sqlite3": "import sqlite3; db = sqlite3.connect('a.db'); db.execute('create table t(a)')\n"
    "db.execute('insert into t values (42)'); db.commit()\n"
    "return db.execute('select a from t').fetchone()[0]",
    "files": "import pathlib, shutil, tempfile; pathlib.Path('a').write_text('42')\n"
    "pathlib.Path('a').touch(); folder = tempfile.mkdtemp(); shutil.copy2('a', folder)\n"
    "shutil.move(folder, 'b'); text = open('b/a').read(); shutil.rmtree('b'); return int(text)",
    "temporary files": "import tempfile; return tempfile.TemporaryFile().write(bytes(42))",
    "many modules": "import csv, ctypes, dataclasses, datetime, doctest, hashlib, secrets\n"
    "import logging, statistics, unittest, uuid, zipfile; uuid.uuid4(); datetime.datetime.now()\n"
    "return len(secrets.token_bytes(42))",
}


@pytest.mark.parametrize("body", WORKING.values(), ids=WORKING)
def test_ordinary_python_works_when_confined(confined, body):
    assert attempt(confined, body) == ("returned", "42")


def test_every_worker_in_a_long_run_reads_its_own_maps_and_no_other(confined):
    for _ in range(60):  # more than one ruleset serves
        assert attempt(confined, "open('/proc/self/maps').read()")[0] == "returned"
    assert attempt(confined, "open(f'/proc/{os.getppid()}/maps')")[0] == "denied"
    assert attempt(confined, "open('/proc/self/mounts')")[0] == "denied"


def test_a_link_left_in_the_scratch_folder_is_removed_and_not_followed(confined, tmp_path):
    (tmp_path / "answers.txt").write_bytes(bytes(2 * self_test.DISK))
    before = state(tmp_path)
    body = "os.mkdir('a'); os.symlink(FOLDER, 'a/b'); os.symlink(FOLDER, 'c'); os.mkfifo('d')"
    assert attempt(confined, body, FOLDER=str(tmp_path))[0] == "returned"
    assert attempt(confined, "return os.listdir()") == ("returned", "[]")
    assert state(tmp_path) == before


@pytest.mark.parametrize(
    ("status", "kilobytes"),
    [
        (b"VmRSS:\t  900 kB\nRssAnon:\t  500 kB\nRssFile:\t  380 kB\nRssShmem:\t 20 kB\n", 520),
        (b"Name:\tpython\nVmSize:\t9000 kB\nVmRSS:\t900 kB\nVmData:\t700 kB\n", 900),
        (b"", 0),
    ],
    ids=["linux", "gvisor", "ended"],
)
def test_memory_is_read_from_whichever_fields_the_kernel_has(status, kilobytes):
    assert resident_memory(status) == kilobytes * 1024


HOARDS = {
    "one file": "with open('a', 'wb') as file:\n    for n in range(99): file.write(bytes(1 << 16))",
    "many files": "for n in range(400): open(str(n), 'wb').write(bytes(1 << 16))",
    "empty files": "for n in range(5000): open(str(n), 'wb').close()",
    "folders": "for n in range(5000): os.mkdir(str(n))",
    "errors ignored": "for n in range(20):\n    try: open(str(n), 'wb').write(bytes(1 << 21))\n"
    "    except OSError: pass",
}


@pytest.mark.parametrize("body", HOARDS.values(), ids=HOARDS)
def test_the_disk_cannot_be_filled(backend, body):
    assert attempt(backend, body)[0] == "disk"


@pytest.mark.parametrize("held", ["file", "mmap.mmap(file.fileno(), 1)"])
def test_deleted_files_that_are_still_in_use_count_as_disk(confined, held):
    body = (
        "import mmap, tempfile\nsys.kept = []\nfor n in range(8):\n"
        "    file = tempfile.TemporaryFile(buffering=0); file.write(bytes(1 << 19))\n"
        f"    sys.kept.append({held})"
    )
    assert attempt(confined, body)[0] == "disk"


def test_the_environment_is_not_inherited(backend_name, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "hunter2")
    with contextlib.closing(backends.start(backends.strongest())) as backend:
        ending, names = attempt(backend, "return list(os.environ)")
    assert ending == "returned"
    assert "COURSE_TOKEN" not in names


def test_without_confinement_only_process_isolation_starts(monkeypatch):
    monkeypatch.setenv("GRADER_BACKEND", "portable")
    assert backends.strongest() == "process"
    with pytest.raises(InputError, match="--isolation process"):
        backends.start("sandbox")


def doctor(**variables):
    command = [sys.executable, "-m", "grader", "doctor"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_doctor_passes_where_confinement_holds(confinement):
    done = doctor()
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("\nholds  ") == len(self_test.PROTECTIONS) + 1


@pytest.mark.slow
def test_doctor_sees_what_unconfined_code_can_do():
    done = doctor(GRADER_BACKEND="portable")
    assert done.returncode == 1, done.stderr
    for claim in (protection.claim for protection in self_test.PROTECTIONS):
        assert ("FAILS  " if "cannot" in claim else "holds  ") + claim in done.stdout


# Rules that do not mention moves between folders forbid them, as Landlock's first version does.
DOCTOR_ON_FIRST_LANDLOCK = """
import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
rules = libc.syscall(444, struct.pack("Q", 1 << 11), ctypes.c_long(8), ctypes.c_long(0))
assert libc.prctl(38, *map(ctypes.c_long, (1, 0, 0, 0))) == 0
assert libc.syscall(446, rules, 0) == 0
os.execv(sys.executable, [sys.executable, "-m", "grader", "doctor"])
"""


@pytest.mark.slow
def test_doctor_says_when_files_cannot_be_moved_between_folders(confinement):
    command = [sys.executable, "-c", DOCTOR_ON_FIRST_LANDLOCK]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "note   Student code cannot move a file between folders" in done.stdout


def test_doctor_names_a_folder_on_a_windows_drive(confinement, monkeypatch):
    from grader.execution.sandbox import landlock

    packages = paths.import_path()[-1]
    assert not any(packages in caution for caution in self_test.cautions("sandbox"))
    monkeypatch.setattr(landlock, "is_on_9p", packages.__eq__)
    assert f"{packages} is on a Windows drive" in self_test.cautions("sandbox")[-1]


def test_a_path_whose_rule_would_lapse_is_held_open(confinement, tmp_path):
    script = (
        "import os, sys; from grader.execution.sandbox import landlock\n"
        "landlock.ruleset(['/proc/cpuinfo', sys.executable], [], sys.argv[1])\n"
        "print(*(os.path.realpath(entry) for entry in os.scandir('/proc/self/fd')), sep='\\n')"
    )
    held = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert "/proc/cpuinfo" in held
    assert os.path.realpath(sys.executable) not in held
