"""A group for each test of an autograder that uses gradescope-utils."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from grader.bank.authoring.draft import path_from
from grader.bank.authoring.moving_in.assignment import as_yaml_points, points_of, text_of
from grader.execution.suites import ListedTest

_RUNNERS_VISIBILITY = re.compile(r"""JSONTestRunner\([^)]*?\bvisibility *= *["'](\w+)""")


def _runner(tests: Sequence[Path]) -> Path | None:
    folders = (folder for path in tests for folder in path.absolute().parents[:2])
    return next((f / "run_tests.py" for f in folders if (f / "run_tests.py").is_file()), None)


def _title(test: ListedTest) -> str:
    return " ".join(f"{test.number} {test.title or test.name.rpartition('::')[2]}".split())


def groups_for(
    listed: Sequence[tuple[Path, ListedTest]], bank: Path, to_do: list[str], made_from: list[Path]
) -> list[dict[str, Any]]:
    """The groups are in the order in which the tests have always run, as one may need another."""
    runner = _runner([path for path, _ in listed])
    usual = _RUNNERS_VISIBILITY.search(text_of(runner)) if runner else None
    made_from += [runner] if runner and usual else []
    if runner and "post_processor" in text_of(runner):
        to_do.append(f"{runner.name}: what its post_processor does to the marks is left out.")
    groups: dict[str, dict[str, Any]] = {}
    for path, test in listed:
        where = f"{path.name}::{test.name}"
        visibility = test.visibility or (usual[1] if usual else "visible")
        name = _title(test)
        name = f"{name} ({where})" if name in groups else name
        points = points_of(test.weight, where) if test.weight else Fraction()
        suite = f"{path_from(bank, path)}::{test.name}"
        groups[name] = {"name": name, "points": as_yaml_points(points), "suite": suite}
        if visibility != "visible":
            groups[name]["hidden"] = True
        if test.in_place_of_errors:  # a kit would show the very answers that its errors hide
            groups[name] |= {"hidden": True, "hint": test.in_place_of_errors}
        if visibility.startswith("after_"):
            to_do.append(f'{where}: it is hidden. Take out "hidden" to show it {visibility}.')
    return [*groups.values()]
