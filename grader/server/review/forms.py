"""Where the pages' forms are sent. Each saves one change, and answers with a line to show."""

from __future__ import annotations

from flask import Blueprint, abort, jsonify, request
from flask.typing import ResponseReturnValue

from grader.course.marking.book import code_digest
from grader.course.marking.edits import Marker, marker_name
from grader.course.marking.lines import Position
from grader.model.errors import InputError
from grader.model.result import Result
from grader.server.review.class_pages import require_owner
from grader.server.review.context import class_view, desk, marker, standing_of
from grader.values.english import count

routes = Blueprint("save", __name__, url_prefix="/save")


def _field(name: str) -> str:
    return request.form[name]


def _number(name: str) -> int:
    value = request.form.get(name, type=int)
    if value is None or not 0 <= value < 2**62:
        abort(400, f'The form\'s "{name}" is not a whole number.')
    return value


def _marker() -> Marker:
    return Marker(desk().classroom.book, marker(), _number("seen"))


def _result(alias: str) -> Result:
    """The student's result, provided that it still has the code that the marker was shown."""
    result = desk().classroom.result(standing_of(alias).student)
    if _field("code") != code_digest(result):
        raise InputError("This student's code has just been replaced. Look at the new code first.")
    return result


def _saved(words: str = "Saved") -> ResponseReturnValue:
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
    """A file is given by its place in the submission, as its name may be the student's."""
    result = _result(alias)
    file = dict(enumerate(result.sources)).get(_number("file"), "")
    _marker().comment_on_line(result, Position(file, _number("line")), _field("text"))
    return _saved()


@routes.post("/<alias>/edit-comment")
def edit_comment(alias: str) -> ResponseReturnValue:
    text = "" if "remove" in request.form else _field("text")
    _marker().edit_comment(_result(alias), _field("comment"), text)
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
    adjusted = _marker().adjust_all(results, function, _field("points"), _field("text"))
    words = f"Saved for {count(adjusted, 'student')}"
    if adjusted < len(results):
        words += f". {len(results) - adjusted} already had an adjustment, which was kept"
    return _saved(words)


@routes.post("/undo")
def undo() -> ResponseReturnValue:
    return _saved(f"Undid: {_marker().undo(_number('change')).words}")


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
