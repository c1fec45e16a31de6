"""Find fixes for one submission, each confirmed by a regrade of the edited file."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.fixes import edits as line_edits
from grader.course.fixes import wording
from grader.course.fixes.definitions import functions_in
from grader.course.fixes.layout import edits_for
from grader.course.fixes.listing import MOST_ROWS, ParsedFile, RowListing, names_used
from grader.course.fixes.preparation import FRESH_GROUP, Preparation, is_right, wrong_functions
from grader.course.fixes.proposals import SolutionIndex
from grader.course.fixes.rows import Draft, is_header, source_of, tokens_of
from grader.course.fixes.screen import DraftScreen, may_read_output
from grader.course.fixes.search import FixSearch, SearchTask
from grader.course.fixes.size import MAX_LINES, is_stub
from grader.course.fixes.unloadable import loadable_versions
from grader.execution.student_code import StudentCode
from grader.intake.source_text import decode_source
from grader.judge.grading import Judge
from grader.model.errors import GraderError
from grader.model.plan import Function
from grader.model.result import Fix, FixEdit, Isolation, Result
from grader.model.submission import Submission
from grader.source.forbidden import breaches
from grader.source.names import bound_names
from grader.source.trees import REFUSALS, parse_quietly

# In the units of `DraftScreen.work`.
_WORK_FOR_A_FUNCTION = 32_000
_WORK_FOR_A_FILE = 48_000
_LEAST_WORK = 5_000  # for a function, however much the others have used

Edits = tuple[FixEdit, ...]  # to a file's code, which for a notebook is that of its cells


class _Found(NamedTuple):
    """What makes one function pass."""

    edits: Edits  # all that it needs
    own: Edits  # those of them that were not found for another function
    helpers: tuple[str, ...]  # the functions for which the rest were found


class FixFinder:
    """Searches one submission after another. Close it to end its processes."""

    def __init__(
        self, preparation: Preparation, isolation: Isolation, secret: Collection[str] = ()
    ) -> None:
        self.judge = Judge(preparation.plan, isolation, secret)
        self.names_used = {name: names_used(f) for name, f in preparation.plan.functions.items()}
        self.materials = preparation.functions
        self.solutions = {
            name: SolutionIndex(material.right_code) for name, material in self.materials.items()
        }

    def close(self) -> None:
        self.judge.close()

    def with_fixes(self, submission: Submission, result: Result) -> Result:
        """Give the submission's result with a fix for each wrong function that has one."""
        plan, functions = self.judge.plan, dict(result.functions)
        wrong = [plan.functions[name] for name in wrong_functions(plan, result)]
        code = StudentCode(plan, submission)
        for file in code.texts:
            own = [function for function in wrong if code.file_of(function.file) == file]
            if not own or file not in submission.files:
                continue
            search = _FileSearch(self, submission, result, code, file)
            for name, found in search.fixes(own).items():
                hint, named = wording.hint(code, file, found.own, found.helpers)
                functions[name] = replace(
                    functions[name],
                    fix=Fix(file, search.as_handed_in(found.edits)) if found.own else None,
                    fix_lines=wording.shown_lines(code, file, found.own),
                    fix_hint=hint,
                    fix_at=named,
                )
        return replace(result, functions=functions, show_fixes=plan.show_fixes)


