"""The JSON Schema of a bank, from the records that load one."""

from __future__ import annotations

from typing import Any

from msgspec import NODEFAULT
from msgspec import inspect as types

from grader.bank import spec as model

Schema = dict[str, Any]

_PLAIN = {
    types.NoneType: "null",
    types.BoolType: "boolean",
    types.IntType: "integer",
    types.FloatType: "number",
    # The loader takes `name: 2024` and `input: [no]` for the text that they look like.
    types.StrType: ["string", "number", "boolean"],
}


def _record(kind: types.StructType, definitions: Schema) -> Schema:
    name = kind.cls.__name__
    if name not in definitions:
        properties = {}
        for field in kind.fields:
            is_shown = field.default is not NODEFAULT and type(field.default) in (
                bool,
                int,
                float,
                str,
            )
            default = {"default": field.default} if is_shown and field.default != "" else {}
            properties[field.encode_name] = _of(field.type, definitions) | default
        definitions[name] = {
            "description": kind.cls.__doc__,
            "type": "object",
            "properties": properties,
            "required": [field.encode_name for field in kind.fields if field.required],
            "additionalProperties": False,
        }
    return {"allOf": [{"$ref": f"#/definitions/{name}"}]}


def _of(kind: types.Type, definitions: Schema) -> Schema:
    match kind:
        case types.Metadata():
            return _of(kind.type, definitions) | (kind.extra_json_schema or {})
        case types.UnionType():
            return {"anyOf": [_of(member, definitions) for member in kind.types]}
        case types.StructType():
            return _record(kind, definitions)
        case types.ListType():
            item = _of(kind.item_type, definitions)
            lone = {"allOf": [item, {"not": {"type": "object"}}]}  # one word is a list of one
            return {"anyOf": [{"type": "array", "items": item}, lone]}
        case types.DictType():
            return {"type": "object", "additionalProperties": _of(kind.value_type, definitions)}
        case types.LiteralType():
            return {"enum": list(kind.values)}
        case types.AnyType():
            return {}
    bounds = {"minimum": getattr(kind, "ge", None), "maximum": getattr(kind, "le", None)}
    return {"type": _PLAIN[type(kind)]} | {k: v for k, v in bounds.items() if v is not None}


def bank_schema() -> Schema:
    """In draft 7, which editors' YAML support reads."""
    definitions: Schema = {}
    _of(types.type_info(model.Bank), definitions)
    root = definitions.pop("Bank")
    root["properties"]["format"] = {"const": model.FORMAT}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "grader bank"}
    return {**head, **root, "definitions": definitions}
