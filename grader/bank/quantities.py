"""Durations and sizes as a bank writes them."""

from __future__ import annotations

import re

from msgspec.structs import asdict, replace

from grader.bank import spec as model
from grader.model.errors import BankError, Place
from grader.model.plan import Limits
from grader.storage.yamlio.reader import Key, SourceMap
from grader.values.comparison import Comparison
from grader.values.english import size

_NUMBER = r"([0-9]{1,12}(?:\.[0-9]{1,12})?) ?"
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60}
_BYTES = {"b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_SIZES = {"memory": (16 << 20, 1 << 40), "output": (1 << 10, 64 << 20), "disk": (64 << 10, 1 << 36)}


def _duration(value: float | str, place: Place) -> float:
    found = re.fullmatch(_NUMBER + "(ms|s|m|min|)", str(value).strip().lower())
    if not found:
        raise BankError(place, f'"{value}" is not a time. Write it like 500ms, 2s or 1min.')
    amount = round(float(found[1]) * _SECONDS[found[2]], 6)
    if not 0.01 <= amount <= 3600:
        raise BankError(place, "a time limit must be from 10ms to 60min.")
    return amount


def _size(name: str, value: str, place: Place) -> int:
    found = re.fullmatch(_NUMBER + "(?:([kmg])(?:i?b)?|(b))", value.strip().lower())
    if not found:
        raise BankError(place, f'"{value}" is not a size. Write it like 64KB or 256MB.')
    amount, (low, high) = int(float(found[1]) * _BYTES[found[2] or "b"]), _SIZES[name]
    if not low <= amount <= high:
        raise BankError(place, f"the {name} limit must be from {size(low)} to {size(high)}.")
    return amount


def limits(base: Limits, spec: model.LimitsSpec, places: SourceMap, key: Key) -> Limits:
    """`key` leads to the owner of `spec`: the bank, or a function."""
    found: dict[str, float] = {}
    for name, value in asdict(spec).items():
        place = places.at(*key, "limits", name)
        if value is not None and key and name in ("load", "memory", "disk", "processes"):
            raise BankError(place, f"{name} is a limit of the whole bank. Move it to the top.")
        if value is not None and name == "processes":
            found[name] = value
        elif value is not None:
            found[name] = _size(name, value, place) if name in _SIZES else _duration(value, place)
    return replace(base, **found)


def stretch(base: Limits, spec: model.GroupLimits, places: SourceMap, key: Key) -> float:
    """A group's CPU limit, as a multiple of its function's. `key` leads to the group."""
    if spec.cpu is None:
        return 1.0
    place = places.at(*key, "limits", "cpu")
    if (cpu := _duration(spec.cpu, place)) < base.cpu:
        problem = "a group's limit cannot be shorter than its function's. Lower the function's."
        raise BankError(place, problem)
    return cpu / base.cpu


def comparison(base: Comparison, spec: model.Compare) -> Comparison:
    given = {name: value for name, value in asdict(spec).items() if value is not None}
    return replace(base, **given) if given else base
