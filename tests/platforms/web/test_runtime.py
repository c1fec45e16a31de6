"""Getting the runtime, and writing the kit's folder. Nothing here fetches or starts a browser."""

import hashlib
import io
import os
import tarfile

import pytest
from helpers import make_bank, run

from grader import InputError
from grader.platforms.web import runtime

BANK = "functions: {double: {groups: [{name: Numbers, points: 1, cases: [double(1)]}]}}\n"
REFERENCE = "def double(n): return 2 * n"
MADE_UP = {name: f"made-up {name}".encode() for name in runtime._HASHES}
*IN_TARBALL, WHEEL = MADE_UP


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """A folder as the two clients leave it, of made-up files that count as the pinned ones."""
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in MADE_UP.items()}
    monkeypatch.setattr(runtime, "_HASHES", hashes)
    monkeypatch.setenv("GRADER_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "copy"
    folder.mkdir()
    with tarfile.open(folder / f"pyodide-{runtime.PYODIDE}.tgz", "w:gz") as tarball:
        for name in IN_TARBALL:
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(MADE_UP[name])
            tarball.addfile(member, io.BytesIO(MADE_UP[name]))
    (folder / WHEEL).write_bytes(MADE_UP[WHEEL])
    return folder


def test_a_copy_is_read_packed_or_unpacked(copy, tmp_path):
    unpacked = tmp_path / "unpacked" / "deeper"
    unpacked.mkdir(parents=True)
    for name, data in MADE_UP.items():
        (unpacked / name).write_bytes(data)
    assert runtime.get_runtime(copy) == runtime.get_runtime(unpacked.parent) == (*MADE_UP.values(),)


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        (WHEEL, b"changed", "does not have the recorded hash"),
        (WHEEL, None, f"lacks {WHEEL}"),
        (f"pyodide-{runtime.PYODIDE}.tgz", b"\x1f\x8b cut short", "cannot be read"),
    ],
)
def test_a_copy_that_is_not_the_pinned_one_is_refused(copy, name, content, says):
    (copy / name).unlink()
    if content:
        (copy / name).write_bytes(content)
    with pytest.raises(InputError, match=says):
        runtime.get_runtime(copy)


def test_the_runtime_is_fetched_once_and_again_if_the_cache_is_damaged(copy, monkeypatch, tmp_path):
    clients = []

    def fetch(client, command):
        clients.append(client)
        return {name: MADE_UP[name] for name in (IN_TARBALL if client == "npm" else [WHEEL])}

    monkeypatch.setattr(runtime, "_fetch", fetch)
    monkeypatch.setattr(runtime, "_npm", list)
    runtime.get_runtime()
    runtime.get_runtime()
    assert clients == ["npm", "pip"]
    (tmp_path / "cache" / "web-runtime" / WHEEL).write_bytes(b"damaged")
    assert runtime.get_runtime().msgspec == MADE_UP[WHEEL]
    assert clients == ["npm", "pip", "pip"]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the stand-in for npm is a shell script")
@pytest.mark.parametrize("script", [None, "echo no route to the registry >&2; exit 1"])
def test_without_a_working_npm_staff_are_told_what_to_do(tmp_path, script):
    bank, programs = make_bank(tmp_path, REFERENCE, BANK), tmp_path / "bin"
    programs.mkdir()
    if script:
        (programs / "npm").write_text(f"#!/bin/sh\n{script}\n")
        (programs / "npm").chmod(0o755)
    places = {"PATH": str(programs), "GRADER_CACHE": str(tmp_path / "cache")}
    done = run("kit", bank, "--out", tmp_path / "kit", "--web", **places)
    assert done.returncode == 2 and "--runtime DIR" in done.stderr
    assert ("no route to the registry" if script else "npm is not on PATH") in done.stderr
    assert not (tmp_path / "kit").exists()


@pytest.mark.slow
def test_a_new_kit_keeps_a_copy_of_what_it_did_not_write(tmp_path):
    files = {"data.txt": "first", "README.md": "the handout"}
    bank, kit = (
        make_bank(tmp_path, REFERENCE, f"provide: [data.txt]\n{BANK}", **files),
        tmp_path / "kit",
    )
    assert run("kit", bank, "--out", kit).returncode == 0
    (kit / "README.md").write_text("notes of the staff's")
    (tmp_path / "data.txt").write_text("second")
    bank.write_text(f"handout: README.md\n{bank.read_text()}")
    assert "as README.md.old" in (done := run("kit", bank, "--out", kit)).stdout + done.stderr
    assert [path.read_text() for path in kit.glob("*.old")] == ["notes of the staff's"]
    assert (kit / "data.txt").read_text() == "second"
