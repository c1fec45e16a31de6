"""Many files as one run of bytes, which the page lays out far faster than it could a zip."""

from __future__ import annotations

import json


def pack(files: dict[str, bytes]) -> bytes:
    """Give the index's length, the index of paths and sizes, and then each file."""
    paths = sorted(files)
    index = json.dumps([[path, len(files[path])] for path in paths]).encode()
    return b"".join([len(index).to_bytes(4, "big"), index, *(files[path] for path in paths)])


def unpack(packed: bytes) -> dict[str, bytes]:
    at = 4 + int.from_bytes(packed[:4], "big")
    files = {}
    for path, size in json.loads(packed[4:at]):
        files[path] = packed[at : at + size]
        at += size
    return files
