"""`grader init`: a course folder that holds the shipped assignments."""

from __future__ import annotations

from pathlib import Path

import click

import grader
from grader.cli.options import PATH, say
from grader.model.errors import InputError

_PARTS = ("handouts", "reference", "submissions", "testcases")
_TEMPLATES = {
    "README.md": "README.md",
    "course.yaml": "course.yaml",
    "roster.csv": "roster.csv",
    ".gitignore": "gitignore",
    ".github/workflows/verify.yml": "verify.yml",
}


def _files() -> dict[str, Path]:
    package = Path(grader.__file__).parent
    # A wheel holds a copy. An editable install has the checkout's own.
    course = package / "_course" if (package / "_course").is_dir() else package.parent
    found = {
        path.relative_to(course).as_posix(): path
        for part in _PARTS
        for path in sorted((course / part).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    return found | {name: package / "cli" / "templates" / own for name, own in _TEMPLATES.items()}


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
def init(folder: Path) -> None:
    """Make a course folder that holds the example assignments."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file, and a course needs a folder.")
    for name, source in _files().items():
        path, data = folder / name, source.read_bytes()
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        elif path.is_dir() or path.read_bytes() != data:
            say(f"Kept your own {path}.")
    say(f"{folder} holds the example assignments. In it, try:")
    say("  grader grade testcases/sudoku.yaml submissions/sudoku")
    say("  grader serve course.yaml")
