"""Writing values into a message. `reader` has a method for each tag that is written here."""

from __future__ import annotations

import builtins
from array import array
from enum import Enum
from types import FrameType, ModuleType, TracebackType
from typing import Any, cast

from grader.execution.worker.apart import classes, plain, tables
from grader.execution.worker.apart.classes import Description
from grader.execution.worker.apart.exchange import UNUSED, Exchange, Message
from grader.execution.worker.apart.handles import far_of
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

_AS_JSON = frozenset((type(None), bool, float, str))
_LARGE = 1 << 62
_OF_OS_ERRORS = ("errno", "strerror", "filename", "filename2")
_GROUP: Any = getattr(builtins, "BaseExceptionGroup", ())  # from Python 3.11
_FIELDS = {OSError: _OF_OS_ERRORS, ImportError: ("name", "path"), NameError: ("name",)}


class Writer:
    """Writes the values of one message."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._link = exchange.link
        self._classes: list[Description] = []
        self._described: list[int] = []  # their ids
        self._new: list[int] = []  # containers
        self._tables = 0  # that the value being written lies in

    def values(self, values: Any) -> list[Any]:
        values = [*values]
        if _AS_JSON.issuperset(map(type, values)) and not self._link.folder.has_data_to_lend:
            return values  # type: ignore[no-any-return]
        return [*map(self.value, values)]

    def value(self, value: Any) -> Any:
        kind = type(value)
        if kind is str and self._link.folder.has_data_to_lend:
            self._link.folder.lend(value)
        if kind in _AS_JSON or (kind is int and -_LARGE < value < _LARGE):
            return value
        if far := far_of(value):
            return ["yours", far.number]
        name = plain.NAMES.get(kind)
        if name in plain.FIXED:
            return ["fixed", name, *self.values(plain.FIXED[name].parts(value))]
        if name:
            return self._container(value, name, value.typecode if kind is array else None)
        return self._object(value)

    def _container(self, value: Any, name: str, detail: Any) -> list[Any]:
        number = self._exchange.known.get(id(value)) or next(self._exchange.numbers)
        if number not in self._exchange.shared:
            self._exchange.share(number, value, name)
            self._new.append(number)
        return ["shared", number, name, detail]

    def _table_parts(self, parts: plain.Parts) -> list[Any]:
        self._tables += 1
        try:
            return self.values(parts)
        finally:
            self._tables -= 1

    def _table(self, value: Any, name: str, parts: plain.Parts) -> list[Any]:
        if name not in tables.CHANGING or self._tables:
            return ["table", name, *self._table_parts(parts)]
        # It comes whole at each mention, since it cannot be made empty and filled later.
        number = self._exchange.known.get(id(value)) or next(self._exchange.numbers)
        if number not in self._exchange.shared:
            shared = self._exchange.share(number, value, name)
            shared.agreed = shared.contents()
        return ["shared_table", number, name, *self._table_parts(parts)]

    def _object(self, value: Any) -> Any:
        kind, exchange = type(value), self._exchange
        if issubclass(kind, type):
            known = exchange.known.get(id(value), 0)
            if known in exchange.descriptions:
                return ["yours", known]
            exchange.lent[self._class(value)] = value
            return ["class", self._class(value)]
        if kind is TracebackType or (kind is FrameType and self._link.guard):
            return None
        may_stay = self._link.keeps_large_tables and not self._link.is_asked_for_data
        if not (may_stay and tables.is_large(value)) and (found := tables.parts_of(value)):
            return self._table(value, *found)
        if issubclass(kind, ModuleType) and self._link.goes_by_name(value):
            return ["module", value.__name__]
        if issubclass(kind, BaseException):
            return self._exception(value)
        if issubclass(kind, Enum) and self._link.is_library(kind.__module__):
            return ["member", exchange.lend(value), self._class(kind), self.value(value._value_)]
        name = plain.name_of(kind)
        is_course_class = self._link.is_shared(kind)
        if name is None:
            if is_course_class and cast(Any, kind).__new__ is object.__new__:
                return self._container(value, "object", self._class(kind))
            return ["object", exchange.lend(value), self._class(kind)]
        if name in plain.CHANGING:
            exchange.lend(value)
            return self._container(value, name, self._class(kind))
        parts = self.values(plain.FIXED[name].parts(value))
        if plain.FIXED[name].type not in plain.BASES:
            return ["fixed", name, *parts]
        return ["derived", exchange.lend(value), self._class(kind), name, *parts]

    def _exception(self, error: Any) -> list[Any]:
        known = self._exchange.known.get(id(error), 0)
        if known in self._exchange.handles:
            return ["yours", known]
        fields = {}
        if self._link.is_library(type(error).__module__):
            fields = {name: item for name, item in vars(error).items() if name[:1] != "_"}
        for kind, names in _FIELDS.items():
            if isinstance(error, kind):
                fields |= {n: getattr(error, n) for n in names if getattr(error, n) is not None}
        members = error.exceptions if isinstance(error, _GROUP) else ()
        args = error.args[:1] if members else error.args
        parts = self.values((args, tuple(fields.items()), *members))
        return ["exception", self._exchange.lend(error), self._class(type(error)), *parts]

    def _class(self, kind: type) -> int:
        """Give a class's number, and describe it if that has not been done."""
        exchange = self._exchange
        if id(kind) not in exchange.described:
            bases = [self._class(base) for base in kind.__bases__ if not far_of(base)]
            number = next(exchange.numbers)
            exchange.described[id(kind)] = number, kind
            self._described.append(id(kind))
            is_named = self._link.is_library(str(kind.__module__))
            is_named = is_named and classes.find(kind.__module__, kind.__qualname__) is kind
            self._classes.append(classes.describe(kind, number, bases, is_named=is_named))
            if self._link.guard is None or self._link.guard.owns(kind):
                exchange.lent[number] = kind
        return exchange.described[id(kind)][0]

    def _change(self, number: int) -> list[Any] | None:
        shared = self._exchange.shared[number]
        contents = shared.contents()
        if shared.is_as_agreed(contents):
            return None
        if found := shared.kind in tables.CHANGING and tables.parts_of(shared.value):
            change = [number, self._table_parts(found[1])]
        else:
            change = [number, self.values(contents)]
        shared.agreed = contents
        return change

    def finish(self, message: Message, *, with_changes: bool) -> None:
        """Add what the containers now hold, and what the other side need not keep any longer."""
        exchange, forgotten = self._exchange, []
        fresh = {*self._new}
        older = [number for number in exchange.shared if number not in fresh] * with_changes
        changes = [*filter(None, map(self._change, older))]
        for number in self._new:  # which grows, so that no depth of nesting is too much
            changes += filter(None, [self._change(number)])
        for number in older:
            if exchange.shared[number].references() <= UNUSED:
                exchange.forget(number)
                forgotten.append(number)
        parts = {"classes": self._classes, "changes": changes, "forget": forgotten}
        parts["drop"] = exchange.take_dropped()
        message.update((name, part) for name, part in parts.items() if part)

    def abandon(self) -> None:
        """Take back what the message would have told the other side, as it will not be sent."""
        for number in self._new:
            self._exchange.lent.pop(number, None)
            self._exchange.forget(number)
        for key in self._described:
            del self._exchange.described[key]
