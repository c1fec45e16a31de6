"""`grader submit`: handing in from a terminal."""

from __future__ import annotations

import json
import sys
from contextlib import nullcontext, redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from grader.cli.options import PATH, say
from grader.model.errors import InputError
from grader.model.result import Result
from grader.values.english import count

if TYPE_CHECKING:
    from grader.server.handin.client import Connection, Taken


def _hand_in(server: Connection, name: str, files: dict[str, bytes], **fields: str) -> Taken:
    from grader.server.handin.client import LateWork

    try:
        return server.hand_in(name, files, **fields)
    except LateWork as cost:
        if str(cost) == fields.get("agreed"):
            raise
        say(str(cost))
        if sys.stdin.isatty() and not _agrees():
            raise InputError("Nothing was handed in.") from None
        return _hand_in(server, name, files, **(fields | {"agreed": str(cost)}))


def _agrees() -> bool:
    try:
        return click.confirm("Hand it in?", err=True)
    except click.Abort:
        return False


def _print_receipt(receipt: dict[str, Any]) -> None:
    time = msgspec.convert(receipt["time"], datetime).astimezone()
    done = "Checked, and not handed in," if receipt["is_check"] else "Handed in"
    say(f"{done} at {time:%Y-%m-%d %H:%M:%S %Z}:")
    for file in receipt["files"]:
        say(f"  {file['name']} ({count(file['size'], 'byte')})")
    if not receipt["is_check"]:
        say(f"Receipt {receipt['id']}, with digest {receipt['digest']}")
    sys.stdout.flush()


def _wait(server: Connection, taken: Taken) -> Any:
    """The work is taken whatever happens here, so nothing here may look like a refusal."""
    try:
        if (place := server.place(taken)) > 1:
            say(f"You are number {place} in the queue. Ctrl-C stops waiting, and loses nothing.")
        return server.result(taken)
    except (InputError, KeyboardInterrupt) as error:
        say(f"{error} The report will be at {server.address}{taken.page}".strip())
        return None


@click.command()
@click.argument("link")
@click.argument("assignment")
@click.argument("paths", metavar="FILE...", type=PATH, nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the receipt and result as JSON.")
@click.option("--no-wait", is_flag=True, help="Do not wait for the report.")
@click.option("--check", is_flag=True, help="Run the visible cases, and hand nothing in.")
def submit(
    link: str, assignment: str, paths: tuple[Path, ...], as_json: bool, no_wait: bool, check: bool
) -> None:
    """Hand in your work, and see its report.

    LINK is your own, from the course's staff. A FILE may be a folder or a zip.
    """
    from grader.report.terminal import print_result
    from grader.server.handin.client import Connection, files_at

    server, files = Connection(link), files_at(list(paths))
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        flags = {name: "1" for name, is_set in (("check", check), ("no_wait", no_wait)) if is_set}
        taken = _hand_in(server, assignment, files, **flags)
        _print_receipt(taken.receipt)
        result = None if no_wait else _wait(server, taken)
    if as_json:
        # A runner obeys "##[" anywhere in a line. The escape reads back as the same JSON.
        text = json.dumps({"receipt": taken.receipt, "result": result}, indent=1)
        print(text.replace("##[", "##\\u005b"))
    elif result:
        say()
        print_result(msgspec.json.decode(json.dumps(result), type=Result))
