"""Watching calls to required helpers, and answering them in the helpers' place.

A student's plain function has its code swapped for a trampoline, so that a call is seen through
any alias, default argument, closure or table, whenever that was bound. Any other callable is
wrapped by name as soon as it is defined.
"""

from __future__ import annotations

import builtins
import inspect
import marshal
from collections.abc import Callable, Container
from functools import cache
from json import loads
from types import CodeType, FunctionType
from typing import Any

from grader.worker import wire
from grader.worker.codec import Unusable, dumps, encode, revive
from grader.worker.effects import Arguments, copy_into
from grader.worker.probe import signature_of

_MAX_CALLS = 5000
_MAX_TRACE = 1_000_000
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
Answer = dict[str, Any]  # "value" or "raises"; and "changed", the arguments afterwards


class Unanswered(BaseException):
    """The reference would not answer a lent call."""


@cache
def _trampoline(free: int) -> CodeType:
    # A function's new code must have as many free variables as its old.
    names = ", ".join(f"v{n}" for n in range(free))
    source = (
        f"def outer({names}):\n def spy(*args, **kwargs):\n  if 0: [{names}]\n"
        "  target = 'target'\n  return target(*args, **kwargs)\n return spy"
    )
    scope: dict[str, Any] = {}
    exec(compile(source, "<spy>", "exec"), scope)
    return scope["outer"](*range(free)).__code__  # type: ignore[no-any-return]


class _Spy:
    def __init__(self, spies: Spies, helper: str, original: Any) -> None:
        self._spies = spies
        self._helper = helper
        self._original = original

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._spies.call(self._helper, self._original, args, kwargs)


