"""What to say of a key that a record does not have."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec import inspect as types

from grader.values.english import a, listed, suggestion

# Other graders' words for ours.
_SYNONYMS = {
    "cases": "tests test testcases test_cases examples",
    "points": "score weight marks pts max_score",
    "returns": "expected expect result answer output out",
    "prints": "stdout",
    "input": "stdin",
    "args": "argv arguments",
    "exits": "exit_code status",
    "raises": "throws exception error",
    "limits": "timeout time_limit",
    "cpu": "timeout time",
    "reference": "solution",
    "hint": "feedback description",
    "with": "function generator using",
    "count": "n times",
    "title": "name",
    "name": "title",
    "format": "version",
    "tolerance": "abs epsilon atol",
    "relative": "rel rtol",
}


def instead(word: str, allowed: Iterable[str]) -> str:
    names = list(allowed)
    return suggestion(word, names) or f"The choices here are: {', '.join(names)}."


def _records(kind: types.Type) -> Iterator[types.StructType]:
    if isinstance(kind, types.StructType):
        yield kind
    inner = [getattr(kind, part, None) for part in ("type", "item_type", "value_type")]
    fields = [field.type for field in getattr(kind, "fields", ())]
    for part in filter(None, (*inner, *fields, *getattr(kind, "types", ()))):
        yield from _records(part)


def _keys(record: types.StructType) -> list[str]:
    return [field.encode_name for field in record.fields]


def advice(word: str, record: types.StructType, root: types.Type) -> str:
    own = _keys(record)
    if word.partition(":")[0] in own:
        return "Put a space after the colon."
    for key in own:
        if word.lower() in _SYNONYMS.get(key, "").split():
            return f'Did you mean "{key}"?'
    for field in record.fields:
        inner = next(_records(field.type), None)
        if inner and field.type == inner and word in _keys(inner):
            return f'It belongs under "{field.encode_name}".'
    homes = (
        other.cls.__name__.removesuffix("Spec").lower()
        for other in _records(root)
        if word in _keys(other)
    )
    if owners := [a(home) for home in dict.fromkeys(homes)]:
        return f"It belongs to {listed(owners, 'or')}: check the indentation."
    return instead(word, own)
