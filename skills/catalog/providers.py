"""A skill as a tool definition, in the form that each model provider takes."""

import re
from collections.abc import Callable
from typing import Any

from countersign.messages import gettext as _
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.schemas import WORDING, types_of
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.tools import Unfit, as_openai_tool, guidance_of, in_words, parameters_of

PARAMETER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")

GEMINI_PARAMETER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
KEPT = {
    "string": {"minLength", "maxLength", "pattern"},
    "number": {"minimum", "maximum"},
    "integer": {"minimum", "maximum"},
    "boolean": set(),
    "array": {"minItems", "maxItems"},
    "object": {"minProperties", "maxProperties"},
}
KEPT_FOR_ALL = {"title", "description", "default"}
UNSAID = {*WORDING, "type", "$defs", "definitions", "additionalProperties", "unevaluatedProperties"}
MOST_REFERENCES = 50  # followed for one skill; a schema that holds itself would never end


def as_anthropic_tool(skill: SkillDefinition) -> dict[str, Any]:
    if odd := [name for name in skill.inputs if not PARAMETER_NAME.fullmatch(name)]:
        message = _("Anthropic takes no parameter named %(names)s.")
        raise Unfit(message % {"names": ", ".join(odd)})
    return {
        "name": skill.name,
        "description": guidance_of(skill),
        "input_schema": parameters_of(skill),
    }


class BeyondTheSubset(Exception):
    """A value's structure cannot be expressed in Gemini's subset of JSON Schema."""


def as_gemini_tool(skill: SkillDefinition) -> dict[str, Any]:
    if not re.match(r"[A-Za-z_]", skill.name):
        raise Unfit(_("Gemini takes only names that start with a letter or an underscore."))
    tool: dict[str, Any] = {"name": skill.name, "description": guidance_of(skill)}
    if not skill.inputs:
        return tool  # an object with no properties is refused
    schema = parameters_of(skill)
    try:
        return tool | {"parameters": Subset(schema).of(schema)}
    except BeyondTheSubset:
        return tool | {"parametersJsonSchema": schema}


class Subset:
    """Converts a schema to Gemini's subset. An unsupported limit goes into the description."""

    def __init__(self, root: Schema) -> None:
        self._root, self._followed = root, 0

    def of(self, schema: Any) -> Schema:
        rest = self._unwrapped(schema)
        kind, is_nullable = _type_of(rest)
        result: Schema = {"type": kind, **({"nullable": True} if is_nullable else {})}
        result |= {key: rest.pop(key) for key in list(rest) if key in KEPT[kind] | KEPT_FOR_ALL}
        if kind == "object":
            result |= self._fields(rest)
        elif kind == "array":
            result["items"] = self.of(rest.pop("items", None))
        elif kind == "string":
            result |= _of_a_string(rest)
        unsaid = {key for key in rest if key in UNSAID or key.startswith("x-")}
        return in_words(result, {key: rest[key] for key in rest if key not in unsaid})

    def _unwrapped(self, schema: Any) -> Schema:
        """A copy with `$ref` inlined, and an anyOf of one schema and null made a nullable type."""
        if not isinstance(schema, dict):
            raise BeyondTheSubset
        rest = dict(schema)
        if "$ref" in rest:
            return self._unwrapped(self._follow(rest.pop("$ref")) | rest)
        choices = [it for it in rest.get("anyOf", []) if it != {"type": "null"}]
        if len(choices) == 1 and len(rest.pop("anyOf")) > 1:
            inner = self._unwrapped(choices[0]) | rest
            return inner | {"type": [_type_of(inner)[0], "null"]}
        if len(choices) == 1:
            return self._unwrapped(choices[0]) | rest
        return rest

    def _follow(self, reference: str) -> Schema:
        _hash, section, name = reference.split("/")
        self._followed += 1
        target = self._root[section].get(name)
        if self._followed > MOST_REFERENCES or not isinstance(target, dict):
            raise BeyondTheSubset
        return target

    def _fields(self, rest: Schema) -> Schema:
        fields, required = rest.pop("properties", {}), rest.pop("required", [])
        is_open = rest.get("additionalProperties") or "patternProperties" in rest
        is_plain = all(map(GEMINI_PARAMETER_NAME.fullmatch, fields)) and fields.keys() >= set(
            required
        )
        if is_open or not (fields and is_plain):
            raise BeyondTheSubset
        properties = {name: self.of(field) for name, field in fields.items()}
        return {"properties": properties, **({"required": required} if required else {})}


def _type_of(schema: Schema) -> tuple[str, bool]:
    """The schema's single type, and whether it is nullable."""
    types = types_of(schema)
    if not types and "properties" in schema:
        types = {"object"}
    elif not types and (choices := _choices(schema)) and all(isinstance(it, str) for it in choices):
        types = {"string"}
    if len(types - {"null"}) != 1:
        raise BeyondTheSubset
    return min(types - {"null"}), "null" in types


def _of_a_string(rest: Schema) -> Schema:
    """Remove from `rest`, and return, the string keywords that the subset supports."""
    choices = [it for it in _choices(rest) if it is not None]
    if choices and all(it and isinstance(it, str) for it in choices):  # "" is refused as a choice
        del rest["const" if "const" in rest else "enum"]
        return {"enum": choices}
    return {"format": rest.pop("format")} if rest.get("format") == "date-time" else {}


def _choices(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", []))


# Each raises Unfit for a skill that would make its provider refuse the whole request.
FORMATS: dict[str, Callable[[SkillDefinition], dict[str, Any]]] = {
    "openai": as_openai_tool,
    "anthropic": as_anthropic_tool,
    "gemini": as_gemini_tool,
}
