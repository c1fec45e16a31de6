"""`nose.tools`, which nbgrader's own examples use, and which no longer runs on Python 3.12."""

from __future__ import annotations

import re
import sys
from types import ModuleType


def _ok(condition: object, msg: object = None) -> None:
    if not condition:
        raise AssertionError(msg)


def install() -> None:
    """Make it importable. Its assertions are unittest's, under other names."""
    from unittest import TestCase

    case, tools, package = TestCase(), ModuleType("nose.tools"), ModuleType("nose")
    names = vars(tools)
    for method in filter(re.compile("assert[A-Za-z]+$").match, dir(case)):
        names[re.sub("[A-Z]", r"_\g<0>", method).lower()] = getattr(case, method)
    for name in ("equal", "not_equal", "almost_equal", "not_almost_equal"):
        names[f"assert_{name}s"] = names[f"assert_{name}"]
    names.update(ok_=_ok, eq_=case.assertEqual, assert_raises_regexp=case.assertRaisesRegex)
    vars(package).update(tools=tools, __path__=[])
    sys.modules.update({"nose": package, "nose.tools": tools})