class Spies:
    """`helpers` maps a name to its "file", "names", "parameters" and "any_order"."""

    def __init__(
        self, channel: wire.Channel, helpers: dict[str, Any], files: Container[str], lend: bool
    ) -> None:
        self._channel = channel
        self._helpers = helpers
        self._files = files
        self._lend = lend
        self._watched: dict[str, Any] = {}
        self._keys: dict[tuple[str, bytes], str] = {}
        self._lent: dict[tuple[str, bytes], Answer] = {}
        self._depth = 0
        self._size = 0
        self._active = False
        self._entry = ""
        self._answers: dict[tuple[str, str], Answer] | None = {}
        self.calls: dict[tuple[str, str], dict[str, Any]] = {}

    def watch(self, file: str, namespace: dict[str, Any]) -> None:
        for helper, spec in self._helpers.items():
            if spec["file"] != file:
                continue
            for name in spec["names"]:
                found = namespace.get(name)
                if found is None or found is not self._watched.get(name):
                    namespace[name] = self._watched[name] = self._install(helper, found)

    def _install(self, helper: str, target: Any) -> Any:
        code = target.__code__ if type(target) is FunctionType else None
        if code is None or code.co_filename not in self._files or code.co_flags & _SUSPENDS:
            return _Spy(self, helper, target)
        original = FunctionType(
            code, target.__globals__, target.__name__, target.__defaults__, target.__closure__
        )
        original.__kwdefaults__ = target.__kwdefaults__
        original.__dict__.update(vars(target))
        target.__signature__ = signature_of(original)[0]
        spy, template = _Spy(self, helper, original), _trampoline(len(code.co_freevars))
        constants = tuple(spy if c == "target" else c for c in template.co_consts)
        target.__code__ = template.replace(co_consts=constants)
        return target

    def begin(self, entry: str, answers: dict[tuple[str, str], Answer] | None) -> None:
        """Start watching one call of `entry`. Without `answers`, record the helpers' own."""
        self._active, self._entry, self._answers = True, entry, answers
        self._depth = self._size = 0
        self.calls = {}

    def _bind(self, helper: str, original: Any, args: Any, kwargs: Any) -> list[Any] | None:
        """The arguments in the order of the reference's parameters, whatever the student's are."""
        names: list[str] | None = self._helpers[helper]["parameters"]
        if not kwargs and (names is None or len(args) == len(names)):
            return list(args)
        if names is None:
            return None
        signature = signature_of(original)[0] if callable(original) else None
        if signature and not any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values()):
            try:
                bound = signature.bind(*args, **kwargs)
            except TypeError:
                pass
            else:
                bound.apply_defaults()
                return list(bound.arguments.values())[: len(names)]
        rest = names[len(args) :][: len(kwargs)]
        if len(args) > len(names) or len(rest) != len(kwargs):
            return None
        by_name = set(rest) == set(kwargs)
        return [*args, *((kwargs[name] for name in rest) if by_name else kwargs.values())]

    def _key(self, helper: str, values: list[Any]) -> str:
        def make() -> str:
            text = encode(values, 0, loose=True)
            if not self._helpers[helper]["any_order"]:
                return text
            return dumps([sorted(v, key=dumps) if type(v) is list else v for v in loads(text)])

        return _remembered(self._keys, helper, values, make)  # type: ignore[no-any-return]

    def call(self, helper: str, original: Any, args: Any, kwargs: Any) -> Any:
        def own() -> Any:
            if original is None:
                raise NameError(f"name {helper!r} is not defined", name=helper)
            return original(*args, **kwargs)

        if helper == self._entry:  # a function that must call itself
            self._entry = ""
            return own()
        values = self._bind(helper, original, args, kwargs) if self._active else None
        if values is None:
            return own()
        try:
            if self._lend:
                return _replay(self._borrow(helper, values), values)
            key = self._key(helper, values)
        except Unusable:
            return own()
        record = self.calls.get((helper, key))
        if record is None and len(self.calls) < _MAX_CALLS and self._size < _MAX_TRACE:
            record = self.calls[helper, key] = {"helper": helper, "key": key}
            self._size += len(key)
        if self._answers is None:
            return self._record(record or {}, values, own)
        answer = self._answers.get((helper, key))
        return _replay(answer, values) if answer else own()

    def _borrow(self, helper: str, values: list[Any]) -> Answer:
        def ask() -> Any:
            text = encode(values, 0)
            if '{"instance":' in text or '["iterator",' in text:
                raise Unusable("cannot be copied")
            return self._channel.ask([helper, text])

        answer: Answer | None = _remembered(self._lent, helper, values, ask)
        if answer is None:
            raise Unanswered
        return answer

    def _record(self, record: dict[str, Any], values: list[Any], own: Callable[[], Any]) -> Any:
        record["direct"] = record.get("direct", False) or self._depth == 0
        record["arguments"] = encode(values, 0)
        before = Arguments(values)
        self._depth += 1
        try:
            result = own()
        except Exception as error:
            if getattr(builtins, type(error).__name__, None) is type(error):
                record["answer"] = {"raises": type(error).__name__, "message": str(error)}
            raise
        finally:
            self._depth -= 1
        try:
            answer = {"value": encode(result, 0), "changed": before.changes()}
            for text in (answer["value"], *answer["changed"].values()):  # type: ignore[attr-defined]
                revive(text)  # type: ignore[arg-type]
        except Unusable:
            return result  # not plain data: the student's own helper will have to answer
        record["answer"] = answer
        return result


def _remembered(memory: dict[Any, Any], helper: str, values: Any, make: Callable[[], Any]) -> Any:
    try:
        key = helper, marshal.dumps(values, 2)
    except ValueError:
        return make()
    if key not in memory:
        if len(memory) >= _MAX_CALLS:
            memory.clear()
        memory[key] = make()
    return memory[key]


def _replay(answer: Answer, values: list[Any]) -> Any:
    for index, text in answer.get("changed", {}).items():
        copy_into(values[int(index)], revive(text))
    if answer.get("raises"):
        raise getattr(builtins, answer["raises"], Exception)(answer.get("message", ""))
    return revive(answer["value"])
