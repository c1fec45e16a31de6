"""nbgrader's `### AUTOTEST` lines, which hold expressions to the values that the solution gives."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable

from grader.bank.authoring.moving_in.assignment import Assignment, Test, text_of
from grader.bank.authoring.moving_in.otter_tests import settings_in
from grader.execution.worker.cell_tests.checks import digest_of
from grader.model.errors import InputError
from grader.source.trees import parse_if_valid

_LINE = re.compile(r"^([ \t]*)#(.*?)AUTOTEST(.*)$", re.MULTILINE)
_SNIPPET = re.compile(r"\{\{ *snippet *\}\}")
_RECORDED = "@autotest "
_TYPE = {"test": "type({{snippet}})", "fail": "{{snippet}} has the wrong type"}
_VALUE = {"test": "{{snippet}}", "fail": "{{snippet}} has the wrong value"}
# These judge as the file that nbgrader starts a course with does.
_USUAL = {
    "default": [_TYPE, _VALUE],
    "float": [_TYPE, _VALUE | {"test": "round({{snippet}}, 2)"}],
    "type": [_VALUE],
}
Templates = dict[str, list[dict[str, str]]]


def occurs_in(test: Test) -> bool:
    return test.is_nbgraders and bool(_LINE.search(test.text))


def read_templates(assignment: Assignment) -> None:
    """Take the course's own `autotests.yml`, from the notebook's folder or the course's."""
    folder = assignment.main.absolute().parent
    places = (above / "autotests.yml" for above in (folder, *folder.parents[:2]))
    path = next((place for place in places if place.is_file()), None)
    assignment.autotests = _USUAL
    if path is None:
        return
    kernels = settings_in(text_of(path), str(path))
    match kernels.get("python3") or kernels.get("python"):
        case {"templates": {"default": list()} as templates}:
            assignment.autotests = templates
            assignment.made_from.append(path)
        case _:
            raise InputError(f'{path}: there are no "templates" for python3, with a "default".')


def _filled(template: str, snippet: str) -> str:
    return _SNIPPET.sub(lambda _: snippet, template)


def _rewritten(text: str, lines_for: Callable[[int, str, bool], Iterable[str]]) -> str:
    """Replace each line. `lines_for` gets the line's position, a snippet, and if it is hashed."""

    def rewrite(found: re.Match[str]) -> str:
        snippets = filter(None, map(str.strip, found[3].split(";")))
        made = (lines_for(found.start(), one, "HASHED" in found[2]) for one in snippets)
        return "\n".join(found[1] + line for lines in made for line in lines)

    return _LINE.sub(rewrite, text)


def for_recording(text: str, templates: Templates) -> str:
    """Have each line print the type of its expressions, and what the templates for that give."""

    def lines_for(position: int, snippet: str, is_hashed: bool) -> list[str]:
        tests = {k: ", ".join(_filled(t["test"], snippet) for t in v) for k, v in templates.items()}
        # A template for another type may not even parse, as `n / 7.lower()` does not.
        valid = ((kind, code) for kind, code in tests.items() if parse_if_valid(f"[{code}]"))
        table = ", ".join(f"{kind!r}: lambda: [{code}]" for kind, code in valid)
        return [
            f"_kind, _table = type({snippet}), {{{table}}}",
            "_kind = f'{_kind.__module__}.{_kind.__name__}'.removeprefix('builtins.')",
            "_texts = [*map(str, _table.get(_kind, _table['default'])())]",
            f"print('\\n{_RECORDED}' + repr(({position}, {snippet!r}, _kind, _texts)))",
        ]

    return _rewritten(text, lines_for)


def fill_in(test: Test, printed: str, templates: Templates) -> None:
    """Write out a test's lines, and those of its visible part, from what the reference printed."""
    lines = (line for line in printed.split("\n") if line.startswith(_RECORDED))
    records = [ast.literal_eval(line.removeprefix(_RECORDED)) for line in lines]
    answers = {(position, snippet): (kind, texts) for position, snippet, kind, texts in records}

    def lines_for(position: int, snippet: str, is_hashed: bool) -> Iterable[str]:
        kind, texts = answers.get((position, snippet), ("", []))
        for template, text in zip(templates.get(kind, templates["default"]), texts, strict=False):
            value, message = _filled(template["test"], snippet), _filled(template["fail"], snippet)
            stated = f"{digest_of(text)!r}, is_hashed=True" if is_hashed else repr(text)
            yield f"_expect({value}, {message!r}, {stated})"
        if not texts:  # the reference never came this way
            yield "pass"

    if part := test.visible_part:
        # The visible lines are those of the whole that lie outside its hidden regions.
        hidden = re.compile(r"BEGIN HIDDEN TESTS.*?END HIDDEN TESTS", re.DOTALL)
        spans = [range(*found.span()) for found in hidden.finditer(test.text)]
        starts = (found.start() for found in _LINE.finditer(test.text))
        shown = [start for start in starts if not any(start in span for span in spans)]
        moved = dict(
            zip((found.start() for found in _LINE.finditer(part.text)), shown, strict=True)
        )
        part.text = _rewritten(part.text, lambda at, *rest: lines_for(moved[at], *rest))
    test.text = _rewritten(test.text, lines_for)
