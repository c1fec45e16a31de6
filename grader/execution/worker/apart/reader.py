"""Reading the values that `writer` has put in a message."""

from __future__ import annotations

import builtins
import sys
from array import array
from enum import Enum
from importlib import import_module
from typing import Any

from grader.execution.worker.apart import classes, handles, plain, tables
from grader.execution.worker.apart.classes import Description
from grader.execution.worker.apart.exchange import Exchange, Message, Shared
from grader.execution.worker.apart.faults import Uncarried
from grader.execution.worker.apart.guard import is_from_a_runner
from grader.execution.worker.apart.handles import Far, far_of
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

_BUILT_IN_EXCEPTIONS = frozenset(
    kind
    for kind in vars(builtins).values()
    if type(kind) is type and issubclass(kind, BaseException)
)


class Reader:
    """Reads the values of one message. It may be anything, so this raises at any surprise."""

    def __init__(self, exchange: Exchange, message: Message, wanting_data: str = "") -> None:
        """`wanting_data` names the source of the values, if the reference gave only data there."""
        self._exchange = exchange
        self._link = exchange.link
        self._message = message
        self._wanting_data = wanting_data
        self.has_object = False
        for fields in message.get("classes", ()):
            described = Description(*fields)
            exchange.descriptions.setdefault(described.number, described)

    def apply_changes(self) -> None:
        """Fill the containers. All are made first, since any may hold any other."""
        waiting = dict(self._message.get("changes", ()))
        read = {number: self.values(contents) for number, contents in waiting.items()}
        changed = [(self._exchange.shared[number], parts) for number, parts in read.items()]
        changed.reverse()  # what is nested comes first
        for shared, parts in sorted(changed, key=lambda pair: _is_hashed(pair[0])):
            if shared.kind in tables.CHANGING:
                tables.overwrite(shared.value, tables.make(shared.kind, parts))
            else:
                plain.CHANGING[shared.kind].fill(shared.value, parts)
            shared.agreed = shared.contents()
        for number in self._message.get("forget", ()):
            self._exchange.forget(number)
        for number in self._message.get("drop", ()):
            self._exchange.release(number)

    def values(self, written: list[Any]) -> list[Any]:
        if list not in map(type, written):
            return written
        return [*map(self.value, written)]

    def value(self, written: Any) -> Any:
        if type(written) is not list:
            return written
        return getattr(self, f"_read_{written[0]}")(*written[1:])

    def raised(self, written: list[Any]) -> Any:
        """Read an exception that was raised, which is no answer and so may be of any class."""
        return self._exception(*written[1:]) if written[0] == "exception" else self.value(written)

    def _read_yours(self, number: int) -> Any:
        if number in self._exchange.lent:
            return self._exchange.lent[number]
        return self._exchange.shared[number].value

    def _read_fixed(self, name: str, *parts: Any) -> Any:
        return plain.FIXED[name].make(*self.values([*parts]))

    def _read_table(self, name: str, *parts: Any) -> Any:
        return tables.make(name, self.values([*parts]))

    def _read_shared_table(self, number: int, name: str, *parts: Any) -> Any:
        made = self._read_table(name, *parts)  # in any case, for the containers in its cells
        if number not in self._exchange.shared:
            shared = self._exchange.share(number, made, name)
            shared.agreed = shared.contents()
        return self._exchange.shared[number].value

    def _read_module(self, name: str) -> Any:
        if self._link.guard:
            raise Uncarried(f"the module {name}")
        return import_module(name)

    def _local(self, number: int) -> type | None:
        """Give this side's own class of the same name, if it has one."""
        described = self._exchange.descriptions[number]
        if not (described.is_named and self._link.is_library(described.module)):
            return None
        if described.module not in sys.modules:
            self._link.import_if_expected(described.module)
        return classes.find(described.module, described.name)

    def _accepted(self, number: int) -> type | None:
        kind, guard = self._local(number), self._link.guard
        is_safe = kind is None or guard is None or guard.accepts(kind) or self._link.is_shared(kind)
        return kind if is_safe else None

    def _as_base(self, number: int) -> type:
        kind = self._local(number)
        if kind is None or is_from_a_runner(kind):
            return self._mirror(number)
        return kind

    def _mirror(self, number: int) -> type:
        mirrors = self._exchange.mirrors
        if number not in mirrors:
            described, far = self._exchange.descriptions[number], Far(self._link, number)
            kind = self._local(number)
            if kind and not (is_from_a_runner(kind) or plain.name_of(kind)):
                far.library_class = kind
            bases = [*map(self._as_base, described.bases)]
            mirrors[number] = classes.mirror(described, far, bases, self._link.is_shared)
        return mirrors[number]

    def _read_class(self, number: int) -> Any:
        if kind := self._accepted(number):
            if self._link.guard is None:
                self._exchange.known[id(kind)] = number
            return kind
        self.has_object = True
        if self._wanting_data:
            return self._impostor(number, type("type", (handles.Impostor,), {}), False)
        return self._mirror(number)

    def _impostor(self, number: int, kind: type, is_from_library: bool) -> Any:
        made = handles.attach(kind(), Far(self._link, number))
        made._is_from_library = is_from_library
        made._what = (
            f"{self._wanting_data} gave an object of type {kind.__name__}, where right code gives "
            "plain data, such as a number, a string or a list"
        )
        return made

    def _read_object(self, number: int, class_number: int) -> Any:
        self.has_object = True
        exchange, mirror = self._exchange, self._mirror(class_number)
        if exchange.descriptions[class_number].name == "memoryview":  # no handle can act as one
            self._link.fault = self._link.fault or Uncarried("a view of memory")
        handle = exchange.handle(number)
        if handle is None:
            handle = handles.attach(object.__new__(mirror), Far(self._link, number))
            exchange.hold(number, handle)
        return self._instead_of(handle, number, mirror) if self._wanting_data else handle

    def _instead_of(self, handle: Any, number: int, mirror: type) -> Any:
        known = self._exchange.impostor_classes
        if mirror not in known:
            known[mirror] = handles.impostor_class(mirror)
        kind: Any = known[mirror]
        made = self._impostor(number, kind, kind._is_from_library)
        made._far.keeps = handle  # or the other side would be told to let go of the object
        return made

    def _read_member(self, number: int, class_number: int, written: Any) -> Any:
        kind, value = self._local(class_number), self.value(written)
        if kind and issubclass(kind, Enum):
            return kind(value)
        if classes.data_base(self._mirror(class_number)):
            return value
        return self._read_object(number, class_number)

    def _read_derived(self, number: int, class_number: int, name: str, *parts: Any) -> Any:
        """Read an object whose class is derived from a type such as `tuple`."""
        data, base = self._read_fixed(name, *parts), plain.FIXED[name].type
        if (kind := self._accepted(class_number)) and self._link.is_shared(kind):
            return base.__new__(kind, data)
        self.has_object = True
        if self._wanting_data:
            return data
        if (handle := self._exchange.handle(number)) is None:
            handle = base.__new__(self._mirror(class_number), data)
            handles.attach(handle, Far(self._link, number))
            self._exchange.hold(number, handle, for_good=True)
        return handle

    def _read_shared(self, number: int, name: str, detail: Any) -> Any:
        is_derived = type(detail) is int and name != "object"
        self.has_object |= is_derived
        if number in self._exchange.shared:
            return self._exchange.shared[number].value
        base: Any = plain.CHANGING[name].type
        if name == "object":
            kind = self._local(detail)
            if kind is None or not self._link.is_shared(kind):
                raise Uncarried(f"an object of type {self._exchange.descriptions[detail].name}")
            value: Any = object.__new__(kind)
        elif is_derived and not self._wanting_data:
            value = handles.attach(base.__new__(self._mirror(detail)), Far(self._link, number))
        else:
            value = array(detail) if name == "array" else base()
        return self._exchange.share(number, value, name).value

    def _read_exception(self, number: int, class_number: int, *parts: Any) -> Any:
        self.has_object = True
        error = self._exception(number, class_number, *parts)
        if not self._wanting_data:
            return error
        return self._instead_of(error, number, self._mirror(class_number))

    def _exception(self, number: int, class_number: int, *parts: Any) -> Any:
        has_object = self.has_object
        args, fields = self.values([*parts[:2]])
        if members := [*map(self.raised, parts[2:])]:  # of a group
            args = (*args, members)
        self.has_object = has_object
        if (error := self._exchange.handle(number)) is not None:
            return error
        kind: Any = self._accepted(class_number) or self._mirror(class_number)
        built_in: Any = next(base for base in kind.__mro__ if base in _BUILT_IN_EXCEPTIONS)
        error = built_in.__new__(kind, *args)
        try:
            built_in.__init__(error, *args)
        except TypeError:  # its `args` were changed after it was made
            BaseException.__init__(error, *args)
        if far_of(kind):
            return self._exchange.hold(number, handles.attach(error, Far(self._link, number)))
        for name, item in fields:
            if name[:1] != "_" and not callable(getattr(kind, name, None)):
                setattr(error, name, item)
        self._exchange.hold_exception(number, error)
        return error


def _is_hashed(shared: Shared) -> bool:
    return shared.kind in plain.CHANGING and plain.CHANGING[shared.kind].is_hashed
