"""One view of files and folders, on disk or in zip archives. Nothing is ever extracted."""

from __future__ import annotations

import functools
import io
import os
import re
import stat
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from grader.intake.names import OUTPUT_FILES, OUTPUT_FOLDERS, is_code, is_litter, readable
from grader.model.errors import InputError

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

MB = 1024 * 1024
MAX_DEPTH = 20  # folders within folders
MAX_INNER_ZIP = 200 * MB  # an archive in an archive is held in memory
MAX_STUDENT_MEMBERS = 50_000  # litter included: a virtual environment alone has thousands
MAX_DOWNLOAD_MEMBERS = 500_000

TOO_DEEP = f"is more than {MAX_DEPTH} folders deep"
_LINK = "is a symbolic link, and links are not followed"


class Unreadable(Exception):
    """Why something cannot be read, worded to follow its name."""


class PastLimit(Unreadable):
    """Something could be read, but for a limit of the grader's own."""


class Node(Struct, frozen=True):
    """Where a file or folder is. It holds no content and no handle, so it can be pickled."""

    name: str
    kind: Literal["file", "folder", "refused"]
    disk: str = ""  # the thing itself, or the outermost archive that holds it
    members: tuple[int, ...] = ()  # its position in that archive, and in each one within
    inside: tuple[Node, ...] | None = None  # what a folder in an archive holds
    problem: str = ""  # why it is refused


def at(path: Path) -> Node:
    """A path that the user named. This is the only link that is ever followed."""
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path}: there is no such file or folder.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        raise InputError(f"{path}: this is not an ordinary file or folder.")
    full = os.path.abspath(path)
    return Node(readable(os.path.basename(full)), "folder" if stat.S_ISDIR(mode) else "file", full)


def children(folder: Node) -> list[Node]:
    """What a folder holds, by name."""
    if folder.inside is not None:
        return list(folder.inside)
    try:
        with os.scandir(folder.disk) as listing:
            found = sorted(map(_on_disk, listing), key=lambda node: node.name)
    except OSError as error:
        raise Unreadable(f"cannot be read ({error.strerror})") from None
    # --out may lie among the submissions, and what it holds is nobody's work.
    if _is_output(found):
        return [node for node in found if not _is_written(node)]
    return found


def _is_output(held: list[Node]) -> bool:
    inside = {node.name for node in held}
    return {"run.json", "results"} <= inside and not inside.isdisjoint({".lock", ".written.json"})


def _is_written(node: Node) -> bool:
    if node.kind == "file":
        return node.name in (*OUTPUT_FILES, "run.json", "upload.csv", "confirmed-names.json")
    return node.name in OUTPUT_FOLDERS


def only_output(node: Node, depth: int = 3) -> bool:
    """Whether it is a folder on disk that an earlier run wrote, or that holds only such folders."""
    if node.kind != "folder" or node.inside is not None or not depth:
        return False
    try:
        with os.scandir(node.disk) as listing:
            held = list(map(_on_disk, listing))
    except OSError:
        return False
    rest = [child for child in held if not litter(child)]
    if _is_output(held):
        return not any(is_code(child.name) for child in rest)
    return bool(rest) and all(only_output(child, depth - 1) for child in rest)


def _on_disk(entry: os.DirEntry[str]) -> Node:
    name = readable(entry.name)
    if entry.is_symlink():
        return Node(name, "refused", entry.path, problem=_LINK)
    if entry.is_dir():
        return Node(name, "folder", entry.path)
    if entry.is_file():
        return Node(name, "file", entry.path)
    return Node(name, "refused", entry.path, problem="is not an ordinary file")


def litter(node: Node) -> bool:
    return is_litter(node.name) and "/" not in node.name


def size(file: Node) -> int:
    if file.members:
        return _archive(file.disk, file.members[:-1]).infolist()[file.members[-1]].file_size
    try:
        return os.stat(file.disk).st_size
    except OSError as error:
        raise Unreadable(f"cannot be read ({error.strerror})") from None


def read(file: Node, limit: int) -> bytes:
    if file.kind != "file":
        raise Unreadable(file.problem or "is a folder")
    length = size(file)
    if length > limit:
        raise PastLimit(f"is larger than the limit of {limit // MB} MB")
    if file.members:
        return _unpack(_archive(file.disk, file.members[:-1]), file.members[-1])
    try:
        with open(file.disk, "rb") as stream:
            return stream.read(length)
    except OSError as error:
        raise Unreadable(f"cannot be read ({error.strerror})") from None


