"""Writing `check.html`, from the files of a kit."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from grader.bank.kit import SUFFIX
from grader.model.plan import Plan
from grader.platforms.web import image as images
from grader.platforms.web.differences import Unsettled
from grader.platforms.web.image import STATIC
from grader.platforms.web.library import licences
from grader.platforms.web.runtime import PYODIDE, PYTHON, Runtime
from grader.report.escape import escape_controls
from grader.storage.text import decode_text

_REPORT_STYLES = Path(__file__).parents[2] / "report" / "static"
_MARKDOWN = (".md", ".markdown")
_PLAIN_TEXT = (".txt", ".rst", ".py", "")


class KitFiles(NamedTuple):
    """All that a kit holds, by name. The page gets nothing else of a bank."""

    course: dict[str, bytes]
    starters: dict[str, bytes]
    handout: str | None  # its name among the course's files


class WebPage(NamedTuple):
    """The page, and what staff should know of it."""

    html: bytes
    unsettled: list[Unsettled]  # what it leaves unchecked even for the reference
    not_rehearsed: str  # why that is not known, if it is not


def _packed(data: bytes) -> Markup:
    return Markup(base64.b64encode(gzip.compress(data, 7, mtime=0)).decode("ascii"))


def _markdown(text: str) -> Markup:
    """Render a handout below the page's own headings. Its HTML stays text, and nothing loads."""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    tokens = parser.disable("image").parse(text)
    level = 2
    for token in tokens:
        if token.type == "heading_open":
            level = min(int(token.tag[1]) + 2, level + 1, 6)
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{level}"
        for child in token.children or ():
            if child.type == "link_open":  # to follow it in this tab would lose the check
                child.attrs |= {"target": "_blank", "rel": "noreferrer"}
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def handout_html(kit: KitFiles) -> Markup:
    """Give the handout as HTML, or nothing for one that can only be downloaded, such as a PDF."""
    suffix = Path(kit.handout or "").suffix.lower()
    if kit.handout is None or suffix not in (*_MARKDOWN, *_PLAIN_TEXT):
        return Markup()
    text = decode_text(kit.course[kit.handout]).text
    return _markdown(text) if suffix in _MARKDOWN else Markup("<pre>{}</pre>").format(text)


def _render(plan: Plan, kit: KitFiles, parts: dict[str, bytes], doubts: list[Unsettled]) -> str:
    sheets = (_REPORT_STYLES / "base.css", _REPORT_STYLES / "page.css", STATIC / "check.css")
    script = (STATIC / "check.js").read_text("utf-8")
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("check.html").render(
        title=escape_controls(plan.title or plan.assignment),
        main_file=next(iter(kit.starters)),
        kit=kit,
        kit_name=plan.assignment + SUFFIX,
        handout=handout_html(kit),
        doubted=json.dumps([(found.function, found.part) for found in doubts]),
        parts={name: _packed(data) for name, data in parts.items() if data},
        files={name: _packed(data) for name, data in (kit.course | kit.starters).items()},
        style=Markup("".join(sheet.read_text("utf-8") for sheet in sheets)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode("ascii"),
        pyodide=PYODIDE,
        python=PYTHON,
        licences=licences(with_pytest=plan.uses_pytest),
    )


def build_page(plan: Plan, kit: KitFiles, runtime: Runtime) -> WebPage:
    """Make the page for a bank's kit. The reference is only tried in it, and is no part of it."""
    assert plan.staff is not None
    image = images.plain_image(runtime, with_pytest=plan.uses_pytest)
    unsettled, not_rehearsed = [], ""
    try:
        image = images.with_snapshot(runtime, image)
        kit_file = kit.course[plan.assignment + SUFFIX]
        unsettled = images.rehearse(runtime, image, kit_file, plan.staff.reference)
    except images.NodeFailed as failure:
        not_rehearsed = str(failure)
    parts = image._asdict() | {"script": images.thread_script(runtime, "browser")}
    html = _render(plan, kit, parts, unsettled)
    return WebPage(html.encode("utf-8", "backslashreplace"), unsettled, not_rehearsed)
