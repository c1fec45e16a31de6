"""Keeping the reference, the support file and hidden tests out of all that students are given.

A file is known by what it holds, so a copy, a link, a notebook made from it or a zip of it counts.
"""

from __future__ import annotations

import ast
import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from grader.bank import spec as model
from grader.bank.files import MAX_PROVIDED_MB, Reference, files_in
from grader.intake.source_scan import imported, searchable
from grader.intake.source_text import read_text
from grader.model.errors import BankError, Place
from grader.model.plan import Function, Plan
from grader.source.reach import Dependencies
from grader.source.trees import DEFINITIONS, parse_if_valid
from grader.storage.text import decode_text
from grader.storage.yamlio.fields import as_list

_TELLING = 60  # characters; a shorter file, such as one line that prints, may be quoted by chance


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _essence(statement: ast.stmt) -> str:
    """Write a statement without its layout, comments and docstrings, which it loses for good."""
    for node in ast.walk(statement):
        if isinstance(node, DEFINITIONS):
            node.body = [inner for inner in node.body if not _is_docstring(inner)]
    return ast.dump(statement)


class _Content:
    """A file as text without its spaces, and as Python if it is that."""

    def __init__(self, name: str, data: bytes) -> None:
        source = read_text(name, data)
        self._code = source.code
        self.text = "".join((source.shown or decode_text(data).text).split())

    @cached_property
    def statements(self) -> list[ast.stmt]:
        tree = parse_if_valid(self._code)
        return [top for top in tree.body if not _is_docstring(top)] if tree else []

    @cached_property
    def essences(self) -> set[str]:
        return set(map(_essence, self.statements))


class _Secret:
    """A file that students must not get. With `graded` names, their code alone gives it away."""

    def __init__(self, what: str, path: Path, graded: list[str] | None = None) -> None:
        self.what = what
        self.path = path
        self._content = content = _Content(path.name, path.read_bytes())
        telling = Dependencies(content.statements).reached(graded) if graded else []
        self._telling = set(map(_essence, telling or content.statements))
        self._words = {top.name for top in telling if isinstance(top, DEFINITIONS)}
        self._is_long = len(content.text) >= _TELLING
        self._may_be_part = bool(telling) or self._is_long

    def is_in(self, name: str, other: _Content) -> bool:
        own, file = self._content.text, Path(name)
        if file.suffix == ".pyc" and file.name.partition(".")[0] == self.path.stem:
            return True
        if own and (own == other.text or (self._is_long and own in other.text)):
            return True
        # A file of data is large, and is parsed only if it could be code.
        is_code = file.suffix in (".py", ".ipynb") or any(
            word in other.text for word in self._words
        )
        if not (self._telling and is_code and self.path.suffix in (".py", ".ipynb")):
            return False
        return (
            self._telling <= other.essences
            if self._may_be_part
            else self._telling == other.essences
        )


def _with_members(name: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    """Give a file, and what it holds if it is a zip that can be read."""
    yield name, data
    if data.startswith(b"PK\3\4"):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.infolist():
                if member.file_size <= MAX_PROVIDED_MB << 20:
                    with suppress(Exception):  # zipfile raises many kinds of error
                        yield f"{name}/{member.filename}", archive.read(member)


def has_private_support(bank: model.Bank) -> bool:
    """A bank may publish its support file by name only if it has no hidden case to give away."""
    groups = (group for spec in bank.functions.values() for group in spec.groups)
    return bank.support not in bank.publish or any(group.hidden for group in groups)


def _is_driver(plan: Plan, reference: Reference, file: str, rows: list[Function]) -> bool:
    """Say whether a file of the reference is handed out to run the files that students write."""
    others = {Path(name).parts[0].removesuffix(".py") for name in reference.paths if name != file}
    if others.isdisjoint(imported(searchable(reference.submission.files[file]))):
        return False
    if file != reference.submission.main:
        return file in plan.provided
    is_program = all(row.kind == "program" for row in rows)
    return is_program and (file in plan.provided or bool(plan.other_files))


def _reference_secrets(plan: Plan, reference: Reference) -> Iterator[_Secret]:
    for file, path in reference.paths.items():
        place = None if file == reference.submission.main else file
        rows = [row for row in plan.functions.values() if row.file in (place, file)]
        if _is_driver(plan, reference, file, rows):
            continue
        are_named = all(row.kind not in ("program", "suite") for row in rows)
        graded = [row.name.partition(".")[0] for row in rows if are_named]
        yield _Secret("the reference", path, graded)


class Secrets:
    """The files of one bank that students must never get."""

    def __init__(self, path: Path, bank: model.Bank, plan: Plan, reference: Reference) -> None:
        groups = [group for spec in bank.functions.values() for group in spec.groups]
        named = {path.name: "the bank"}
        if bank.support and has_private_support(bank):
            named[bank.support] = "the support file"
        for group in groups:
            if group.hidden:
                for entry in as_list(group.suite):
                    named[entry.partition("::")[0]] = "the hidden tests"
            bugs = [group.catches] if isinstance(group.catches, str) else group.catches
            for bug in bugs:
                named[bug if isinstance(bug, str) else bug.file] = "the wrong version"
        files = {path.parent / name.replace("\\", "/"): what for name, what in named.items()}
        self._secrets = [
            *_reference_secrets(plan, reference),
            *(_Secret(what, file) for file, what in files.items() if file.is_file()),
        ]
        # A sample may well equal the starter, so only its place counts.
        samples = files_in(path.parent / bank.verify.samples) if bank.verify.samples else []
        self._samples = {file.resolve() for file in samples}

    def refuse(self, name: str, data: bytes, place: Place) -> None:
        """Raise BankError if a file that students would get gives away a secret one."""
        for inner, content in _with_members(name, data):
            given = _Content(inner, content)
            for secret in self._secrets:
                if secret.is_in(inner, given):
                    raise BankError(
                        place,
                        f"{inner} holds {secret.what} ({secret.path}), and students would get it. "
                        "Give them only files that do not.",
                    )

    def refuse_samples(self, provided: Path, place: Place) -> None:
        for file in files_in(provided):
            if file.resolve() in self._samples:
                problem = f"{file} is a sample submission, and students would get it. Move it."
                raise BankError(place, problem)
