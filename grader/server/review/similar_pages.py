"""The pairs that `grader similar` found, and each of them side by side."""

from __future__ import annotations

from flask import Blueprint, abort, render_template

from grader.course.similarity.saved import NOT_PROOF, Likeness, read_likeness
from grader.server.review.classroom import Standing
from grader.server.review.context import class_view, desk, standing_of
from grader.server.review.listing import listings

routes = Blueprint("similar", __name__)

_PAIRS = 500  # in the list; similar.csv has them all


def _graded_since(likeness: Likeness | None) -> list[Standing]:
    """The students whose code is new or has changed since the class was compared."""
    if likeness is None or likeness.codes is None:
        return []
    graded = (each for each in class_view().everyone if each.row.status == "graded")
    return [each for each in graded if likeness.codes.get(each.student) != each.code]


@routes.get("/similar")
def pairs() -> str:
    classroom = desk().classroom
    likeness = read_likeness(classroom.out)
    present = [
        (classroom.standings[pair.a.student], classroom.standings[pair.b.student], pair.similarity)
        for pair in (likeness or Likeness()).pairs
        if {pair.a.student, pair.b.student} <= classroom.standings.keys()
    ]
    return render_template(
        "similar.html",
        view=class_view(),
        likeness=likeness,
        graded_since=_graded_since(likeness),
        pairs=present[:_PAIRS],
        more=len(present[_PAIRS:]),
        caution=NOT_PROOF,
    )


@routes.get("/similar/<first>/<second>")
def pair(first: str, second: str) -> str:
    classroom, view = desk().classroom, class_view()
    students = standing_of(first).student, standing_of(second).student
    every = (read_likeness(classroom.out) or Likeness()).pairs
    found = next((p for p in every if (p.a.student, p.b.student) == students), None)
    if found is None:
        abort(404, "`grader similar` did not list this pair when it was last run.")
    sides = []
    for side in (found.a, found.b):
        standing, result = classroom.standings[side.student], classroom.result(side.student)
        shared = side.lines if side.code == standing.code else None
        sides.append((standing, listings(result, view.mask(standing)), shared))
    return render_template(
        "pair.html", view=view, sides=sides, similarity=found.similarity, caution=NOT_PROOF
    )
