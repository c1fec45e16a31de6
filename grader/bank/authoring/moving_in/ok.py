"""Reading an `.ok` file, and folders of tests in OK's format or Otter's."""

from __future__ import annotations

import ast
import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from grader.bank.authoring.moving_in import otter_tests
from grader.bank.authoring.moving_in.assignment import (
    LOCKED,
    Assignment,
    Question,
    Test,
    points_of,
    text_of,
)
from grader.bank.solution_markers import has_markers
from grader.execution.worker.cell_tests.checks import AFRESH, TEARDOWN
from grader.execution.worker.cell_tests.transcripts import ANYTHING, Example, examples_in, written
from grader.model.errors import InputError
from grader.source.trees import DEFINITIONS, parse_if_valid

_REMARK = re.compile(r"#\s*(locked\s*$|[^:]+:)")  # under an answer, such as "# explanation: ..."
_PROMPT = re.compile(r"(\s*)(>>>|\.\.\.) ")
_QUIZZES = ("wwpp", "concept")


def _is_otters(code: str) -> bool:
    return bool(re.search(r"^OK_FORMAT *=|^@test_case\b", code, re.MULTILINE))


def holds_a_test(path: Path) -> bool:
    """Say whether a file is one question's tests, for OK or for Otter."""
    code = text_of(path) if path.suffix == ".py" else ""
    return _is_otters(code) or bool(re.search(r"^test *= *\{", code, re.MULTILINE))


def settings_of(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(text_of(path))
    except ValueError as error:
        raise InputError(f"{path}: an .ok file is JSON, and this is not ({error}).") from None
    match settings:
        case {"src": [*files], "tests": {**tests}} if files and all(
            isinstance(text, str) for text in (*files, *tests.values())
        ):
            return dict(settings)
    raise InputError(f'{path}: an .ok file must have a list "src" and a mapping "tests".')


def _examples(code: str, *, counts: bool = True) -> list[Example]:
    """Read a case's code. OK compares nothing in its set-up, unless an answer is written there."""
    found = []
    for example in examples_in(textwrap.dedent(code)):
        lines = example.expected.split("\n")
        remarks = [line for line in lines if _REMARK.match(line)]
        expected = "\n".join(line for line in lines if line.strip() and line not in remarks)
        if any(re.match(r"#\s*locked", remark) for remark in remarks):
            expected = LOCKED
        found.append(example._replace(expected=expected or ("" if counts else ANYTHING)))
    return found


def _transcript(suite: dict[str, Any], cases: Sequence[dict[str, Any]]) -> str:
    examples: list[Example] = []
    for case in cases:
        if examples:
            examples.append(Example(AFRESH, ""))
        examples += _examples(suite.get("setup", ""), counts=False)
        examples += _examples(case.get("code", ""))
        if teardown := _examples(suite.get("teardown", ""), counts=False):
            examples += [Example(TEARDOWN, ""), *teardown]
    return "\n".join(map(written, examples))


def _from_suites(name: str, test: dict[str, Any], where: str, assignment: Assignment) -> Question:
    """Each scored suite is one test, since it earns its share only if it passes whole."""
    suites = [*enumerate(test.get("suites", ()), 1)]
    scored = [n for n, suite in suites if suite.get("scored", suite.get("type") not in _QUIZZES)]
    total, question = points_of(test.get("points", 1), where), Question(name)
    for number, suite in suites:
        place, cases = f"{where}, suite {number}", suite.get("cases", ())
        points = total / len(scored) if number in scored else Fraction()
        if suite.get("type") != "doctest":
            worth = f", with its {float(points):g} points" if points else ""
            assignment.to_do.append(f"{place}: this {suite.get('type')} suite is left out{worth}.")
        elif cases:
            one = Test(place, _transcript(suite, cases), points=points)
            shown = [case for case in cases if not case.get("hidden")]
            one.hidden = len(shown) < len(cases)
            if one.hidden and shown:
                one.visible_part = Test(place, _transcript(suite, shown))
            question.tests.append(one)
    return question


def _from_otters(name: str, source: Any, where: str) -> Question:
    """`source` is the code of a file of functions, or else a test in OK's format."""
    if isinstance(source, str):
        config = otter_tests.literals_in(otter_tests.parsed(source, where))
        tests = otter_tests.from_functions(source, where)
    else:
        config, tests = source, otter_tests.from_dict(source, where)
    return otter_tests.question_of(config | {"name": name}, tests, where)


def question_in(path: Path, assignment: Assignment, *, is_for_ok: bool) -> Question | None:
    code, where = text_of(path), f"{path.parent.name}/{path.name}"
    test = otter_tests.literals_in(otter_tests.parsed(code, where)).get("test")
    assignment.made_from.append(path)
    try:
        if isinstance(test, dict) and (is_for_ok or assignment.cells is None):
            return _from_suites(path.stem, test, where, assignment)
        if isinstance(test, dict) or (_is_otters(code) and assignment.cells is not None):
            return _from_otters(path.stem, test or code, where)
    except (AttributeError, TypeError):
        raise InputError(f"{path}: its suites and cases are not laid out as OK's are.") from None
    assignment.to_do.append(f'{where}: it is left out, as it has no plain "test = {{...}}".')
    return None


def stored_tests(metadata: dict[str, Any]) -> dict[str, Any]:
    """Give the tests that `otter assign` has put in a notebook's metadata."""
    match metadata:
        case {"otter": {"tests": dict(tests)}}:
            return tests
    return {}


def add_stored_tests(assignment: Assignment) -> None:
    for name, source in stored_tests(assignment.metadata).items():
        where = f"{assignment.main.name}, the test {name}"
        question = _from_otters(name, source, where)
        if question.tests:
            assignment.questions.append(question)


def _doctest(docstring: str) -> str:
    """Pick the examples out of a docstring as OK does, which is not quite as doctest does."""
    lines, margin = [], None
    for line in docstring.split("\n"):
        if prompt := _PROMPT.match(line):
            margin = prompt[1] if margin is None else margin
            lines.append(line.lstrip())
        elif not line.strip():
            margin = None
        elif margin is not None and not line.endswith("..."):
            lines.append(line.removeprefix(margin))
    return "\n".join(map(written, _examples("\n".join(lines))))


def _definitions(body: Sequence[ast.stmt], owner: str = "") -> Iterator[tuple[str, Any]]:
    for node in body:
        if isinstance(node, DEFINITIONS):
            yield owner + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node.body, f"{owner}{node.name}.")


