"""A kit that is checked on a newer Python loses what the course's Python would not read."""

import sys

import pytest

from grader.source.statements import build

NEWER = {
    (3, 11): ["return n[*n]", "try: pass\n        except* OSError: pass"],
    (3, 12): ['return f"{n["a"]}"', "return f\"{'\\n'.join(n)}\"", "type Pair = tuple"],
    (3, 14): ['return t"{n}"'],
}


@pytest.mark.parametrize(("since", "line"), [(v, one) for v in NEWER for one in NEWER[v]])
def test_newer_syntax_costs_only_its_method_and_is_placed(since, line):
    code = f"class Box:\n    def old(self): pass\n    def new(self, n):\n        {line}\n"
    (error,) = build(code, "hw.py", (), python=(3, 10)).errors
    assert error.name == "Box.new"
    if sys.version_info >= since:
        assert (error.line, "our course uses Python 3.10" in error.message) == (4, True)
        assert not build(code, "hw.py", (), python=since).errors
