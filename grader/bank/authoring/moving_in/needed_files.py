"""Finding the modules and data that a solution and its tests use."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from grader.bank.files import files_in
from grader.intake.source_text import read_text
from grader.source.names import imported_modules
from grader.source.notebook.syntax import modules_run
from grader.source.trees import parse_if_valid, strings_in

Found = dict[str, Path]  # by the path under which code finds each
_LONGEST_NAME = 200


def named(name: str, folders: Sequence[Path]) -> Found:
    """Find a file, or the files in a folder, in the first of `folders` that has it."""
    parts = os.path.normpath(name.replace("\\", "/")).replace("\\", "/").split("/")
    if len(name) > _LONGEST_NAME or not name.isprintable() or parts[0] in ("", ".", ".."):
        return {}
    for folder in folders:
        if os.path.exists(path := folder.joinpath(*parts)):
            return {file.relative_to(folder).as_posix(): file for file in files_in(path)}
    return {}


def _modules(tree: ast.Module, folders: Sequence[Path]) -> Iterator[Found]:
    run = modules_run(ast.unparse(tree))
    for dotted in (*imported_modules(tree.body, with_members=True), *run):
        parts = dotted.split(".")
        for length in range(1, len(parts) + 1):
            path = "/".join(parts[:length])
            yield named(f"{path}.py", folders) | named(f"{path}/__init__.py", folders)


def _data(tree: ast.Module, folders: Sequence[Path]) -> Iterator[Found]:
    for text in strings_in([tree]):
        # The rest of a path may be filled in as the code runs, as in "data/{}.csv".
        found = named(text, folders) or named(text.rpartition("/")[0], folders)
        if not any(path.suffix in (".py", ".ipynb", ".ok") for path in found.values()):
            yield found


def used_by(trees: Iterable[ast.Module], folders: Sequence[Path], known: Iterable[str]) -> Found:
    """Find what some code imports or names, and what that does in turn, but for the `known`."""
    found: Found = {}
    waiting, left_out = [*trees], {*known}
    for tree in waiting:  # which grows
        for more in (*_modules(tree, folders), *_data(tree, folders)):
            for name, path in more.items():
                if name in found or name in left_out:
                    continue
                found[name] = path
                if path.suffix == ".py":
                    waiting += filter(
                        None, [parse_if_valid(read_text(name, path.read_bytes()).code)]
                    )
                    found |= _relative_imports(name, path, waiting)
    return found


def _relative_imports(name: str, path: Path, waiting: list[ast.Module]) -> Found:
    """Take the whole of a package whose modules import one another by dots."""
    code = read_text(name, path.read_bytes()).code
    if "/" not in name or "from ." not in code:
        return {}
    top = name.partition("/")[0]
    whole = named(top, [path.parents[name.count("/")]])
    texts = (read_text(n, p.read_bytes()).code for n, p in whole.items() if p.suffix == ".py")
    waiting += filter(None, map(parse_if_valid, texts))
    return whole
