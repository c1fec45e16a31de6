"""A suite that runs apart from the code passes and fails just the tests that plain pytest does."""

import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, judge_of

from grader import Submission

BANK = """
format: 1
reference: {0}.py
provide: [course.py]
limits: {{cpu: 5s, wall: 10s}}
functions:
  {0}:
    groups: [{{name: All, points: 1, credit: proportional, suite: {0}_test.py}}]
"""


def with_slips(code):
    return re.sub(r"(?m)^( *).*  # slip: (.*)$", r"\1\2", code)


def under_pytest(folder, name):
    """Whether each test passes, in order."""
    command = [sys.executable, "-m", "pytest", "-v", "--tb=no", "-p", "no:cacheprovider"]
    done = subprocess.run([*command, f"{name}_test.py"], cwd=folder, capture_output=True, text=True)
    found = re.findall(r"(?m)^\w+\.py::(.+?) (PASSED|XFAIL|FAILED|ERROR)", done.stdout)
    return {test: ending in ("PASSED", "XFAIL") for test, ending in found}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["work", "tables"])
def test_right_and_wrong_code_fare_as_under_pytest(tmp_path, name):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "suites", tmp_path / "course")
    (folder / "bank.yaml").write_text(BANK.format(name))
    file = folder / f"{name}.py"
    right = file.read_text()
    with judge_of(folder / "bank.yaml") as judge:
        for code in (right, with_slips(right)):
            file.write_text(code)
            theirs = under_pytest(folder, name)
            work = Submission(student="ada", files={file.name: code.encode()}, main=file.name)
            result = judge.grade(work, detail="every case")
            assert result.status == "graded", result.error
            (group,) = result.functions[name].groups
            failed = {case.message.split()[0] for case in group.cases if case.verdict != "passed"}
            assert failed == {test for test, has_passed in theirs.items() if not has_passed}
            assert (group.total, bool(failed)) == (len(theirs), code != right)
