"""Following a path through a schema, and whether one schema's values fit another."""

from django.utils.translation import gettext as _

from audit import jsontext
from skills.catalog.contracts import Schema
from skills.catalog.definitions.problems import suggesting
from skills.catalog.definitions.schemas import types_of
from skills.catalog.definitions.skill import fields_of, items_of


class NoSuchField(Exception):
    """The message suits a person."""


def schema_at(schema: Schema, path: tuple[str | int, ...], owner: str) -> Schema:
    """Where a schema declares nothing, anything may be there."""
    for key in path:
        fields, types = fields_of(schema), types_of(schema)
        if isinstance(key, int):
            if types and "array" not in types:
                raise NoSuchField(_("%s is not a list.") % owner)
            schema, owner = items_of(schema), f"{owner}[{key}]"
            continue
        is_open = not fields or schema.get("additionalProperties") not in (None, False)
        if key not in fields and not (is_open and (not types or "object" in types)):
            message = _("%(owner)s has no field named %(name)s.") % {"owner": owner, "name": key}
            raise NoSuchField(suggesting(message, key, fields))
        schema, owner = fields.get(key, {}), f"{owner}.{key}"
    return schema


def misfit(source: Schema, target: Schema) -> str:
    """Why a value of `source` may not be one of `target`. Limits are left to the gate."""
    given, wanted = _types(source), _types(target)
    allowed = wanted | ({"integer"} if "number" in wanted else set())
    if given and wanted and not given <= allowed:
        words = {"given": _in_words(given), "wanted": _in_words(wanted)}
        return _("It gives %(given)s, where %(wanted)s is needed.") % words
    if "enum" in target and (
        extra := [it for it in source.get("enum", []) if it not in target["enum"]]
    ):
        return _("It may give %s, which is not among the choices.") % jsontext.as_text(extra[0])
    if "array" in given & wanted:
        return misfit(items_of(source), items_of(target))
    fields, needed = fields_of(source), fields_of(target)
    required: list[str] = target.get("required", [])
    for name in required if fields else ():
        if name not in fields:
            return _("It lacks the field %s.") % name
    inner = (misfit(fields[name], needed[name]) for name in fields if name in needed)
    return next((why for why in inner if why), "")


def _types(schema: Schema) -> set[str]:
    if not (types := types_of(schema)) and "properties" in schema:
        return {"object"}
    is_text = "enum" in schema and all(isinstance(it, str) for it in schema["enum"])
    return {"string"} if not types and is_text else set(types)


def _in_words(types: set[str]) -> str:
    words = {
        "string": _("text"),
        "number": _("a number"),
        "integer": _("a whole number"),
        "boolean": _("yes or no"),
        "array": _("a list"),
        "object": _("a group of fields"),
        "null": _("nothing"),
    }
    return _(" or ").join(words[it] for it in sorted(types))
