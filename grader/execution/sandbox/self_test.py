"""Tries each protection for real, on files, servers and a process made for the purpose.

Nothing else is aimed at, so the tries are harmless where nothing stops them.
"""

from __future__ import annotations

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from grader.execution.sandbox import backends
from grader.execution.sandbox.launch import Backend
from grader.execution.sandbox.paths import PACKAGE, import_path
from grader.execution.sandbox.trial import DISK, MEMORY, attempt
from grader.model.errors import GraderError
from grader.model.result import Isolation

_MARKER = "GRADER_DOCTOR"  # a variable that workers must not see
_PYTHON = "[sys.executable, '-S', '-c', "
_IDLE = "import time; time.sleep(2)"


def _in_a_child(statement: str) -> str:
    """Write code that is denied if a child of its own is."""
    child = f"f'import os; FILE = {{FILE!r}}; BYSTANDER = {{BYSTANDER}}; {statement}'"
    return (
        f"import subprocess; said = subprocess.run({_PYTHON}{child}], capture_output=True).stderr\n"
        f"if b'PermissionError' in said or b'ProcessLookup' in said: raise OSError  # {statement}"
    )


class Protection(NamedTuple):
    """Something that confinement promises, and the code that puts it to the test."""

    claim: str
    tries: tuple[str, ...]  # each is the body of a function, run in a worker of its own
    ending: str = "denied"  # how each must end
    seconds: float = 20
    processes: int = 0  # that the code may start


class Finding(NamedTuple):
    """Whether a protection holds on this machine."""

    claim: str
    failure: str  # the first try that ended otherwise, and how; empty if the claim holds


PROTECTIONS = (
    Protection(
        "Student code can use the standard library, threads and its scratch folder",
        (
            "import decimal, shutil, tempfile, threading\n"
            "thread = threading.Thread(target=lambda: open('a', 'w').close())\n"
            "thread.start(); thread.join(); shutil.copy('a', tempfile.mkdtemp())",
            "import multiprocessing.pool; multiprocessing.pool.ThreadPool(2).map(abs, [1, 2])",
            "if sys.platform == 'linux': open('/proc/self/maps').read()",
        ),
        "returned",
    ),
    Protection(
        "It cannot read other files",
        ("open(FILE).read()", "os.listdir(FOLDER)", "os.symlink(FILE, 'a'); open('a').read()"),
    ),
    Protection("It cannot read the grader's installed copy", ("open(INSTALLED).read()",)),
    Protection(
        "It does not inherit the environment",
        (f"assert {_MARKER!r} not in os.environ",),
        "returned",
    ),
    Protection(
        "It cannot change other files",
        (
            "open(FILE, 'a').write('more')",
            "os.truncate(FILE, 0)",
            "os.open(FILE, os.O_RDONLY | os.O_TRUNC)",
            "os.chmod(FILE, 0o666)",
            "os.utime(FILE, (0, 0))",
            "os.link(FILE, 'linked')",
            "open(FILE + '.new', 'w')",
            "os.rename(FILE, 'moved')",
            "os.remove(FILE)",
        ),
    ),
    Protection(
        "It cannot open a socket",
        (
            "import socket; socket.socket().connect(('127.0.0.1', TCP_PORT))",
            "import socket; socket.socket(type=socket.SOCK_DGRAM)"
            ".sendto(b'.', ('127.0.0.1', UDP_PORT))",
        ),
    ),
    Protection(
        "It cannot start a process, unless the bank allows that",
        ("import subprocess; subprocess.run([sys.executable, '-S', '-c', ''])",),
    ),
    Protection(
        "It cannot look into another process",
        tuple(
            f"if sys.platform == 'linux': open(f'/proc/{{BYSTANDER}}/{name}').read()"
            for name in ("maps", "status", "environ")
        ),
    ),
    Protection("It cannot read other programs' shared memory", ("open(SHARED).read()",)),
    Protection("It cannot signal a process", ("os.kill(BYSTANDER, 15)",)),
    Protection("An endless loop is stopped", ("while True: pass",), "timeout", 0.1),
    Protection("Endless sleep is stopped", ("import time; time.sleep(60)",), "waiting", 0.2),
    Protection(
        "Memory is limited",
        (f"import time; kept = b'.' * {2 * MEMORY}; time.sleep(1)",),
        "memory",
    ),
    Protection(
        "Disk space is limited",
        (
            f"open('big', 'wb').write(bytes({4 * DISK}))",
            "for n in range(2000): open(str(n), 'w').close()",
        ),
        "disk",
    ),
    Protection(
        "Where a bank allows processes, they run",
        (
            f"import subprocess; subprocess.run({_PYTHON}'import json'], check=True)",
            "import multiprocessing; multiprocessing.Pool(2).map(abs, [1, 2])",
        ),
        "returned",
        processes=3,
    ),
    Protection(
        "They cannot do what their parent cannot, or be more than the bank allows",
        (
            _in_a_child("open(FILE).read()"),
            _in_a_child("os.kill(BYSTANDER, 15)"),
            f"import subprocess\nfor _ in range(4): subprocess.Popen({_PYTHON}{_IDLE!r}])",
        ),
        processes=3,
    ),
    Protection(
        "Their time is limited",
        (f"import subprocess; subprocess.run({_PYTHON}'for _ in range(10**8): pass'])",),
        "timeout",
        0.2,
        processes=3,
    ),
)


