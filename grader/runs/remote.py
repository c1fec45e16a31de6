"""A class graded on a cluster. Files are read, and results saved, on this machine alone."""

from __future__ import annotations

from collections.abc import Generator

from grader.cluster.client import Cluster
from grader.intake import Entry
from grader.runs.clerk import Clerk, Filed, Pending, Terms


def graded(
    cluster: Cluster[Pending], terms: Terms, entries: list[Entry], jobs: int | None
) -> Generator[Filed, None, None]:
    """`jobs` caps the submissions in flight."""
    clerk = Clerk(terms)
    for entry in entries:
        found = clerk.look_up(entry)
        if isinstance(found, Filed):
            yield found
        else:
            cluster.give(found, found.submission)
        yield from (clerk.file(*done) for done in cluster.finished(jobs and jobs - 1))
    yield from (clerk.file(*done) for done in cluster.finished(0))
