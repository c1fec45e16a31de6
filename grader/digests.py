"""Short digests of all that a mark depends on."""

from __future__ import annotations

import hashlib
import platform
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from grader import __version__
from grader.plan import Plan, to_json
from grader.submission import Submission


def _digest(*parts: bytes) -> str:
    state = hashlib.sha256()
    for part in parts:
        state.update(b"%d:" % len(part))
        state.update(part)
    return state.hexdigest()[:24]


@cache
def grader_version() -> str:
    """With a digest of the code, since installs from git can share a version number."""
    package = Path(__file__).parent
    files = [
        path
        for folder in ("judge", "worker", "sandbox", "intake", "report")
        for path in (package / folder).rglob("*.*")
    ]
    kept = sorted(
        (path.relative_to(package).as_posix(), path)
        for path in (*files, *package.glob("*.py"))
        if path.suffix in (".py", ".html", ".css", ".js")
    )
    code = (path.read_bytes().replace(b"\r\n", b"\n") for _, path in kept)
    return f"{__version__}+{_digest(*code)[:8]}"


def of_submission(submission: Submission) -> str:
    words = ascii((submission.main, submission.choice, submission.attention, [*submission.files]))
    return _digest(words.encode(), *submission.files.values())


def of_plan(plan: Plan) -> dict[str, str]:
    assert plan.staff is not None
    return {
        "bank": _digest(plan.staff.bank),
        "reference": of_submission(plan.staff.reference),
        "support": _digest(*(module.code.encode() for module in plan.modules)),
        "cases": _digest(to_json(replace(plan, staff=None, modules=()))),
        "python": platform.python_version(),
        "grader": grader_version(),
    }
