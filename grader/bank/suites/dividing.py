"""Taking out of the staff's files all that some tests do not need, so that the rest can be shown.

What is kept stays on its own lines. Names are followed generously: a definition is kept if any
kept code could mean it.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from grader.source.names import bound_names, changed_names, free_names
from grader.source.trees import DEFINITIONS

TestName = tuple[str, str]  # a file, and pytest's id in it without parameters
_FOUND_BY_PYTEST = ("pytest", "setup", "teardown", "asyncsetup", "asyncteardown", "__")
_OF_TEST_CASES = ("maxDiff", "longMessage", "failureException", "run")
_TABLES = (ast.Dict, ast.List, ast.Tuple)
_PLAIN = (*DEFINITIONS, ast.Assign, ast.AnnAssign)


class CannotDivide(Exception):
    """A file cannot be divided safely. The arguments are the file, a line, and the reason."""


@dataclass(eq=False)
class _Part:
    """A top-level statement, one name of an import, or a statement in a class of tests."""

    file: str
    statement: ast.stmt
    binds: list[str]
    nodes: list[ast.AST]  # what it consists of, which for a class of tests is only its first line
    owner: _Part | None = None
    alias: ast.alias | None = None

    @cached_property
    def walked(self) -> list[ast.AST]:
        return [node for top in self.nodes for node in ast.walk(top)]

    @cached_property
    def names(self) -> set[str]:
        """The names that it reads, and those of the fixtures that it may ask for."""
        if self.alias:
            return set()
        found = {node.arg for node in self.walked if isinstance(node, ast.arg)}
        texts = (node.value for node in self.walked if isinstance(node, ast.Constant))
        has_fixtures = any(getattr(node, "attr", "").endswith(_FIXTURES) for node in self.walked)
        found |= {text for text in texts if has_fixtures and isinstance(text, str)}
        return found | set(free_names(self.nodes))

    @cached_property
    def attributes(self) -> set[str]:
        uses = (node for node in self.walked if isinstance(node, ast.Attribute))
        return {node.attr for node in uses if isinstance(node.ctx, ast.Load)}

    @property
    def is_found_by_pytest(self) -> bool:
        is_special = any(
            name.lower().startswith(_FOUND_BY_PYTEST) or name in _OF_TEST_CASES
            for name in self.binds
        )
        decorators = getattr(self.statement, "decorator_list", ())
        return is_special or any("autouse" in ast.unparse(one) for one in decorators)


_FIXTURES = ("usefixtures", "getfixturevalue", "parametrize")


def _fixture_names(statement: ast.stmt) -> Iterator[str]:
    for decorator in getattr(statement, "decorator_list", ()):
        for keyword in getattr(decorator, "keywords", ()):
            if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
                yield str(keyword.value.value)


def _plain_part(file: str, statement: ast.stmt, owner: _Part | None) -> _Part:
    binds = [*bound_names(statement), *_fixture_names(statement)]
    return _Part(file, statement, binds, [statement], owner)


def _parts(
    file: str, body: list[ast.stmt], tests: Collection[str], owner: _Part | None = None
) -> Iterator[_Part]:
    for statement in body:
        if isinstance(statement, ast.Import | ast.ImportFrom) and owner is None:
            for alias in statement.names:
                name = alias.asname or alias.name.partition(".")[0]
                yield _Part(file, statement, [name], [], alias=alias)
        elif isinstance(statement, ast.ClassDef) and any(
            getattr(node, "name", "") in tests for node in ast.walk(statement)
        ):
            head: list[ast.AST] = [*statement.decorator_list, *statement.bases, *statement.keywords]
            yield (part := _Part(file, statement, [statement.name], head, owner))
            yield from _parts(file, statement.body, tests, part)
        else:
            yield _plain_part(file, statement, owner)


def _lines_of(statement: ast.stmt) -> range:
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return range(first, (statement.end_lineno or first) + 1)


def _subscripts(parts: Iterable[_Part]) -> tuple[dict[str, set[str]], set[str]]:
    """Give the fixed keys and slices by which each name is used, and the names used whole."""
    keys: dict[str, set[str]] = {}
    whole: set[str] = set()
    for part in parts:
        picked = set()
        for node in part.walked:
            if isinstance(node, ast.Subscript) and not free_names([node.slice]):
                name = getattr(node.value, "id", getattr(node.value, "attr", ""))
                keys.setdefault(name, set()).add(ast.unparse(node.slice))
                picked.add(node.value)
        for node in part.walked:
            if isinstance(getattr(node, "ctx", None), ast.Load) and node not in picked:
                whole.add(getattr(node, "id", getattr(node, "attr", "")))
    return keys, whole


class Division:
    """The code of a bank's tests, of which some are visible and the others hidden."""

    def __init__(
        self, code: dict[str, str], visible: Collection[TestName], hidden: Collection[TestName]
    ) -> None:
        self._code = code
        names = {part for _, test in (*visible, *hidden) for part in test.split("::")}
        self._parts = [
            part
            for file, text in code.items()
            for part in _parts(file, ast.parse(text).body, names)
        ]
        self._tests = {test.rpartition("::")[2] for _, test in (*visible, *hidden)}
        self._shown_files = {file for file, _ in visible}
        self._hidden_files = {file for file, _ in hidden}
        for file, test in hidden:
            if file in self._shown_files and not self._definitions(test):
                raise CannotDivide(file, 1, f"the hidden test {test} has no definition of its own")
        self._visible, self._hidden = self._reached(visible), self._reached(hidden)
        self._add_side_effects()

    def _definitions(self, test: str) -> list[_Part]:
        return [part for part in self._parts if test.rpartition("::")[2] in part.binds]

    def _needs(self, part: _Part) -> Iterator[_Part]:
        """Give the top-level parts that a part may use."""
        tops = [other for other in self._parts if other.owner is None and other is not part]
        imported = {name for other in tops if other.alias for name in other.binds}
        elsewhere = {part.alias.name} if part.alias else set()
        for node in part.walked:
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in imported:
                elsewhere.add(node.attr)
        local = {name for other in tops if other.file == part.file for name in other.binds}
        elsewhere |= part.names - local
        for other in tops:
            if not (part.names if other.file == part.file else elsewhere).isdisjoint(other.binds):
                yield other

    def _reached(self, tests: Collection[TestName], start: Iterable[_Part] = ()) -> set[_Part]:
        """Find all that some tests need."""
        files = {file for file, _ in tests}
        others = (self._shown_files | self._hidden_files) - files
        paths = {(file, *test.split("::")[:depth]) for file, test in tests for depth in (1, 2, 3)}
        inherited = {path[-1] for path in paths} - {
            part.binds[0] for part in self._parts if part.binds and _path(part) in paths
        }
        waiting = [*start]
        for part in self._parts:
            is_hook = part.is_found_by_pytest and part.owner is None and part.file not in others
            if is_hook or (part.binds and _path(part) in paths):
                waiting.append(part)
        found: set[_Part] = set()
        while waiting:
            while waiting:
                if (part := waiting.pop()) not in found:
                    found.add(part)
                    waiting += [*self._needs(part), *filter(None, [part.owner])]
            used = {name for part in found for name in (*part.attributes, *part.names)}
            used = (used - self._tests) | inherited
            members = (part for part in self._parts if part.owner in found and part not in found)
            waiting = [p for p in members if p.is_found_by_pytest or not used.isdisjoint(p.binds)]
        return found

    def _add_side_effects(self) -> None:
        """Keep statements such as `sys.path.insert(...)`, unless they touch what is hidden."""
        secret = {part for part in self._hidden - self._visible if not part.alias}
        hidden_only = self._hidden_files - self._shown_files
        effects = [
            part
            for part in self._parts
            if part.owner is None
            and part.file not in hidden_only
            and not isinstance(part.statement, _PLAIN)
            and not isinstance(getattr(part.statement, "value", None), ast.Constant)
            and part not in self._hidden
        ]
        for part in self._parts:  # as `table[key] = ...` and `os.environ[name] = ...` do
            is_store = isinstance(part.statement, ast.Assign) and not (part.binds or part.owner)
            if is_store and part.file not in hidden_only:
                effects.append(part)
        for part in effects:
            is_secret = not secret.isdisjoint(self._needs(part))
            if is_secret and not part.alias and [*changed_names(part.statement)]:
                self._hidden.add(part)
            if not is_secret:
                self._visible |= self._reached((), [part]) if part.names else {part}

    def _refuse_shared_tables(self) -> None:
        """Refuse what is kept for a visible test, though a part of it is only for a hidden one."""
        secret = self._hidden - self._visible
        shown_keys, shown_whole = _subscripts(self._visible)
        hidden_keys, hidden_whole = _subscripts(secret)
        shown, hidden = {*shown_keys, *shown_whole}, {*hidden_keys, *hidden_whole}
        for part in filter(self._visible.__contains__, self._parts):
            if part.alias or part.file not in self._code or not part.nodes:
                continue
            stored = [n for n in part.walked if isinstance(n, ast.Attribute)]
            names = [node.attr for node in stored if isinstance(node.ctx, ast.Store)]
            if not part.is_found_by_pytest:
                names = []
            if not isinstance(part.statement, DEFINITIONS):
                names += part.binds
            has_table = any(isinstance(node, _TABLES) for node in part.walked)
            for name in {*names, *part.binds}:
                is_picked_from = name in shown_keys and name not in shown_whole and has_table
                has_secret_keys = hidden_keys.get(name, set()) - shown_keys.get(name, set())
                is_unused = name in names and name in hidden - shown
                if is_unused or (is_picked_from and (has_secret_keys or name in hidden_whole)):
                    why = f"{name} holds something that only hidden tests use"
                    raise CannotDivide(part.file, part.statement.lineno, why)

    def _text(self, file: str, kept: set[_Part]) -> str:
        lines = self._code[file].split("\n")
        written = [""] * len(lines)
        parts = [part for part in self._parts if part.file == file]
        for part in filter(kept.__contains__, parts):
            statement, numbers = part.statement, _lines_of(part.statement)
            members = [other for other in parts if other.owner is part]
            if members:
                numbers = range(numbers.start, _lines_of(members[0].statement).start)
            for number in numbers:
                is_comment = members and lines[number - 1].lstrip().startswith("#")
                written[number - 1] = "" if is_comment else lines[number - 1]
            if members and kept.isdisjoint(members):
                written[numbers.stop - 1] = " " * members[0].statement.col_offset + "pass"
            if isinstance(statement, ast.Import | ast.ImportFrom) and part.alias:
                names = [p.alias for p in parts if p.statement is statement and p in kept]
                single = type(statement)(**{**vars(statement), "names": names})
                written[numbers.start - 1 : numbers.stop - 1] = [
                    ast.unparse(single),
                    *[""] * (len(numbers) - 1),
                ]
        return "\n".join(written).rstrip() + "\n"

    def visible_code(self) -> dict[str, str]:
        """Give each file that hidden tests use, with only what the visible ones need of it."""
        self._refuse_shared_tables()
        secret = self._hidden - self._visible
        shown = {(p.file, p.statement.lineno) for p in self._visible if not p.alias}
        for part in secret:
            if not part.alias and (part.file, part.statement.lineno) in shown:
                why = "this line has statements for both visible and hidden tests"
                raise CannotDivide(part.file, part.statement.lineno, why)
        return {file: self._text(file, self._visible) for file in {part.file for part in secret}}

    def hidden_code(self) -> dict[str, str]:
        """Give each file with only what the hidden tests need of it."""
        return {file: self._text(file, self._hidden) for file in self._code}


def _path(part: _Part) -> tuple[str, ...]:
    return (*(_path(part.owner) if part.owner else (part.file,)), part.binds[0])
