"""Finding the students in class folders and downloads."""

from __future__ import annotations

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from grader.intake import file_tree, names
from grader.intake.downloads import (
    MAX_WRAPPERS,
    Download,
    downloads_in,
    holds_files,
    listing_of,
    may_be_student,
    recognise,
)
from grader.intake.file_tree import Node, Unreadable
from grader.intake.lms import PLATFORMS, repositories
from grader.intake.lms.platform import Claim, FolderListing
from grader.intake.load import Attempt, Entry, plain_entry
from grader.intake.main_file import ExpectedFiles, naming
from grader.intake.reader import MAX_FILE
from grader.intake.roster import with_roster
from grader.intake.source_scan import defined, searchable
from grader.model.errors import InputError
from grader.model.submission import Origin

_UNLIKE = "is not named like the rest of the download"
_NO_CODE = "is not a Python file, a notebook, a zip or a folder"

_Sending = tuple[str, int]  # an attempt's place in time, and the download that holds it


def list_class(
    paths: Sequence[Path], wanted: ExpectedFiles, roster: Path | None, earlier: Mapping[str, Origin]
) -> tuple[list[Entry], list[str], str]:
    """The entries, what was skipped, and the platform."""
    found = _Class(wanted)
    given = {file_tree.at(path): path for path in paths}
    # `download/*` names a download's items one by one.
    if download := recognise(FolderListing("", list(given), wanted)):
        found.add_download(download)
    remaining = download.strays() if download else list(given)
    for node in remaining:
        try:
            found.add_path(node, alone=len(given) == 1)
        except Unreadable as refusal:
            if len(given) == 1:
                raise InputError(f"{given[node]} {refusal}.") from None
            found.plain.append(plain_entry(node, wanted))
    entries, skipped = found.entries(), found.sentences()
    if not entries:
        raise InputError(
            f"{names.some([str(path) for path in paths])}: no submissions were found. Give an LMS "
            "download, or a folder with an <id>.py, <id>.ipynb, <id>.zip or <id>/ for each student."
            + "".join(f"\n{sentence}" for sentence in skipped[:5])
        )
    platforms = Counter(entry.origin.platform for entry in entries)
    platform = max(platforms, key=lambda name: (bool(name), platforms[name]))
    entries = _distinct(entries)
    if roster is not None:
        entries = _distinct(with_roster(entries, roster, platform, wanted, earlier))
    return sorted(entries, key=lambda entry: entry.student), skipped, platform


