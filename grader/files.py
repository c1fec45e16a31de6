"""Writing files and archives."""

from __future__ import annotations

import contextlib
import io
import os
import stat
from collections.abc import Container, Iterable
from pathlib import Path


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader sees the old content or the new, never a part."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    partial = f"{path}.{os.getpid()}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(data)
        os.replace(partial, path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError):
            error.filename, error.filename2 = str(path), None
        raise


def zipped(
    files: Iterable[tuple[str, bytes]], executable: Container[str] = (), comment: bytes = b""
) -> bytes:
    """Every member is dated 1980, so the same files give the same bytes."""
    import zipfile

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = comment
        for name, data in files:
            member = zipfile.ZipInfo(name)
            member.create_system = 3  # Unix, or the modes of a zip made on Windows are ignored
            mode = stat.S_IFREG | (0o755 if name in executable else 0o644)
            member.external_attr = (stat.S_IFDIR | 0o755 if member.is_dir() else mode) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
