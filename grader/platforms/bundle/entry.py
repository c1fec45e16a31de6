"""What `run_autograder` runs, from the unpacked bundle. Only staff see what it prints.

It uses no library but those in templates/grader-requirements.txt.
"""

from __future__ import annotations

import argparse
import os
import platform
import sys
from contextlib import closing
from pathlib import Path
from time import monotonic

from grader import intake
from grader.api import expected_files
from grader.bank import load_bank
from grader.execution.sandbox import backends
from grader.execution.sandbox.launch import Backend
from grader.judge.grading import Judge
from grader.model.errors import GraderError, InputError
from grader.model.plan import Plan
from grader.model.result import Isolation
from grader.platforms.bundle import manifest
from grader.platforms.bundle.results import results_json
from grader.report.escape import escape_controls
from grader.report.terminal import print_result
from grader.storage import digests
from grader.storage.files import write_atomically

_PRIVATE = ("results", "submission", "submission_metadata.json")


def _as_other_users(private: list[Path]) -> Backend:
    if sys.platform != "linux" or os.geteuid() != 0:
        raise GraderError(
            "student code could read the answers: it is not in the sandbox, and only root on "
            "Linux can run it as another user"
        )
    from grader.execution.sandbox.linux import ForkServer

    for path in filter(Path.exists, private):
        path.chmod(path.stat().st_mode & 0o700)
        if path.stat().st_mode & 0o077:  # some mounts ignore the call
            raise GraderError(f"{path} cannot be closed to other users")
    return ForkServer(False, (), apart=True)


def _judge(plan: Plan, isolation: Isolation, root: Path) -> Judge:
    private = [Path.cwd(), *(root / name for name in _PRIVATE), *root.glob("*.zip")]
    backend = _as_other_users(private) if isolation == "process" else None
    return Judge(plan, isolation, [str(path) for path in private], backend)


def _grade(root: Path, isolation: Isolation) -> None:
    started, out = monotonic(), root / "results" / "results.json"
    out.parent.mkdir(exist_ok=True)
    out.unlink(missing_ok=True)
    settings = manifest.read(Path())
    plan = load_bank(settings.bank)
    submission = intake.single(root / "submission", expected_files(plan))
    with closing(_judge(plan, isolation, root)) as judge:
        result = judge.grade(submission)
    if result.status == "grader_error":
        raise GraderError(result.error)
    record = {
        "isolation": isolation,
        "separate_user": isolation == "process",
        "grader": digests.grader_version(),
        "python": platform.python_version(),
    }
    seconds = monotonic() - started
    write_atomically(out, results_json(plan, result, settings.hidden, record, seconds))
    print(", ".join(f"{key}: {value}" for key, value in record.items()))
    print_result(result, staff=True)


def main() -> None:
    """After a fault there is no results.json: any that the format allows would hold a score."""
    parser = argparse.ArgumentParser(prog="run_autograder")
    parser.add_argument("root", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--check", action="store_true", help="only load the bank")
    parser.add_argument(
        "--isolation", choices=["sandbox", "process"], help="default: the strongest here"
    )
    arguments = parser.parse_args()
    try:
        if arguments.check:
            plan = load_bank(manifest.read(Path()).bank)
            print(f"The bank loads, with {manifest.contents(plan)}.")
        else:
            _grade(arguments.root, arguments.isolation or backends.strongest())
    except (InputError, GraderError, OSError) as error:
        if not arguments.check:
            print("The grader failed. This is not a zero: mend it, and rerun.", file=sys.stderr)
        print(escape_controls(str(error)), file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()