def _doctests(solution: Path, module: str, only: str) -> Iterator[Question]:
    tree = parse_if_valid(text_of(solution))
    if tree is None:
        otter_tests.parsed(text_of(solution), str(solution))
    for name, node in dict(_definitions(tree.body if tree else [])).items():
        if only in ("", name):
            examples = _doctest(ast.get_docstring(node, clean=False) or "")
            setup = written(Example(f"from {module} import *", ANYTHING))
            where = f"{solution.name}, line {node.lineno}"
            test = Test(where, f"{setup}\n{examples}", points=Fraction(1), is_function=True)
            yield Question(name, [test])


def _solutions(path: Path, sources: list[str], assignment: Assignment) -> dict[str, Path]:
    """Find the solution for each of the files that students hand in."""
    main = assignment.main
    alike = [name for name in sources if Path(name).suffix == main.suffix]
    own = next((name for name in alike if Path(name).name == main.name), alike[0] if alike else "")
    if not own:
        raise InputError(f'{path}: "src" names no {main.suffix} file, such as {main.name} is.')
    assignment.file, found = Path(own).name, {own: main}
    starter = path.parent / own
    if (
        starter.is_file()
        and text_of(starter) != text_of(main)
        and not has_markers(text_of(starter))
    ):
        assignment.own_starter = starter
        assignment.made_from.append(starter)
    for name in sources:
        if name != own and name.endswith(".py") and (main.parent / name).is_file():
            found[name] = main.parent / name
            assignment.other_files.append(found[name])
        elif name != own:
            assignment.to_do.append(f"{path.name}: {name} is not graded.")
    return found


def _questions(
    path: Path, solutions: dict[str, Path], wanted: Sequence[str], assignment: Assignment
) -> Iterator[Question | None]:
    for pattern, listed in settings_of(path)["tests"].items():
        pattern, _, only = pattern.partition(":")
        kinds = set(listed.split(","))
        for name, solution in solutions.items():
            if "doctest" in kinds and Path(name).match(pattern) and name.endswith(".py"):
                found = _doctests(solution, Path(name).stem, only)
                yield from (question for question in found if not wanted or question.name in wanted)
        if "ok_test" in kinds and not Path(pattern).is_absolute():
            for file in sorted(path.parent.glob(pattern)):
                if file.name != "__init__.py" and (not wanted or file.stem in wanted):
                    yield question_in(file, assignment, is_for_ok=True)
        if others := kinds - {"doctest", "ok_test"}:
            assignment.to_do.append(f"{path.name}: the {min(others)} of {pattern} is left out.")


def read(path: Path, assignment: Assignment) -> None:
    """Add the questions that `ok --score` would count."""
    settings = settings_of(path)
    assignment.title = str(settings.get("name") or "")
    assignment.made_from.append(path)
    assignment.folders.append(path.parent)
    solutions = _solutions(path, settings["src"], assignment)
    wanted = [str(name) for name in settings.get("default_tests") or ()]
    # Of two with one name, the later counts.
    found = {one.name: one for one in _questions(path, solutions, wanted, assignment) if one}
    for name in dict.fromkeys(wanted or found):
        if name not in found:
            assignment.to_do.append(f'{path.name}: no test was found for "{name}".')
        elif found[name].tests:
            assignment.questions.append(found[name])
            test = found[name].tests[0]
            if test.is_function and len(examples_in(test.text)) == 1:
                assignment.to_do.append(
                    f"{test.where}: {name} has no doctest, so its point is free."
                )
