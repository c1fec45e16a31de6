"""A program as copydetect sees it: overlapping runs of code, blind to names and layout."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy
from copydetect.utils import filter_code, hashed_kgrams

from grader.course.similarity.normal_form import normal_lines

RUN = 25  # characters in a run, once each name is one letter: about two lines
MAX_CHARACTERS = 200_000  # of one file; the rest of a larger one is not compared

# What copydetect writes for the text of a string or docstring, and for a definition's start.
_STRING = "S"
_DEFINITION = "defF|classO"

Array = Any  # a numpy array


class _FileRuns(NamedTuple):
    hashes: Array  # of each run
    starts: Array  # the character at which each run starts
    lines: Array  # the line of each character, in the normal form
    origins: list[range]  # the file's own lines for each of those


def _filtered(source: str) -> tuple[str, Array]:
    """The code without names, comments, strings or spaces, and the line of each character left."""
    if source.startswith("\n"):  # the lexer would drop it, and so shift every position
        source = "#" + source
    code, offsets = filter_code(source, "", "python")
    # After the first, each row holds a place in `code` and how much was left out before it.
    places, left_out = offsets[1:, 0], numpy.maximum.accumulate(offsets[1:, 1])
    kept = numpy.array([n for n, character in enumerate(code) if character != _STRING], dtype=int)
    original = kept + left_out[numpy.searchsorted(places, kept).clip(max=len(places) - 1)]
    line_ends = [found.start() for found in re.finditer("\n", source)]
    return code.replace(_STRING, ""), numpy.searchsorted(line_ends, original) + 1


def _file_runs(source: str) -> _FileRuns:
    normal = list(normal_lines(source[:MAX_CHARACTERS]))
    code, lines = _filtered("".join(f"{line.text}\n" for line in normal))
    hashes = hashed_kgrams(code, RUN).astype(numpy.int64)
    # No run reaches from one definition into the next, so their order makes no difference.
    is_kept: Array = numpy.ones(len(hashes), dtype=bool)
    for definition in re.finditer(_DEFINITION, code):
        is_kept[max(0, definition.start() - RUN + 1) : definition.start()] = False
    return _FileRuns(
        hashes[is_kept], numpy.flatnonzero(is_kept), lines, [line.origin for line in normal]
    )


class Fingerprint:
    """Every run of one submission. None is sampled away, so the findings are repeatable."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._files = {name: _file_runs(source) for name, source in sources.items()}
        every = [numpy.array([], dtype=numpy.int64), *(f.hashes for f in self._files.values())]
        self.hashes: Array = numpy.unique(numpy.concatenate(every))

    def lines_in(self, hashes: Array) -> dict[str, tuple[int, ...]]:
        """By file, the lines that lie mostly within these runs."""
        found = {}
        for name, file in self._files.items():
            starts = file.starts[numpy.isin(file.hashes, hashes)]
            if len(starts):
                is_covered: Array = numpy.zeros(len(file.lines), dtype=bool)
                is_covered[starts[:, None] + numpy.arange(RUN)] = True
                lengths = Counter(file.lines.tolist())
                covered = Counter(file.lines[is_covered].tolist())
                mostly = (n for n, size in covered.items() if size * 2 > lengths[n])
                found[name] = tuple(sorted({line for n in mostly for line in file.origins[n - 1]}))
        return found
