"""`grader kit`: what students get."""

from __future__ import annotations

from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.api.self_check import require_sound_reference
from grader.bank.compiler import Compiled, compile_bank
from grader.bank.kit import SUFFIX, read_kit
from grader.bank.kit_export import kit_files, suite_files
from grader.cli import options
from grader.cli.options import PATH, say
from grader.model.errors import InputError
from grader.model.plan import mark
from grader.storage.files import write_atomically, zipped

if TYPE_CHECKING:
    from grader.platforms.web.page import WebPage

_PAGE = "check.html"


def _refuse_to_replace(out: Path, files: dict[str, bytes]) -> None:
    """Raise InputError if the kit would replace a file in a folder that is not this kit's."""
    if any((out / name).exists() for name in files if name.endswith(SUFFIX)):
        return
    for name, data in files.items():
        path = out / name
        if path.exists() and (path.is_dir() or path.read_bytes() != data):
            raise InputError(
                f"{path}: this is not from an earlier kit, and would be lost. Use another --out."
            )


def _held_by_earlier_kit(out: Path) -> dict[str, bytes]:
    """Give the files whose content the folder's kit records. It records no handout."""
    try:
        plan = read_kit(out)
    except InputError:
        return {}
    suites = [suite for function in plan.functions.values() for suite in function.suites.values()]
    files = [suite_files(suite, plan.file) for suite in suites]
    return plan.provided | {name: data for of_one in files for name, data in of_one.items()}


def _keep_copies(out: Path, files: dict[str, bytes]) -> None:
    """Copy each file that is about to be replaced, unless it is known to be an earlier kit's."""
    earlier = _held_by_earlier_kit(out)
    for name, data in files.items():
        path = copy = out / name
        if name.endswith(SUFFIX) or not path.is_file():
            continue
        old = path.read_bytes()
        if old in (data, earlier.get(name)) or _is_page(path):
            continue
        while copy.exists():
            copy = copy.with_name(f"{copy.name}.old")
        write_atomically(copy, old)
        say(f"Kept the earlier {path} as {copy.name}. Remove it before you share this.")


def _is_page(path: Path) -> bool:
    """Say whether a file is a page that `--web` wrote."""
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return b'<meta name="generator" content="grader">' in file.read(200)


def _web_page(
    compiled: Compiled, course: dict[str, bytes], starters: dict[str, bytes], runtime: Path | None
) -> WebPage:
    from grader.platforms.web.page import KitFiles, build_page
    from grader.platforms.web.runtime import get_runtime

    if _PAGE in course | starters:
        raise InputError(f"{compiled.path}: the kit has a {_PAGE} of its own. Rename that file.")
    handout = Path(compiled.bank.handout).name if compiled.bank.handout else None
    return build_page(compiled.plan, KitFiles(course, starters, handout), get_runtime(runtime))


def _describe_page(page: WebPage) -> None:
    """Tell staff what the page cannot check, before a student finds out."""
    say(
        f"Or they open {_PAGE} in a browser. It has {len(page.html) / 1e6:.1f} MB, and works alone."
    )
    if page.not_rehearsed:
        say(
            f"The reference was not tried in the page, because {page.not_rehearsed}. So it is not "
            "known which groups a browser leaves unchecked, and the page may start slowly. "
            "Install Node.js 20 or later, and write the kit again."
        )
    elif not page.unsettled:
        say("The reference passes in the page wherever it passes with the kit.")
    else:
        say("A browser cannot settle these, so the page leaves them unchecked:")
        for found in page.unsettled:
            say(f"  {': '.join(filter(None, (found.function, found.part)))}. {found.reason}")


@click.command()
@options.bank
@click.option("--out", type=PATH, required=True, help="A folder, or a name that ends in .zip.")
@click.option("--web", is_flag=True, help="Add check.html, which checks work in a browser.")
@click.option("--runtime", type=PATH, metavar="DIR", help="For --web: your own copy of Pyodide.")
def kit(bank: Path, out: Path, web: bool, runtime: Path | None) -> None:
    """Write the students' kit: handout, starter and visible cases."""
    if runtime and not web:
        raise InputError("--runtime is for the page that --web writes. Add --web.")
    compiled = compile_bank(bank)
    require_sound_reference(compiled.plan)
    course, starters = kit_files(compiled)
    page = _web_page(compiled, course, starters, runtime) if web else None
    if page:
        course = course | {_PAGE: page.html}
    if out.suffix.lower() == ".zip":
        options.check_zip_target(out, "a kit", SUFFIX)
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out, zipped((course | starters).items()))
    elif out.is_file():
        raise InputError(f"{out}: this is a file. Give a folder, or a name that ends in .zip.")
    else:
        _refuse_to_replace(out, course)
        _keep_copies(out, course)
        for name, data in (course | starters).items():
            path = out / name
            if name in starters and path.exists() and path.read_bytes() != data:
                say(
                    f"Kept {path}, which differs from the starter. Remove it before you share this."
                )
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data)
    groups = [group for function in compiled.plan.functions.values() for group in function.groups]
    hidden = mark(sum((g.points for g in groups if g.hidden and not g.extra), Fraction()))
    say(f"Wrote {out}: {', '.join(course | starters)}.")
    say(f"{hidden} of {compiled.plan.max_score} points are in hidden groups, which it leaves out.")
    say("In that folder, students run: grader check")
    if page:
        _describe_page(page)
    elif _is_page(out / _PAGE):
        say(f"{out / _PAGE} still holds the earlier kit. Add --web to renew it, or remove it.")
