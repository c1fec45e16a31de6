"""What a marker was shown of one submission: how to know it again, and how to keep it."""

from __future__ import annotations

import hashlib

import msgspec
from msgspec import Struct

from grader.model.result import Result


class Work(Struct, frozen=True):
    """All that is needed to find a commented line or cell again in a later submission."""

    digest: str
    sources: dict[str, str]
    cells: dict[str, list[str]]  # by notebook, the text of each cell


def code_digest(result: Result) -> str:
    """Equal for two results exactly when they have the same code."""
    return hashlib.sha256(ascii(sorted(result.sources.items())).encode()).hexdigest()[:24]


def work_digest(result: Result) -> str:
    """Equal for two results when their code, written answers and saved outputs are."""
    if not result.notebooks:
        return code_digest(result)
    notebooks = hashlib.sha256(msgspec.json.encode(result.notebooks)).hexdigest()[:24]
    return f"{code_digest(result)}.{notebooks}"


def digests_of(result: Result) -> set[str]:
    """What a mark for this very work may record. One from 0.1.0 has a notebook's code alone."""
    return {work_digest(result), code_digest(result)}


def work_of(result: Result) -> Work:
    cells = {file: [cell.text for cell in cells] for file, cells in result.notebooks.items()}
    return Work(work_digest(result), result.sources, cells)