class _Class:
    """The students found so far."""

    def __init__(self, wanted: ExpectedFiles) -> None:
        self.wanted = wanted
        self.plain: list[Entry] = []
        self._sent: dict[tuple[str, ...], dict[_Sending, list[Claim]]] = defaultdict(dict)
        self._downloads = 0
        self._skipped: list[str] = []
        self._litter: list[str] = []

    def add_path(self, node: Node, alone: bool) -> None:
        if node.kind == "file" and not names.is_zip(node.name):
            if names.is_other_archive(node.name):
                raise Unreadable("is not a zip archive. Unpack it, and give the folder")
            if kind := names.staff_kind(node.name):
                advice = " A class list goes after --roster." if kind == "a spreadsheet" else ""
                self._skipped.append(f"{node.name} is {kind}, not a submission.{advice}")
            else:
                self.plain.append(plain_entry(node, self.wanted))
            return
        listing = listing_of(node, self.wanted)
        if found := downloads_in(listing):
            for download in found[0]:
                self.add_download(download)
                self._skip(download.listing, download.strays(), _UNLIKE)
            self._skip_beside(found[1])
            return
        layers = self._layers(listing)
        for depth, layer in enumerate(layers):
            if clones := repositories.origins(layer):
                self._add_plain(layers[: depth + 1], clones)
                return
        # A folder on disk is the class even with one student in it, but a zip may hold that folder.
        layers = layers if node.kind == "file" else layers[:1]
        if (node.kind == "file" or not alone) and self._is_one_student(layers[-1]):
            self.plain.append(plain_entry(node, self.wanted))
        else:
            self._add_plain(layers, {})

    def _layers(self, listing: FolderListing) -> list[FolderListing]:
        """The listing, and each folder or zip that is alone in the one before."""
        layers = [listing]
        while len(layers) <= MAX_WRAPPERS:
            inner = [node for node in layers[-1].nodes if may_be_student(node)]
            if len(inner) != 1 or not holds_files(inner[0]):
                break
            try:
                layers.append(listing_of(inner[0], self.wanted))
            except Unreadable:
                break
        return layers

    def _is_one_student(self, listing: FolderListing) -> bool:
        """Whether it has the bank's file, and nothing beside it that is somebody else's answer."""
        if not any(n.kind == "file" and naming(n.name, self.wanted) for n in listing.nodes):
            return False
        return not any(map(self._answers, (n for n in listing.nodes if not self._is_named(n))))

    def _is_named(self, node: Node) -> bool:
        return node.kind == "file" and bool(naming(node.name, self.wanted))

    def _answers(self, node: Node) -> bool:
        try:
            if node.kind == "folder":
                files = [child for child in file_tree.children(node) if child.kind == "file"]
                return any(self._is_named(file) or self._answers(file) for file in files)
            text = searchable(file_tree.read(node, MAX_FILE)) if names.is_code(node.name) else ""
        except Unreadable:
            return False
        return not defined(text).isdisjoint(self.wanted.functions)

    def add_download(self, download: Download) -> None:
        self._downloads += 1
        platform = download.platform
        for claim in download.claims:
            if claim.origin:
                student = unicodedata.normalize("NFC", platform.student_id(claim.origin))
                attempts = self._sent[(student, platform.name, *claim.origin.logins)]
                attempts.setdefault((claim.attempt, self._downloads), []).append(claim)

    def _add_plain(self, layers: list[FolderListing], origins: dict[str, Origin]) -> None:
        for node in filter(may_be_student, layers[-1].nodes):
            entry = plain_entry(node, self.wanted)
            origin = replace(origins.get(node.name, entry.origin), given_id=entry.origin.given_id)
            self.plain.append(replace(entry, origin=origin))
        self._skip_beside(layers)

    def _skip_beside(self, listings: list[FolderListing]) -> None:
        for listing in listings:
            self._skip(listing, [n for n in listing.nodes if not may_be_student(n)], _NO_CODE)

    def _skip(self, listing: FolderListing, strays: list[Node], why: str) -> None:
        self._litter += listing.litter
        for node in strays:
            fit = node.kind != "refused" and may_be_student(node)
            advice = " To grade it, give it as a path of its own." if fit else ""
            self._skipped.append(f"{node.name} in {listing.name} {node.problem or why}.{advice}")

    def entries(self) -> list[Entry]:
        # A file may be named both by itself and through its folder.
        once = {(entry.attempts[0].sent, entry.student): entry for entry in self.plain}
        plain = sorted(once.values(), key=_precedence)
        return [*(self._entry(key[0], sent) for key, sent in sorted(self._sent.items())), *plain]

    def _entry(self, student: str, sent: dict[_Sending, list[Claim]]) -> Entry:
        order = sorted(sent, reverse=True)
        # Two downloads may hold the same attempt, or two that nothing dates.
        kept = list({when: (when, download) for when, download in reversed(order)}.values())[::-1]
        doubts = [claim.doubt for claim in sent[order[0]] if claim.doubt]
        if len(kept) < len(order) and not order[0][0]:
            doubts.append("Several downloads hold this student. The last one given was used.")
        are_ordered = all(when[:1].isdigit() and " " not in when for when, _ in kept)
        if len(kept) > 1 and not are_ordered:
            doubts.append("The dates of the attempts could not be read, so check which is latest.")
        attempts = tuple(_attempt(sent[when]) for when in kept)
        origin = replace(attempts[0].origin, attempt=kept[0][0] if are_ordered else "")
        entry = Entry(
            student=student,
            origin=origin,
            wanted=replace(self.wanted, is_renamed=PLATFORMS[origin.platform].renames_files),
            attempts=attempts,
            attention=tuple(doubts),
        )
        return entry.filed_as(names.safe_id(student))

    def sentences(self) -> list[str]:
        if not self._litter:
            return self._skipped
        litter = names.some(sorted(set(self._litter)))
        return [*self._skipped, f"Hidden files and what tools leave behind were ignored: {litter}."]


def _attempt(claims: list[Claim]) -> Attempt:
    return Attempt(
        claims[0].origin or Origin(),
        tuple(replace(claim.node, name=_file_name(claim)) for claim in claims),
        tuple(claim.node.name for claim in claims),
    )


def _file_name(claim: Claim) -> str:
    # Without its prefix, a name such as ada_4021_88213_.. would climb out.
    return claim.file if claim.file.strip(".") or not claim.file else claim.node.name


def _precedence(entry: Entry) -> tuple[bool, str, str]:
    """Who keeps an id in a clash must not depend on the order of the paths."""
    attempt = entry.attempts[0]
    return not attempt.entries[0].endswith(".py"), attempt.entries[0], attempt.sent[0].disk


def _place(entry: Entry) -> str:
    """The name of the folder or archive that holds a student's files."""
    if not entry.sent:
        return ""
    node = entry.attempts[0].sent[0]
    inside = node.members or node.inside is not None
    return os.path.basename(node.disk if inside else os.path.dirname(node.disk))


def _distinct(entries: list[Entry]) -> list[Entry]:
    """The same entries, with ids that differ even where a disk ignores case."""
    clashes: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        clashes[names.folded(entry.student)].append(entry)
    taken = set(clashes)
    distinct = []
    for alike in clashes.values():
        if len(alike) == 1:
            distinct += alike
            continue
        places = [_place(entry) for entry in alike]
        by_place = all(places) and len(set(places)) == len(alike)
        sources = names.some([e.attempts[0].entries[0] if e.sent else "the roster" for e in alike])
        for position, (entry, place) in enumerate(zip(alike, places, strict=True)):
            student, number = entry.student, position + 1
            if by_place:
                student = names.safe_id(f"{student}~{place}")
            while (by_place or position) and names.folded(student) in taken:
                student, number = f"{entry.student}~{max(2, number)}", number + 1
            taken.add(names.folded(student))
            doubt = (
                f"{len(alike)} entries had the id {entry.student}, and were kept apart: {sources}."
            )
            distinct.append(replace(entry.filed_as(student), attention=(*entry.attention, doubt)))
    return distinct
