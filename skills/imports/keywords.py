"""Converting a loose schema's simple keywords, which hold no subschema, to strict JSON Schema."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from countersign import jsontext
from countersign.messages import gettext as _
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.schemas import APPLIES_TO, is_of_type
from skills.catalog.idle import has_idle_format
from skills.expressions.patterns import is_pattern
from skills.imports.items import text_in

BOUNDS = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
# These are dropped with a note, as each would have narrowed what is accepted.
NOT_CARRIED_OVER = (
    *("dependencies", "dependentSchemas", "contains", "propertyNames", "$dynamicRef"),
    "unevaluatedItems",
)
LONGEST_HINT = 1000

WORDS = {
    "string": "string str text char character varchar date datetime time uuid url email enum bytes",
    "integer": "integer int long short byte int32 int64 bigint",
    "number": "number float double decimal numeric real num float32 float64",
    "boolean": "boolean bool",
    "array": "array list tuple set sequence iterable arraylist collection vector queue stack",
    "object": "object dict dictionary map mapping hashmap hashtable record json",
    "null": "null none nonetype undefined",
}
TYPES = {word: name for name, words in WORDS.items() for word in words.split()}
ANYTHING = {"", "any", "*", "unknown", "type_unspecified"}
GENERIC = re.compile(r"([\w.]+)\s*[\[<(](.*)[\]>)]")
ASIDE = re.compile(r"[,，]\s*(optional|required|default\b.*)|\s*\((optional|required)\)")


def plain_keywords(node: dict[str, Any], notes: list[str]) -> Schema:
    schema = _type(node, notes)
    for key in ("title", "description"):
        if text := text_in(node, key, LONGEST_HINT):
            schema[key] = text
    schema |= _numbers(node)
    for key in (*BOUNDS, "multipleOf", *COUNTS):
        if node.get(key) is not None and _number(node[key]) is None:
            words = {"limit": key, "value": str(node[key])[:80]}
            notes.append(_("The %(limit)s %(value)s is no number, so it is not checked.") % words)
    schema |= _pattern(node, notes)
    schema |= {key: node[key] for key in ("const", "default") if key in node}
    schema |= {key: True for key in ("uniqueItems", "deprecated") if node.get(key) is True}
    if isinstance(node.get("format"), str):
        schema["format"] = node["format"]
    if has_idle_format(schema):
        name = schema.pop("format")[:80]
        schema["description"] = f"{schema.get('description', '')} Format: {name}.".strip()
        notes.append(_("The format %s is not checked.") % name)
    if isinstance(node.get("enum"), list) and node["enum"]:
        _add_choices(schema, node["enum"])
    if is_nullable(node) and "type" in schema:
        schema["type"] = list(dict.fromkeys([*types_in(schema), "null"]))
        schema |= {"enum": _distinct([*schema["enum"], None])} if "enum" in schema else {}
    for key in NOT_CARRIED_OVER:
        if key in node:
            notes.append(_("The keyword %s is not checked.") % key)
    return schema


def is_nullable(node: dict[str, Any]) -> bool:
    """As OpenAPI 3.0 says it, or Swagger 2 by custom."""
    return node.get("nullable") is True or node.get("x-nullable") is True


def drop_idle(schema: Schema) -> None:
    """Remove limits that have no effect on the schema's type, as a definition may not hold them."""
    if types := set(types_in(schema)):
        for fitting, keywords in APPLIES_TO.items():
            for keyword in keywords if types.isdisjoint(fitting) else ():
                schema.pop(keyword, None)


def _type(node: dict[str, Any], notes: list[str]) -> Schema:
    if node.get("type") is None:
        return {"type": "object"} if isinstance(node.get("properties"), dict) else {}
    schema = schema_of(node["type"])
    if schema is None:
        notes.append(
            _("The type %s is unknown, so any value is accepted.") % str(node["type"])[:80]
        )
    return schema or {}


