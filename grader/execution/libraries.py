"""Which libraries a worker is given ready imported, outside its limits of time and memory."""

from __future__ import annotations

import ast
import sys
import warnings
from collections.abc import Iterable
from functools import lru_cache

from grader.intake.source_text import read_text
from grader.model.plan import Plan
from grader.source.names import imported_modules

# Slow to import, and harmless. The importing is done unconfined, so a student's file can ask for
# these alone.
_LARGE = frozenset(
    (
        *("numpy", "pandas", "matplotlib", "matplotlib.pyplot", "seaborn", "networkx", "sympy"),
        *("pytest", "IPython.display", "PIL.Image", "statsmodels.api", "scipy", "sklearn"),
        *("scipy.integrate", "scipy.interpolate", "scipy.linalg", "scipy.optimize"),
        *("scipy.signal", "scipy.sparse", "scipy.spatial", "scipy.special", "scipy.stats"),
        *("sklearn.cluster", "sklearn.datasets", "sklearn.decomposition", "sklearn.ensemble"),
        *("sklearn.linear_model", "sklearn.metrics", "sklearn.model_selection", "sklearn.svm"),
        *("sklearn.naive_bayes", "sklearn.neighbors", "sklearn.pipeline", "sklearn.tree"),
        *("sklearn.preprocessing", "pandas.plotting._matplotlib", "tkinter"),
    )
)
_PLOTS = ("plot", "hist", "boxplot")  # pandas imports matplotlib only when these are used


def large_among(imports: Iterable[str]) -> set[str]:
    """Pick out the well-known large libraries that some imports need."""
    return set(_LARGE.intersection(part for name in imports for part in _with_packages(name)))


def _with_packages(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


@lru_cache(maxsize=256)
def _imports_of(name: str, source: bytes | str) -> list[str]:
    """List a file's imports. Only the course's own code may be parsed here, outside a worker."""
    code = source if isinstance(source, str) else read_text(name, source).code
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    imports = imported_modules(tree.body, with_members=True)
    if "pandas" in imports and any(getattr(node, "attr", "") in _PLOTS for node in ast.walk(tree)):
        imports += ["matplotlib.pyplot", "pandas.plotting._matplotlib"]
    return imports


def needed_by(plan: Plan) -> set[str]:
    """Give the libraries that the reference and the provided files import.

    Large ones that the bank's own code imports count too, since its arguments may be theirs.
    """
    files = plan.provided | (plan.staff.reference.files if plan.staff else {})
    own = {part.removesuffix(".py") for path in files for part in path.split("/")}
    known = own | sys.stdlib_module_names | {"grader", (plan.file or "").removesuffix(".py")}
    imports = [
        target
        for name, source in files.items()
        if name.endswith((".py", ".ipynb"))
        for target in _imports_of(name, source)
        if target.partition(".")[0] not in known
    ]
    tops = {target.partition(".")[0] for target in imports}
    imports += plan.libraries  # a kit has no reference to look at
    if plan.uses_pytest:
        tops.add("pytest")
    for module in plan.modules:
        imports += _imports_of(module.name, module.code)
    return tops | large_among(imports)
