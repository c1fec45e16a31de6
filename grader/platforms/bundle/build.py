"""The zip that staff upload: two scripts, this grader's own code, and the bank with its files."""

from __future__ import annotations

import importlib.metadata
import io
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from grader.bank.compiler import Compiled
from grader.bank.files import files_in
from grader.intake.source_text import read_text
from grader.model.errors import InputError
from grader.platforms.bundle import manifest
from grader.storage.files import zipped

_PACKAGE = Path(__file__).parents[2]
_SCRIPTS = ("setup.sh", "run_autograder")
_OWN_NAME = re.compile(r"(?im)^\s*(grader(?:[-_.]harness)?)\s*(?:$|[\[=<>~!;#@])")


def _own_files() -> dict[str, bytes]:
    """A wheel's `_course` stays out: it holds the answers to the shipped assignments."""
    paths = {path.relative_to(_PACKAGE.parent).as_posix(): path for path in files_in(_PACKAGE)}
    files = {n: p.read_bytes() for n, p in paths.items() if not n.startswith("grader/_course/")}
    for name in (*_SCRIPTS, "grader-requirements.txt"):
        files[name] = files[f"grader/platforms/bundle/templates/{name}"].replace(b"\r\n", b"\n")
    return files


def _named(compiled: Compiled) -> list[Path]:
    """Every file and folder that the bank names, or that its code imports."""
    bank = compiled.bank
    for name in filter(None, (bank.reference, bank.support, bank.handout, bank.starter)):
        _require_relative(name, compiled)
    for name in (*bank.provide, *bank.publish):
        _require_relative(name, compiled)
    return [*compiled.used, *(Path(module.path) for module in compiled.plan.modules)]


def _require_relative(name: str, compiled: Compiled) -> None:
    if os.path.isabs(name):
        raise InputError(
            f"{compiled.path}: {name} will not exist on Gradescope. Give its path from the bank."
        )


def _course_files(compiled: Compiled, include: Sequence[Path]) -> tuple[dict[str, bytes], str]:
    """In their own layout, since the bank's paths are relative; and the bank's name among them."""
    for path in include:
        if not path.exists():
            raise InputError(f"--include {path}: there is no such file or folder.")
    home = compiled.path.parent

    def place(path: Path) -> str:
        """`..` from a linked folder leads out of the real one."""
        start = os.path.realpath(home)
        if path.is_relative_to(home):
            return os.path.normpath(os.path.join(start, path.relative_to(home)))
        return os.path.normpath(os.path.join(start, os.path.relpath(path, home)))

    paths = {place(p): p for p in (*_named(compiled), *(f for p in include for f in files_in(p)))}
    top = os.path.commonpath([os.path.dirname(path) for path in paths])
    names = {path: Path("course", os.path.relpath(path, top)).as_posix() for path in paths}
    files = {
        names[at] + "/" * path.is_dir(): b"" if path.is_dir() else path.read_bytes()
        for at, path in paths.items()
    }
    return files, names[place(compiled.path)]


def _requirements(path: Path | None) -> bytes:
    if path is None:
        return b"# Libraries that the assignment needs.\n"
    text = read_text(path.name, path.read_bytes()).code
    if own := _OWN_NAME.search(text):
        raise InputError(
            f'{path}: remove "{own[1]}". The bundle holds the grader already, and a package of '
            "that name on an index is another project."
        )
    return text.encode()


def _for_suites(compiled: Compiled) -> bytes:
    """Ask for the packages that the tests use here, without which they would mean less."""
    suites = (suite for row in compiled.plan.functions.values() for suite in row.suites.values())
    needs = {name for suite in suites for name in suite.needs}
    owners = importlib.metadata.packages_distributions() if needs else {}
    names = sorted({owner for name in needs for owner in owners.get(name, ())[:1]})
    return "".join(f"\n{name}" for name in names).encode()


def _try_out(bundle: bytes, compiled: Compiled) -> None:
    """Support code may open files that the bank never names. Only loading a copy shows that."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        archive.extractall(folder)
        tried = subprocess.run(
            [
                sys.executable,
                "-X",
                "utf8",
                "-m",
                "grader.platforms.bundle.entry",
                folder,
                "--check",
            ],
            cwd=folder,
            env=os.environ | {"PYTHONHASHSEED": "0", "PYTHONSAFEPATH": ""},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    wanted = manifest.contents(compiled.plan)
    if tried.returncode or wanted not in tried.stdout:
        said = tried.stderr if tried.returncode else f"{tried.stdout.strip()} It has {wanted} here."
        raise InputError(
            f"{compiled.path}: the bundle's copy of this bank does not load as it does here.\n"
            f"{said.strip()[-1000:]}\n"
            "If its code opens a file, find that from __file__, and add it with --include."
        )


def gradescope(
    compiled: Compiled,
    hidden: manifest.Visibility,
    include: Sequence[Path],
    requirements: Path | None,
) -> bytes:
    """The same inputs give the same bytes."""
    course, bank = _course_files(compiled, include)
    settings = {
        manifest.NAME: msgspec.json.encode(manifest.Manifest(bank=bank, hidden=hidden)) + b"\n",
        "requirements.txt": _requirements(requirements) + _for_suites(compiled),
    }
    bundle = zipped(sorted((_own_files() | course | settings).items()), _SCRIPTS)
    _try_out(bundle, compiled)
    return bundle
