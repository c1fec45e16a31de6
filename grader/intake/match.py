"""Which rows of a roster or gradebook belong to which submission. A doubt is never a match."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum

from msgspec import Struct

from grader.intake.lms import PLATFORMS, moodle
from grader.intake.names import folded, spellings, squashed
from grader.intake.sheet import Person
from grader.submission import Origin


class By(IntEnum):
    """What a match rests on, strongest first."""

    STAFF = 0
    ID = 1
    LIKE_ID = 2  # an email's first half, or a number that lost its leading zeros
    NAME = 3
    GROUP = 4


class Match(Struct, frozen=True):
    rows: dict[int, By]  # positions in the list of people
    doubtful: tuple[int, ...] = ()  # rows that may be this submission's, or may not
    problems: tuple[str, ...] = ()  # each worded to follow the student's id


def _keys(origin: Origin) -> set[str]:
    platform = PLATFORMS.get(origin.platform)
    own = "" if platform and platform.private_ids else origin.lms_id
    return {folded(key) for key in (own, *origin.logins) if key}


def _likenesses(keys: Iterable[str], is_row: bool) -> set[str]:
    """Keys that meet when one side is an email and the other its first half, but not two emails."""
    found = set()
    for key in keys:
        user, at, _ = key.partition("@")
        found.add(f"{bool(at) == is_row}:{user}")
        if key.isdigit():
            found.add(key.lstrip("0"))
    return found


class Index:
    """The people in a sheet, by everything that can identify one."""

    def __init__(self, people: Sequence[Person]) -> None:
        self.people = people
        self._platforms = {person.origin.platform for person in people if person.origin.lms_id}
        self._rows: dict[tuple[By | str, str], list[int]] = defaultdict(list)
        for position, person in enumerate(people):
            origin = person.origin
            keys = _keys(origin)
            named = set() if moodle.is_anonymous(origin.name) else spellings(origin.name)
            # A column headed "Student" may hold ids.
            exact = keys or ({folded(origin.name)} if named and " " not in origin.name else set())
            # Staff name a file that came by email after the student's id in grades.csv.
            lms = PLATFORMS.get(origin.platform)
            ours = {folded(lms.student_id(origin))} if lms and origin.lms_id else set()
            known: dict[By | str, set[str]] = {
                origin.platform: {folded(origin.lms_id)},
                By.ID: exact | ours,
                By.LIKE_ID: _likenesses(exact, is_row=True),
                By.NAME: named,
                By.GROUP: {squashed(person.group)},
            }
            for kind, values in known.items():
                for value in filter(None, values):
                    self._rows[kind, value].append(position)

    def _best(self, kind: By | str, values: Iterable[str]) -> list[int]:
        hits = Counter(row for value in values for row in self._rows.get((kind, value), ()))
        most = 0 if kind == By.NAME else max(hits.values(), default=0)
        return sorted(row for row, count in hits.items() if count >= most)

    def by_key(self, key: str) -> list[int]:
        """The rows that have a key which staff typed."""
        value = [folded(key.removeprefix("#"))]
        kinds: list[By | str] = [By.ID, *self._platforms]
        return sorted({row for kind in kinds for row in self._best(kind, value)})

    def look_up(self, student: str, origin: Origin) -> tuple[By, list[int]]:
        """The strongest evidence there is, and every row that it fits."""
        plain = origin.platform not in PLATFORMS
        name = origin.name or (student if plain else "")
        if origin.lms_id and origin.platform in self._platforms:
            rows = self._best(origin.platform, [folded(origin.lms_id)])
            found = By.ID, [row for row in rows if self._same_person(origin, row)]
            if not found[1] and origin.lms_id.isdigit() and origin.platform != "moodle":
                found = By.LIKE_ID, self._best(origin.platform, [origin.lms_id.lstrip("0")])
        else:
            keys = _keys(origin) | {folded(student)} - {""}
            tried = (
                (By.ID, self._best(By.ID, keys)),
                (By.LIKE_ID, self._best(By.LIKE_ID, _likenesses(keys, is_row=False))),
                (By.NAME, self._best(By.NAME, spellings(name))),
                (By.NAME, [] if plain else self._best(By.ID, [squashed(name)])),
            )
            agreed = ((by, [r for r in rows if self._may_be(origin, r)]) for by, rows in tried)
            found = next((each for each in agreed if each[1]), (By.ID, []))
        labels = [squashed(label) for label in (name, *(origin.logins if plain else ()))]
        group = self._best(By.GROUP, [text for text in labels if not (plain and text.isdigit())])
        # Canvas names a group's file after the group, and gives one member's id.
        if group and set(found[1]) <= set(group):
            return By.GROUP, group
        return found

    def _same_person(self, origin: Origin, row: int) -> bool:
        """A Moodle group's number can equal somebody's participant number."""
        listed = self.people[row].origin.name
        if origin.platform != "moodle" or any(map(moodle.is_anonymous, (origin.name, listed))):
            return True
        return any(spelling in squashed(origin.name) for spelling in spellings(listed))

    def _may_be(self, origin: Origin, row: int) -> bool:
        """A Canvas id can equal somebody else's student number in a list that is not Canvas's."""
        person = self.people[row]
        if origin.platform != "canvas" or origin.logins or not person.origin.name:
            return True
        words = [*re.split(r"[\s,-]+", person.origin.name), person.group]
        return any(len(w) > 1 and w in squashed(origin.name) for w in map(squashed, words))

    def lines(self, rows: Iterable[int]) -> str:
        return " and ".join(f"line {self.people[row].row.line}" for row in list(rows)[:5])


def match(
    students: Mapping[str, Origin], index: Index, settled: Mapping[str, list[int]] | None = None
) -> dict[str, Match]:
    """Each student's rows. `settled` holds those that staff gave."""
    settled = settled or {}
    claims: dict[int, dict[str, By]] = defaultdict(dict)
    doubtful: dict[str, list[int]] = defaultdict(list)
    problems: dict[str, list[str]] = defaultdict(list)
    for student, origin in students.items():
        for row in settled.get(student, ()):
            claims[row][student] = By.STAFF
        for person in origin.members or ([] if student in settled else [origin]):
            by, rows = index.look_up("" if origin.members else student, person)
            who = f"has a member, {person.name or person.lms_id}, who " if origin.members else ""
            if len(rows) > 1 and by != By.GROUP:
                doubtful[student] += rows
                problems[student].append(f"{who}fits {index.lines(rows)} equally well")
                continue
            if not rows:
                problems[student].append(f"{who}fits no row")
            for row in rows:
                claims[row].setdefault(student, by)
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
