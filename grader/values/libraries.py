"""What to install when a bank needs a library that is absent."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable

DATA_SCIENCE = frozenset(
    (
        "numpy",
        "pandas",
        "matplotlib",
        "seaborn",
        "scipy",
        "sklearn",
        "networkx",
        "statsmodels",
        "datascience",
    )
)

# Libraries that are installed under another name than they are imported by.
_DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "PIL": "pillow",
    "cv2": "opencv-python",
    "bs4": "beautifulsoup4",
    "yaml": "pyyaml",
    "dateutil": "python-dateutil",
    "mpl_toolkits": "matplotlib",
    "pylab": "matplotlib",
}
_ABSENT = re.compile(r"No module named '(\w+)'")
# pandas imports these only when it needs them, and then has words of its own.
_OPTIONAL = re.compile(
    r"(matplotlib) is required for plotting"
    r"|Missing optional dependency '(\w+)'|`Import (\w+)` failed"
)


def absent_library(message: str) -> str | None:
    """Name the library whose absence an ImportError's message tells of, if it does."""
    found = _ABSENT.fullmatch(message) or _OPTIONAL.match(message)
    name = found[found.lastindex or 0] if found else None
    return None if name in sys.stdlib_module_names else name


def how_to_install(libraries: list[str]) -> str:
    """Give the command that installs these libraries where the grader will find them."""
    names = dict.fromkeys(_DISTRIBUTIONS.get(name, name) for name in libraries)
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"{python} -m pip install {' '.join(names)}"


def advice_on_import(message: str) -> str:
    """Say what to install, if an ImportError's message tells of an absent library."""
    name = absent_library(message)
    if name is None:
        return ""
    command = how_to_install([name])
    if name in _DISTRIBUTIONS or name in DATA_SCIENCE:
        return f"It needs {_DISTRIBUTIONS.get(name, name)}. Install it with: {command}"
    advice = f'It needs {name}. If that is a file of the course, list it under "provide".'
    return f"{advice} If it is a library, install it with: {command}"


def installed_among(libraries: Iterable[str]) -> tuple[str, ...]:
    """Pick out the data-science libraries, or parts of them, that this Python has."""
    known = (name for name in libraries if name.partition(".")[0] in DATA_SCIENCE)
    return tuple(sorted(name for name in known if not absent_among([name])))


def absent_among(libraries: Iterable[str]) -> list[str]:
    from importlib.util import find_spec

    tops = dict.fromkeys(name.partition(".")[0] for name in libraries)
    return [name for name in tops if name in DATA_SCIENCE and find_spec(name) is None]
