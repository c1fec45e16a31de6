"""All that a marker reads in a notebook: its written answers, code and saved outputs.

This runs in the trusted judge, so it only scans, in linear time.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from grader.intake.source_text import MAX_NOTEBOOK_MB, decode_source
from grader.model.notebook import Cell, Output
from grader.source.notebook import cells

_MAX_TEXT = 20_000  # characters of one printed output
_MAX_HTML = 300_000
_BITMAPS = ("image/png", "image/jpeg", "image/gif", "image/webp")
_PASTED_PICTURE = re.compile(r"data:image/[\w+]{1,10};base64,[\w+/=]+", re.ASCII)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _printed(text: str) -> Output:
    text = _COLOUR_CODE.sub("", text)
    if len(text) > _MAX_TEXT:
        half, left_out = _MAX_TEXT // 2, len(text) - _MAX_TEXT
        text = f"{text[:half]}\n[{left_out:,} characters are not shown]\n{text[-half:]}"
    return Output("text", text)


def _picture(forms: dict[str, Any]) -> str:
    """A data: URL for the picture among the forms of one output, if there is one."""
    for kind in _BITMAPS:
        if encoded := "".join(cells.joined(forms.get(kind)).split()):
            return f"data:{kind};base64,{encoded}"
    if drawing := cells.joined(forms.get("image/svg+xml")):
        return f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}"
    return ""


def _output(saved: dict[str, Any]) -> Output:
    """The richest form of an output that can be shown without running a script."""
    forms = _mapping(saved.get("data"))
    if picture := _picture(forms):
        return Output("picture", picture)
    html = cells.joined(forms.get("text/html"))
    is_drawn_by_script = "<script" in html and "<table" not in html
    if html and len(html) <= _MAX_HTML and not is_drawn_by_script:
        return Output("html", html)
    if markdown := cells.joined(forms.get("text/markdown", forms.get("text/latex"))):
        return Output("markdown", markdown)
    if "ename" in saved:
        return Output(
            "text", f"{cells.joined(saved['ename'])}: {cells.joined(saved.get('evalue'))}"
        )
    if "text" in saved or "text/plain" in forms:
        return Output("text", cells.joined(saved.get("text", forms.get("text/plain"))))
    return Output("text", "[This output can be seen only in Jupyter.]")


def _outputs(saved: object) -> Iterator[Output]:
    """Texts that follow each other are one, as a progress bar may save thousands."""
    every = (_output(_mapping(one)) for one in saved) if isinstance(saved, list) else ()
    for is_text, run in groupby(every, lambda output: output.kind == "text"):
        if is_text:
            yield _printed("\n".join(output.content for output in run))
        else:
            yield from run


def _markdown(text: str, attachments: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """A cell's text and its pictures. Colab pastes a picture into the text, so it is taken out."""
    pictures = {
        f"attachment:{cells.joined(name)}": _picture(_mapping(forms))
        for name, forms in attachments.items()
    }

    def take_out(pasted: re.Match[str]) -> str:
        address = f"attachment:pasted-{len(pictures) + 1}"
        pictures[address] = pasted[0]
        return address

    return _PASTED_PICTURE.sub(take_out, text), pictures


def _cell(number: int, saved: dict[str, Any]) -> Cell:
    metadata = _mapping(saved.get("metadata"))
    nbgrader = _mapping(metadata.get("nbgrader"))
    kind, text = saved.get("cell_type"), cells.joined(saved.get("source", saved.get("input")))
    pictures: dict[str, str] = {}
    if kind == "markdown":
        text, pictures = _markdown(text, _mapping(saved.get("attachments")))
    return Cell(
        number=number,
        kind=kind if kind in ("code", "markdown") else "raw",
        text=text,
        id=cells.joined(saved.get("id", metadata.get("id"))),
        grade_id=cells.joined(nbgrader.get("grade_id")),
        is_task=nbgrader.get("task") is True,
        outputs=tuple(_outputs(saved.get("outputs"))),
        pictures=pictures,
    )


def saved_cells(data: bytes) -> tuple[Cell, ...]:
    """Every cell of a notebook, or none if the file is not one that can be read."""
    if len(data) > MAX_NOTEBOOK_MB * 1024 * 1024:
        return ()
    text = decode_source(data).text.lstrip("\ufeff").rstrip("\0\x1a")
    found = None if cells.is_too_intricate(text) else cells.all_cells(text)
    return tuple(_cell(number, _mapping(cell)) for number, cell in enumerate(found or (), 1))
