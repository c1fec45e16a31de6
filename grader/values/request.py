"""What a worker is asked to run: a call, a scenario of steps, a program, a test or a traced call.

A request crosses to a worker, and is stored in a kit, as the codec's text of
`[name, args, kwargs, options]`. Only this module knows that layout. Workers import it, so it uses
the standard library alone.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from grader.values import render
from grader.values.codec import TAKE, Encoder, Unusable, decode, dumps, encode
from grader.values.limits import MAX_PACKED

# What a helper answered: its "value" and "changed" arguments, or what it "raises" and "message".
# A value that is more than plain data is also given as an "object"; with "like_own" it is to take
# the types that the student's own helper returns. See `grader.execution.worker.substitutes`.
HelperAnswer = dict[str, Any]
AS_RECORDED = -1  # in `TracedCall.forces`: a run in which no answer is replaced
_LONG_INPUT = 300_000  # characters


@dataclass(frozen=True)
class CaseNames:
    """The names that a case's own Python source may use."""

    uses: tuple[str, ...] = ()  # taken from the student's file
    setup: str = ""  # statements that define the rest


@dataclass(frozen=True, kw_only=True)
class _Request:
    """What any kind of request may ask for besides the code to run."""

    input: str | None = None  # what is typed; None where nobody is there to type
    player: str = ""  # the bank's hook that types, in the judge, once `input` has run out
    stops_at_last_line: bool = False  # the case ends if the code then asks for another
    files: dict[str, str] = field(default_factory=dict)  # put in the working folder first
    writes: tuple[str, ...] = ()  # files to read back afterwards
    take: int = TAKE  # items to draw from a returned iterator
    new_object: bool | Literal["shallow"] = False  # report parts shared with an argument
    observers: tuple[str, ...] = ()  # what the worker measures meanwhile, such as "depth"
    seed: int | None = None  # randomness is seeded from the whole text, so this changes the draws

    def _options(self) -> dict[str, Any]:
        """Keep this order: the text seeds the case, so other text would draw other numbers."""
        options: dict[str, Any] = {}
        if self.input is not None:
            options["input"] = self.input
        if self.files or self.writes:
            options["files"] = self.files
            options["writes"] = list(self.writes)
        if self.take != TAKE:
            options["take"] = self.take
        if self.new_object:
            options["new"] = self.new_object
        options.update(dict.fromkeys(self.observers, True))
        if self.seed is not None:
            options["seed"] = self.seed
        if self.player or self.stops_at_last_line:
            options["dialogue"] = [self.player, self.stops_at_last_line]
        return options


@dataclass(frozen=True)
class Call(_Request):
    """A plain call of a graded function. An argument that is `Code` is worked out in the worker."""

    name: str
    args: list[Any] = field(default_factory=list)
    kwargs: dict[str, Any] = field(default_factory=dict)
    names: CaseNames | None = None  # None unless an argument is `Code`

    @property
    def values(self) -> list[Any]:
        """Every argument, the positional ones first."""
        return [*self.args, *self.kwargs.values()]

    def source(self) -> str:
        return render.invocation(self.name, self.args, self.kwargs)

    def text(self) -> str:
        options = _names_options(self.names) | self._options()
        return _encode(self.name, self.args, self.kwargs, options)


@dataclass(frozen=True)
class Scenario(_Request):
    """Statements and expressions that share their variables. Each has an outcome of its own."""

    steps: tuple[str, ...]
    names: CaseNames | None = None

    def text(self) -> str:
        options = {"steps": list(self.steps)} | _names_options(self.names) | self._options()
        return _encode("", [], {}, options)


@dataclass(frozen=True)
class Program(_Request):
    """The whole file, run as `__main__` with this command line."""

    argv: tuple[str, ...] = ()

    def text(self) -> str:
        return _encode("", [], {}, {"argv": list(self.argv)} | self._options())


@dataclass(frozen=True)
class SuiteTest(_Request):
    """One test of a file that pytest runs. With no `test`, the answer is the list of them all."""

    suite: str  # a key of `Function.suites`
    test: str = ""  # pytest's id for it, without the file
    variant: int = 0  # its position among those that differ only in their parameters
    path: str = ""  # of the file, for people
    names: None = None  # its own imports give it all that it uses

    def text(self) -> str:
        where = [self.suite, self.test, self.variant, self.path]
        return encode(["", [], {}, {"suite": where} | self._options()])


