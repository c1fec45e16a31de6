"""Where a submission's files, and the course's, lie in a worker's scratch folder.

A file's name is its path from the working folder, which is the main file's. So a file that was
handed in above that folder has a name such as "../data/prices.csv".
"""

from __future__ import annotations

import posixpath
import sys
import unicodedata
from collections.abc import Iterable

from grader.model.submission import Submission

_TOP = "submission"  # stands for the folder or zip that was handed in


def composed(name: str) -> str:
    """Give a name in the Unicode form that keyboards type. macOS saves names in another."""
    return unicodedata.normalize("NFC", name)


def named_files(submission: Submission) -> dict[str, bytes]:
    """Give all of a submission's files by name."""
    folder = f"/{submission.folder}"
    outside = {posixpath.relpath(f"/{p}", folder): data for p, data in submission.outside.items()}
    return outside | submission.files


def _stem(name: str) -> str:
    return posixpath.splitext(posixpath.basename(composed(name)))[0]


class Layout:
    """The files that go on disk, by path, and the paths at which each file of code is found."""

    def __init__(self, submission: Submission, files: dict[str, bytes]) -> None:
        self.folder = posixpath.normpath(f"{_TOP}/{composed(submission.folder)}")
        self.files: dict[str, bytes] = {}
        self.paths: dict[str, tuple[str, ...]] = {}
        for name, data in files.items():
            if (path := self.path_of(name)).startswith(f"{_TOP}/"):
                self.files[path] = data

    def path_of(self, name: str) -> str:
        return posixpath.normpath(f"{self.folder}/{composed(name)}")

    def add_code(self, name: str, code: str) -> None:
        """Note a file of code. A notebook's is also saved as a script, which can be imported."""
        path = self.path_of(name)
        script = posixpath.splitext(path)[0] + ".py"
        if script not in self.files:
            path, self.files[script] = script, code.encode("utf-8", "replace")
        self.paths[name] = (path,)

    def add_main(self, name: str, code: str, asked: str | None) -> None:
        """Note the main file, and let it be imported by the name that the bank has `asked` for.

        Under any other name it does not hide a standard module, as a `random.py` would.
        """
        stem, wanted = _stem(name), _stem(asked or "")
        if stem in sys.stdlib_module_names and stem != wanted:
            self.files.pop(self.path_of(name), None)
            self._save_as(name, code, wanted or _TOP)
            self.paths.setdefault(name, (self.path_of(name),))
            return
        self.add_code(name, code)
        if wanted:
            self._save_as(name, code, wanted)

    def _save_as(self, name: str, code: str, stem: str) -> None:
        path = self.path_of(posixpath.join(posixpath.dirname(name), f"{stem}.py"))
        if not any(path in paths for paths in self.paths.values()):
            self.files[path] = code.encode("utf-8", "replace")
            self.paths[name] = (path, *self.paths.get(name, ()))

    def add_decomposed(self, codes: Iterable[str]) -> None:
        """Serve code into which a name was pasted in the form that macOS saves."""
        if all(unicodedata.is_normalized("NFC", code) for code in codes):
            return
        for path, data in list(self.files.items()):
            inside = path.removeprefix(self.folder)
            other = path.removesuffix(inside) + unicodedata.normalize("NFD", inside)
            self.files.setdefault(other, data)

    def could_find(self, path: str) -> bool:
        """Say whether a path, perhaps joined to a folder's, leads to one of the files."""
        parts = [part for part in composed(path).split("/") if part not in ("", ".", "..")]
        return any(found.split("/")[-len(parts) :] == parts for found in self.files)

    def meant_by(self, path: str) -> str | None:
        """Give the name of the file that a path which was not found was probably meant for."""
        wanted = posixpath.normpath(composed(path).replace("\\", "/")).casefold().split("/")
        alike = {}
        for found in self.files:
            parts = found.casefold().split("/")
            if parts[-1] == wanted[-1]:
                pairs = zip(reversed(parts), reversed(wanted), strict=False)
                alike[found] = sum(ours == theirs for ours, theirs in pairs)
        if not alike:
            return None
        return posixpath.relpath(f"/{max(alike, key=alike.__getitem__)}", f"/{self.folder}")
