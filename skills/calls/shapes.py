"""Which values are a list of rows or a group of fields, for forms, pages and sheets alike."""

from typing import Any

from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.skill import fields_of, items_of

DEEPEST = 4  # a schema may refer to itself, so what lies deeper stays one value
NULL = {"type": "null"}


def unwrapped(schema: Schema, root: Schema) -> Schema:
    """The schema behind a local $ref, a lone allOf or an "or null", with its own title."""
    for _hop in range(DEEPEST):
        schema = dict(schema)
        if isinstance(types := schema.get("type"), list) and len({*types} - {"null"}) == 1:
            [schema["type"]] = {*types} - {"null"}
        key, inner = _wrapped_in(schema, root)
        if not isinstance(inner, dict):
            break
        del schema[key]
        schema = inner | schema
    return schema


def _wrapped_in(schema: Schema, root: Schema) -> tuple[str, Any]:
    match str(schema.get("$ref")).split("/"):
        case ["#", "$defs" | "definitions" as shelf, name]:
            return "$ref", root.get(shelf, {}).get(name)
    for key in ("allOf", "anyOf", "oneOf"):
        choices = [it for it in schema.get(key, []) if it != NULL]
        if len(choices) == 1 and "properties" not in schema:
            return key, choices[0]
    return "", None


def fields_in(schema: Schema, root: Schema) -> dict[str, Schema]:
    """An object's declared fields, or none if the schema is of anything else."""
    schema = unwrapped(schema, root)
    return fields_of(schema) if schema.get("type", "object") == "object" else {}


def row_of(schema: Schema, root: Schema) -> Schema:
    """The schema of each item of a list."""
    return unwrapped(items_of(unwrapped(schema, root)), root)


def is_table(schema: Schema, root: Schema) -> bool:
    return bool(fields_in(row_of(schema, root), root))


def are_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(it, dict) for it in value)
