"""One-line changes for a function that cannot be run at all: a syntax error, or a wrong name."""

from __future__ import annotations

import ast
import difflib
import re
from collections.abc import Iterator
from itertools import islice

from grader.course.fixes.edits import edited_lines
from grader.course.fixes.layout import margin_of
from grader.course.fixes.listing import ParsedFile
from grader.course.fixes.rows import LONGEST_EDITED, token_matches
from grader.model.result import FixEdit
from grader.source.trees import REFUSALS, parse_quietly

_MOST = 6  # changes for each syntax error, since every one costs a regrade
_MEANT = {"=": ["=="], "else": ["elif"], "elif": ["else"], "elseif": ["elif"], "Def": ["def"]}
_SPELLINGS = (
    (r"\belse if\b", "elif"),
    ("=<", "<="),
    ("=>", ">="),
    ("=!|<>", "!="),
    ("&&", "and"),
    (r"\|\|", "or"),
    (r"\+\+$", " += 1"),
    (r"\bprint (.+)", r"print(\1)"),
    (r"^(\s*else)\b.*", r"\1:"),
    (r"\b(If|Else|Elif|For|While|Return)\b", lambda word: word[0].lower()),
    ("[“”]", '"'),
    ("[‘’]", "'"),
)


def _retyped(line: str, margins: list[str]) -> Iterator[str]:
    if len(line) > LONGEST_EDITED:
        return
    tokens = [token for token in token_matches(line) if not token[0].startswith("#")]
    if not tokens:
        return
    code, comment = line[: tokens[-1].end()], line[tokens[-1].end() :]
    yield f"{code}:{comment}"
    for pattern, meant in _SPELLINGS:
        yield re.sub(pattern, meant, code) + comment
    yield from (margin + line.lstrip() for margin in margins)
    for token in reversed(tokens):
        before, after = line[: token.start()], line[token.end() :]
        yield from (before + meant + after for meant in _MEANT.get(token[0], ()))
        if token[0] in ")]:;":
            yield before + after
        yield from (before + token[0] + mark + after for mark in ")]\"',")


def _compiles(lines: list[str]) -> bool:
    try:
        compile(parse_quietly("\n".join(lines)), "<fix>", "exec", dont_inherit=True)
    except REFUSALS:
        return False
    return True


def _syntax_mended(file: ParsedFile, first: int, last: int, line: int) -> Iterator[FixEdit]:
    piece = file.lines[first - 1 : last]
    margins = list(dict.fromkeys(margin_of(text) for text in piece))
    margins += [margins[-1] + min(filter(None, margins), key=len, default="    ")]
    # Python often notices an open bracket or a missing block only on the next line.
    for number in (n for n in (line, line - 1) if first <= n <= last):
        for text in dict.fromkeys(_retyped(file.lines[number - 1], margins)):
            if _compiles(edited_lines(piece, [FixEdit(number - first + 1, 1, (text,))])):
                yield FixEdit(number, 1, (text,))


def loadable_versions(file: ParsedFile, name: str) -> Iterator[FixEdit]:
    """Give edits after which the file would define `name`. There are none if it does already."""
    for broken in file.broken:
        if broken.name == name and broken.last - broken.first < 100:
            yield from islice(_syntax_mended(file, broken.first, broken.last, broken.line), _MOST)
    defined = {s.name: s for s in file.statements if isinstance(s, ast.FunctionDef | ast.ClassDef)}
    if name not in defined and all(broken.name != name for broken in file.broken):
        spellings = {own.lower(): own for own in defined}
        for near in difflib.get_close_matches(name.lower(), spellings, 1):
            own, number = spellings[near], defined[spellings[near]].lineno
            yield FixEdit(
                number, 1, (re.sub(rf"\b{own}\b", name, file.lines[number - 1], count=1),)
            )
