"""What the judge tells a worker before its requests: the submission, and then what to load.

Orders go one way, from the judge to a worker on the same Python, so `marshal` can carry them.
"""

from __future__ import annotations

import marshal
import re
from binascii import crc32
from functools import lru_cache
from typing import Any, NamedTuple

from grader.source.recovery.older_python import RUNNING, Version
from grader.values.request import parse_call

_LONGEST_PACKED = 10_000  # characters of a request
_NO_OPTIONS = ',{"dict":[]},{"dict":[]}]'  # how the text of a call without keywords or options ends
_OTHER_TAG = re.compile(r'\{"(?!tuple"|dict")')  # marshal might not give such a value back exactly

# A plain call, ready to be made: its seed, the function's name, and its arguments marshalled.
PackedCall = tuple[int, str, bytes]


class Setup(NamedTuple):
    """One submission. A path is relative to the scratch folder, and uses "/"."""

    files: dict[str, bytes]  # by path: all that goes on disk
    folder: str  # the path of the working folder
    sources: dict[str, str]  # the student's code, by the name that reports give the file
    paths: dict[str, tuple[str, ...]]  # where each source and provided module can be imported
    provided: dict[str, str] = {}  # the course's code, by name
    cells: dict[str, list[int]] = {}  # for each notebook, the line on which each cell starts
    rules: dict[str, dict[str, Any]] = {}  # for each function, the arguments of `breaches`
    compiled: bytes = b""  # what an earlier worker made of the sources
    holds_code: bool = True  # or else it runs tests apart from the code, and only reads that
    compiled_tests: bytes = b""  # what an earlier such worker made of them
    python: Version = RUNNING  # the course's
    seed: int = 0  # of what its top level draws
    landmarks: dict[str, list[tuple[str, int, int]]] = {}  # of a file, where tests may run in it

    def encode(self) -> bytes:
        return marshal.dumps(tuple(self))

    @classmethod
    def decode(cls, payload: bytes) -> Setup:
        return cls(*marshal.loads(payload))


class WatchedHelper(NamedTuple):
    """A helper whose calls are recorded or answered."""

    file: str
    names: tuple[str, ...]  # its own, and the student's name for it if that differs
    parameters: tuple[str, ...] | None
    any_order: bool


class Correction(NamedTuple):
    """The right meaning for a name, which it is given as its file loads."""

    after: int  # the index of a top-level statement, or -1 for the start of the file
    line: int  # should that statement run on past this line, the name is put right there too
    name: str
    text: str  # an encoded value, or else code that defines the name
    is_code: bool


class SuiteOrder(NamedTuple):
    """Files of tests to collect. `grader.model.plan.Suite` explains the fields that it has too."""

    paths: tuple[str, ...]  # these two are from the working folder
    settings: str
    words: str
    is_forgiving: bool
    runs_scripts: bool
    trusted: tuple[str, ...]  # the files that the tests' process may run
    private: tuple[str, ...]  # the staff's files, which the student's side is not given
    under_test: tuple[str, ...]
    shared_modules: tuple[str, ...]  # the course's, which both sides import
    imports: tuple[str, ...]  # the other modules that the code under test uses
    names: dict[str, str]
    data_sources: tuple[str, ...] | None
    comparing: tuple[str, ...]
    far_libraries: tuple[str, ...]
    is_apart: bool = False
    are_students: bool = False  # the tests are, and the code is the staff's


def piece_index(key: int) -> int:
    """Number a piece of a suite's collection as if it were a statement of the student's file."""
    return -2 - key


class Load(NamedTuple):
    """An order to run a file's top level in a fresh namespace, or to get ready for a program."""

    file: str
    is_program: bool = False
    as_main: bool = False  # its `if __name__ == "__main__"` block runs too
    keeps_namespace: bool = False  # the file is not run again
    probe: str = ""  # a name to describe afterwards
    parameters: tuple[str, ...] = ()  # as the reference spells them
    skip: tuple[tuple[str, int], ...] = ()  # statements, each a file and an index in it
    sleep_limit: float | None = None  # seconds for one statement
    observers: tuple[str, ...] = ()  # these watch the load, and every step after it
    corrections: tuple[tuple[int, int, str, str, bool], ...] = ()  # the fields of a `Correction`
    forbids_for: str = ""  # the function whose forbidden calls are to be seen
    substitutes: bool = False  # the judge answers for the helpers
    prefetched: bytes = b""  # answers that the worker need not ask for
    suite: SuiteOrder | None = None  # its tests import the file, which is not loaded before
    helpers: dict[str, WatchedHelper] = {}

    def encode(self) -> bytes:
        helpers = {name: tuple(helper) for name, helper in self.helpers.items()}
        return marshal.dumps((*self[:-2], self.suite and tuple(self.suite), helpers))

    @classmethod
    def decode(cls, payload: bytes) -> Load:
        order = cls(*marshal.loads(payload))
        helpers = {name: WatchedHelper(*fields) for name, fields in order.helpers.items()}
        return order._replace(helpers=helpers, suite=order.suite and SuiteOrder(*order.suite))


@lru_cache(maxsize=10_000)  # every student gets the same requests
def _packed(request: str) -> PackedCall | str:
    is_plain = request.endswith(_NO_OPTIONS) and not _OTHER_TAG.search(request)
    call = parse_call(request) if is_plain else None
    if call is None:
        return request
    return crc32(request.encode()), call.name, marshal.dumps(call.args, 2)


def are_plain_calls(requests: list[str]) -> bool:
    return all(len(r) <= _LONGEST_PACKED and not isinstance(_packed(r), str) for r in requests)


def encode_cases(requests: list[str]) -> bytes:
    """Write requests for a worker. A plain call goes in a form that is far quicker to read."""
    return marshal.dumps([_packed(r) if len(r) <= _LONGEST_PACKED else r for r in requests], 2)


def decode_cases(payload: bytes) -> list[PackedCall | str]:
    cases: list[PackedCall | str] = marshal.loads(payload)
    return cases
