"""A group's cases, written or generated, as requests that the reference has yet to answer."""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from grader.bank import quantities
from grader.bank import spec as model
from grader.bank.expressions import ExpressionCompiler
from grader.bank.files import plain_name
from grader.bank.staff_code import StaffCode
from grader.model.errors import BankError, Place
from grader.model.plan import Function
from grader.storage.yamlio.fields import as_list
from grader.storage.yamlio.reader import Key, Python, SourceMap
from grader.values.codec import Unusable, can_revive, stand_ins_in
from grader.values.comparison import Comparison
from grader.values.english import clip
from grader.values.request import (
    Program,
    Request,
    arguments_of,
)
from grader.values.standins import Code

MAX_CASES = 10_000  # from one generator

_RESTARTS = 10  # in a row that bring no new case
_SILENT = model.Stated()


class UnansweredCase(NamedTuple):
    request: str
    stated: tuple[model.Stated, ...]  # one for each step
    case: model.CaseSpec | None  # None for a generated call
    compare: Comparison
    check: str
    raises: tuple[str, ...]
    place: Place
    key: Key  # of a written case, for the places of its parts
    stretch: float
    output: str | None = None  # as the case or its group sets it

    @property
    def steps(self) -> int:
        return len(self.stated)


def _as_case(fields: dict[str, Any]) -> model.CaseSpec:
    """As in YAML, a number that is typed or put on a command line is its text."""
    typed = {
        name: [str(line) if type(line) in (int, float) else line for line in lines]
        for name, lines in fields.items()
        if name in ("input", "args") and isinstance(lines, list | tuple)
    }
    return msgspec.convert(fields | typed, model.CaseSpec)


def _typed_text(given: str | list[str]) -> str:
    """A case's `input` as it is typed, in which every line is ended."""
    if given == "":
        return ""
    lines = [given.removesuffix("\n")] if isinstance(given, str) else given
    return "".join(f"{line}\n" for line in lines)


def stream(seed: object, function: str, generator: str, use: int = 1, own_seed: int = 0) -> str:
    """What seeds a generator. Each use gets other cases, and renaming a group changes none."""
    return f"{seed}/{function}/{generator}/{use}/{own_seed}"


