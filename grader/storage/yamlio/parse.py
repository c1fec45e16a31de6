"""A YAML file's nodes, however it was saved, or its syntax error in plain words."""

from __future__ import annotations

import re
from pathlib import Path

import yaml
from yaml.nodes import MappingNode, Node, ScalarNode

from grader.model.errors import BankError, InputError, Place
from grader.storage.text import decode_text
from grader.storage.yamlio.unquoted_calls import masked, unmasked

MAX_MB = 5
QUOTE = "put it in quotes."

_MAX_NESTING = 100  # the C loader recurses, and would crash the interpreter
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def _text(path: Path) -> str:
    if path.is_dir():
        raise InputError(f"{path}: this is a folder, and a YAML file is needed.")
    try:
        with open(path, "rb") as file:
            data = file.read((MAX_MB << 20) + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if len(data) > MAX_MB << 20:
        raise BankError(Place(str(path)), f"the file is larger than the limit of {MAX_MB} MB.")
    text = decode_text(data).text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _advice(error: yaml.MarkedYAMLError, line: str, above: str) -> str:
    problem = error.problem or ""
    if "\t" in line:
        return "This line holds a tab, and YAML needs spaces."
    if "\xa0" in line + above:
        which = "This line" if "\xa0" in line else "The line above"
        return f"{which} holds a no-break space. Retype it as an ordinary one."
    if line.startswith("```"):
        return "This line is Markdown. Remove it."
    if "escape" in problem:
        return "Use single quotes around text that holds a backslash."
    if "quoted scalar" in (error.context or ""):
        return "A quote is not closed."
    if "alias" in problem or "alias" in (error.context or ""):
        return f"An alias needs an earlier &anchor. If this is text, {QUOTE}"
    if "another document" in problem:
        return 'A file holds one document: remove this "---".'
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "This is the mark of a merge conflict."
    if re.match(r"""\s*(- +)?(\w+: +)?(["'\[]).*["'\]] *[^\s#,\]}]""", line):
        return f"If this is one piece of text or Python that starts with a quote or [, {QUOTE}"
    if line.count("(") != line.count(")") or re.search(r": [^{\[]*: ", line):
        return f"If a call or a text here holds a colon, a comma or a bracket, {QUOTE}"
    return "Check the indentation, and the colons, dashes and brackets, here and just above."


def _restore(root: Node) -> None:
    waiting, seen = [root], set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, ScalarNode):
            node.value = unmasked(node.value)
        elif id(node) not in seen:  # an alias may lead back to it
            seen.add(id(node))
            is_mapping = isinstance(node, MappingNode)
            waiting += [part for pair in node.value for part in pair] if is_mapping else node.value


def compose(path: Path) -> Node:
    text, file = masked(_text(path)), str(path)
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_NESTING and event.start_mark:
                place = Place(file, event.start_mark.line + 1, event.start_mark.column + 1)
                raise BankError(place, f"this is nested more than {_MAX_NESTING} levels deep.")
        root: Node | None = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        unclosed = any(w in (error.context or "") for w in ("quoted scalar", "simple key"))
        mark = error.context_mark if unclosed else error.problem_mark or error.context_mark
        assert mark is not None
        above, line = ["", *text.split("\n"), ""][mark.line : mark.line + 2]
        problem = f"this is not valid YAML ({error.problem}). {_advice(error, line, above)}"
        raise BankError(Place(file, mark.line + 1, mark.column + 1), problem) from None
    except yaml.reader.ReaderError as error:
        before = text[: max(0, text.find(chr(error.character)))]
        place = Place(file, before.count("\n") + 1, len(before) - before.rfind("\n"))
        problem = "this is a control character. Remove it, or save the file as plain text."
        raise BankError(place, problem) from None
    if root is None:
        raise BankError(Place(file), "the file is empty.")
    _restore(root)
    return root
