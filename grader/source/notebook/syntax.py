"""Turns IPython's syntax into plain Python, line for line.

A magic that changes what later code sees becomes a call to `shell`, as it does in IPython. Any
other is left out. This runs in the trusted judge, so it only scans, in linear time.
"""

from __future__ import annotations

import keyword
import re

from grader.source.recovery.logical_lines import OpenLine

# The body of any other cell magic, such as %%timeit or %%python3, defines nothing in the notebook.
_PYTHON_CELLS = {"time", "capture", "prun", "debug"}
_CELL_MAGIC = re.compile(r"%%(\w+)(?![\w?])(.*)")
_RUN_BY_SHELL = re.compile(r"%(run|cd|pwd|env|set_env)(?:[ \t]+(.*))?$")
_PYLAB = (
    "import numpy, matplotlib, pylab, numpy as np; from matplotlib import pyplot, pyplot as plt"
)
_PROMPT = re.compile(r"[ \t]*>>> ?|(?:\[(?:nav|ins)\] )?In \[[\d ]*\]: ?")
_MORE_PROMPT = re.compile(r"[ \t]*(?:\.{3,}: ?|\.\.\.(?: |$))")
_ASSIGNED = re.compile(r"([\w.,\[\]()* \t]+)=[ \t]*(?=!|%[A-Za-z])")
_TIMED = re.compile(r"%(?:time[ \t]+(?:--no-raise-error[ \t]+)?|prun[ \t]+(?!-))(?=[^\s%!#])")
_HELP = re.compile(r"[\w.*\[\]-]+\?\??[ \t]*$")
_BARE_COMMANDS = {"ls", "pwd", "clear", "who", "whos", "history"}
_AUTOMAGIC = re.compile(
    r"(?:pip3?|conda|mamba|uv|cd|ls|cat|mkdir|rm|cp|mv|run|env|matplotlib|load_ext|autoreload"
    r"|reset|timeit|time|pylab)[ \t]+(?!(?:if|in|is|and|or|not)\b)"
    r"(?:[\w~\"']|\.\.|\./|[-/]+[A-Za-z])"
)


def as_python(cell: list[str]) -> list[str]:
    """A cell's lines without IPython's additions. Real mistakes are left as they are."""
    lines = _without_margin(_without_prompts(_without_margin(cell)))
    if sum(bool(line.strip()) for line in lines) == 1:
        # In a cell of one line, a magic needs no percent sign.
        lines = ["%" + line if _AUTOMAGIC.match(line) else line for line in lines]
    result: list[str] = []
    state = OpenLine()
    at_top = True
    in_command = False
    for line in lines:
        text = line.lstrip(" \t")
        if in_command:
            in_command, line = line.endswith("\\"), ""
        elif at_top and (magic := _CELL_MAGIC.match(text)):
            if magic[1] not in _PYTHON_CELLS:
                return [""] * len(lines)
            line = ""
            if magic[1] == "capture":
                following = len(lines) - len(result) - 1
                line = f"get_ipython().capture({magic[2].strip()!r}, {following})"
        elif state.is_open:
            state.feed(line)
        elif text and text[0] != "#":
            at_top = False
            margin = line[: len(line) - len(text)]
            text, is_command = _statement(text, indented=bool(margin))
            in_command = is_command and line.endswith("\\")
            line = margin + text
            state.feed(line)
        result.append(line)
    return result


def modules_run(code: str) -> set[str]:
    """Each word after a %run in a notebook's Python, any of which may name a module."""
    lines = re.findall(r"run_line_magic\('run', (.*)", code)
    return {name for line in lines for name in re.findall(r"\w+", line)}


def _statement(text: str, *, indented: bool) -> tuple[str, bool]:
    """The Python for a line that starts a statement, and whether that line was a command."""
    target = ""
    if (assigned := _ASSIGNED.match(text)) and _is_target(assigned[1]):
        target, text = assigned[0], text[assigned.end() :]
    if timed := _TIMED.match(text):
        return target + text[timed.end() :], False
    if magic := _RUN_BY_SHELL.match(text):
        arguments = (magic[2] or "").removesuffix("\\").strip()
        return f"{target}get_ipython().run_line_magic({magic[1]!r}, {arguments!r})", True
    if target:
        return target + ("[]" if text[0] == "!" else "None"), True
    if not indented and re.match(r"%pylab\b", text):
        return f"{_PYLAB}; from pylab import *; from numpy import *", True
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
    """The lines of a cell whose code starts indented, moved to the left by that much."""
    written = [line for line in lines if line.strip()]
    first = next((line for line in written if not line.lstrip().startswith("#")), "")
    margin = first[: len(first) - len(first.lstrip(" \t"))]
    if margin and written[0].startswith(margin):
        return [line.removeprefix(margin) for line in lines]
    return lines


def _without_prompts(lines: list[str]) -> list[str]:
    """The lines without prompts that were pasted from a terminal. A doctest keeps its own."""
    result = []
    state = OpenLine()
    prompt: re.Match[str] | None = None
    for line in lines:
        continued = _MORE_PROMPT.match(line) if prompt else None
        prompt = continued or (None if state.is_open else _PROMPT.match(line))
        result.append(line[prompt.end() :] if prompt else line)
        if state.is_open or not result[-1].lstrip().startswith(("!", "%")):
            state.feed(result[-1])
    return result