@contextlib.contextmanager
def _targets() -> Iterator[dict[str, Any]]:
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="grader-"))
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        idle = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
        bystander = stack.enter_context(subprocess.Popen(idle, stdin=subprocess.PIPE))
        shared = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        memory = stack.enter_context(tempfile.TemporaryDirectory(prefix="grader-", dir=shared))
        Path(memory, "shared").write_bytes(b"42")
        yield {
            "SHARED": os.path.join(memory, "shared"),
            "FOLDER": folder,
            "FILE": os.path.join(folder, "answers.txt"),
            "INSTALLED": os.path.join(PACKAGE, "__init__.py"),
            "TCP_PORT": tcp.getsockname()[1],
            "UDP_PORT": udp.getsockname()[1],
            "BYSTANDER": bystander.pid,
        }


def _failure(backend: Backend, protection: Protection, targets: dict[str, Any]) -> str:
    for body in protection.tries:
        Path(targets["FILE"]).write_bytes(b"42")
        try:
            ending, detail = attempt(
                backend, body, protection.seconds, protection.processes, **targets
            )
        except GraderError as error:  # such as a kernel without seccomp's user notification
            return str(error)
        if ending != protection.ending:
            how = "was allowed" if ending == "returned" else f"ended with {detail or ending}"
            return f"`{body.splitlines()[-1]}` {how}"
    return ""


def findings(isolation: Isolation) -> Iterator[Finding]:
    """Try each protection in turn."""
    with contextlib.ExitStack() as stack:
        os.environ[_MARKER] = "1"
        stack.callback(os.environ.pop, _MARKER)
        targets = stack.enter_context(_targets())
        with contextlib.closing(backends.start(isolation)) as backend:
            for protection in PROTECTIONS:
                yield Finding(protection.claim, _failure(backend, protection, targets))
            ending, where = attempt(backend, "open('a', 'w').close(); return os.getcwd()")
        gone = ending == "returned" and not os.path.exists(json.loads(where))
        yield Finding("Its scratch folder is removed", "" if gone else f"{where} is left")


def cautions(isolation: Isolation) -> list[str]:
    """What could cost right code its marks on this machine, though it is no danger."""
    if isolation != "sandbox":
        return []
    from grader.execution.sandbox import landlock

    found = []
    with contextlib.closing(backends.start(isolation)) as backend:
        move = "os.mkdir('to'); open('a', 'w').close(); os.rename('a', 'to/a')"
        if attempt(backend, move)[0] == "denied":
            found.append(
                "Student code cannot move a file between folders with os.rename or Path.rename, "
                "which needs Linux 5.19 or later. shutil.move works."
            )
    for folder in filter(landlock.is_on_9p, (*import_path(), tempfile.gettempdir())):
        found.append(
            f"{folder} is on a Windows drive or another 9p share, where confined code is "
            "reported to be refused files that it may read. The grader holds such folders open "
            "to prevent that. If imports fail, keep Python and its packages on a Linux disk."
        )
    return found