def _numbers(node: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for bound, exclusive in BOUNDS.items():
        if (limit := _number(node.get(bound))) is not None:
            # OpenAPI 3.0 spells an exclusive bound as a switch beside the number.
            yield exclusive if node.get(exclusive) is True else bound, limit
        if (limit := _number(node.get(exclusive))) is not None:
            yield exclusive, limit
    if (step := _number(node.get("multipleOf"))) and step > 0:
        yield "multipleOf", step
    for key in COUNTS:
        if (count := _number(node.get(key))) is not None and count >= 0:
            yield key, int(count)


def _number(value: Any) -> jsontext.Number | None:
    value = _unquoted(value)
    return value if jsontext.is_number(value) else None


def _unquoted(value: Any) -> Any:
    with suppress(ValueError):
        return jsontext.loads(value.lower()) if isinstance(value, str) else value
    return value


def _pattern(node: dict[str, Any], notes: list[str]) -> Schema:
    if not (pattern := node.get("pattern")):
        return {}
    if is_pattern(pattern := str(pattern)):
        return {"pattern": pattern}
    notes.append(_("The pattern %s cannot be read, so it is not checked.") % pattern[:80])
    return {}


def _add_choices(schema: Schema, choices: list[Any]) -> None:
    """Set the enum, allowing for choices put on an array and not its items, or wrongly quoted."""
    if types_in(schema) == ["array"] and not any(isinstance(it, list) for it in choices):
        schema["items"] = schema.get("items", {}) | {"enum": _distinct(choices)}
        return
    fitted = [fitting(schema, choice) for choice in choices]
    if not all(has_type(schema, choice) for choice in fitted):
        del schema["type"]
    schema["enum"] = _distinct(fitted)


def fitting(schema: Schema, value: Any) -> Any:
    """The value in the schema's type, if that is only a matter of quotes."""
    as_text = value if value is None else jsontext.as_text(value)
    return next((it for it in (value, _unquoted(value), as_text) if has_type(schema, it)), value)


def has_type(schema: Schema, value: Any) -> bool:
    return "type" not in schema or any(is_of_type(value, it) for it in types_in(schema))


def _distinct(values: list[Any]) -> list[Any]:
    return list({jsontext.canonical(value): value for value in values}.values())


def schema_of(spelling: Any) -> dict[str, Any] | None:
    """A schema for a type such as list[str]: {} for any type, or None if the type is unknown."""
    if isinstance(spelling, list):
        return _either([str(it) for it in spelling])
    text = ASIDE.sub("", str(spelling).lower()[:200]).strip().removeprefix("typing.")
    if len(choices := _split(text, "|")) > 1:
        return _either(choices)
    if text.endswith("[]"):
        text = f"list[{text[:-2]}]"
    if not (generic := GENERIC.fullmatch(text)):
        return {} if text in ANYTHING else {"type": TYPES[text]} if text in TYPES else None
    outer, inner = generic[1], _split(generic[2], ",")
    if outer in ("optional", "union"):
        return _either([*inner, "null"] if outer == "optional" else inner)
    schema = schema_of(outer)
    items = schema_of(inner[0]) if schema == {"type": "array"} and len(inner) == 1 else None
    return {"type": "array", "items": items} if items else schema


def is_optional(spelling: Any) -> bool:
    return re.search(r"optional|default", str(spelling), re.IGNORECASE) is not None


def _either(spellings: list[str]) -> dict[str, Any] | None:
    schemas = [schema_of(spelling) for spelling in spellings]
    if not (schemas and all(schemas)):
        return None if None in schemas else {}
    names = [name for it in schemas if it for name in types_in(it)]
    types = list(dict.fromkeys(names))
    return {"type": types[0] if len(types) == 1 else types}


def types_in(schema: dict[str, Any]) -> list[str]:
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def _split(text: str, separator: str) -> list[str]:
    """Split at the separators that are outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "[<(") - (character in "]>)")
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts
