"""A program as copydetect sees it: overlapping runs of code, blind to names and layout."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy
from copydetect.utils import filter_code, hashed_kgrams

RUN = 25  # characters in a run, once each name and string is one letter: about two lines
MAX_CHARACTERS = 200_000  # of one file; the rest of a larger one is not compared

Array = Any  # a numpy array


class FileRuns(NamedTuple):
    hashes: Array  # of the run that starts at each character
    lines: Array  # the source line of each character


def _file_runs(source: str) -> FileRuns:
    source = source[:MAX_CHARACTERS]
    if source.startswith("\n"):  # the lexer would drop it, and so shift every position
        source = "#" + source
    filtered, offsets = filter_code(source, "", "python")
    if len(filtered) < RUN:
        return FileRuns(numpy.array([], dtype=numpy.int64), numpy.array([], dtype=numpy.int32))
    # After the first, each row holds a place in `filtered` and how much was left out before it.
    places, left_out = offsets[1:, 0], numpy.maximum.accumulate(offsets[1:, 1])
    kept = numpy.arange(len(filtered))
    original = kept + left_out[numpy.searchsorted(places, kept).clip(max=len(places) - 1)]
    line_ends = [index for index, character in enumerate(source) if character == "\n"]
    lines = numpy.searchsorted(line_ends, original) + 1
    return FileRuns(hashed_kgrams(filtered, RUN).astype(numpy.int64), lines.astype(numpy.int32))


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
            starts = numpy.isin(file.hashes, hashes)
            if starts.any():
                is_covered = numpy.convolve(starts, numpy.ones(RUN)) > 0
                lengths = Counter(file.lines.tolist())
                covered = Counter(file.lines[is_covered].tolist())
                found[name] = tuple(n for n, size in covered.items() if size * 2 > lengths[n])
        return found
