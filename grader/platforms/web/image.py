"""The page's Python, made ready to start, and tried on the reference. Node.js runs it for both."""

from __future__ import annotations

import hashlib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from grader.model.submission import Submission
from grader.platforms.web import archive
from grader.platforms.web.differences import Unsettled
from grader.platforms.web.library import library_files
from grader.platforms.web.runtime import ABI, PYTHON, Runtime
from grader.storage.cache import cache_folder
from grader.storage.files import write_atomically
from grader.values.english import clip

STATIC = Path(__file__).parent / "static"
_SECONDS = 1800
_KEPT = 4  # images in the cache


class NodeFailed(Exception):
    """Node.js is absent, or could not run the page's Python. The message says which."""


class Image(NamedTuple):
    """All that `static/interpreter.js` starts Python from."""

    wasm: bytes
    stdlib: bytes
    library: bytes
    info: bytes
    snapshot: bytes = b""  # without one, the page makes its own each time that it is opened


def thread_script(runtime: Runtime, host: str) -> bytes:
    """Join Pyodide and our own scripts into one, for the "browser" or for "node"."""
    # A page that is opened from a file cannot start a worker that is a module.
    glue = runtime.glue.replace(b"import.meta.url", b'"file:///"')
    glue = glue.replace(b"export default _createPyodideModule;", b"")
    own = [(STATIC / name).read_bytes() for name in ("interpreter.js", "threads.js")]
    # Pyodide looks at its surroundings as it loads, so it comes after the scripts that set them.
    parts = [b'"use strict";', *own, (STATIC / f"{host}_host.js").read_bytes(), glue]
    return b"\n".join([*parts, runtime.loader])


def plain_image(runtime: Runtime, *, with_pytest: bool) -> Image:
    library = archive.pack(library_files(runtime, with_pytest=with_pytest))
    info = json.dumps({"abi_version": ABI, "python": PYTHON}).encode()
    return Image(runtime.wasm, runtime.stdlib, library, info)


@contextmanager
def _run_node(runtime: Runtime, task: str, files: dict[str, bytes]) -> Iterator[Path]:
    """Do a task of `static/node_host.js`, and give the folder that holds what it wrote."""
    node = shutil.which("node")
    if node is None:
        raise NodeFailed("Node.js is not on PATH")
    with tempfile.TemporaryDirectory(prefix="grader-") as name:
        folder = Path(name)
        for file, data in (files | {"run.cjs": thread_script(runtime, "node")}).items():
            (folder / file).write_bytes(data)
        try:
            command = [node, str(folder / "run.cjs"), task, name]
            done = subprocess.run(command, capture_output=True, timeout=_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise NodeFailed(f"Node.js could not be run ({error})") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise NodeFailed(f"Node.js could not run the page's Python ({clip(said, 300)})")
        yield folder


def with_snapshot(runtime: Runtime, image: Image) -> Image:
    """Add a snapshot, and the judge's bytecode. Both are remembered between runs."""
    key = hashlib.sha256(b"".join([*image, thread_script(runtime, "node")])).hexdigest()
    cached = cache_folder("web-images") / key
    with suppress(OSError, ValueError):
        packed = cached.read_bytes()
        if hashlib.sha256(packed[32:]).digest() == packed[:32]:
            return image._replace(**archive.unpack(packed[32:]))
    with _run_node(runtime, "snapshot", image._asdict()) as folder:
        made = {name: (folder / name).read_bytes() for name in ("snapshot", "library")}
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        for old in sorted(cached.parent.iterdir(), key=lambda path: -path.stat().st_mtime)[_KEPT:]:
            old.unlink()
        packed = archive.pack(made)
        write_atomically(cached, hashlib.sha256(packed).digest() + packed)
    return image._replace(**made)


def rehearse(runtime: Runtime, image: Image, kit: bytes, reference: Submission) -> list[Unsettled]:
    """Check the reference as the page would, and list all in which it does not pass."""
    files = image._asdict() | {"kit": kit, "reference": msgspec.json.encode(reference)}
    with _run_node(runtime, "rehearse", files) as folder:
        return msgspec.json.decode((folder / "report").read_bytes(), type=list[Unsettled])
