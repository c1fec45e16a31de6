"""A worker's life: take one submission, then load and run whatever the judge asks."""

from __future__ import annotations

import _thread
import faulthandler
import os
import site
import warnings
from json import loads
from typing import NoReturn

from grader.analysis import fast_compile
from grader.values.codec import dumps, encode, revive
from grader.worker import protocol
from grader.worker.introspect import probe
from grader.worker.runner import Runner

_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",  # each thread would reserve memory and spend CPU time
    "OMP_NUM_THREADS": "1",
    "MPLBACKEND": "Agg",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
}


def prepare() -> None:
    """What every worker shares. A fork server does this once."""
    kept = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    if os.name == "nt":  # extension modules find their DLLs through it
        kept["PATH"] = os.environ.get("PATH", "")
    os.environ.clear()
    os.environ.update(_SETTINGS | kept)
    site.setquit()
    site.sethelper()
    warnings.simplefilter("ignore")
    _thread.stack_size(2 << 20)  # stacks count against the memory limit


def warm_up() -> None:
    """Do once, before forking, what Python would otherwise set up anew in every worker."""
    namespace: dict[str, object] = {}
    for unit in (fast_compile.build("import math\ndef f(a, b=1):\n    return [a]", "w") or [[]])[0]:
        exec(unit.code or "", namespace)
    for _ in range(10):  # enough for the interpreter to specialise the code
        encode(revive(dumps([[1], {"tuple": ["a", 0.5]}])))
        dumps(probe(namespace, "f"))


def serve(channel: protocol.Channel, scratch: str, stacks: int, disk: int) -> NoReturn:
    """`stacks` is where Python writes its frames if it crashes."""
    os.chdir(scratch)
    for name in ("HOME", "TMPDIR") if os.name != "nt" else ("USERPROFILE", "TEMP"):
        os.environ[name] = scratch
    faulthandler.enable(stacks)
    channel.send(protocol.HELLO)
    try:
        runner = Runner(channel, scratch, disk, loads(channel.receive()[1]))
        while True:
            kind, payload = channel.receive()
            if kind == protocol.LOAD:
                runner.load(loads(payload))
            else:
                for line in payload.split(b"\n"):
                    runner.run(line)
    except MemoryError:
        channel.send(protocol.GIVE_UP, b'{"end":"memory"}')
    except BaseException as error:
        channel.post(protocol.GIVE_UP, {"end": "crash", "detail": ascii(error)[:200]})
    os._exit(0)
