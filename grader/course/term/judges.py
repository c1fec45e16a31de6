"""Where a server's grading happens: in processes on this machine, or on a Dask cluster."""

from __future__ import annotations

import platform
import threading
import zlib
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol
from uuid import uuid4

from grader.execution import process_pool
from grader.judge.grading import Judge
from grader.model.errors import GraderError, InputError
from grader.model.plan import Plan, to_json
from grader.model.result import Result
from grader.model.submission import Submission
from grader.platforms.cluster import node
from grader.platforms.cluster.job import ClusterRun
from grader.storage import digests

if TYPE_CHECKING:
    from grader.platforms.cluster.client import Cluster


class Judges(Protocol):
    """Any number of threads may call `grade` at once."""

    width: int  # how many submissions it takes to keep it busy

    def grade(self, plan: Plan, version: str, submission: Submission) -> Result:
        """Raises InputError or GraderError if nothing can be graded just now."""

    def close(self) -> None: ...


class _Packed(NamedTuple):
    run: ClusterRun
    plan: bytes


class LocalJudges:
    """This machine as a cluster's node: each thread keeps a process for each plan in use."""

    def __init__(self, jobs: int | None) -> None:
        self.width = jobs or max(2, process_pool.cores())  # so one endless loop holds up nobody
        self._packed: dict[str, _Packed] = {}  # by version

    def grade(self, plan: Plan, version: str, submission: Submission) -> Result:
        if version not in self._packed:
            python, grader = platform.python_version(), digests.grader_version()
            run = ClusterRun(uuid4().hex, python, grader, "sandbox")
            self._packed.setdefault(version, _Packed(run, zlib.compress(to_json(plan), 1)))
        run, packed = self._packed[version]
        kind, answer = node.grade(run, packed, submission)
        if kind == "unfit":
            raise GraderError(f"This machine {answer}")
        result: Result = Judge(plan).failed(submission, answer) if kind == "lost" else answer
        return result

    def close(self) -> None:
        for packed in list(self._packed.values()):
            node.release(packed.run.token)


class ClusterJudges:
    """Raises InputError if the scheduler cannot be used. One that is lost is sought again."""

    def __init__(self, address: str, jobs: int | None, first: Plan) -> None:
        self._address = address
        self._lock = threading.Lock()
        self._open: dict[str, tuple[Cluster[Any], ExitStack]] = {}  # by version
        self.width = jobs or 2 * self._cluster(first, "").threads
        self._drop("")

    def _cluster(self, plan: Plan, version: str) -> Cluster[Any]:
        from grader.platforms.cluster.client import connect

        with self._lock:
            if version not in self._open:
                stack = ExitStack()
                cluster = stack.enter_context(connect(self._address, plan, "sandbox"))
                self._open[version] = cluster, stack
            return self._open[version][0]

    def _drop(self, version: str) -> None:
        with self._lock:
            if version in self._open:
                self._open.pop(version)[1].close()

    def grade(self, plan: Plan, version: str, submission: Submission) -> Result:
        try:
            return self._cluster(plan, version).grade(None, submission)
        except (InputError, GraderError):
            self._drop(version)
            raise

    def close(self) -> None:
        for version in reversed(list(self._open)):
            self._drop(version)
