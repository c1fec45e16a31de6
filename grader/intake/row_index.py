"""Looking up one sender among the rows of a roster or gradebook."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum

from msgspec import Struct

from grader.intake.lms import PLATFORMS, moodle_worksheet
from grader.intake.names import folded, spellings, squashed
from grader.intake.sheet import Person
from grader.model.submission import Origin

_GIVE_STUDENT_NUMBERS = ("gradescope", "blackboard", "brightspace")  # and so never Canvas's ids


class By(IntEnum):
    """What a match rests on, strongest first."""

    STAFF = 0
    ID = 1
    LIKE_ID = 2  # an email's first half, or a number that lost its leading zeros
    NAME = 3
    GROUP = 4


class Lookup(Struct, frozen=True):
    """The strongest evidence that there is for one sender, and every row that it fits."""

    by: By
    rows: list[int]  # positions in the list of people
    doubt: str = ""  # why these rows may be someone else's, worded to follow the student's id
    warning: str = ""  # why other rows may be this sender's too, worded likewise


def _keys(origin: Origin) -> set[str]:
    platform = PLATFORMS.get(origin.platform)
    own = "" if platform and platform.private_ids else origin.lms_id
    return {folded(key) for key in (own, *origin.logins) if key}


def _likenesses(keys: Iterable[str], is_row: bool) -> set[str]:
    """Keys that meet when one side is an email and the other its first half, but not two emails."""
    found = set()
    for key in keys:
        user, at, _ = key.partition("@")
        found.add(f"{user}@" if bool(at) == is_row else f"@{user}")
        if key.isdigit():
            found.add(key.lstrip("0"))
    return found


def _has_email(origin: Origin) -> bool:
    return any("@" in key for key in _keys(origin))


def _share_a_name(sender: Origin, person: Person) -> bool:
    words = [*re.split(r"[\s,-]+", person.origin.name), person.group]
    whole = squashed(sender.name)
    is_part = any(len(word) > 1 and word in whole for word in map(squashed, words))
    return is_part or whole in spellings(person.origin.name)


def _labels(student: str, origin: Origin) -> list[str]:
    """What a submission is called, which may be the name of a person or of a group."""
    if origin.platform in PLATFORMS:
        return [origin.name]
    if origin.platform:  # a clone's folder also holds the assignment's name
        return [origin.given_id or student, origin.logins[0]]
    return [origin.given_id or student]


def _group_key(name: str) -> str:
    return squashed(name) or folded(name)


def _as_in_a_file_name(group: str) -> str:
    """A group's name without what Moodle drops or changes in a download."""
    return " ".join(re.sub(r"[&<>\"`|':\\/]", "", group).replace("_", " ").split())


