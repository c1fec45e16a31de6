"""`grader check`: one submission, in the terminal."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from grader import intake
from grader.api import expected_files
from grader.bank import load_bank
from grader.bank.kit import SUFFIX, kits_in
from grader.cli import options
from grader.cli.options import PATH
from grader.execution.sandbox import backends
from grader.intake import file_tree, names
from grader.judge.grading import Judge
from grader.model.errors import InputError
from grader.model.plan import Plan
from grader.model.result import Result, to_json
from grader.report import status as wording
from grader.report.terminal import print_result
from grader.storage.files import write_atomically

_CODE = (".py", ".ipynb")


def _kit_beside(file: Path | None) -> Path:
    for folder in (Path(), *([file.parent] if file else [])):
        if kits_in(folder):
            return folder
    raise InputError(
        f"There is no kit in this folder (a file that ends in {SUFFIX}). Go to the folder that "
        "holds it, or run: grader check KIT FILE"
    )


def _own_file(plan: Plan, bank: Path) -> Path:
    """Find the file that the assignment names, or else the likeliest one in this folder."""
    notebooks = any(Path().glob("*.ipynb"))
    if plan.file and not notebooks:
        for path in (Path(plan.file), bank / plan.file):
            if path.is_file():
                return path
    if not any(path.suffix.lower() in _CODE for path in Path().iterdir()):
        raise InputError(
            f"There is no {plan.file or 'Python file'} in this folder. Save your work here, or "
            "run: grader check KIT FILE"
        )
    return Path.cwd()


def _is_work(path: Path) -> bool:
    """Whether the only path given is the student's own, rather than a kit or a bank."""
    if path.is_dir():
        return not kits_in(path) and bool(kits_in(Path()))
    return names.is_code(path.name)


def _check_page_target(html: Path) -> None:
    if html.is_dir():
        raise InputError(f"--html {html} is a folder. Give a name such as report.html.")
    suffix = html.suffix.lower()
    is_other = suffix not in (".html", ".htm") and html.is_file() and html.stat().st_size > 0
    if is_other:
        with open(html, "rb") as file:
            is_other = not file.readline(100).startswith(b"<!doctype html>")
    if is_other or suffix in (*_CODE, ".json", ".yaml", ".yml"):
        raise InputError(f"--html {html} would replace that file. Give a name such as report.html.")


def _in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _add_to_summary(markdown: str) -> None:
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8", errors="backslashreplace") as page:
            page.write(markdown)


@contextmanager
def _refusals_on_github() -> Iterator[None]:
    """Otherwise the run's page would show only an exit status."""
    try:
        yield
    except InputError as error:
        if _in_actions():
            from grader.report import github

            markdown, annotation = github.refusal(str(error))
            _add_to_summary(markdown)
            print(annotation, file=sys.stderr)
        raise


def _tell_github(result: Result, file: Path, stream: object) -> None:
    from grader.report import github

    _add_to_summary(github.job_summary(result))
    path = (
        file / (result.origin.entry.partition("/")[2] or result.file or "")
        if file.is_dir()
        else file
    )
    root = os.environ.get("GITHUB_WORKSPACE") or "."
    inside = path.resolve().is_relative_to(Path(root).resolve())
    for line in github.annotations(
        result, Path(os.path.relpath(path, root) if inside else path).as_posix()
    ):
        print(line, file=stream)  # type: ignore[call-overload]


def _status(result: Result) -> int:
    if result.status == "grader_error":
        return 3
    states = map(wording.state, result.functions.values())
    return int(not wording.ran(result) or any(state in ("failed", "blamed") for state in states))


def _once(judge: Judge, file: Path, only: list[str], as_json: bool, html: Path | None) -> int:
    result = judge.grade(intake.single(file, expected_files(judge.plan)), only=only)
    if as_json:
        sys.stdout.flush()
        # A runner obeys "##[" anywhere in a line. The escape reads back as the same JSON.
        sys.stdout.buffer.write(to_json(result).replace(b"##[", b"##\\u005b"))
        sys.stdout.buffer.flush()
    else:
        print_result(result)
    if html:
        from grader.report.pages import student_page

        html.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(html, student_page(result))
        print(f"Open {html}", file=sys.stderr if as_json else sys.stdout)
    if _in_actions():
        _tell_github(result, file, sys.stderr if as_json else sys.stdout)
    return _status(result)


def _watch(judge: Judge, file: Path, only: list[str], as_json: bool, html: Path | None) -> None:
    from watchfiles import watch

    folder = file if file.is_dir() else file.parent

    def is_code(change: object, path: str) -> bool:
        return path.lower().endswith(_CODE) or os.path.basename(path) == file.name

    def run() -> None:
        if sys.stdout.isatty() and not as_json:
            click.clear()
        try:
            _once(judge, file, only, as_json, html)
        except InputError as error:  # some editors remove a file in order to save it
            options.say(str(error))
        print(f"\nWatching {file}. Save to check again, or press Ctrl-C.", file=sys.stderr)

    # The folder is watched, not the file, which an editor may replace. The first, empty, batch
    # comes once the watch is in place, so that a save during the first run is not missed.
    changes = watch(
        folder,
        watch_filter=is_code,
        recursive=file.is_dir(),
        yield_on_timeout=True,
        rust_timeout=200,
    )
    for round_, changed in enumerate(changes):
        if changed or not round_:
            run()


@click.command()
@click.argument("bank", metavar="[KIT]", type=PATH, required=False)
@click.argument("file", type=PATH, required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@options.only
@click.option("--html", type=PATH, metavar="FILE", help="Also write the report as a web page.")
@click.option("--watch", is_flag=True, help="Check again at every save.")
@_refusals_on_github()
def check(
    bank: Path | None,
    file: Path | None,
    as_json: bool,
    only: tuple[str, ...],
    html: Path | None,
    watch: bool,
) -> None:
    """Check one submission, and say what to fix first.

    KIT is a kit or a bank, and FILE is your file, folder or zip. In a folder that holds both, you
    can leave them out.
    """
    if bank and not file and _is_work(bank):
        bank, file = None, bank
    if html:
        _check_page_target(html)
    bank = bank or _kit_beside(file)
    plan = load_bank(bank)
    file = file or _own_file(plan, bank)
    if file_tree.at(file).kind == "file" and (kind := names.staff_kind(file.name)):
        raise InputError(f"{file}: this is {kind}, not Python code. Run: grader check KIT FILE")
    chosen = options.chosen(plan, only)
    with closing(Judge(plan, backends.strongest())) as judge:
        if watch:
            _watch(judge, file, chosen, as_json, html)
        else:
            sys.exit(_once(judge, file, chosen, as_json, html))
