"""`grader serve`: the site at which students hand in, and staff mark."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from grader.cli import options
from grader.cli.options import say


@click.command()
@options.course
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Default: the one used last time, or 8000.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
@options.jobs
def serve(course: Path, port: int | None, scheduler: str | None, jobs: int | None) -> None:
    """Take students' work, grade it, and serve the staff's pages.

    It listens on 127.0.0.1. Students reach it through an HTTPS proxy.
    """
    from grader.server.handin import server

    def announce(link: str, port: int) -> None:
        say(f"Open {link}")
        say("That link is the instructor's, so keep it to yourself.")
        say(f"For the students' links, run: grader links {course}")
        say(f"Listening on 127.0.0.1, port {port}. Ctrl-C stops the server.")
        sys.stdout.flush()

    server.serve(course, port, scheduler, jobs, announce)
    say("Everything is saved. What was still in the queue is graded at the next start.")
