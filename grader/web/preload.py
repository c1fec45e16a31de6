"""What the page's Python does once, before the snapshot from which every later one starts."""

from __future__ import annotations

import gc
import importlib
import py_compile
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from grader.web import archive
from grader.worker.serve import prepare, warm_up

# The standard library comes as source, so a module that is not here is compiled by each worker.
_MODULES = (
    *("argparse", "bisect", "copy", "csv", "dataclasses", "datetime", "decimal", "difflib"),
    *("fractions", "hashlib", "heapq", "html.parser", "logging", "pickle", "pprint", "queue"),
    *("statistics", "string", "tempfile", "textwrap", "urllib.parse", "uuid", "zipfile"),
    *("pytest", "grader.sandbox.browser_worker"),
)
_COMPILED = "/tmp/module.pyc"


def main() -> None:
    prepare()
    for name in _MODULES:
        with suppress(ModuleNotFoundError):  # only a kit with suites has pytest
            importlib.import_module(name)
    warm_up()
    gc.collect()
    gc.freeze()


def _optimisation(module: str) -> int:
    """Libraries lose their docstrings, to save room. Our own code keeps its assertions too."""
    return 0 if module.partition(".")[0] == "grader" else 2


def compiled_library(library: Any) -> bytes:
    """Put bytecode in the place of each file that the judge imports beyond the snapshot.

    The judge itself cannot be in the snapshot, which has no place for msgspec's compiled code.
    """
    files, in_snapshot = archive.unpack(library.to_bytes()), set(sys.modules)
    importlib.import_module("grader.web.checker").import_lazy_modules()
    for name in sorted(sys.modules.keys() - in_snapshot):
        source = getattr(sys.modules[name], "__file__", None) or ""
        if source in files and source.endswith(".py"):
            py_compile.compile(source, _COMPILED, doraise=True, optimize=_optimisation(name))
            files[f"{source}c"] = Path(_COMPILED).read_bytes()
            del files[source]
    return archive.pack(files)
