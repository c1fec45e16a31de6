"""The Python that the page holds: the judge, and the libraries that it imports.

They are copied from this installation, so the page runs the very code that the terminal runs.
"""

from __future__ import annotations

import importlib.metadata
import importlib.util
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

from grader.execution.sandbox.paths import PACKAGE
from grader.platforms.web.runtime import PYTHON, Runtime

_SITE = f"/lib/python{PYTHON}/site-packages"
# An installed grader also holds a sample course with its solutions, so each folder is named.
_OWN_FOLDERS = (
    *("values", "source", "model", "storage", "intake", "execution", "judge", "report", "api"),
    "platforms/web",
)
_FOR_THE_JUDGE: dict[str, tuple[str, ...]] = {  # the modules of each distribution
    "beautifulsoup4": ("bs4",),
    "Jinja2": ("jinja2",),
    "MarkupSafe": ("markupsafe",),
    "platformdirs": ("platformdirs",),
    "Pygments": ("pygments",),
    "soupsieve": ("soupsieve",),
    "typing_extensions": ("typing_extensions",),
}
_FOR_SUITES: dict[str, tuple[str, ...]] = {
    "iniconfig": ("iniconfig",),
    "packaging": ("packaging",),
    "pluggy": ("pluggy",),
    "pytest": ("pytest", "_pytest", "py"),
}
# Most of Pygments is for other languages and outputs, so these folders keep only these files.
_THINNED = ("lexers", "formatters", "styles")
_KEPT = ("__init__", "_mapping", "python", "diff", "terminal", "default")
_BESIDE_TOO = ("__init__", "faults", "handles")
_COPIED = (".py", ".html", ".css")


def _distributions(with_pytest: bool) -> dict[str, tuple[str, ...]]:
    return _FOR_THE_JUDGE | _FOR_SUITES if with_pytest else _FOR_THE_JUDGE


def _files_in(folder: Path, top: Path) -> Iterator[tuple[str, bytes]]:
    for path in folder.rglob("*"):
        is_needless = path.parent.name in _THINNED and path.stem not in _KEPT
        if path.suffix in _COPIED and not is_needless:
            yield path.relative_to(top).as_posix(), path.read_bytes()


def _installed(module: str) -> Iterator[tuple[str, bytes]]:
    spec = importlib.util.find_spec(module)
    assert spec is not None and spec.origin is not None
    path = Path(spec.origin)
    if spec.submodule_search_locations:
        yield from _files_in(path.parent, path.parent.parent)
    else:
        yield path.name, path.read_bytes()


def _is_for_two_workers(path: str) -> bool:
    """The page runs a suite beside the code, and so needs little of the boundary."""
    return "/apart/" in path and Path(path).stem not in _BESIDE_TOO


def library_files(runtime: Runtime, *, with_pytest: bool) -> dict[str, bytes]:
    """Give each file by its path in the page's Python."""
    package = Path(PACKAGE)
    files = {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for pattern in ("*.py", "bank/*.py", "platforms/*.py")  # without their subfolders
        for path in package.glob(pattern)
    }
    for name in _OWN_FOLDERS:
        files.update(_files_in(package / name, package.parent))
    files = {path: data for path, data in files.items() if not _is_for_two_workers(path)}
    for name, modules in _distributions(with_pytest).items():
        version = importlib.metadata.version(name)  # some libraries look up their own
        metadata = f"Name: {name}\nVersion: {version}\n"
        files[f"{name}-{version}.dist-info/METADATA"] = metadata.encode()
        for module in modules:
            files.update(_installed(module))
    with zipfile.ZipFile(io.BytesIO(runtime.msgspec)) as wheel:
        files |= {
            name: wheel.read(name) for name in wheel.namelist() if name.endswith((".py", ".so"))
        }
    return {f"{_SITE}/{path}": data for path, data in files.items()}


def licences(*, with_pytest: bool) -> dict[str, str]:
    """Give the licence of each library in the page, by the library's name."""
    found = {}
    for name in sorted([*_distributions(with_pytest), "msgspec"], key=str.lower):
        files = importlib.metadata.files(name) or []
        notices = [file for file in files if file.name.upper().startswith(("LICEN", "COPYING"))]
        found[name] = "\n".join(file.read_text("utf-8") for file in notices)
    return found
