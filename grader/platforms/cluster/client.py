"""The command's side of a cluster: checking its nodes, and keeping them busy."""

from __future__ import annotations

import logging
import os
import platform
import queue
import re
import warnings
import zlib
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from time import monotonic, sleep
from typing import Any, Generic, TypeVar
from uuid import uuid4

from msgspec.structs import replace

from grader.judge.grading import Judge
from grader.model.errors import GraderError, InputError
from grader.model.plan import Plan, to_json
from grader.model.result import Isolation, Result
from grader.model.submission import Submission
from grader.platforms.cluster import node
from grader.platforms.cluster.job import ClusterRun
from grader.storage import digests

Tag = TypeVar("Tag")

PATIENCE = 5.0  # seconds for the scheduler to answer, and for a first node to appear
DESERTED = 60.0  # seconds for a node to come back, once all have gone

_SURVEY = 1.0  # seconds between looks at who is there
_AHEAD = 3  # submissions in flight for each thread, so that none waits for the network
_ADDRESS = re.compile(r"((tcp|tls)://)?(\[[0-9a-fA-F:.]+\]|[\w.-]+):(?P<port>\d{1,5})/?")
_CARRY_ON = "The results so far are saved, and the same command carries on from here."


class Cluster(Generic[Tag]):
    """Give it submissions, each with a tag of the caller's, and take their results."""

    def __init__(self, client: Any, address: str, plan: Plan, isolation: Isolation) -> None:
        self._client = client
        self._address = address
        self._plan = plan
        self._run = ClusterRun(
            uuid4().hex, platform.python_version(), digests.grader_version(), isolation
        )
        self._threads: dict[str, int] = {}  # by node
        self._surveyed = self._manned = monotonic()
        self._packed: Any = None
        self._flying: dict[Any, tuple[Tag, Submission]] = {}
        self._landed: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def await_nodes(self) -> None:
        deadline = monotonic() + PATIENCE
        while not self._survey():
            if monotonic() > deadline:
                raise InputError(
                    f"The scheduler at {self._address} has no workers. On each node, run: "
                    f"dask worker {self._address}"
                )
            sleep(0.1)

    def _survey(self) -> bool:
        """Check the nodes that are new. Gives whether there are any nodes."""
        with self._contact():
            threads = self._client.nthreads()
            if new := [name for name in threads if name not in self._threads]:
                run = tuple(self._run)
                answers = self._client.run(node.objection, run, workers=new, on_error="return")
                for name, answer in answers.items():
                    _admit(name, answer)
        self._threads, self._surveyed = threads, monotonic()
        self._manned = self._surveyed if threads else self._manned
        return bool(threads)

    @contextmanager
    def _contact(self) -> Iterator[None]:
        """Dask has no one error for a scheduler that has gone."""
        try:
            yield
        except (InputError, GraderError):
            raise
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise GraderError(f"the scheduler at {self._address} was lost. {_CARRY_ON}") from None

    @property
    def threads(self) -> int:
        return sum(self._threads.values())

    def give(self, tag: Tag, submission: Submission) -> None:
        self._send(tag, submission).add_done_callback(self._landed.put)

    def grade(self, tag: Tag, submission: Submission) -> Result:
        """Wait for one result. Several threads may do so at once."""
        return self._take(self._send(tag, submission))[1]

    def _send(self, tag: Tag, submission: Submission) -> Any:
        with self._contact():
            submit = self._client.submit
            if self._packed is None:
                self._packed = submit(node.hold, zlib.compress(to_json(self._plan), 1), pure=False)
            future = submit(node.grade, tuple(self._run), self._packed, submission, pure=False)
            self._flying[future] = tag, submission
            return future

    def finished(self, room: int | None = None) -> Iterator[tuple[Tag, Result]]:
        """Results that are ready, and more until at most `room` are in flight.

        By default that leaves room for one more, and the nodes enough to do.
        """
        while self._flying:
            most = _AHEAD * self.threads if room is None else room
            if len(self._flying) <= most and self._landed.empty():
                return
            with suppress(queue.Empty):
                yield self._take(self._landed.get(timeout=_SURVEY))
            is_empty = monotonic() - self._surveyed >= _SURVEY and not self._survey()
            if is_empty and monotonic() - self._manned > DESERTED:
                raise GraderError(f"every worker has left {self._address}. {_CARRY_ON}")

    def _take(self, future: Any) -> tuple[Tag, Result]:
        from distributed import KilledWorker

        tag, submission = self._flying.pop(future)
        with self._contact():
            try:
                kind, answer = future.result()
            except KilledWorker:
                kind, answer = "lost", "one node after another died while grading it"
            except (ImportError, AttributeError, TypeError, RuntimeError) as error:
                self._survey()  # which names the node, if it is a node that lacks the grader
                cause = str(error).partition(". ")[0]
                raise InputError(
                    f"The cluster cannot run this grader ({cause}). Install the same one on the "
                    "scheduler and on every node."
                ) from None
            if kind == "unfit":
                for name in self._client.who_has([future]).get(future.key) or ["that was asked"]:
                    _admit(name, answer)
        if kind == "lost":
            failed = Judge(self._plan, "process").failed(submission, answer)
            return tag, replace(failed, isolation=self._run.isolation)
        return tag, answer

    def release(self) -> None:
        """If this fails, the scheduler drops our tasks itself, and idle jobs end."""
        if self._packed is not None and self._client.status == "running":
            with suppress(Exception):
                self._client.cancel([*self._flying, self._packed])
                self._client.run(
                    node.release, self._run.token, on_error="ignore", callback_timeout=PATIENCE
                )