def _unpack(archive: ZipFile, position: int) -> bytes:
    member = archive.infolist()[position]
    if member.flag_bits & 1:
        raise Unreadable("is protected by a password")
    # With bzip2 and LZMA, zipfile cannot stop at the size that the archive declares.
    if member.compress_type not in (0, 8):
        raise Unreadable("is compressed by a method other than zip's usual one (Deflate)")
    try:
        with archive.open(member) as stream:
            return stream.read(member.file_size + 1)  # one more, so that the checksum is checked
    except Exception:  # zipfile raises many kinds of error on damaged data
        raise Unreadable("is damaged in its archive") from None


def _archive(disk: str, members: tuple[int, ...], most: int = 0) -> ZipFile:
    """An open archive. With `most`, one that lists more members is refused before it is parsed."""
    try:
        status = os.stat(disk)
        if most and _listed(disk, members) > most:
            raise PastLimit(f"holds more than the limit of {most:,} entries")
    except OSError as error:
        raise Unreadable(f"cannot be read ({error.strerror})") from None
    # A forked process must not share its parent's position in the file.
    version = (os.getpid(), status.st_ino, status.st_mtime_ns, status.st_size)
    return _open_inner(disk, members, version) if members else _open_outer(disk, version)


def _listed(disk: str, members: tuple[int, ...]) -> int:
    """How many members an archive's closing record declares."""
    if members:
        tail = read(Node("", "file", disk, members), MAX_INNER_ZIP)[-70_000:]
    else:
        with open(disk, "rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - 70_000))
            tail = stream.read()
    end = tail.rfind(b"PK\x05\x06")
    if end < 0:
        return 0
    if end >= 76 and tail.startswith(b"PK\x06\x06", end - 76):  # Zip64
        return int.from_bytes(tail[end - 44 : end - 36], "little")
    return int.from_bytes(tail[end + 10 : end + 12], "little")


# Listing a download again for each student would take quadratic time.
@functools.lru_cache(maxsize=16)
def _open_outer(disk: str, version: tuple[int, ...]) -> ZipFile:
    return _parse(disk)


@functools.lru_cache(maxsize=3)
def _open_inner(disk: str, members: tuple[int, ...], version: tuple[int, ...]) -> ZipFile:
    return _parse(io.BytesIO(read(Node("", "file", disk, members), MAX_INNER_ZIP)))


def _parse(source: str | io.BytesIO) -> ZipFile:
    import zipfile

    try:
        return zipfile.ZipFile(source)
    except Exception:  # as in _unpack
        raise Unreadable("is damaged, or is not a zip archive") from None


def opened(file: Node, most: int) -> Node:
    """A zip archive of at most `most` members, as a folder."""
    members = _archive(file.disk, file.members, most).infolist()
    if len(members) > most:
        raise PastLimit(f"holds more than the limit of {most:,} entries")
    placed = [_place(member, file, position) for position, member in enumerate(members)]
    return Node(file.name, "folder", file.disk, inside=_tree(placed, file.disk))


def _member_name(member: ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & 0x800:
        # Many tools write UTF-8 without saying so, and zipfile then assumes CP437.
        try:
            return name.encode("cp437").decode("utf-8")
        except UnicodeError:
            pass
    return name


_Placed = tuple[list[str], Node | None]  # the folders on the way, and the file if there is one


def _place(member: ZipInfo, archive: Node, position: int) -> _Placed:
    name = _member_name(member).replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    climbs = "has a path that leads out of its archive"
    if re.match(r"/.|[A-Za-z]:/|(?:\./)*\.\./", name):
        return [], Node(name, "refused", problem=climbs)
    if ".." in parts or len(parts) > MAX_DEPTH:
        problem = climbs if ".." in parts else TOO_DEEP
        return parts[:1], Node("/".join(parts[1:])[:200], "refused", problem=problem)
    if name.endswith("/") or not parts:
        return parts, None
    if stat.S_ISLNK(member.external_attr >> 16):
        return parts[:-1], Node(parts[-1], "refused", problem=_LINK)
    return parts[:-1], Node(parts[-1], "file", archive.disk, (*archive.members, position))


def _tree(placed: list[_Placed], disk: str) -> tuple[Node, ...]:
    here: list[Node] = []
    below: dict[str, list[_Placed]] = {}
    for folders, file in placed:
        if folders:
            below.setdefault(folders[0], []).append((folders[1:], file))
        elif file:
            here.append(file)
    here += (Node(name, "folder", disk, inside=_tree(rest, disk)) for name, rest in below.items())
    return tuple(sorted(here, key=lambda node: node.name))
