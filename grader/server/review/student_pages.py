"""The pages about one student: the marking screen, and every case for an appeal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from flask import Blueprint, render_template, request

from grader.course.marking.book import MarkBook
from grader.course.marking.edits import GENERAL
from grader.course.marking.store import Action, SavedMark, undone_in
from grader.course.marking.work import work_digest, work_of
from grader.model.result import Result
from grader.model.rubric import StaffComment
from grader.report import status as wording
from grader.server.review.context import class_view, desk, marker, standing_of
from grader.server.review.notebook_view import shown_work
from grader.server.review.recent_work import note_shown
from grader.server.review.replay import replay

routes = Blueprint("student", __name__)

_HISTORY = 30  # actions shown


def _for_undo_key(book: MarkBook, student: str, history: Sequence[Action]) -> Action | None:
    """This marker's last change here. One that reached other students must be the very latest."""
    undone = undone_in(history)
    changes = (each for each in history if not each.undoes and each.source != "aside")
    standing = (each for each in changes if each.id not in undone)
    last = next((each for each in standing if each.marker == marker()), None)
    if last is None or last.id == book.version:
        return last
    owners = {slot.owner for slot in book.store.changes_of(last.id)}
    return last if owners == {student} else None


def _faulty_lines(result: Result) -> set[tuple[str, int]]:
    """The lines that the automatic result points to."""
    lines = [note.at for note in result.notes if note.at and note.kind == "syntax"]
    for function in result.functions.values():
        case = function.staff_example or wording.example(function)
        if case:
            lines += case.frames[-1:]
        lines += [note.at for note in function.notes if note.at and note.kind != "advice"]
    return {(line.file, line.line) for line in lines}


def _by_place(
    comments: dict[str, StaffComment],
) -> dict[tuple[str, str, int], dict[str, StaffComment]]:
    found: defaultdict[tuple[str, str, int], dict[str, StaffComment]] = defaultdict(dict)
    for comment_id, comment in comments.items():
        place = ("cell", comment.cell.number) if comment.cell else ("line", comment.line)
        found[(comment.file, *place)][comment_id] = comment
    return dict(found)


@routes.get("/student/<alias>")
def marking(alias: str) -> str:
    classroom, view, standing = desk().classroom, class_view(), standing_of(alias)
    book, student = classroom.book, standing.student
    desk().presence.note(marker(), student)
    result = classroom.result(student)
    comments = book.comments(result)
    general = comments.pop(GENERAL, None)
    work = work_of(result)
    note_shown(student, work)
    only = "" if "whole" in request.args else view.criterion
    history = book.store.history(student)
    undone = undone_in(history)
    before, after = view.around(student)
    return render_template(
        "student.html",
        view=view,
        standing=standing,
        result=result,
        code=work.digest,
        mask=view.mask(standing),
        work=shown_work(result, book.rubric, only, view.mask(standing)),
        faulty=_faulty_lines(result),
        general=general.text if general else "",
        comments=_by_place(comments),
        saved_marks=book.saved("criterion", student, SavedMark),
        mistakes=[m for m in classroom.mistakes.values() if student in m.students],
        history=history[:_HISTORY],
        undone=undone,
        last_own=_for_undo_key(book, student, history),
        before=before,
        after=after,
        others=desk().presence.others(marker()).get(student, []),
    )


@lru_cache(maxsize=16)
def _replayed(out: Path, student: str, loads: int) -> Result:
    """An open page is fetched again after each change. `loads` makes a regrade start afresh."""
    return replay(out, student)


@routes.get("/student/<alias>/cases")
def every_case(alias: str) -> str:
    """This runs the student's code again, so other requests are let through meanwhile."""
    classroom = desk().classroom
    with classroom.lock:
        classroom.refresh()
        student, loads = standing_of(alias).student, classroom.loads
    replayed = _replayed(classroom.out.absolute(), student, loads)
    with classroom.lock:
        classroom.refresh()
        view, standing = class_view(), standing_of(alias)
        result = classroom.result(standing.student)
        return render_template(
            "cases.html",
            view=view,
            standing=standing,
            result=result,
            replayed=replayed,
            code=work_digest(result),
            mask=view.mask(standing),
        )
