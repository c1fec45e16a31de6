"""What one student handed in."""

from __future__ import annotations

from msgspec import Struct


class Origin(Struct, frozen=True, kw_only=True):
    """Who sent a submission and when, as far as its download says."""

    platform: str = ""  # "canvas", "moodle", ...; empty for a plain folder
    name: str = ""
    lms_id: str = ""
    logins: tuple[str, ...] = ()  # other keys that a gradebook may use: usernames, emails, SIS ids
    members: tuple[Origin, ...] = ()  # of a group
    entry: str = ""  # the chosen file's name in the download
    submitted: str = ""  # ISO 8601; without an offset where the download gives none
    late: bool = False  # the LMS's own marker
    attempt: str = ""  # greater for a later attempt; empty where the download does not tell
    given_id: str = ""  # the id as handed in, where it had to change to become a file name
    is_matched_by_name: bool = False  # only its name ties it to the roster row that gave its logins


class Submission(Struct, frozen=True, kw_only=True):
    """One student's files. `grade` chooses a `main` file where none is named."""

    student: str  # unique in a class, and safe as a file name
    files: dict[str, bytes] = {}  # by relative path with "/", from the main file's folder
    main: str | None = None
    folder: str = ""  # where the main file's folder lies in what was handed in, such as "src"
    outside: dict[str, bytes] = {}  # the files that are not in that folder, by path from the top
    origin: Origin = Origin()
    choice: str = ""  # why `main` was chosen, or why there is none, in words for the student
    attention: tuple[str, ...] = ()  # doubts for the staff's "needs a look" list
    past_limit: str = ""  # why something that may bear on the mark was not read