class _FileSearch:
    """The search in one file. Each function is searched with the fixes so far in place."""

    def __init__(
        self,
        finder: FixFinder,
        submission: Submission,
        result: Result,
        code: StudentCode,
        file: str,
    ) -> None:
        self._finder, self._submission, self._file = finder, submission, file
        self._plan, self._source = finder.judge.plan, code.texts[file]
        self._graded = [f for f in self._plan.functions.values() if code.file_of(f.file) == file]
        self._right = {name for name, one in result.functions.items() if is_right(one)}
        self._handed_in = decode_source(submission.files[file])
        self._original = self._current = ParsedFile(self._source.code)
        self._edits: Edits = ()  # of all the fixes so far
        self._found: dict[str, _Found] = {}
        self._work = 0.0

    def fixes(self, wrong: Sequence[Function]) -> dict[str, _Found]:
        def size(function: Function) -> int:
            return len(self._original.needed_by(self._finder.names_used[function.name]))

        # A caller needs all that its helpers do, and so comes after them.
        for function in sorted(wrong, key=size):
            if not self._is_mended_by_others(function):
                self._search(function)
        for function in wrong:
            if function.name not in self._found:
                self._is_mended_by_others(function)
        return self._found

    def as_handed_in(self, edits: Edits) -> Edits:
        if self._source.cells:
            return tuple(line_edits.notebook_edits(self._handed_in.text, self._source, edits))
        return edits

    def _regrades_well(self, edits: Edits, fixed: Collection[str], kept: Collection[str]) -> bool:
        """Grade the edited file. All named must be right, and the `fixed` on fresh cases too."""
        text, encoding, bom = self._handed_in
        try:
            data = bom + line_edits.edited_text(text, self.as_handed_in(edits)).encode(encoding)
        except UnicodeEncodeError:
            return False
        edited = replace(self._submission, files=self._submission.files | {self._file: data})
        result = self._finder.judge.grade(edited, only=[*fixed, *kept], detail="marks")
        if result.status == "grader_error":
            raise GraderError(result.error)
        groups = (group for name in fixed for group in result.functions[name].groups)
        agrees = all(group.status == "passed" for group in groups if group.name == FRESH_GROUP)
        return agrees and all(map(is_right, result.functions.values()))

    def _within_reach(self, function: Function, edits: Iterable[FixEdit]) -> Edits:
        """Pick the edits to code that a function uses. One that does not parse may be such code."""
        needed = self._original.needed_by(self._finder.names_used[function.name])
        others = [statement for statement in self._original.statements if statement not in needed]
        return tuple(edit for edit in edits if not any(_holds(one, edit) for one in others))

    def _record(self, function: Function, edits: Edits, own: Edits) -> None:
        helpers = tuple(name for name, one in self._found.items() if set(one.own) & set(edits))
        self._found[function.name] = _Found(edits, own, helpers)

    def _is_mended_by_others(self, function: Function) -> bool:
        """Say whether the fixes of what a function calls are all that it needs, and record it."""
        shared = self._within_reach(function, self._edits)
        singly = [one.edits for one in self._found.values() if set(one.edits) < set(shared)]
        for edits in dict.fromkeys([*singly, shared]):
            if edits and self._regrades_well(edits, [function.name], ()):
                self._record(function, edits, ())
                return True
        return False

    def _adopt(self, function: Function, new: Sequence[FixEdit]) -> bool:
        """Make these edits to the current file a function's fix, if the judge passes them."""
        if not 0 < line_edits.size_of(new) <= MAX_LINES:
            return False
        own = line_edits.in_order(line_edits.before_edits(edit, self._edits) for edit in new)
        together = line_edits.in_order((*self._edits, *own))
        affected = [f.name for f in self._graded if self._within_reach(f, own)]
        fixed = [function.name, *(name for name in affected if name in self._found)]
        kept = [name for name in affected if name in self._right]
        if not self._regrades_well(together, fixed, kept):
            return False
        # A fix must work with no other applied, so it may have to include a helper's.
        shared = line_edits.in_order((*self._within_reach(function, self._edits), *own))
        needed = next(
            edits
            for edits in dict.fromkeys((own, shared, together))
            if edits == together or self._regrades_well(edits, [function.name], ())
        )
        self._record(function, needed, own)
        self._edits = together
        lines = line_edits.edited_lines(self._original.lines, together)
        self._current = ParsedFile("\n".join(lines))
        return True

    def _search(self, function: Function) -> None:
        current = self._current
        for edit in loadable_versions(current, function.name):
            if self._adopt(function, [edit]):
                return
        listing = current.listing(current.needed_by(self._finder.names_used[function.name]))
        task = self._task(function, listing) if len(listing.rows) <= MOST_ROWS else None
        if task is None:
            return
        most_work = max(_LEAST_WORK, min(_WORK_FOR_A_FUNCTION, _WORK_FOR_A_FILE - self._work))
        # If a function that it calls is still wrong, no edit here is likely to be enough.
        unmended = {f.name for f in self._graded} - {function.name, *self._right, *self._found}
        if not task.stand_ins and any(one.name in unmended for one in functions_in(listing.rows)):
            most_work = _LEAST_WORK
        cache = self._finder.judge.cache
        with closing(DraftScreen(cache, function, self._submission, current)) as screen:
            FixSearch(task, screen, most_work).run()
        self._work += screen.work

    def _task(self, function: Function, listing: RowListing) -> SearchTask | None:
        """Decide what may change: the function and its own helpers, where no fix is already."""
        current, rows = self._current, listing.rows
        defined = functions_in(rows)
        if any(one.name == function.name and is_stub(rows, one) for one in defined):
            return None
        owner = function.name.partition(".")[0]
        others = {graded.name for graded in self._graded} - {function.name, owner}
        own = current.needed_by(self._finder.names_used[function.name], stop_at=others)
        lines = {n for statement in own for n in range(statement.lineno, _end(statement) + 1)}
        lines -= line_edits.lines_after_edits(self._edits)
        free = {row.origin for row, span in zip(*listing, strict=True) if span.start + 1 in lines}
        editable = frozenset(
            one.name
            for one in defined
            if free.issuperset(range(one.start, one.end))
            and one.name not in others
            and not is_stub(rows, one)
        )
        constants = frozenset(
            index for index in free if not (rows[index].depth or is_header(rows[index].text))
        )
        materials = self._finder.materials
        if not (editable or constants) or not materials[function.name].cases:
            return None
        # Follow-through gives a caller its marks without its required helpers being mended.
        wrong = [name for name in function.helpers if name not in (*self._right, *self._found)]
        lent = [name for name in wrong if name in materials and self._plan.follow_through]
        return SearchTask(
            listing,
            editable,
            constants,
            tuple(dict.fromkeys(n for one in current.statements for n in bound_names(one))),
            tuple(source for name in lent for source in materials[name].reference),
            materials[function.name].cases,
            self._finder.solutions[function.name],
            may_read_output(function),
            lambda draft: self._may_pass_rules(function, draft),
            lambda draft: self._adopt(function, edits_for(current.lines, listing, draft)),
        )

    def _may_pass_rules(self, function: Function, draft: Draft) -> bool:
        """Spare the judge a draft that uses what is forbidden, or never names a required helper."""
        named = {name for row in draft for name in tokens_of(row.text)}
        for rule in function.rules:
            if named.isdisjoint(name.rpartition(".")[2] for name in rule.calls):
                return False
        if not function.forbid:
            return True
        try:
            files = {self._file: [*self._current.imports, *parse_quietly(source_of(draft)).body]}
        except REFUSALS:
            return False
        helpers = list(function.helpers)
        return not breaches(files, self._file, function.name, stop_at=helpers, **function.forbid)


def _end(statement: ast.stmt) -> int:
    return statement.end_lineno or statement.lineno


def _holds(statement: ast.stmt, edit: FixEdit) -> bool:
    """Say whether an edit is to a statement. New lines belong to the statement above them."""
    return statement.lineno <= (edit.line if edit.remove else edit.line - 1) <= _end(statement)
