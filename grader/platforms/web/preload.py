"""What the page's Python does once, before the snapshot from which every later one starts."""

from __future__ import annotations

import gc
import importlib.util
import py_compile
import sys
from pathlib import Path
from typing import Any

from grader.execution.worker import suite
from grader.execution.worker.serve import prepare
from grader.platforms.web import archive

# The standard library comes as source, so a module that is not here is compiled by each worker.
_MODULES = (
    *("argparse", "bisect", "copy", "csv", "dataclasses", "datetime", "decimal", "difflib"),
    *("fractions", "hashlib", "heapq", "html.parser", "logging", "pickle", "pprint", "queue"),
    *("statistics", "string", "tempfile", "textwrap", "urllib.parse", "uuid", "zipfile"),
    "grader.execution.sandbox.browser_worker",
)
_FOR_PYTEST = ("glob", "importlib.metadata", "pdb", "shlex", "unittest.mock")
_WITH_DOCSTRINGS = ("grader", "pytest", "_pytest", "pluggy")  # and assertions; the rest lose both
_COMPILED = "/tmp/module.pyc"


def _has_pytest() -> bool:
    """Only a kit with suites has pytest. In the snapshot, it would make the page too large."""
    return importlib.util.find_spec("pytest") is not None


def main() -> None:
    prepare()
    for name in _MODULES:
        importlib.import_module(name)
    if _has_pytest():
        for name in _FOR_PYTEST:
            importlib.import_module(name)
    gc.collect()
    gc.freeze()


def compiled_library(library: Any) -> bytes:
    """Put bytecode in the place of each file that a check imports beyond the snapshot.

    The judge itself cannot be in the snapshot, which has no place for msgspec's compiled code.
    """
    files, in_snapshot = archive.unpack(library.to_bytes()), set(sys.modules)
    importlib.import_module("grader.platforms.web.checker").import_lazy_modules()
    if _has_pytest():
        importlib.import_module("grader.execution.worker.suite_worker")
        suite.warm_up("/tmp")
    for name in sorted(sys.modules.keys() - in_snapshot):
        source = getattr(sys.modules[name], "__file__", None) or ""
        if source in files and source.endswith(".py"):
            level = 0 if name.partition(".")[0] in _WITH_DOCSTRINGS else 2
            py_compile.compile(source, _COMPILED, doraise=True, optimize=level)
            files[f"{source}c"] = Path(_COMPILED).read_bytes()
            del files[source]
    return archive.pack(files)
