"""The files that a bank names: its reference, its own code and what it provides."""

from __future__ import annotations

import ast
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from grader.bank import spec as model
from grader.bank.failing_cells import without_syntax_lessons
from grader.intake.source_scan import imported, searchable
from grader.intake.source_text import read_text
from grader.model.errors import BankError, Place
from grader.model.plan import Module
from grader.model.submission import Submission
from grader.source.names import imported_modules
from grader.source.trees import parse_if_valid
from grader.storage.yamlio.fields import as_list
from grader.storage.yamlio.reader import Key, SourceMap
from grader.values.english import suggestion

MAX_PROVIDED_MB = 32


class Reference(NamedTuple):
    submission: Submission
    paths: dict[str, Path]  # where each of its files lies


def plain_name(name: str, place: Place) -> str:
    """A relative path that stays inside a working folder."""
    parts = name.replace("\\", "/").removeprefix("./").split("/")
    if any(part in ("", ".", "..") for part in parts) or re.search(r"[:\0]", name):
        raise BankError(place, f'"{name}" must be a plain file name, such as data.txt.')
    return "/".join(parts)


def files_in(path: Path) -> list[Path]:
    """List a file, or all the files in a folder but for hidden ones and Python's caches."""
    return [
        file
        for file in sorted([path, *path.rglob("*")])
        if file.is_file()
        and not any(part.startswith((".", "__pyc")) for part in file.relative_to(path).parts)
    ]


def imported_through(folder: Path, code: bytes) -> list[Path]:
    """List a folder's files that some code imports by way of its name, as in `shop.tax.rates`."""
    tree, own = parse_if_valid(searchable(code)), os.path.basename(os.path.abspath(folder))
    found = []
    for name in imported_modules(tree.body if tree else [], with_members=True):
        parts, path = name.split("."), folder
        if own not in parts:
            continue
        for part in parts[parts.index(own) + 1 :]:
            path /= part
            found += [path.with_suffix(".py"), path / "__init__.py"]
    return [path for path in dict.fromkeys(found) if path.is_file()]


