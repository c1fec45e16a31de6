"""What to install when a bank needs a library that is absent."""

from __future__ import annotations

import re
import sys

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
