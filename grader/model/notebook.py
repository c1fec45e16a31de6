"""A notebook as its student saved it, for people to read. Nothing in it is run or trusted."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class Output(Struct, frozen=True):
    """One thing that a code cell showed when the student last ran it."""

    kind: Literal["text", "html", "markdown", "picture"]
    content: str  # for a picture, its data: URL


class Cell(Struct, frozen=True, kw_only=True, omit_defaults=True):
    number: int  # among all cells, from 1
    kind: Literal["code", "markdown", "raw"]
    text: str
    id: str = ""
    grade_id: str = ""  # nbgrader's name for it
    is_task: bool = False  # nbgrader's: it sets a task, and students add the cells that answer it
    outputs: tuple[Output, ...] = ()
    pictures: dict[str, str] = {}  # data: URLs, by the address that its Markdown has for each
