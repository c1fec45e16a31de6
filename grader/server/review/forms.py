"""Where the pages' forms are sent. Each saves one change, and answers with a line to show."""

from __future__ import annotations

from flask import Blueprint, abort, jsonify, request
from flask.typing import ResponseReturnValue

from grader.course.marking.edits import Marker, marker_name
from grader.course.marking.lines import Position
from grader.course.marking.store import Clash, SavedAdjustment, SavedComment
from grader.course.marking.work import digests_of, work_of
from grader.model.errors import InputError
from grader.model.result import Result
from grader.server.review.class_pages import require_owner
from grader.server.review.context import class_view, desk, marker, standing_of
from grader.server.review.notebook_view import file_names
from grader.server.review.recent_work import as_shown
from grader.values.english import clip, count

routes = Blueprint("save", __name__, url_prefix="/save")

_BRIEF = 120  # characters of a history's entry, in a message


def _field(name: str) -> str:
    return request.form[name]


def _number(name: str) -> int:
    value = request.form.get(name, type=int)
    if value is None or not 0 <= value < 2**62:
        abort(400, f'The form\'s "{name}" is not a whole number.')
    return value


def _marker() -> Marker:
    return Marker(
        desk().classroom.book,
        marker(),
        _number("seen"),
        overrules=_number("overrules") if "overrules" in request.form else 0,
        gives_way="gives_way" in request.form,
    )


@routes.errorhandler(Clash)
def _clash(clash: Clash) -> ResponseReturnValue:
    action, theirs = clash.action, ""
    if isinstance(clash.value, SavedComment):
        theirs = clash.value.text
    elif isinstance(clash.value, SavedAdjustment):
        theirs = clash.value.reason
    who = "You, in another window," if action.marker == marker() else action.marker
    problem = f"{who} changed this first. {clip(action.words, _BRIEF)}."
    return jsonify(problem=problem, clash=action.id, theirs=theirs), 409


def _latest_result(alias: str) -> Result:
    return desk().classroom.result(standing_of(alias).student)


def _result(alias: str) -> Result:
    """The student's result, provided that it still has the code that the marker was shown."""
    result = _latest_result(alias)
    if _field("code") not in digests_of(result) and "gives_way" not in request.form:
        raise InputError("This student's code has just been replaced. Look at the new code first.")
    return result


def _saved(words: str = "Saved") -> ResponseReturnValue:
    if "gives_way" in request.form:
        words = "Theirs is kept, and yours is in the history"
    return jsonify(saved=words)


@routes.post("/<alias>/item")
def item(alias: str) -> ResponseReturnValue:
    applies = _field("applies") == "1"
    _marker().set_item(_result(alias), _field("criterion"), _field("item"), applies=applies)
    return _saved()


@routes.post("/<alias>/no-items")
def no_items(alias: str) -> ResponseReturnValue:
    _marker().set_no_items(_result(alias), _field("criterion"))
    return _saved()


@routes.post("/<alias>/score")
def score(alias: str) -> ResponseReturnValue:
    _marker().set_score(_result(alias), _field("criterion"), _field("score"))
    return _saved()


@routes.post("/<alias>/criterion-comment")
def criterion_comment(alias: str) -> ResponseReturnValue:
    _marker().comment_on_criterion(_result(alias), _field("criterion"), _field("text"))
    return _saved()


@routes.post("/<alias>/general-comment")
def general_comment(alias: str) -> ResponseReturnValue:
    _marker().comment_on_whole(_result(alias), _field("text"))
    return _saved()


@routes.post("/<alias>/line-comment")
def line_comment(alias: str) -> ResponseReturnValue:
    """A comment goes on the work that its marker was shown, and follows its line from there."""
    result, digest, text = _latest_result(alias), _field("code"), _field("text")
    shown = work_of(result) if digest in digests_of(result) else as_shown(result.student, digest)
    if shown is None:
        _marker().comment_on_replaced_work(result, digest, text)
        return _saved("Saved above the code, which has been replaced since you began")
    file = dict(enumerate(file_names(shown.sources, shown.cells))).get(_number("file"), "")
    at = Position(file, _number("line"))
    if request.form.get("on") == "cell":
        _marker().comment_on_cell(result, at, text, shown)
    else:
        _marker().comment_on_line(result, at, text, shown)
    return _saved()


@routes.post("/<alias>/edit-comment")
def edit_comment(alias: str) -> ResponseReturnValue:
    text = "" if "remove" in request.form else _field("text")
    _marker().edit_comment(_latest_result(alias), _field("comment"), text)
    return _saved()


@routes.post("/<alias>/adjustment")
def adjustment(alias: str) -> ResponseReturnValue:
    typed = "" if "remove" in request.form else _field("score")
    _marker().adjust(_result(alias), _field("function"), typed, _field("text"))
    return _saved()


@routes.post("/<alias>/confirm")
def confirm(alias: str) -> ResponseReturnValue:
    _marker().confirm(_result(alias))
    return _saved()


@routes.post("/<alias>/new-item")
def new_item(alias: str) -> ResponseReturnValue:
    _marker().add_item(_result(alias), _field("criterion"), _field("name"), _field("points"))
    return _saved()


@routes.post("/edit-item")
def edit_item() -> ResponseReturnValue:
    criterion, item_id = _field("criterion"), _field("item")
    if "remove" in request.form:
        _marker().replace_item(criterion, item_id, request.form.get("instead") or None)
    else:
        _marker().change_item(criterion, item_id, _field("name"), _field("points"))
    holders = desk().classroom.book.holders(criterion, item_id)
    return _saved(f"Saved for {count(len(holders), 'student')}")


@routes.post("/move-criterion")
def move_criterion() -> ResponseReturnValue:
    _marker().move_criterion(_field("old"), _field("new"))
    return _saved()


def _sharers() -> tuple[list[Result], str]:
    """The results of all who share the chosen mistake, and the function that it is in."""
    mistake = class_view().mistake
    if mistake is None or len(mistake.students) != _number("students"):
        raise InputError("A regrade has changed who has this mistake. Check the list first.")
    return [desk().classroom.result(student) for student in mistake.students], mistake.function


@routes.post("/mistake-comment")
def mistake_comment() -> ResponseReturnValue:
    results, function = _sharers()
    _marker().comment_on_function(results, function, _field("text"))
    return _saved(f"Saved for {count(len(results), 'student')}")


@routes.post("/mistake-adjustment")
def mistake_adjustment() -> ResponseReturnValue:
    results, function = _sharers()
    if not function:
        raise InputError("Missing work is in several functions. Adjust each on its student's page.")
    adjusted = _marker().adjust_all(results, function, _field("points"), _field("text"))
    words = f"Saved for {count(adjusted, 'student')}"
    if adjusted < len(results):
        words += f". {len(results) - adjusted} already had an adjustment, which was kept"
    return _saved(words)


@routes.post("/undo")
def undo() -> ResponseReturnValue:
    return _saved(clip(_marker().undo(_number("change")).words, _BRIEF))


@routes.post("/add-marker")
def add_marker() -> ResponseReturnValue:
    require_owner()
    name = marker_name(_field("name"))
    if name in desk().links.tokens:
        raise InputError(f"{name} has a link already. Give each marker a name of their own.")
    desk().links.add(name)
    return _saved()


@routes.post("/revoke-marker")
def revoke_marker() -> ResponseReturnValue:
    require_owner()
    if _field("name") == marker():
        raise InputError("To replace your own link, start the server with --new-links.")
    desk().links.revoke(_field("name"))
    return _saved("The link no longer works")
