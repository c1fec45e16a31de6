"""Running one saved student again, to show a marker every case, as `grader explain` does.

It happens in a new process, because loading a bank runs staff code and the judge forks, neither
of which belongs among a server's threads.
"""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import closing, redirect_stdout
from pathlib import Path

from msgspec.structs import replace

from grader.api import expected_files
from grader.bank import load_bank
from grader.course.runs.selection import submission_of
from grader.judge.grading import Judge
from grader.model.errors import GraderError, InputError
from grader.model.result import Result, from_json, to_json
from grader.storage import digests
from grader.storage.files import found_from
from grader.storage.run_store import finished_run, read_result


def replay(out: Path, student: str) -> Result:
    """A result that holds every case. Raises InputError, with the reason, if there can be none."""
    done = subprocess.run(
        [sys.executable, "-m", __name__, out, student],
        cwd=Path(__file__).parents[3],  # so that no file of the course can shadow a module
        env=os.environ | {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"The submission could not be run again. {last_line}")
    return from_json(done.stdout, student)


def _grade_again(out: Path, student: str) -> Result:
    run, saved = finished_run(out), read_result(out, student)
    if not run.bank:
        raise InputError(f"{out} does not say where its bank is. Run `grader grade` again.")
    plan = load_bank(found_from(out, run.bank))
    submission = submission_of(out, student, expected_files(plan))
    classes = [found_from(out, path) for command in run.commands for path in command.paths]
    secret = [os.path.realpath(path) for path in (*classes, out)]
    with closing(Judge(plan, saved.isolation, secret)) as judge:
        result = judge.grade(submission, detail="every case")
    if result.status == "grader_error":
        raise GraderError(result.error)
    return replace(result, inputs=saved.inputs | digests.of_plan(plan))


def _main(out: str, student: str) -> None:
    try:
        with redirect_stdout(sys.stderr):  # staff code may print
            result = _grade_again(Path(out), student)
    except (InputError, GraderError) as error:
        sys.exit(" ".join(str(error).split()))
    sys.stdout.buffer.write(to_json(result))


if __name__ == "__main__":
    _main(*sys.argv[1:])