def _admit(name: str, answer: object) -> None:
    if isinstance(answer, OSError):  # it has just gone; and each job checks for itself
        return
    if isinstance(answer, BaseException):
        answer = f"cannot run this grader ({answer}). Install the same one there."
    if answer:
        raise InputError(f"The node {name} {answer}")


def _security(distributed: Any, address: str) -> Any:
    """Checked here, since a client that fails on it hangs for a while as it is thrown away."""
    setting = "Dask's configuration (distributed.comm.tls)"
    try:
        security = distributed.Security()
        has_tls = security.get_connection_args("client")["ssl_context"] is not None
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"The certificates in {setting} cannot be used: {error}.") from None
    if address.startswith("tls:") and not has_tls:
        raise InputError(f"{address} needs certificates. Name yours in {setting}.")
    if security.require_encryption and not address.startswith("tls:"):
        raise InputError(f"{address}: {setting} requires an address that begins with tls://.")
    return security


def _reach(distributed: Any, address: str) -> Any:
    security = _security(distributed, address)
    try:
        return distributed.Client(
            address, timeout=PATIENCE, security=security, set_as_default=False, name="grader"
        )
    except Exception as error:
        cause = str(error.__cause__ or error).rpartition(">: ")[2].rstrip(".")
        advice = "Check that `dask scheduler` is running there, and that its port is open to you."
        if address.startswith("tls:"):
            advice += " Its certificate and yours must come from the same authority."
        raise InputError(
            f"The scheduler at {address} cannot be reached ({cause or 'no answer'}). {advice}"
        ) from None


@contextmanager
def connect(address: str, plan: Plan, isolation: Isolation) -> Iterator[Cluster[Any]]:
    """A cluster that has at least one node, and none that is unfit."""
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match["port"]) < 1 << 16:
        raise InputError(f'--scheduler: "{address}" is not an address such as tls://head:8786.')
    try:
        import dask
        import distributed
    except ImportError as error:
        raise InputError(
            f"--scheduler needs Dask, which is not installed ({error}). In the grader's own "
            'folder, run: pip install ".[cluster]"'
        ) from None
    with ExitStack() as stack:
        # Dask logs tracebacks for faults that are put into words here.
        if not os.environ.get("GRADER_DEBUG"):
            stack.callback(logging.disable, logging.root.manager.disable)
            logging.disable()
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="distributed")
        stack.enter_context(dask.config.set({"distributed.comm.timeouts.connect": PATIENCE}))
        client = _reach(distributed, address)
        stack.callback(_close, client)
        cluster: Cluster[Any] = Cluster(client, address, plan, isolation)
        stack.callback(cluster.release)
        cluster.await_nodes()
        yield cluster


def _close(client: Any) -> None:
    with suppress(Exception):
        client.close(timeout=PATIENCE)
