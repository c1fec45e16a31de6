"""A class graded on a cluster. Files are read, and results saved, on this machine alone."""

from __future__ import annotations

from collections.abc import Generator

from grader.cluster.client import Cluster
from grader.intake import Entry
from grader.runs.incremental import CachedGrader, Pending, RunSettings, SavedResult


def graded(
    cluster: Cluster[Pending], terms: RunSettings, entries: list[Entry], jobs: int | None
) -> Generator[SavedResult, None, None]:
    """`jobs` caps the submissions in flight."""
    clerk = CachedGrader(terms)
    for entry in entries:
        found = clerk.look_up(entry)
        if isinstance(found, SavedResult):
            yield found
        else:
            cluster.give(found, found.submission)
        yield from (clerk.file(*done) for done in cluster.finished(jobs and jobs - 1))
    yield from (clerk.file(*done) for done in cluster.finished(0))
