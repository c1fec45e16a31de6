"""Which pairs of a class stand out, once the code that many share is left aside."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy

from grader.course.similarity.fingerprints import Array, Fingerprint
from grader.course.similarity.saved import Likeness, PairSide, SimilarPair

COMMON_SHARE = 0.25  # a run that more of the class has is nobody's own
BOILERPLATE_SHARE = 0.5  # a run that more of the class has does not even count towards length
FEWEST_LINES = 15  # in fewer, honest answers are often the same
FEWEST_RUNS = 100  # of a student's own; about eight lines
LEAST_SIMILARITY = 0.5
LEAST_LEAD = 0.3  # over how alike each of the two is to the rest of the class


class StudentProgram(NamedTuple):
    student: str
    code: str  # its digest
    sources: Mapping[str, str]


class _Candidate(NamedTuple):
    student: str
    code: str
    fingerprint: Fingerprint
    own: Array  # the hashes of the runs that are neither given nor common


def _shared_by_more_than(share: float, fingerprints: Sequence[Fingerprint]) -> Array:
    """The hashes of the runs that more than this share of the class has."""
    size = len(fingerprints)
    # In a small class, three who share code may have copied it, unless they are the whole class.
    most = 2 if size <= 3 else max(3, size * share)
    every = numpy.concatenate([fingerprint.hashes for fingerprint in fingerprints])
    hashes, students = numpy.unique(every, return_counts=True)
    return hashes[students > most]


def _lines_written(fingerprint: Fingerprint, boilerplate: Array) -> int:
    written = numpy.setdiff1d(fingerprint.hashes, boilerplate, assume_unique=True)
    return sum(map(len, fingerprint.lines_in(written).values()))


def _similarities(candidates: Sequence[_Candidate]) -> Iterator[Array]:
    """For each student, the share of the shorter program's own runs that each other one has too."""
    sizes = numpy.array([len(candidate.own) for candidate in candidates])
    hashes = numpy.concatenate([candidate.own for candidate in candidates])
    order = numpy.argsort(hashes)
    hashes, owners = hashes[order], numpy.repeat(numpy.arange(len(candidates)), sizes)[order]
    for index, candidate in enumerate(candidates):
        starts: Array = numpy.searchsorted(hashes, candidate.own, "left")
        ends: Array = numpy.searchsorted(hashes, candidate.own, "right")
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        sharers = [owners[start:end] for start, end in spans]
        shared = numpy.bincount(numpy.concatenate(sharers), minlength=len(candidates))
        shared[index] = 0
        yield shared / numpy.minimum(sizes, sizes[index])


def _usual(similarities: Array) -> float:
    """How alike a student is to the class, leaving out the few who may be in a ring with them."""
    size = len(similarities)
    ring = min(max(5, size // 25), size // 2)
    return float(numpy.sort(similarities)[::-1][ring])


def _pair(first: _Candidate, second: _Candidate, similarity: float) -> SimilarPair:
    shared = numpy.intersect1d(first.own, second.own, assume_unique=True)
    a, b = (
        PairSide(each.student, each.code, each.fingerprint.lines_in(shared))
        for each in (first, second)
    )
    return SimilarPair(a, b, round(similarity, 4))


def _outstanding(candidates: Sequence[_Candidate]) -> Iterator[SimilarPair]:
    usual: list[float] = []
    for index, similarities in enumerate(_similarities(candidates)):
        usual.append(_usual(similarities))
        for other in numpy.flatnonzero(similarities[:index] >= LEAST_SIMILARITY):
            similarity = float(similarities[other])
            if similarity >= max(usual[index], usual[other]) + LEAST_LEAD:
                yield _pair(candidates[other], candidates[index], similarity)


def compare(programs: Iterable[StudentProgram], given: Mapping[str, str]) -> Likeness:
    """Compare every student with every other. `given` is code that the course handed out."""
    read = [(each.student, each.code, Fingerprint(each.sources)) for each in programs]
    if not read:
        return Likeness(codes={})
    fingerprints, handed_out = [fingerprint for _, _, fingerprint in read], Fingerprint(given)
    ignored, boilerplate = (
        numpy.union1d(_shared_by_more_than(share, fingerprints), handed_out.hashes)
        for share in (COMMON_SHARE, BOILERPLATE_SHARE)
    )
    candidates, too_short = [], []
    for student, code, fingerprint in read:
        own = numpy.setdiff1d(fingerprint.hashes, ignored, assume_unique=True)
        if len(own) >= FEWEST_RUNS and _lines_written(fingerprint, boilerplate) >= FEWEST_LINES:
            candidates.append(_Candidate(student, code, fingerprint, own))
        else:
            too_short.append(student)
    pairs = list(_outstanding(candidates)) if len(candidates) > 1 else []
    pairs.sort(key=lambda pair: (-pair.similarity, pair.a.student, pair.b.student))
    codes = {student: code for student, code, _ in read}
    return Likeness(
        pairs=tuple(pairs), compared=len(candidates), too_short=tuple(too_short), codes=codes
    )
