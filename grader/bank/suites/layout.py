"""The staff's own layout: where its top is, and which of its files some tests need."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from grader.bank.files import BankFiles, Reference, files_in
from grader.intake.source_text import read_text
from grader.model.errors import BankError, Place
from grader.source.names import imported_modules
from grader.source.trees import DEFINITIONS, strings_in
from grader.storage.text import decode_text

CONFTEST = "conftest.py"
# pytest's files of settings, in the order in which it looks, and what one must hold to count.
_SETTINGS = {
    **dict.fromkeys(("pytest.toml", "pytest.ini", ".pytest.ini"), ""),
    "pyproject.toml": "[tool.pytest",
    "tox.ini": "[pytest]",
    "setup.cfg": "[tool:pytest]",
}
_LONGEST_NAME = 200
_COMMAND = re.compile(r"(python[\d.]*|diff|cmp|cat) |.*\.py\b.*[<|]")


class Gathered(NamedTuple):
    """All that some files of tests need, by path from the top."""

    code: dict[str, str]
    data: dict[str, bytes]
    in_folders: set[str]  # those of the data that are there only because their folder is named
    settings: str


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _common(folders: Iterable[Path]) -> Path:
    return Path(os.path.commonpath(list(folders)))


def _settings_in(folder: Path) -> Path | None:
    for name, sign in _SETTINGS.items():
        if (path := folder / name).is_file() and sign in decode_text(path.read_bytes()).text:
            return path
    return None


def _up_to(folder: Path, top: Path) -> list[Path]:
    """List a folder and those above it, as far as `top`."""
    return [above for above in (folder, *folder.parents) if above.is_relative_to(top)]


def _names_in(tree: ast.Module) -> list[str]:
    texts = strings_in([tree])
    return [text for text in texts if 0 < len(text) < _LONGEST_NAME and text.isprintable()]


def _paths_in(tree: ast.Module) -> list[str]:
    """List the strings that may be paths, with the words of any that is a command for a shell."""
    texts = _names_in(tree)
    commands = filter(_COMMAND.match, texts)
    return texts + [word for text in commands for word in re.findall(r"[\w./*-]+", text)]


def packages_of(module: Path, tests: ast.Module) -> list[str]:
    """List the folders through which tests import a file, as `src` in `from src.calc import f`."""
    imported = {*imported_modules(tests.body, with_members=True), *_names_in(tests)}
    parts = list(_absolute(module).with_suffix("").parts)
    tails = (parts[start:] for start in range(1, len(parts) - 1))
    if found := next((tail[:-1] for tail in tails if ".".join(tail) in imported), []):
        return found
    # A package may offer the file's names as its own, as in `from shop import total`.
    tops = {name.partition(".")[0] for name in imported_modules(tests.body)}
    is_package = (module.parent / "__init__.py").is_file() and parts[-2] != parts[-1]
    return [parts[-2]] if is_package and parts[-2] in tops else []


class StaffLayout:
    """The folders that hold a bank's tests and its reference."""

    def __init__(
        self, tests: dict[Path, Place], reference: Reference, module: str, files: BankFiles
    ) -> None:
        """`tests` has each file with the place that names it, and `module` the student's file."""
        self._files = files
        self._place = next(iter(tests.values()))
        self._code = {_absolute(path): self._read(path, place) for path, place in tests.items()}
        self._reference = {_absolute(path) for path in reference.paths.values()}
        self._provided = {_absolute(path): name for name, path in files.provided_paths().items()}
        self._source = _absolute(reference.paths[str(reference.submission.main)]).parent
        self._solution_folder = _absolute(files.reference_folder or self._source)
        self._bank_folder = _absolute(files.folder)
        self._tests_folder = _common(path.parent for path in self._code)
        self._module = module
        self._home, lowest = self._find_home()
        self.top = self._find_top(lowest)
        names = (module, *reference.submission.files)
        self._students = {self._home / name for name in names}

    def _read(self, file: Path, place: Place) -> str:
        data = self._files.read_at(file, place)
        text = read_text(file.name, data)
        if (text.problem and data.strip()) or file.suffix != ".py":
            raise BankError(place, text.problem or f"{file} is not a Python file of tests.")
        try:
            compile(text.code, str(file), "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        except SyntaxError as error:
            at = Place(str(file), error.lineno or 1, error.offset or 1)
            raise BankError(at, f"the tests have a syntax error: {error.msg}.") from None
        return text.code

    def _text(self, file: Path) -> str:
        if file not in self._code:
            self._code[file] = self._read(file, self._place)
        return self._code[file]

    def _find_home(self) -> tuple[Path, Path]:
        """Give the folder in which the tests expect the student's files, and one above them all."""
        source, shared = self._source, _common((self._source, self._tests_folder))
        folders = [above for path in self._code for above in _up_to(path.parent, shared)]
        for tree in map(ast.parse, self._code.values()):
            if packages := packages_of(source / self._module, tree):
                return source, _common((shared, source.parents[len(packages) - 1]))
        setups = [folder / CONFTEST for folder in folders if (folder / CONFTEST).is_file()]
        texts = [*self._code.values(), *map(self._text, setups)]
        texts += [decode_text(p.read_bytes()).text for p in map(_settings_in, folders) if p]
        is_named = re.compile(
            rf"""["'/= ]{re.escape(source.name)}(["'/.]|$)""", re.MULTILINE
        ).search
        if source == shared or any(map(is_named, texts)):
            return source, shared
        # The reference is kept out of the way, and a starter may lie in its place.
        home = next((folder for folder in folders if (folder / self._module).is_file()), shared)
        return home, _common((home, self._tests_folder))

    def _find_top(self, lowest: Path) -> Path:
        """Go up from `lowest` to the settings and fixtures that pytest would find above it."""
        top = lowest
        for folder in _up_to(lowest, self._bank_folder):
            if (folder / CONFTEST).is_file() or _settings_in(folder):
                top = folder
            if _settings_in(folder):
                break
        return top

    def name(self, path: Path) -> str:
        return _absolute(path).relative_to(self.top).as_posix()

    @property
    def home(self) -> str:
        return "" if self._home == self.top else self.name(self._home)

    @property
    def places(self) -> dict[str, str]:
        """Where the staff keep each provided file, if that is not the top."""
        inside = {n: p for p, n in self._provided.items() if p.is_relative_to(self.top)}
        return {name: self.name(path) for name, path in inside.items() if self.name(path) != name}

    def code_of(self, file: Path) -> str:
        return self._text(_absolute(file))

    def is_provided(self, path: Path) -> bool:
        return _absolute(path) in self._provided

    def _is_the_staffs(self, path: Path, *, hidden: bool) -> bool:
        """Say whether a file that tests name is theirs, and not the course's or the solution's.

        One that lies beside the reference may be part of the answer, so no kit gets it unasked.
        """
        if not path.is_relative_to(self.top) or path in self._students or path in self._provided:
            return False
        if path.name == self._module or path == _absolute(self._files.bank):
            return False
        if path.name == "__init__.py" and path not in self._reference:
            return not self._holds_answers(path)
        is_apart = not self._tests_folder.is_relative_to(self._solution_folder)
        is_inside = path.suffix == ".py" and path.is_relative_to(self._solution_folder)
        if is_apart and (path.parent == self._source or is_inside):
            return hidden and path in self._reference
        return hidden or path.parent != self._source or "test" in path.name.lower()

    def _holds_answers(self, file: Path) -> bool:
        """Say whether a file is the `__init__.py` of the reference's package, with code in it."""
        if file != self._source / "__init__.py" or file in self._provided:
            return False
        return any(isinstance(node, DEFINITIONS) for node in ast.parse(self._text(file)).body)

    def in_doubt(self, found: Gathered) -> tuple[str, ...]:
        """List the modules that hidden tests take from beside the reference, for their helpers."""
        paths = {name: self.top / name for name in found.code if name.endswith(".py")}
        return tuple(
            name
            for name, path in paths.items()
            if path.parent == self._source
            and "test" not in path.name.lower()
            and path.name != "__init__.py"
            and path not in self._provided
        )

    def _modules(self, file: Path, tree: ast.Module) -> Iterator[Path]:
        """Give the files that some code may import, or run by name."""
        names, folders = _names_in(tree), _up_to(file.parent, self.top)
        dotted = imported_modules(tree.body, with_members=True)
        dotted += [text for text in names if "." in text or "pytest_plugins" in self._text(file)]
        folders += [f / n for f in folders for n in names if n.isidentifier() and (f / n).is_dir()]
        wanted = [(folder, name) for folder in folders for name in dotted]
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and 0 < node.level <= len(file.parents):
                members = (f"{node.module or ''}.{alias.name}" for alias in node.names)
                wanted += [(file.parents[node.level - 1], member) for member in members]
        for folder, name in wanted:
            for part in filter(str.isidentifier, name.split(".")):
                folder = folder / part
                paths = (folder.with_suffix(".py"), folder / "__init__.py")
                yield from filter(os.path.isfile, paths)

    def _named(self, file: Path, tree: ast.Module) -> Iterator[tuple[Path, bool]]:
        """Give the files of data that some code names, and whether it names only their folder."""
        for folder in dict.fromkeys((*_up_to(file.parent, self.top), self._home)):
            for text in _paths_in(tree):
                path = _absolute(folder / re.split(r"[*?%]", text)[0].lstrip("/"))
                if not os.path.exists(path) and "/" in text.strip("/"):
                    path = path.parent
                if os.path.isfile(path) and path.suffix not in (".py", ".ipynb"):
                    yield path, False
                elif os.path.isdir(path) and path != self.top and path.is_relative_to(self.top):
                    inside = files_in(path)
                    if not any(one.suffix in (".py", ".ipynb") for one in inside):
                        yield from ((one, True) for one in inside)

    def gather(
        self, tests: Sequence[Path], *, hidden: bool, texts: dict[str, str] | None = None
    ) -> Gathered:
        """Find what some files of tests need. `texts` has code to use in the place of a file's."""
        waiting = [*map(_absolute, tests)]
        for folder in dict.fromkeys(f for test in waiting for f in _up_to(test.parent, self.top)):
            waiting += filter(Path.is_file, (folder / CONFTEST, folder / "__init__.py"))
        found = Gathered({}, {}, set(), "")
        for file in waiting:  # which grows
            if (name := self.name(file)) in found.code or file in self._students:
                continue
            if self._holds_answers(file):
                continue
            found.code[name] = (texts or {}).get(name, self._text(file))
            tree = ast.parse(found.code[name])
            waiting += [
                p for p in self._modules(file, tree) if self._is_the_staffs(p, hidden=hidden)
            ]
            for path, by_folder in self._named(file, tree):
                if self._is_the_staffs(path, hidden=hidden) and path not in self._reference:
                    found.data[self.name(path)] = self._files.read_at(path, self._place)
                    found.in_folders.update([self.name(path)] * by_folder)
        above = _up_to(_common(_absolute(test).parent for test in tests), self.top)
        if settings := next(filter(None, map(_settings_in, above)), None):
            data = self._files.read_at(settings, self._place)
            found.code[self.name(settings)] = decode_text(data).text
            return found._replace(settings=self.name(settings))
        return found
