"""The pytest plugin's entry point.

Every pytest run in the environment loads this, so it imports nothing more until it meets a bank.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

_SUFFIXES = (".yaml", ".yml")
_READ = 1 << 20


def is_bank(path: Path) -> bool:
    """By its keys, without parsing it: a bank with a mistake in it must still be collected."""
    if path.suffix.lower() not in _SUFFIXES or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            data = file.read(_READ).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    except OSError:
        return False
    keys = set(re.findall(rb"""(?:^|[\r\n])["']?(format|reference|functions)["']? *:""", data))
    has_groups = re.search(rb"""\bgroups["']? *:""", data) and re.search(rb"\bpoints\b", data)
    return len(keys) >= 2 and b"functions" in keys and bool(has_groups)


def _named(arguments: Sequence[str]) -> Iterator[Path]:
    for word in (*(word for word in arguments if not word.startswith("-")), "testcases"):
        path = Path(word.partition("::")[0])
        yield from path.glob("*.y*ml") if os.path.isdir(path) else [path]


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    config = pluginmanager.get_plugin("pytestconfig")
    arguments = [str(word) for word in config.invocation_params.args] if config else []
    # Another project may have a --submission of its own, and two would stop pytest from starting.
    is_asked = any(word.partition("=")[0] == "--submission" for word in arguments)
    is_ours = is_asked and any(map(is_bank, _named(arguments)))
    parser.getgroup("grader").addoption(
        "--grader-submission",
        *(["--submission"] if is_ours else []),
        metavar="FILE",
        help="Grade this file, folder or zip with the bank, in place of verifying the bank. "
        "Where a bank is named, --submission will do.",
    )


def pytest_configure(config: pytest.Config) -> None:
    named = config.option.grader_submission
    if named is not None and not os.path.exists(config.invocation_params.dir / named):
        raise pytest.UsageError(f"--submission: there is no file {named}.")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not is_bank(file_path):
        return None
    from grader.bank.verify.pytest_items import BankFile

    return BankFile.from_parent(parent, path=file_path)
