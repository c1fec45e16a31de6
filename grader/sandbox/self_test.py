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

from grader.result import Isolation
from grader.sandbox import backends
from grader.sandbox.launch import Backend
from grader.sandbox.paths import PACKAGE
from grader.sandbox.supervisor import Stopped, Supervisor
from grader.values.codec import dumps, encode
from grader.worker import protocol

MEMORY, DISK = 128 << 20, 1 << 20
_MARKER = "GRADER_DOCTOR"  # a variable that workers must not see


class Protection(NamedTuple):
    claim: str
    tries: tuple[str, ...]  # each is the body of a function, run in a worker of its own
    ending: str = "denied"  # how each must end
    seconds: float = 20


class Finding(NamedTuple):
    claim: str
    failure: str  # the first try that ended otherwise, and how; empty if the claim holds


PROTECTIONS = (
    Protection(
        "Student code can use the standard library, threads and its scratch folder",
        (
            "import decimal, shutil, tempfile, threading\n"
            "thread = threading.Thread(target=lambda: open('a', 'w').close())\n"
            "thread.start(); thread.join(); shutil.copy('a', tempfile.mkdtemp())",
        ),
        "returned",
    ),
    Protection("It cannot read other files", ("open(FILE).read()", "os.listdir(FOLDER)")),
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
        "It cannot start a process",
        ("import subprocess; subprocess.run([sys.executable, '-S', '-c', ''])",),
    ),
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
)


def attempt(backend: Backend, body: str, seconds: float = 20, **names: object) -> tuple[str, str]:
    """Run a function's body in a new worker, with `names` defined.

    Gives "returned" and the encoded value; "denied" (an OSError) or "raised" and the message; or
    the verdict of a limit.
    """
    lines = ["import os, sys", *(f"{name} = {value!r}" for name, value in names.items())]
    lines += ["def attempt():", *(f"    {line}" for line in body.splitlines())]
    setup = {"files": {"trial.py": "\n".join(lines)}, "main": "trial.py", "compiled": ""}
    order = {"file": "trial.py", "probe": "", "parameters": [], "skip": [], "helpers": {}}
    worker = Supervisor(backend, MEMORY, DISK)

    def exchange(kind: bytes, payload: str, answer: bytes) -> Any:
        worker.send(kind, payload.encode())
        while (reply := worker.receive())[0] not in (answer, protocol.GIVE_UP):
            worker.charge(len(reply[1]))
        return json.loads(reply[1])

    try:
        empty: dict[str, Any] = {key: {} for key in ("cells", "provided", "rules", "data")}
        exchange(protocol.SETUP, dumps(setup | empty), protocol.PARSED)
        exchange(protocol.LOAD, dumps(order | {"lend": False, "program": False}), protocol.LOADED)
        worker.allow(seconds, 3 * seconds, 1 << 16)
        outcome = exchange(protocol.CASES, encode(["attempt", [], {}, {}]), protocol.OUTCOME)
        worker.check_disk()
    except Stopped as stopped:
        return stopped.end, ""
    finally:
        worker.close()
    if outcome.get("end") != "raised":
        return outcome.get("end", "returned"), outcome.get("value", "")
    error = outcome["error"]
    ending = "denied" if "OSError" in error["types"] else "raised"
    return ending, f"{error['types'][0]}: {error['message']}"


@contextlib.contextmanager
def _targets() -> Iterator[dict[str, Any]]:
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="grader-"))
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        idle = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
        bystander = stack.enter_context(subprocess.Popen(idle, stdin=subprocess.PIPE))
        yield {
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
        ending, detail = attempt(backend, body, protection.seconds, **targets)
        if ending != protection.ending:
            how = "was allowed" if ending == "returned" else f"ended with {detail or ending}"
            return f"`{body.splitlines()[-1]}` {how}"
    return ""


def findings(isolation: Isolation) -> Iterator[Finding]:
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
