"""The pages about the whole class, and the small answers that open pages ask for."""

from __future__ import annotations

from collections import Counter, defaultdict
from difflib import SequenceMatcher
from typing import NamedTuple

from flask import Blueprint, abort, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from grader.course.marking.book import MarkBook
from grader.course.marking.store import SavedAdjustment, SavedComment, SavedMark, undone_in
from grader.server.review.context import class_view, desk, marker
from grader.server.review.view import FILTERS

routes = Blueprint("class", __name__)

_PAGE = 100  # students in the table
_MISTAKES = 30
_HISTORY = 15
_SUGGESTIONS = 5


def state_stamp() -> str:
    """Text that changes whenever this marker's open page may be out of date."""
    classroom = desk().classroom
    others = desk().presence.others(marker())
    return f"{classroom.loads}.{classroom.book.version}.{hash(str(others))}"


@routes.app_context_processor
def _for_every_page() -> dict[str, object]:
    return {"marker": marker(), "state_stamp": state_stamp}


class LostCriterion(NamedTuple):
    """A criterion that has marks, and that the rubric no longer has."""

    name: str
    students: int
    new_names: list[str]  # the criteria that any of those students lack, the likeliest first


def _lost_criteria(book: MarkBook) -> list[LostCriterion]:
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for slot, _ in book.everyone("criterion", SavedMark):
        if slot.key not in book.rubric:
            holders[slot.key].append(slot.owner)
    found = []
    for old, students in holders.items():
        marks = [book.saved("criterion", student, SavedMark) for student in students]
        gaps = Counter(name for own in marks for name in book.rubric if name not in own)
        likelihood = {name: (gaps[name], SequenceMatcher(None, old, name).ratio()) for name in gaps}
        if new_names := sorted(likelihood, key=likelihood.__getitem__, reverse=True):
            found.append(LostCriterion(old, len(students), new_names))
    return found


def _lost_items(book: MarkBook) -> Counter[tuple[str, str]]:
    """How many students have each item that its criterion has since lost."""
    known = {name: book.items(criterion) for name, criterion in book.rubric.items()}
    return Counter(
        (slot.key, item)
        for slot, mark in book.everyone("criterion", SavedMark)
        for item in mark.items
        if slot.key in known and item not in known[slot.key]
    )


@routes.get("/")
def overview() -> str:
    classroom, view = desk().classroom, class_view()
    desk().presence.note(marker(), "")
    found = view.search(request.args.get("q", ""))
    start = max(0, request.args.get("start", 0, type=int))
    shared = [mistake for mistake in classroom.mistakes.values() if len(mistake.students) > 1]
    marked = {slot.owner for slot, _ in classroom.book.everyone("criterion", SavedMark)}
    history = classroom.book.store.shared_history()
    return render_template(
        "class.html",
        view=view,
        filters=FILTERS,
        found=found,
        start=start,
        page_size=_PAGE,
        others=desk().presence.others(marker()),
        looks=sum(bool(standing.row.look) for standing in view.everyone),
        mistakes=shared[:_MISTAKES],
        rarer=len(shared[_MISTAKES:]),
        lost_criteria=_lost_criteria(classroom.book),
        lost_items=_lost_items(classroom.book),
        departed=sorted(marked - set(classroom.run.students)),
        history=history[:_HISTORY],
        undone=undone_in(history),
    )


@routes.get("/next")
def next_to_mark() -> ResponseReturnValue:
    """Chosen when it is asked for, so that two markers are not sent to one student."""
    current = desk().classroom.by_alias.get(request.args.get("after", ""), "")
    found = class_view().next_to_mark(current, desk().presence.others(marker()))
    if found is None:
        return redirect(url_for("class.overview", done=1))
    desk().presence.note(marker(), found.student)
    return redirect(url_for("student.marking", alias=found.alias))


@routes.get("/pulse")
def pulse() -> ResponseReturnValue:
    """An open page reports where its marker is, and learns whether anything has changed."""
    student = desk().classroom.by_alias.get(request.args.get("at", ""), "")
    desk().presence.note(marker(), student)
    return jsonify(stamp=state_stamp())


@routes.get("/earlier")
def earlier_comments() -> ResponseReturnValue:
    """The comments and reasons that hold all the typed words, the most used first."""
    book = desk().classroom.book
    texts = [comment.text for _, comment in book.everyone("comment", SavedComment)]
    texts += (comment.text for _, comment in book.everyone("criterion comment", SavedComment))
    texts += (saved.reason for _, saved in book.everyone("function", SavedAdjustment))
    words = request.args.get("q", "").casefold().split()
    matching = Counter(t for t in reversed(texts) if all(word in t.casefold() for word in words))
    return jsonify([text for text, _ in matching.most_common(_SUGGESTIONS)])


def require_owner() -> None:
    if marker() != desk().owner:
        abort(403, f"Only {desk().owner}, who started the server, can manage links.")


@routes.get("/markers")
def markers() -> str:
    require_owner()
    actions = desk().classroom.book.store.actions()
    changes = Counter(action.marker for action in actions if action.source != "export")
    return render_template("markers.html", view=class_view(), changes=changes)
