"""Getting the parts of the page that are compiled for a browser: Pyodide and msgspec.

They are fetched once, by the ordinary clients, and a file is used only if it has its recorded hash.
"""

from __future__ import annotations

import hashlib
import importlib.util
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from grader.model.errors import InputError
from grader.storage.cache import cache_folder
from grader.storage.files import write_atomically
from grader.values.english import clip, listed

PYODIDE = "314.0.8"
PYTHON = "3.14"
ABI = "2026_0"
MSGSPEC = "0.23.0"

_PLATFORM = f"pyemscripten_{ABI}_wasm32"
_TARBALL = f"pyodide-{PYODIDE}.tgz"
_WHEEL = f"msgspec-{MSGSPEC}-cp314-cp314-{_PLATFORM}.whl"
_HASHES = {  # SHA-256, in the order of `Runtime`
    "pyodide.js": "d4e1e0f06c29162eadf0c3f323c746884242b257d1faa94760442a4ac929e9a1",
    "pyodide.asm.mjs": "22514b8be6980e28a02c8b1d6387ce8dfe666fc4edf8d547cff5dce29ff4d972",
    "pyodide.asm.wasm": "e14d49ceca9b4a0e274ea918f3a898de2d3880b6e5573a6cfe1a2267ecc70329",
    "python_stdlib.zip": "2bd3394a145bfbbe5bbc9d9d6ab9136abbb986c6fef6c142b3a2962227aa5c28",
    _WHEEL: "1836f50ad87e7c56600b648a1b75c3bbcce62835cb1f489435fc5fee8d068831",
}
_PACK = ("pack", f"pyodide@{PYODIDE}")
_DOWNLOAD = (
    *("download", f"msgspec=={MSGSPEC}", "--no-deps", "--only-binary=:all:"),
    *(f"--platform={_PLATFORM}", f"--python-version={PYTHON}"),
)
_SECONDS = 600  # for one download
_OTHER_WAY = (
    "Or run these two commands in a folder on another machine, and give it as --runtime DIR:\n"
    f"  npm {' '.join(_PACK)}\n  pip {' '.join(_DOWNLOAD)}"
)


class Runtime(NamedTuple):
    """The content of each pinned file."""

    loader: bytes
    glue: bytes  # the JavaScript half of the interpreter
    wasm: bytes
    stdlib: bytes
    msgspec: bytes


def _candidates(folder: Path) -> Iterator[tuple[str, str, bytes]]:
    """Give the name, place and content of each file that is named as a pinned one is."""
    for path in sorted(folder.rglob("*")):
        try:
            if path.name in _HASHES and path.is_file():
                yield path.name, str(path), path.read_bytes()
            elif path.name == _TARBALL:
                with tarfile.open(path) as tarball:
                    for member in tarball:
                        name = member.name.rpartition("/")[2]
                        if name in _HASHES and (file := tarball.extractfile(member)):
                            yield name, f"{name} in {path}", file.read()
        except Exception as error:  # each decompressor has errors of its own
            raise InputError(f"{path}: this cannot be read ({error}). Get a new copy.") from None


def _is_pinned(name: str, data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == _HASHES[name]


def _pinned_in(folder: Path) -> dict[str, bytes]:
    """Give the pinned files in a folder. Raises `InputError` if one is there only as another."""
    found, wrong = {}, {}
    for name, place, data in _candidates(folder):
        if _is_pinned(name, data):
            found[name] = data
        else:
            wrong[name] = place
    if places := [place for name, place in wrong.items() if name not in found]:
        raise InputError(
            f"{places[0]}: this does not have the recorded hash, so it is damaged or is another "
            f"version. The page needs Pyodide {PYODIDE} and msgspec {MSGSPEC}."
        )
    return found


def _fetch(client: str, command: list[str]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="grader-") as folder:
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=_SECONDS)
            said = done.stderr.decode(errors="replace").strip()
            if not done.returncode and (found := _pinned_in(Path(folder))):
                return found
        except (OSError, subprocess.TimeoutExpired) as error:
            said = str(error)
    raise InputError(
        f"{client} could not fetch the page's runtime. It said:\n{clip(said, 600) or 'nothing'}\n"
        f"Check the connection, and try again. {_OTHER_WAY}"
    )


def _npm() -> list[str]:
    if path := shutil.which("npm"):
        return [path]
    raise InputError(
        "--web needs npm once, to fetch Pyodide, and npm is not on PATH. Install Node.js, which "
        f"comes with it. {_OTHER_WAY}"
    )


def _pip() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if path := shutil.which("pip") or shutil.which("pip3"):
        return [path]
    raise InputError(
        "--web needs pip once, to fetch msgspec for browsers, and this Python has no pip. "
        f"Install it with: python -m ensurepip. {_OTHER_WAY}"
    )


def _cached_or_fetched() -> dict[str, bytes]:
    cache = cache_folder("web-runtime")
    files = {name: data for name, _, data in _candidates(cache) if _is_pinned(name, data)}
    fetched: dict[str, bytes] = {}
    if _HASHES.keys() - files.keys() - {_WHEEL}:
        fetched |= _fetch("npm", [*_npm(), *_PACK])
    if _WHEEL not in files:
        fetched |= _fetch("pip", [*_pip(), *_DOWNLOAD])
    with suppress(OSError):  # without a cache, the next run only fetches them again
        cache.mkdir(parents=True, exist_ok=True)
        for name, data in fetched.items():
            write_atomically(cache / name, data)
    return files | fetched


def get_runtime(copy: Path | None = None) -> Runtime:
    """Take the runtime from the staff's own `copy`, or else from the cache, or else fetch it."""
    if copy and not copy.is_dir():
        raise InputError(f"--runtime {copy}: there is no such folder.")
    files = _pinned_in(copy) if copy else _cached_or_fetched()
    if missing := [name for name in _HASHES if name not in files]:
        raise InputError(
            f"{copy or 'The download'}: this lacks {listed(missing)}. "
            f"Leave out --runtime to have them fetched. {_OTHER_WAY}"
        )
    return Runtime(*(files[name] for name in _HASHES))
