"""A folder of cloned repositories. It is a plain class folder whose names also hold logins."""

from __future__ import annotations

import os

from grader.intake.file_tree import Node
from grader.intake.lms.platform import FolderListing
from grader.intake.names import shared_prefix
from grader.model.submission import Origin


def _is_clone(node: Node) -> bool:
    if node.inside is not None:
        return any(child.name == ".git" for child in node.inside)
    return os.path.lexists(os.path.join(node.disk, ".git"))


def origins(listing: FolderListing) -> dict[str, Origin]:
    """Each clone's origin by its folder's name, or nothing if these are not clones."""
    folders = [node for node in listing.nodes if node.kind == "folder"]
    title, dash, rest = listing.name.removesuffix(".zip").rpartition("-submissions")
    clones = [node.name for node in folders if node.name.startswith(f"{title}-")]
    prefix = f"{title}-"
    if not (dash and clones) or rest:
        clones = [node.name for node in folders if _is_clone(node)]
        if len(clones) < 2:
            return {}
        prefix = shared_prefix(clones, "-_")
    return {
        name: Origin(platform="repositories", logins=(name.removeprefix(prefix) or name,))
        for name in clones
    }
