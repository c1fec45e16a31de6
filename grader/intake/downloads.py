"""Telling an LMS download from a plain class folder, whatever has been wrapped around it."""

from __future__ import annotations

from msgspec import Struct

from grader.intake import file_tree, names
from grader.intake.file_tree import Node, Unreadable
from grader.intake.lms import PLATFORMS
from grader.intake.lms.platform import Claim, FolderListing, Platform
from grader.intake.main_file import ExpectedFiles

MAX_WRAPPERS = 3  # folders and zips around a download


class Download(Struct, frozen=True):
    listing: FolderListing
    platform: Platform
    claims: list[Claim]

    def strays(self) -> list[Node]:
        claimed = {id(claim.node) for claim in self.claims}
        return [node for node in self.listing.nodes if id(node) not in claimed]


def listing_of(node: Node, wanted: ExpectedFiles) -> FolderListing:
    folder = (
        node if node.kind == "folder" else file_tree.opened(node, file_tree.MAX_DOWNLOAD_MEMBERS)
    )
    inside = file_tree.children(folder)
    litter = dict.fromkeys(
        c.name for c in inside if file_tree.litter(c) or file_tree.only_output(c)
    )
    return FolderListing(
        node.name, [c for c in inside if c.name not in litter], wanted, tuple(litter)
    )


def may_be_student(node: Node) -> bool:
    if node.kind == "refused":
        suffix = names.split(node.name)[1].lower()
        return "/" not in node.name and suffix in ("", ".py", ".ipynb", ".zip")
    return holds_files(node) or names.is_code(node.name)


def holds_files(node: Node) -> bool:
    return node.kind == "folder" or (node.kind == "file" and names.is_zip(node.name))


def recognise(listing: FolderListing) -> Download | None:
    """The platform that accounts for at least half of what could be a submission."""
    tried = [Download(listing, lms, lms.claims(listing)) for lms in PLATFORMS.values()]
    best = max(tried, key=_sent)
    return best if _sent(best) >= max(1, sum(map(may_be_student, best.strays()))) else None


def _sent(download: Download) -> int:
    return sum(bool(claim.origin) for claim in download.claims)


def downloads_in(
    listing: FolderListing, depth: int = 0
) -> tuple[list[Download], list[FolderListing]] | None:
    """The downloads and the folders around them, or None if it holds any other submission."""
    if download := recognise(listing):
        return [download], []
    inner = [node for node in listing.nodes if may_be_student(node)]
    if depth == MAX_WRAPPERS or not inner or not all(map(holds_files, inner)):
        return None
    downloads, wrappers = [], [listing]
    for node in inner:
        try:
            found = downloads_in(listing_of(node, listing.wanted), depth + 1)
        except Unreadable:
            return None
        if found is None:
            return None
        downloads += found[0]
        wrappers += found[1]
    # Students' own folders may each hold a file that is still named as the LMS named it.
    if len(inner) > 1 and all(len({c.origin for c in d.claims if c.origin}) < 2 for d in downloads):
        return None
    return downloads, wrappers