class Index:
    """The people in a sheet, by everything that can identify one.

    What a column means is told from the whole class, so it needs to know all the `senders`.
    """

    def __init__(self, people: Sequence[Person], senders: Mapping[str, Origin]) -> None:
        origins = list(senders.values())
        self.people = moodle_worksheet.with_groups(people, origins)
        self._platforms = {person.origin.platform for person in people if person.origin.lms_id}
        self._rows: dict[tuple[By | str, str], list[int]] = defaultdict(list)
        for position, person in enumerate(self.people):
            self._add(position, person)
        self._holds_canvas_ids = self._numbers_are_canvas_ids(origins)
        self._holds_senders_keys = self._finds_most_by_keys(origins)
        labels = [map(_group_key, _labels(student, origin)) for student, origin in senders.items()]
        named_after_groups = sum(bool(self._with(By.GROUP, keys)) for keys in labels)
        self._senders_are_groups = 2 * named_after_groups >= len(senders)

    def _add(self, position: int, person: Person) -> None:
        origin = person.origin
        named = set() if moodle_worksheet.is_anonymous(origin.name) else spellings(origin.name)
        # A column headed "Student" may hold ids.
        exact = _keys(origin) or (
            {folded(origin.name)} if named and " " not in origin.name else set()
        )
        # Staff name a file that came by email after the student's id in grades.csv.
        lms = PLATFORMS.get(origin.platform)
        ours = {folded(lms.student_id(origin))} if lms and origin.lms_id else set()
        known: dict[By | str, set[str]] = {
            origin.platform: {folded(origin.lms_id)},
            By.ID: exact | ours,
            By.LIKE_ID: _likenesses(exact, is_row=True),
            By.NAME: named,
            By.GROUP: {_group_key(person.group)},
        }
        for kind, values in known.items():
            for value in filter(None, values):
                self._rows[kind, value].append(position)

    def _with(self, kind: By | str, values: Iterable[str]) -> list[int]:
        return sorted({row for value in values for row in self._rows.get((kind, value), ())})

    def _numbers_are_canvas_ids(self, senders: Sequence[Origin]) -> bool:
        """Whether this list's numbers are Canvas's ids. A few student numbers may equal some."""
        from_canvas = [sender for sender in senders if sender.platform == "canvas"]
        agreeing = contradicting = 0
        for sender in from_canvas:
            by_number = set(self._with(By.ID, [sender.lms_id]))
            by_name = set(self._with(By.NAME, spellings(sender.name)))
            if by_name and by_name.isdisjoint(by_number):
                contradicting += 1
            elif by_number:
                agreeing += 1
        are_many = 2 * agreeing >= min(len(from_canvas), len(self.people))
        return are_many and agreeing >= 10 * contradicting

    def _finds_most_by_keys(self, senders: Sequence[Origin]) -> bool:
        """Whether this list has the kind of id, username or email that the download has."""
        individuals = [person for sender in senders for person in sender.members or (sender,)]
        keyed = [person for person in individuals if person.platform in PLATFORMS and _keys(person)]
        found = sum(bool(self._by_keys(By.ID, _keys(person), person)) for person in keyed)
        return found > 0 and 2 * found >= len(keyed)

    def by_key(self, key: str) -> list[int]:
        """The rows that have a key which staff typed."""
        value = [folded(key.strip().removeprefix("#"))]
        kinds: list[By | str] = [By.ID, *self._platforms]
        return sorted({row for kind in kinds for row in self._with(kind, value)})

    def look_up(self, student: str, origin: Origin, may_be_group: bool = True) -> Lookup:
        """Find the rows of one sender, who may be a whole group."""
        is_plain = origin.platform not in PLATFORMS
        is_own_lms = bool(origin.lms_id) and origin.platform in self._platforms
        if is_own_lms:
            person = self._by_lms_id(origin)
        else:
            person = self._by_keys_or_name(origin.given_id or student, origin)
        labels = _labels(student, origin) if may_be_group else []
        group = self._by_group(labels, origin, person)
        # A bare number, such as 7.py, could be anything.
        is_bare_number = is_plain and labels and labels[-1].isdigit()
        if not group.rows or (is_bare_number and not person.rows):
            return person
        if not person.rows:
            return group
        is_member = set(person.rows) <= set(group.rows)
        if origin.platform == "canvas" and person.by != By.NAME:
            # Canvas names a group's file after the group, and gives one member's id.
            return group if is_member else person
        if not self._senders_are_groups:
            return person
        if (is_member and not is_bare_number) or (is_own_lms and origin.platform == "moodle"):
            return group
        doubt = f"could be a group, or the student on {self.lines(person.rows)}"
        return Lookup(person.by, sorted({*person.rows, *group.rows}), doubt)

    def _by_lms_id(self, origin: Origin) -> Lookup:
        rows = self._with(origin.platform, [folded(origin.lms_id)])
        if origin.platform == "moodle":
            return Lookup(
                By.ID, [r for r in rows if moodle_worksheet.is_participant(origin, self.people[r])]
            )
        if origin.platform == "blackboard":  # with no receipt, a username has several readings
            longer = [login for login in origin.logins if login.endswith(f"_{origin.lms_id}")]
            rows = self._with(origin.platform, map(folded, [origin.lms_id, *longer]))
        if not rows and origin.lms_id.isdigit():
            return Lookup(By.LIKE_ID, self._with(origin.platform, [origin.lms_id.lstrip("0")]))
        listed = self.people[rows[0]] if rows and origin.platform == "canvas" else None
        if listed and listed.origin.name and not _share_a_name(origin, listed):
            warning = f"may be a group, of which only the member on {self.lines(rows)} is known"
            return Lookup(By.ID, rows, warning=warning)
        return Lookup(By.ID, rows)

    def _by_keys_or_name(self, student: str, origin: Origin) -> Lookup:
        name = origin.name or (student if origin.platform not in PLATFORMS else "")
        keys = (_keys(origin) | {folded(student)}) - {""}
        if rows := self._by_keys(By.ID, keys, origin):
            return Lookup(By.ID, rows)
        if rows := self._by_keys(By.LIKE_ID, _likenesses(keys, is_row=False), origin):
            have_emails = _has_email(origin) and _has_email(self.people[rows[0]].origin)
            if have_emails and self._holds_senders_keys:
                return Lookup(
                    By.LIKE_ID, rows, f"is like {self.lines(rows)}, but has another email"
                )
            return Lookup(By.LIKE_ID, rows)
        rows = self._with(By.NAME, spellings(name))
        if origin.platform not in PLATFORMS:
            return Lookup(By.NAME, rows)
        rows = rows or self._with(By.ID, [squashed(name)] if not name.isdigit() else [])
        have_keys = rows and _keys(origin) and all(self.people[row].origin.logins for row in rows)
        if have_keys and self._holds_senders_keys:  # so this may be a namesake who is not listed
            return Lookup(By.NAME, rows, f"has the name on {self.lines(rows)}, but another id")
        return Lookup(By.NAME, rows)

    def _by_keys(self, kind: By, keys: Iterable[str], origin: Origin) -> list[int]:
        """The rows that have the most of these keys."""
        hits = Counter(
            row
            for key in keys
            for row in self._rows.get((kind, key), ())
            if not key.strip("@").isdigit() or self._number_fits(key.strip("@"), origin, row)
        )
        most = max(hits.values(), default=0)
        return sorted(row for row, count in hits.items() if count == most)

    def _number_fits(self, number: str, sender: Origin, row: int) -> bool:
        """Whether a number that a sender and a row share can be the same kind of number in both."""
        person = self.people[row]

        def times_among(keys: Iterable[str]) -> int:
            return sum(key.lstrip("0") == number.lstrip("0") for key in keys)

        are_named = bool(sender.name and person.origin.name)
        names_agree = not are_named or _share_a_name(sender, person)
        if sender.platform == "canvas" and times_among([sender.lms_id]) > times_among(
            sender.logins
        ):
            is_student_number = times_among(person.student_numbers) == times_among(person.keys) > 0
            return self._holds_canvas_ids and names_agree and not is_student_number
        is_canvas_id = person.origin.platform == "canvas" and times_among([person.origin.lms_id])
        if is_canvas_id and times_among(person.keys) == 1:
            return names_agree and sender.platform not in _GIVE_STUDENT_NUMBERS
        # A name may be written in another script, so it counts only if it is on another row.
        namesakes = self._with(By.NAME, spellings(sender.name))
        return row in namesakes or not namesakes

    def _by_group(self, labels: list[str], origin: Origin, found: Lookup) -> Lookup:
        """The rows of the group with one of these names. "Team 1.1" is not "Team 11"."""
        rows = self._with(By.GROUP, map(_group_key, labels))

        def spelt(name: str) -> str:
            name = _as_in_a_file_name(name)
            return name if "moodle" in self._platforms else folded(name)

        groups = defaultdict(list)
        for row in rows:
            groups[spelt(self.people[row].group)].append(row)
        if len(groups) <= 1:
            return Lookup(By.GROUP, rows)
        if origin.platform == "canvas":  # it keeps only a name's letters and digits
            fitting = [own for own in groups.values() if found.rows and set(found.rows) <= set(own)]
        else:
            fitting = [groups[name] for name in set(map(spelt, labels)) if name in groups]
        if len(fitting) == 1:
            return Lookup(By.GROUP, fitting[0])
        return Lookup(By.GROUP, rows, f"fits the groups {' and '.join(groups)} equally well")

    def lines(self, rows: Iterable[int]) -> str:
        return " and ".join(f"line {self.people[row].row.line}" for row in list(rows)[:5])
