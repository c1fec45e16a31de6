"""Which files each worker of a suite is given, and where they lie.

The working folder stands for the top of the staff's layout, and the student's files take the
reference's place in it.
"""

from __future__ import annotations

import importlib.machinery
import posixpath
import sys
from functools import cache
from typing import NamedTuple

from grader.execution.sandbox.paths import import_path
from grader.execution.student_code import StudentCode
from grader.execution.worker.compiled import CompiledCode
from grader.execution.worker.orders import Setup, SuiteOrder
from grader.intake.source_scan import defined, searchable
from grader.model.errors import GraderError
from grader.model.plan import Suite

SETTINGS = ("pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_RUNNABLE = (".py", ".pyc", ".pyd", ".so", ".pth")
_NO_CODE = CompiledCode({}, {}, {}, {}, {}, []).encode()


class SuiteSetups(NamedTuple):
    """What a suite's workers are given. One that runs beside the code has no `tests`."""

    order: SuiteOrder
    code: Setup
    tests: Setup | None


@cache
def _is_a_library(name: str) -> bool:
    found = importlib.machinery.PathFinder.find_spec(name, [*import_path()])
    return name in sys.stdlib_module_names or found is not None


def _module_names(paths: list[str]) -> set[str]:
    return {part.removesuffix(".py") for path in paths for part in path.split("/")}


def _moved(setup: Setup, suite: Suite, provided: list[str]) -> Setup:
    """Put a submission where the reference lies, and the course's files where the staff's do."""
    if not (suite.home or suite.places):
        return setup
    top = setup.folder

    def moved(path: str) -> str:
        return posixpath.normpath(f"{top}/{suite.home}/{posixpath.relpath(path, top)}")

    files = {moved(path): data for path, data in setup.files.items()}
    paths = {name: tuple(map(moved, found)) for name, found in setup.paths.items()}
    for name in provided:
        for place in dict.fromkeys((name, suite.places.get(name, name))):
            if f"{top}/{name}" in setup.files:
                files.setdefault(f"{top}/{place}", setup.files[f"{top}/{name}"])
            if name in paths:
                paths[name] += (f"{top}/{place}",)
    return setup._replace(files=files, paths=paths)


def _with_files(setup: Setup, files: dict[str, bytes], kept: dict[str, bytes]) -> Setup:
    """Give a setup with `files`, and with those of the `kept` that they do not replace."""
    paths = {
        name: tuple(path for path in found if path not in files) or found
        for name, found in setup.paths.items()
    }
    others = {path: data for path, data in kept.items() if path not in files}
    return setup._replace(files=files | others, paths=paths)


def _order(suite: Suite, setup: Setup, code: StudentCode, staff: dict[str, bytes]) -> SuiteOrder:
    provided = [path for name in setup.provided for path in setup.paths[name]]
    shared = {name.partition("/")[0].removesuffix(".py") for name in setup.provided}
    imports = {
        ".".join(name.split(".")[:length])
        for name in (code.parsed.imports if code.parsed else ())
        for length in (1, 2, 3)
    }
    return SuiteOrder(
        paths=(suite.path, *suite.other_paths),
        settings=suite.settings,
        words=" ".join(suite.words),
        is_forgiving=suite.is_forgiving,
        runs_scripts=suite.runs_scripts,
        trusted=(*staff, *provided),
        private=tuple(path for path in staff if path not in provided),
        under_test=tuple(path for name in setup.sources for path in setup.paths[name]),
        shared_modules=tuple(sorted(shared - _module_names([suite.path, *suite.other_paths]))),
        imports=tuple(sorted(imports | shared)),
        names=suite.names,
        data_sources=suite.data_sources,
        comparing=suite.comparing,
        far_libraries=suite.far_libraries,
    )


def _for_tests(setup: Setup, suite: Suite, order: SuiteOrder, main: str) -> dict[str, bytes]:
    """Pick the submission's files that tests may read. None may set pytest up or hide a module."""
    taken = _module_names([posixpath.relpath(path, setup.folder) for path in order.trusted])
    asked = {posixpath.normpath(posixpath.join(setup.folder, suite.home, n)) for n in suite.modules}
    asked |= {setup.paths[main][0], *order.trusted}

    def is_harmless(path: str) -> bool:
        name = posixpath.basename(path)
        if path in asked or not name.lower().endswith(_RUNNABLE):
            return name not in SETTINGS or path in asked
        inside = posixpath.relpath(path, posixpath.dirname(setup.paths[main][0]))
        names = _module_names([inside]) - {".."}
        is_new = names.isdisjoint({*taken, "conftest"}) and not any(map(_is_a_library, names))
        return path in order.under_test and is_new and inside != "__init__.py"

    return {path: data for path, data in setup.files.items() if is_harmless(path)}


def _for_students_tests(suite: Suite, setup: Setup, order: SuiteOrder) -> SuiteSetups:
    """The tests are the student's, and the code that they test is the staff's."""
    paths = {name: f"{setup.folder}/{name}" for name in suite.under_test}
    own = {f"{setup.folder}/{name}": text.encode() for name, text in suite.files.items()}
    blanks = dict.fromkeys(paths.values(), b"")
    course = {path: setup.files[path] for name in setup.provided for path in setup.paths[name]}
    data = {p: d for p, d in setup.files.items() if not p.lower().endswith(_RUNNABLE)}
    code = Setup(
        files=data | course | {paths[n]: text.encode() for n, text in suite.under_test.items()},
        folder=setup.folder,
        sources={},
        paths={name: setup.paths[name] for name in setup.provided}
        | {name: (path,) for name, path in paths.items()},
        provided=setup.provided | suite.under_test,
        compiled=_NO_CODE,
    )
    conftests = (path for path in setup.files if path.endswith("/conftest.py"))
    order = order._replace(
        is_apart=True,
        are_students=True,
        trusted=(*own, *conftests),
        private=tuple(blanks),
        under_test=tuple(blanks),
        imports=tuple(sorted({*suite.modules, *order.shared_modules})),
    )
    tests = _with_files(setup, own | blanks, setup.files)._replace(holds_code=False)
    return SuiteSetups(order, code, tests)


def _require_no_work_replaced(suite: Suite, setup: Setup) -> None:
    """Give no mark where the tests would judge the staff's copy of a file that students write."""
    for name in suite.in_doubt:
        own, staff = searchable(setup.files.get(f"{setup.folder}/{name}", b"")), suite.files[name]
        if defined(own) & defined(staff) and own.split() != staff.split():
            raise GraderError(
                f"the tests would use the staff's {name} in place of the student's. If students "
                f'write it, give the bank a name with "file: {posixpath.basename(name)}". If it '
                "is the course's, list it under \"provide\". If it is the tests' own, rename it."
            )


def setups_for(suite: Suite, code: StudentCode, *, can_run_apart: bool) -> SuiteSetups:
    setup = _moved(code.setup(), suite, code.provided_names)
    _require_no_work_replaced(suite, setup)
    staff = {name: text.encode() for name, text in suite.files.items()} | suite.data
    staff = {f"{setup.folder}/{name}": data for name, data in staff.items()}
    order = _order(suite, setup, code, staff)
    if suite.under_test:
        return _for_students_tests(suite, setup, order)
    if suite.is_apart and can_run_apart:
        tests = _with_files(setup, staff, _for_tests(setup, suite, order, code.main))
        return SuiteSetups(order._replace(is_apart=True), setup, tests._replace(holds_code=False))
    steering = ("conftest.py", "pytest.py", "unittest.py")
    kept = {
        path: data
        for path, data in setup.files.items()
        if posixpath.basename(path) not in steering or path in order.trusted
    }
    return SuiteSetups(order, _with_files(setup, staff, kept), None)
