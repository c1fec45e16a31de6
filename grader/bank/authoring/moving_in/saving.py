"""Writing a bank that is made from a course's own files, and writing it again after they change.

The folder beside the bank holds a record of what was written. By that, an update tells the
author's own edits from what it may replace.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple

import msgspec
import yaml

from grader.bank.authoring.draft import path_from
from grader.bank.made_from import digest_of
from grader.model.errors import InputError
from grader.storage.text import decode_text

_RECORD = "made.json"
_ABSENT: Any = object()


class Made(NamedTuple):
    """A bank that is ready to be saved."""

    data: dict[str, Any]
    files: dict[str, bytes]  # by path in the bank's own folder
    made_from: list[Path]
    to_do: list[str]
    points: int | float = 0


class Command(msgspec.Struct, frozen=True):
    """The arguments of `grader new`. In a record, they are relative to the bank."""

    source: str
    tests: list[str] = []
    provide: list[str] = []


class Record(msgspec.Struct, frozen=True):
    format: Literal[1]
    command: Command
    bank: dict[str, Any]  # as it was made, without its author's edits
    digests: dict[str, str]  # of each file as it was written, by its path from the bank


def folder_of(bank: Path) -> Path:
    return bank.with_name(f"{bank.stem}_files")


def record_of(bank: Path) -> Record | None:
    path = folder_of(bank) / _RECORD
    if not path.is_file():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=Record)
    except msgspec.DecodeError as error:
        raise InputError(
            f"{path} cannot be read ({error}). Name another bank with --out."
        ) from None


class _Python(str):
    """The source after a `!py` tag."""


class _Loader(yaml.SafeLoader):
    pass


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Loader.add_constructor("!py", lambda loader, node: _Python(node.value))
_Dumper.add_representer(_Python, lambda dumper, text: dumper.represent_scalar("!py", str(text)))


def bank_text(data: dict[str, Any], to_do: Sequence[str]) -> str:
    lines = ["# Made by `grader new`. Run that on this bank to bring it up to date."]
    for note in to_do:
        lines.append("# To do: " + "".join(c if c.isprintable() else " " for c in note))
    body = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
    return "\n".join([*lines, body])


def _by_name(value: Any) -> Any:
    """Make a mapping of a list of groups or criteria, so that it can be merged as one."""
    if isinstance(value, list) and all(isinstance(one, dict) and "name" in one for one in value):
        return {str(one["name"]): one for one in value}
    return value


def _merged(old: Any, edited: Any, new: Any, path: str, lost: list[str]) -> Any:
    """Keep the author's edits. Where the source has changed the same thing, it wins."""
    if edited in (old, new):
        return new
    if new == old:
        return edited
    before, theirs, ours = (_by_name({} if v is _ABSENT else v) for v in (old, edited, new))
    if _ABSENT not in (edited, new) and all(isinstance(v, dict) for v in (before, theirs, ours)):
        merged = {}
        for key in ours | theirs:
            first, second, third = (one.get(key, _ABSENT) for one in (before, theirs, ours))
            merged[key] = _merged(first, second, third, f"{path}{key}: ", lost)
        kept = {key: value for key, value in merged.items() if value is not _ABSENT}
        return [*kept.values()] if isinstance(new, list) else kept
    lost.append(f"your edit of {path.removesuffix(': ')} gave way to a change in the source.")
    return new


def _with_edits(bank: Path, record: Record, data: dict[str, Any], lost: list[str]) -> Any:
    where = str(bank)
    try:
        edited = yaml.load(decode_text(bank.read_bytes()).text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        edited = None
        if mark := getattr(error, "problem_mark", None):
            where += f", line {mark.line + 1},"
    if not isinstance(edited, dict):
        raise InputError(
            f"{where} is not valid YAML, so your edits cannot be kept. Mend or delete it."
        )
    for one in (edited, record.bank):
        one.pop("made_from", None)
    return _merged(record.bank, edited, data, "", lost)


def _digest(data: bytes) -> str:
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:24]


def _set_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.old{n or ''}") for n in range(1_000_000))
    return path.rename(next(name for name in names if not os.path.lexists(name)))


def _clear(bank: Path, record: Record | None, written: dict[Path, bytes]) -> Iterator[str]:
    """Remove what was written before. What somebody has edited or put there is set aside."""
    digests = record.digests if record else {}
    own = (
        n
        for n in digests
        if PurePosixPath(n).parts[:1] == (folder_of(bank).name,) and ".." not in n
    )
    for path in dict.fromkeys((*(bank.parent / name for name in own), *written)):
        if not path.is_file():
            continue
        if _digest(path.read_bytes()) == digests.get(path.relative_to(bank.parent).as_posix()):
            path.unlink()
        elif path.read_bytes() != written.get(path):
            yield f"Kept your copy of {path.name} as {_set_aside(path)}"


def save(made: Made, command: Command, bank: Path) -> Iterator[str]:
    """Write the bank and its folder, and give the lines to tell its author."""
    record, to_do, data = record_of(bank), [*made.to_do], made.data
    if record and bank.is_file():
        data = _with_edits(bank, record, data, to_do)
    digests = {path_from(bank, path): digest_of(path) for path in made.made_from}
    written = {folder_of(bank) / name: content for name, content in made.files.items()}
    written[bank] = bank_text(data | {"made_from": digests}, to_do).encode()
    yield from [*_clear(bank, record, written)]
    names = {path.relative_to(bank.parent).as_posix(): _digest(d) for path, d in written.items()}
    new = msgspec.json.encode(Record(1, command, made.data, names))
    for path, content in ({folder_of(bank) / _RECORD: msgspec.json.format(new)} | written).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    yield f"{'Updated' if record else 'Wrote'} {bank} and {folder_of(bank)}"
    yield from (f"To do: {note}" for note in to_do)