class BankFiles:
    """Finds and reads what a bank names, and notes each path in `used`."""

    def __init__(self, path: Path, bank: model.Bank, places: SourceMap) -> None:
        self.bank = path
        self.folder = path.parent
        self._bank = bank
        self._places = places
        self.used = [path]

    def find(self, name: str, *key: str | int) -> Path:
        joined = self.folder / name.replace("\\", "/")
        tidy = Path(os.path.normpath(joined))
        path = tidy if os.path.realpath(tidy) == os.path.realpath(joined) else joined
        if not os.path.exists(path):
            beside = os.listdir(path.parent) if os.path.isdir(path.parent) else []
            advice = suggestion(path.name, beside) or "Paths are relative to the bank."
            raise BankError(self._places.at(*key), f"there is no file {path}. {advice}")
        self.used.append(path)
        return path

    def read(self, path: Path, key: Key) -> bytes:
        return self.read_at(path, self._places.at(*key))

    def read_at(self, path: Path, place: Place) -> bytes:
        try:
            with open(path, "rb") as file:
                data = file.read((MAX_PROVIDED_MB << 20) + 1)
        except OSError as error:
            raise BankError(place, f"{path}: {error.strerror}.") from None
        if len(data) > MAX_PROVIDED_MB << 20:
            problem = f"{path} is larger than the limit of {MAX_PROVIDED_MB} MB."
            raise BankError(place, problem)
        self.used.append(path)
        return data

    def provided(self) -> dict[str, bytes]:
        """A file goes by its own name. A folder keeps its name and all that it holds."""
        found = {}
        for index, name in enumerate(self._bank.provide):
            path = self.find(name, "provide", index)
            for file in files_in(path):
                found[file.relative_to(path.parent).as_posix()] = self.read(
                    file, ("provide", index)
                )
        return found

    def provided_paths(self) -> dict[str, Path]:
        """Give where each provided file lies, by the name under which students get it."""
        paths = [self.find(name, "provide", n) for n, name in enumerate(self._bank.provide)]
        return {f.relative_to(path.parent).as_posix(): f for path in paths for f in files_in(path)}

    def _tested_modules(self, main: Path) -> list[Path]:
        """List the files in a reference's own folder that suites import. Students write those."""
        groups = (group for spec in self._bank.functions.values() for group in spec.groups)
        entries = (entry for group in groups for entry in as_list(group.suite))
        tests = [Path(os.path.abspath(self.folder / entry.partition("::")[0])) for entry in entries]
        folder = os.path.abspath(main.parent)
        outside = [test for test in tests if test.is_file() and not test.is_relative_to(folder)]
        codes = [test.read_bytes() for test in outside]
        modules = {name for code in codes for name in imported(searchable(code))}
        found = [main.parent / f"{name}.py" for name in sorted(modules)]
        found += [path for code in codes for path in imported_through(main.parent, code)]
        package = main.parent / "__init__.py"
        if outside and package.is_file() and package.read_bytes().strip():
            found.append(package)
        return [path for path in found if path.is_file()]

    @property
    def reference_folder(self) -> Path | None:
        """The folder that the bank gives as its reference, if it does not give a file."""
        path = self.folder / self._bank.reference
        return path if path.is_dir() else None

    def _main(self, path: Path) -> Path:
        if not path.is_dir():
            return path
        files = [path / self._bank.file] if self._bank.file else sorted(path.glob("*.py"))
        if len(files) != 1 or not files[0].is_file():
            problem = f'{path} is a folder, so "file" must name the main file in it.'
            raise BankError(self._places.at("file" if self._bank.file else "reference"), problem)
        return files[0]

    def reference(self, provided: dict[str, bytes]) -> Reference:
        main = self._main(self.find(self._bank.reference, "reference"))
        asked = self._bank.file or ""
        name = asked if asked.endswith(main.suffix) and "/" not in asked else main.name
        paths = {name: main}
        for function, spec in self._bank.functions.items():
            if spec.file and spec.file not in (asked, main.name):
                key = ("functions", function, "file")
                file = plain_name(spec.file, self._places.at(*key))
                paths[file] = self.find(os.path.relpath(main.parent / file, self.folder), *key)
        of_the_course = set(self.provided_paths().values())
        tested = self._tested_modules(main) if self.reference_folder else []
        for path in tested:
            other = path.relative_to(main.parent).as_posix()
            if path != main and other not in provided and path not in of_the_course:
                paths[other] = path
        files, waiting = {}, list(paths)
        while waiting:
            file = waiting.pop()
            files[file] = without_syntax_lessons(file, self.read(paths[file], ("reference",)))
            needed = [
                path
                for path in imported_through(main.parent, files[file])
                if path != main and path not in of_the_course
            ]
            for module in sorted(imported(searchable(files[file]))):
                package = sorted((main.parent / module).rglob("*.py"))
                needed += [main.parent / f"{module}.py", *package]
            for path in needed:
                other = path.relative_to(main.parent).as_posix()
                if path.is_file() and other not in paths and other not in provided:
                    paths[other] = path
                    waiting.append(other)
        return Reference(Submission(student="reference", files=files, main=name), paths)

    def modules(self, entries: list[tuple[str, Key]], beside: list[Path]) -> tuple[Module, ...]:
        """These files, and the ones that they import from their folders or from `beside`."""
        waiting = [(self.find(name, *key), key, True) for name, key in entries]
        found: dict[str, Module] = {}
        while waiting:
            path, key, is_entry = waiting.pop(0)
            if path.stem in found:
                continue
            text = read_text(path.name, self.read(path, key))
            if text.problem and text.problem.find("empty") < 0:
                raise BankError(self._places.at(*key), text.problem)
            found[path.stem] = Module(path.stem, str(path), text.code, is_entry)
            for name in _imports(text.code, path):
                files = (folder / f"{name}.py" for folder in (path.parent, *beside))
                if name != "grader" and (file := next(filter(Path.is_file, files), None)):
                    waiting.append((file, key, False))
        return tuple(found.values())


def _imports(code: str, path: Path) -> list[str]:
    try:
        compile(code, str(path), "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    except SyntaxError as error:
        place = Place(str(path), error.lineno or 1, error.offset or 1)
        raise BankError(place, f"the support code has a syntax error: {error.msg}.") from None
    return sorted(imported(code) - sys.stdlib_module_names)