class CaseBuilder:
    """For one function."""

    def __init__(
        self, function: Function, calls: ExpressionCompiler, staff: StaffCode, places: SourceMap
    ) -> None:
        self._function = function
        self._calls = calls
        self._staff = staff
        self._places = places
        self._uses: Counter[str] = Counter()
        self._games = 0

    def _request(self, case: model.CaseSpec, key: Key) -> Request:
        function, at = self._function, self._places.at
        is_program = function.kind == "program"
        misplaced = ("call", "steps") if is_program else ("args",)
        for name in misplaced:
            if getattr(case, name) not in (None, []):
                advice = f'Write "call: {function.name}(...)", or add "program: true".'
                advice = 'Give it "input" and "args".' if is_program else advice
                problem = (
                    f"{function.name} is {'' if is_program else 'not '}a program, so its cases "
                )
                raise BankError(at(*key, name), f'{problem}cannot have "{name}". {advice}')
        if is_program:
            return Program(tuple(case.args), input="")
        if (case.call is None) == (not case.steps):
            raise BankError(at(*key), 'a case needs either "call" or "steps", and not both.')
        if case.call is not None and function.kind == "variable":
            return self._calls.look_at(function.name, case.call, at(*key, "call"))
        if case.call is not None:
            return self._calls.call(function.name, case.call, at(*key, "call"))
        steps = [
            (step if isinstance(step, str) else step.run, at(*key, "steps", index))
            for index, step in enumerate(case.steps)
        ]
        request = self._calls.scenario(steps, at(*key))
        if not (request.names and request.names.uses):
            problem = f"these steps never use {function.name}, so they check nothing."
            raise BankError(at(*key, "steps"), problem)
        return request

    def _case(self, case: str | model.CaseSpec, place: Place) -> model.CaseSpec:
        """`f(2) == 4` states an answer. Run as it stands, it would only compare two Booleans."""
        case = model.CaseSpec(call=case) if isinstance(case, str) else case
        kind = self._function.kind
        if case.call and case.returns is msgspec.UNSET and kind in ("function", "variable"):
            call, answer = self._calls.equation(self._function.name, case.call, place)
            if answer:
                return msgspec.structs.replace(case, call=call, returns=Python(answer))
        return case

    def _text(self, request: Request, compare: Comparison, place: Place) -> str:
        request = replace(request, take=compare.take, new_object=self._function.new_object)
        try:
            text = request.text()
        except Unusable as problem:
            raise BankError(place, f"the input of a case {problem}.") from None
        args, kwargs = arguments_of(request)
        whole_codes = sum(type(value) is Code for value in (*args, *kwargs.values()))
        all_codes = sum(type(part) is Code for part in stand_ins_in(text))
        if not can_revive(text) or all_codes != whole_codes:
            raise BankError(
                place,
                "a case has an argument that is not plain data. Yield the call as text, or give "
                'the whole argument as source, such as Code("lambda x: x + 1").',
            )
        return text

    def _stretch(self, group: model.GroupSpec, key: Key) -> float:
        return quantities.stretch(self._function.limits, group.limits, self._places, key[:4])

    def _with_input(self, request: Request, case: model.CaseSpec, key: Key) -> Request:
        if case.still_asking:
            if case.exits is not None or case.writes or case.returns is not msgspec.UNSET:
                problem = 'a case that is "still_asking" has no "exits", "returns" or "writes".'
                raise BankError(self._places.at(*key, "still_asking"), problem)
            request = replace(request, input="", stops_at_last_line=True)
        if isinstance(case.input, model.Player):
            place = self._places.at(*key, "input", "with")
            player = self._staff.require(case.input.with_ or " ", place)
            self._games += 1  # so that each game draws other random numbers
            return replace(request, input="", player=player, seed=self._games)
        if case.input is not None:
            return replace(request, input=_typed_text(case.input))
        return request

    def written(
        self, case: str | model.CaseSpec, group: model.GroupSpec, key: Key
    ) -> UnansweredCase:
        function, place = self._function, self._places.at(*key)
        case = self._case(case, place)
        request = self._request(case, key)
        request = self._with_input(request, case, key)
        if case.files or case.writes:
            given, written = self._places.at(*key, "files"), self._places.at(*key, "writes")
            request = replace(
                request,
                files={plain_name(name, given): text for name, text in case.files.items()},
                writes=tuple(plain_name(name, written) for name in case.writes),
            )
        compare = quantities.comparison(function.compare, group.compare)
        compare = quantities.comparison(compare, case.compare)
        stated = [step if isinstance(step, model.Step) else _SILENT for step in case.steps]
        if any(getattr(case, name) != getattr(_SILENT, name) for name in _SILENT.__struct_fields__):
            if stated and stated[-1] is not _SILENT:
                raise BankError(
                    place, "the last step and the case both state the outcome. Keep one."
                )
            stated[-1:] = [case]
        check = self._staff.require(case.check, self._places.at(*key, "check"))
        return UnansweredCase(
            request=self._text(request, compare, place),
            stated=tuple(stated) or (_SILENT,),
            case=case,
            compare=compare,
            check=check or group.check or function.check,
            raises=(*as_list(group.raises), *function.raises),
            place=place,
            key=key,
            stretch=self._stretch(group, key),
            output=case.output or group.output,
        )

    def _is_case(self, item: Any) -> bool:
        """As against a lone string or dict argument, yielded without its tuple."""
        if self._function.kind == "program":
            return isinstance(item, dict)
        if isinstance(item, dict):
            return "call" in item or "steps" in item
        owner = re.escape(self._function.name.partition(".")[0])
        return isinstance(item, str) and bool(re.search(rf"\b{owner}\b", item))

    def _draw(
        self, start: Callable[[], Any], most: int, group: model.GroupSpec, key: Key
    ) -> list[UnansweredCase]:
        items = start()
        if isinstance(items, tuple | str | dict) or not isinstance(items, Iterable):
            problem = "a generator must yield its cases. Use yield in place of return."
            raise BankError(self._places.at(*key), problem)
        return list(self._yielded(islice(items, most), group, key))

    def _yielded(
        self, items: Iterable[Any], group: model.GroupSpec, key: Key
    ) -> Iterator[UnansweredCase]:
        function, place = self._function, self._places.at(*key)
        compare = quantities.comparison(function.compare, group.compare)
        raises, check = (*as_list(group.raises), *function.raises), group.check or function.check
        stretch = self._stretch(group, key)
        for item in items:
            if isinstance(item, tuple) and function.kind != "program":
                request = self._calls.with_arguments(function.name, list(item), {}, place)
                text = self._text(request, compare, place)
                yield UnansweredCase(
                    text,
                    (_SILENT,),
                    None,
                    compare,
                    check,
                    raises,
                    place,
                    key,
                    stretch,
                    group.output,
                )
            elif self._is_case(item):
                try:
                    case = item if isinstance(item, str) else _as_case(item)
                except msgspec.ValidationError as error:
                    raise BankError(place, f"a generated case is not valid: {error}.") from None
                yield self.written(case, group, key)
            else:
                wanted = 'a case such as {"input": ["3"]}'
                if function.kind != "program":
                    wanted = "a tuple of arguments; for one argument, yield (value,)"
                raise BankError(
                    place, f"the generator gave {clip(repr(item), 60)}. It must give {wanted}."
                )

    def generated(
        self,
        spec: model.Generate,
        group: model.GroupSpec,
        key: Key,
        seed: object,
        limit: int | None = None,
    ) -> list[UnansweredCase]:
        """The same `seed` gives the same cases. A `limit` takes the place of the bank's count."""
        key = (*key, "with")
        place = self._places.at(*key)
        hook = self._staff.names[self._staff.require(spec.with_ or " ", place)]
        self._uses[spec.with_] += 1
        name = stream(seed, self._function.name, spec.with_, self._uses[spec.with_], spec.seed)
        start = partial(hook, random.Random(name))

        def draw() -> list[UnansweredCase]:
            state = random.getstate()
            random.seed(name + "/module")  # for a generator that forgets to use its `rng`
            try:
                drafts = self._draw(start, limit or spec.count or MAX_CASES + 1, group, key)
                # One that ends early is started again, for as long as that brings new cases.
                known, idle = {draft.request for draft in drafts}, 0
                while not limit and 0 < len(drafts) < (spec.count or 0) and idle < _RESTARTS:
                    more = self._draw(start, spec.count or 0, group, key)
                    new = {draft.request: draft for draft in more if draft.request not in known}
                    drafts, idle = [*drafts, *new.values()], 0 if new else idle + 1
                    known.update(new)
                return drafts[: limit or spec.count]
            finally:
                random.setstate(state)

        drafts = self._staff.run(draw, place, f"the generator {spec.with_}")
        if len(drafts) > MAX_CASES:
            problem = f'{spec.with_} yields more than {MAX_CASES:,} cases. Give it a "count".'
            raise BankError(place, problem)
        if not limit and not drafts:
            raise BankError(place, f"{spec.with_} yields no case. Make it yield at least one.")
        return drafts

    def group(self, group: model.GroupSpec, key: Key, seed: int) -> list[UnansweredCase]:
        self._staff.require(group.check, self._places.at(*key, "check"))
        drafts = [self.written(c, group, (*key, "cases", n)) for n, c in enumerate(group.cases)]
        several = isinstance(group.generate, list)
        for index, spec in enumerate(as_list(group.generate)):
            drafts += self.generated(spec, group, (*key, "generate", *[index] * several), seed)
        if not drafts and not group.suite:
            raise BankError(
                self._places.at(*key),
                'this group has no cases. Add "cases", "generate" or "suite".',
            )
        return drafts