@dataclass(frozen=True)
class TracedCall:
    """A call that is run once for each of `forces`, while its helpers are watched."""

    call: Call
    forces: tuple[int, ...] = (AS_RECORDED,)  # each the index of an answer that `obeys` replaces
    # Each is a helper, the key of its arguments, and its answer. With None, the helpers really
    # run, and their answers are recorded.
    answers: tuple[tuple[str, str, HelperAnswer | None], ...] | None = None
    obeys: str | None = None  # an encoded value
    varied: tuple[str, ...] = ()  # without `obeys`: the encoded value for each forced answer
    call_length: int = 0  # in one that has been read: the leading characters that hold the call

    def run_alone(self, position: int) -> TracedCall:
        """Give the request for just one of its runs. The first is the one as recorded."""
        varied = self.varied[position - 1 : position] if position else ()
        return replace(self, forces=(self.forces[position],), varied=varied)

    def text(self) -> str:
        call = self.call
        options = _names_options(call.names) | call._options()
        options["forces"] = list(self.forces)
        options["answers"] = None if self.answers is None else [*map(list, self.answers)]
        options["obeys"] = self.obeys
        if self.varied:
            options["varied"] = list(self.varied)
        options["seed"] = 1
        # The worker reads the call anew for each run, from this many leading characters.
        options["call_length"] = len(encode([call.name, call.args, call.kwargs]))
        return encode([call.name, call.args, call.kwargs, options])


Request = Call | Scenario | Program | SuiteTest  # what a case can be


def _encode(name: str, args: list[Any], kwargs: dict[str, Any], options: dict[str, Any]) -> str:
    """Write a request as text. Long input goes as packed data, which may be far larger."""
    if len(options.get("input", "")) < _LONG_INPUT:
        return encode([name, args, kwargs, options])
    data = options.pop("input").encode("utf-8", "backslashreplace")
    if len(data) > MAX_PACKED:
        raise Unusable(f"is larger than the limit of {MAX_PACKED >> 20} MB")
    tree = json.loads(encode([name, args, kwargs, options]))
    tree[-1]["dict"] += ["input", Encoder(TAKE, loose=False).packed(data)]
    return dumps(tree)


def _names_options(names: CaseNames | None) -> dict[str, Any]:
    if names is None:
        return {}
    if names.setup:
        return {"uses": list(names.uses), "setup": names.setup}
    return {"uses": list(names.uses)}


def parse_any(text: str, read: Callable[[str], Any] = decode) -> Request | TracedCall:
    """Read a request's text. A worker passes `revive` as `read`, to get real arguments."""
    name, args, kwargs, options = read(text)
    if not options:
        return Call(name, args, kwargs)
    player, stops_at_last_line = options.get("dialogue", ("", False))
    typed = options.get("input")
    common = {
        "player": player,
        "stops_at_last_line": stops_at_last_line,
        "input": typed.decode() if isinstance(typed, bytes) else typed,
        "files": options.get("files", {}),
        "writes": tuple(options.get("writes", ())),
        "take": options.get("take", TAKE),
        "new_object": options.get("new", False),
        "observers": tuple(key for key, on in options.items() if on is True and key != "new"),
    }
    names = None
    if "uses" in options:
        names = CaseNames(tuple(options["uses"]), options.get("setup", ""))
    if "forces" in options:
        answers = options["answers"]
        return TracedCall(
            Call(name, args, kwargs, names, **common),
            tuple(options["forces"]),
            None if answers is None else tuple(map(tuple, answers)),
            options.get("obeys"),
            tuple(options.get("varied", ())),
            options["call_length"],
        )
    common["seed"] = options.get("seed")
    if "steps" in options:
        return Scenario(tuple(options["steps"]), names, **common)
    if "suite" in options:
        return SuiteTest(*options["suite"], **common)
    if "argv" in options:
        return Program(tuple(options["argv"]), **common)
    return Call(name, args, kwargs, names, **common)


def parse_request(text: str, read: Callable[[str], Any] = decode) -> Request:
    """Read the request of a case."""
    request = parse_any(text, read)
    assert not isinstance(request, TracedCall)
    return request


def parse_call(text: str) -> Call | None:
    """Read the request of a case, if it is a plain call."""
    request = parse_any(text)
    return request if isinstance(request, Call) else None


def parse_traced_call(text: str) -> TracedCall:
    request = parse_any(text)
    assert isinstance(request, TracedCall)
    return request


def arguments_of(request: Request) -> tuple[list[Any], dict[str, Any]]:
    """A call's positional and keyword arguments. A scenario or a program has none."""
    if isinstance(request, Call):
        return request.args, request.kwargs
    return [], {}


def last_step(request: Request, step: int, file: str) -> str:
    """The call, statement or command line that is judged, as a person would type it."""
    if isinstance(request, Scenario):
        return request.steps[step].rstrip()
    if isinstance(request, SuiteTest):
        return request.test
    if isinstance(request, Program):
        words = [w if re.fullmatch(r"[\w./=:,+@%-]+", w) else dumps(w) for w in request.argv]
        return " ".join(("python", file, *words))
    return request.source()
