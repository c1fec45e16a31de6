"""`grader review`: the pages in which staff mark by hand."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from grader.cli.marks import marker_option
from grader.cli.options import PATH, say

if TYPE_CHECKING:
    from grader.server.review.context import Desk


def _announce(desk: Desk, markers: list[str]) -> None:
    from grader.course.term.addresses import LOOPBACK

    say(f"Open {desk.link(desk.owner)}")
    say(f"That link marks as {desk.owner}, so keep it to yourself. Ctrl-C stops the server.")
    for marker in markers:
        say(f"For {marker}: {desk.link(marker)}")
    address = urlsplit(desk.address)
    if address.scheme == "http" and address.hostname not in LOOPBACK:
        say("These links are not encrypted, so others on the network could read them. The manual")
        say("says how to share the pages safely.")
    sys.stdout.flush()


@click.command()
@click.argument("out", metavar="OUT_DIR", type=PATH)
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Default: the one used last time."
)
@marker_option
@click.option(
    "--marker", "markers", metavar="NAME", multiple=True, help="Print a link for another marker."
)
@click.option("--hide-names", is_flag=True, help="Hide students' names from every marker.")
@click.option("--new-links", is_flag=True, help="Withdraw every earlier link.")
@click.option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here. Default: 127.0.0.1."
)
@click.option("--url", metavar="URL", help="The address that markers use, as through a proxy.")
def review(
    out: Path,
    port: int | None,
    marker: str,
    markers: tuple[str, ...],
    hide_names: bool,
    new_links: bool,
    host: str,
    url: str | None,
) -> None:
    """Mark by hand in a browser, alone or together.

    OUT_DIR is the --out of `grader grade`.
    """
    from grader.course.marking.edits import marker_name
    from grader.server.review.server import ServerOptions, serve

    others = [marker_name(name) for name in markers]
    options = ServerOptions(out, marker, others, host, port, url, hide_names, new_links)
    if serve(options, lambda desk: _announce(desk, others)):
        say("Every mark is saved, and grades.csv and the students' pages are up to date.")
    else:
        say(
            "Every mark is saved. Run `grader report` to bring grades.csv and the pages up to date."
        )
