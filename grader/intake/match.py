"""Which rows of a roster or gradebook belong to which submission. A doubt is never a match."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping

from msgspec import Struct

from grader.intake.row_index import By, Index
from grader.model.submission import Origin


class Match(Struct, frozen=True):
    """The rows of one submission."""

    rows: dict[int, By]  # positions in the list of people
    doubtful: tuple[int, ...] = ()  # rows that may be this submission's, or may not
    problems: tuple[str, ...] = ()  # each worded to follow the student's id


def match(
    students: Mapping[str, Origin],
    index: Index,
    settled: Mapping[str, list[int]] | None = None,
    absent: Collection[str] = (),
) -> dict[str, Match]:
    """Find each student's rows, so that no row goes to two of them.

    `settled` holds the rows that staff gave, and `absent` those whom only a roster knows.
    """
    settled = settled or {}
    claims: dict[int, dict[str, By]] = defaultdict(dict)
    doubtful: dict[str, list[int]] = defaultdict(list)
    problems: dict[str, list[str]] = defaultdict(list)
    for student, origin in students.items():
        for row in settled.get(student, ()):
            claims[row][student] = By.STAFF
        for person in origin.members or ([] if student in settled else [origin]):
            if origin.members:
                found = index.look_up("", person, may_be_group=False)
                who = (
                    f"has a member, {person.name or next(iter(person.logins), person.lms_id)}, who "
                )
            else:
                found, who = index.look_up(student, person, student not in absent), ""
            if found.doubt or (len(found.rows) > 1 and found.by != By.GROUP):
                doubtful[student] += found.rows
                problem = found.doubt or f"fits {index.lines(found.rows)} equally well"
                problems[student].append(who + problem)
                continue
            if not found.rows:
                problems[student].append(f"{who}fits no row")
            if found.warning and not origin.members:
                problems[student].append(found.warning)
            for row in found.rows:
                claims[row].setdefault(student, found.by)
    won: dict[str, dict[int, By]] = defaultdict(dict)
    for row, rivals in claims.items():
        strongest = min(rivals.values())
        winners = [student for student, by in rivals.items() if by == strongest]
        for student, by in rivals.items():
            if winners == [student]:
                won[student][row] = by
            else:
                other = next(winner for winner in winners if winner != student)
                doubtful[student].append(row)
                problems[student].append(f"fits {index.lines([row])}, but so does {other}")
    return {s: Match(won[s], tuple(doubtful[s]), tuple(problems[s])) for s in students}
