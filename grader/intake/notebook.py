"""Jupyter notebooks: their code cells, and IPython's syntax as plain Python, line for line.

Like `text`, this runs in the trusted judge: it only scans, in linear time.
"""

from __future__ import annotations

import json
import keyword
import re
from collections.abc import Iterable

from grader.analysis.recovery.logical_lines import OpenLine

_MAX_CONTAINERS = 2_000_000  # each costs far more memory than its two bytes of JSON
_PYTHON_CELLS = {"time", "timeit", "capture", "prun", "debug", "python", "python3"}
_PROMPT = re.compile(r">>>(?: |$)|In \[[\d ]*\]: ?")
_MORE_PROMPT = re.compile(r" *\.{3,}: ?|\.\.\.(?: |$)")
_ASSIGNED = re.compile(r"([\w.,\[\]()* \t]+)=[ \t]*(?=!|%[A-Za-z])")
_TIMED = re.compile(r"%time[ \t]+(?:--no-raise-error[ \t]+)?(?=[^\s%!#])")
_HELP = re.compile(r"[\w.*\[\]]+\?\??[ \t]*$")
_BARE_COMMANDS = {"ls", "pwd", "clear", "who", "whos", "history"}
_AUTOMAGIC = re.compile(
    r"(?:pip3?|conda|mamba|uv|cd|ls|cat|mkdir|rm|cp|mv|run|env|matplotlib|load_ext|autoreload"
    r"|reset|timeit|time)[ \t]+(?!(?:if|in|is|and|or|not)\b)(?:[\w~\"']|\.\.|\./|[-/]+[A-Za-z])"
)


def code_cells(text: str) -> list[tuple[int, str]] | None:
    """The number and source of each code cell that is not blank; None if this is no notebook."""
    if text.count("[") + text.count("{") > _MAX_CONTAINERS:
        return None
    try:
        # No number is needed, and converting a very long one takes quadratic time.
        document = json.loads(text, strict=False, parse_int=len, parse_float=len)
    except (ValueError, RecursionError):
        return None
    match document:
        case {"cells": list(cells)}:
            pass
        case {"worksheets": list(sheets)}:
            parts = (sheet.get("cells") for sheet in sheets if isinstance(sheet, dict))
            cells = [cell for part in parts if isinstance(part, list) for cell in part]
        case _:
            return None
    sources = ((number, _source(cell)) for number, cell in enumerate(cells, 1))
    return [(number, source) for number, source in sources if source.strip()]


def _source(cell: object) -> str:
    if not isinstance(cell, dict) or cell.get("cell_type") != "code":
        return ""
    source = cell.get("source", cell.get("input"))
    parts = source if isinstance(source, list) else [source]
    text = "".join(part for part in parts if isinstance(part, str))
    text = text.encode("utf-8", "replace").decode("utf-8")  # JSON can spell half a surrogate pair
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


def written_files(sources: Iterable[str]) -> dict[str, str]:
    """What the %%writefile cells would save inside the notebook's own folder."""
    parts: dict[str, list[str]] = {}
    for source in sources:
        first, _, body = source.lstrip().partition("\n")
        command, *words = first.split()
        if command not in ("%%writefile", "%%file"):
            continue
        name = " ".join(word for word in words if word[0] != "-").strip("\"'").removeprefix("./")
        if _is_safe(name):
            if "-a" not in words and "--append" not in words:
                parts.pop(name, None)
            parts.setdefault(name, []).append(body + "\n")
    return {name: "".join(bodies) for name, bodies in parts.items()}


def _is_safe(name: str) -> bool:
    return len(name) <= 200 and all(
        re.fullmatch(r"\w[\w .-]*(?<![ .])", part)
        and not re.match(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$)", part)
        for part in name.split("/")
    )


def as_python(cell: list[str]) -> list[str]:
    """A cell's lines without IPython's additions. Real mistakes are left as they are."""
    lines = _without_margin(_without_prompts(_without_margin(cell)))
    result = []
    state = OpenLine()
    at_top = True
    in_command = False
    for line in lines:
        text = line.lstrip(" \t")
        if in_command:
            in_command, line = line.endswith("\\"), ""
        elif at_top and (magic := re.match(r"%%(\w+)", text)):
            if magic[1] not in _PYTHON_CELLS:
                return [""] * len(lines)
            line = ""
        elif not state.is_open and (not text or text[0] == "#"):
            pass
        else:
            at_top = False
            if not state.is_open:
                margin = line[: len(line) - len(text)]
                text, is_command = _statement(text, indented=bool(margin))
                in_command = is_command and line.endswith("\\")
                line = margin + text
            state.feed(line)
        result.append(line)
    return result


def _statement(text: str, *, indented: bool) -> tuple[str, bool]:
    """The Python for a line that starts a statement, and whether a command was dropped from it."""
    target = ""
    if (assigned := _ASSIGNED.match(text)) and _is_target(assigned[1]):
        target, text = assigned[0], text[assigned.end() :]
    if timed := _TIMED.match(text):
        return target + text[timed.end() :], False
    if target:
        return target + ("[]" if text[0] == "!" else "None"), True
    # In a block, "% n" or "!= x" is a wrongly wrapped expression, and dropping it would be repair.
    if re.match(r"!(?!=)|%%?[A-Za-z]|\?", text) or _HELP.match(text):
        return "pass", True
    if not indented and (
        _AUTOMAGIC.match(text) or text.rstrip() in _BARE_COMMANDS or re.match(r"[/,;]\w", text)
    ):
        return "pass", True
    return text, False


def _is_target(text: str) -> bool:
    words = text.split()
    balanced = text.count("(") == text.count(")") and text.count("[") == text.count("]")
    return bool(words) and balanced and not keyword.iskeyword(words[0])


def _without_margin(lines: list[str]) -> list[str]:
    first = next((line for line in lines if line.strip()), "")
    margin = first[: len(first) - len(first.lstrip(" \t"))]
    code = (line for line in lines if line.strip() and not line.lstrip().startswith("#"))
    if margin and all(line.startswith(margin) for line in code):
        return [line.removeprefix(margin) for line in lines]
    return lines


def _without_prompts(lines: list[str]) -> list[str]:
    """Only a cell that opens with a prompt is a pasted transcript: elsewhere it is a doctest."""
    first = next((line for line in lines if line.strip() and line[0] != "#"), "")
    if not _PROMPT.match(first):
        return lines
    prompts = ((line, _PROMPT.match(line) or _MORE_PROMPT.match(line)) for line in lines)
    return [line[prompt.end() :] if prompt else line for line, prompt in prompts]
