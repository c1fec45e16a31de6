"""A bank's `rubric`, which people mark, checked and made ready for the plan."""

from __future__ import annotations

from grader.bank import spec as model
from grader.model.errors import BankError
from grader.model.plan import mark
from grader.model.rubric import Criterion, Question, RubricItem, Score, total
from grader.storage.yamlio.fields import read_points
from grader.storage.yamlio.reader import Key, SourceMap


def _name(typed: str, taken: set[str], key: Key, places: SourceMap) -> str:
    """Marks are saved under these names, so each must be told from the others at a glance."""
    name = " ".join(typed.split())
    if not name:
        raise BankError(places.at(*key, "name"), "the name is empty.")
    if name.casefold() in taken:
        raise BankError(places.at(*key, "name"), f'"{name}" is here twice. Rename one.')
    taken.add(name.casefold())
    return name


def _items(
    spec: model.CriterionSpec, most: Score, key: Key, places: SourceMap
) -> tuple[RubricItem, ...]:
    items = []
    names: set[str] = set()
    for index, item in enumerate(spec.items):
        item_key = (*key, "items", index)
        if not -most <= item.points <= most:
            problem = (
                f"an item's points must be from -{most:g} to {most:g}, as its criterion's are."
            )
            raise BankError(places.at(*item_key, "points"), problem)
        items.append(RubricItem(_name(item.name, names, item_key, places), total([item.points])))
    return tuple(items)


def _question(cells: model.CellsSpec | None, key: Key, places: SourceMap) -> Question | None:
    if cells is None:
        return None
    given = {"id": cells.id, "from": cells.from_, "until": cells.until}
    for name, text in given.items():
        if text is not None and not text.strip():
            raise BankError(places.at(*key, "cells", name), f'"{name}" is empty.')
    if {name for name, text in given.items() if text} not in ({"id"}, {"from"}, {"from", "until"}):
        problem = 'give either "id", or "from" with an optional "until".'
        raise BankError(places.at(*key, "cells"), problem)
    return Question(cells.id or "", cells.from_ or "", cells.until or "")


def rubric_of(bank: model.Bank, places: SourceMap) -> tuple[Criterion, ...]:
    criteria = []
    names: set[str] = set()
    for index, spec in enumerate(bank.rubric):
        key = ("rubric", index)
        name = _name(spec.name, names, key, places)
        points = mark(read_points(spec.points, places.at(*key, "points")))
        items = _items(spec, points, key, places)
        criteria.append(Criterion(name, points, items, question=_question(spec.cells, key, places)))
    return tuple(criteria)
