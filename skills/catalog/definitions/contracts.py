"""Checking values against a JSON Schema, with errors that help a caller ask a good question."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from jsonschema import ValidationError

from countersign import jsontext
from countersign.cpu_limits import TooCostly
from countersign.messages import edited, joined
from countersign.messages import gettext as _
from skills.catalog.definitions.validator import COMBINATIONS, Unknown, errors_in, validator_of

FILE_ID = "^file_[0-9a-z]{20}$"  # as a parameter's pattern, it makes that a file

Schema = dict[str, Any]

MOST_PROBLEMS = 100
LONGEST_PROBLEM = 4000
ABOUT_ABSENCE = ("required", "dependentRequired", "minProperties", "minItems")


class Contract:
    """A schema, compiled once. `subject` is what its messages call the value as a whole."""

    def __init__(self, schema: Schema, subject: str) -> None:
        self.schema = schema
        self.subject = subject
        self._validator = validator_of(schema)

    def problems(self, value: Any) -> list[str]:
        """One sentence for each problem with the value. No sentence quotes the value."""
        said: dict[str, None] = {}
        try:
            for error in errors_in(value, self._validator, most=MOST_PROBLEMS):
                said.update(dict.fromkeys(self._sentences(error)))
                if len(said) >= MOST_PROBLEMS:
                    break
        except RecursionError:
            return [_("%s cannot be checked, as the schema refers only to itself") % self.subject]
        except TooCostly:
            return [_("checking %s against the schema takes too long") % self.subject]
        return [jsontext.storable(sentence) for sentence in said][:MOST_PROBLEMS]

    def without_misfits(
        self, value: dict[str, Any], blank: Any, keep: Callable[[Any], bool] | None = None
    ) -> dict[str, Any]:
        """A copy with `blank` in place of each undeclared field, and of each invalid value that
        `keep` does not accept."""
        try:
            errors = errors_in(value, self._validator, most=MOST_PROBLEMS)
        except (RecursionError, TooCostly):
            return dict.fromkeys(value, blank)
        if len(errors) == MOST_PROBLEMS:
            return dict.fromkeys(value, blank)
        paths: set[tuple[str | int, ...]] = set()
        for error in errors:
            if isinstance(error, Unknown):
                paths.update((*error.absolute_path, name) for name in error.names)
            elif error.validator not in ABOUT_ABSENCE and not (keep and keep(error.instance)):
                paths.add(tuple(error.absolute_path))
        return {name: _blanked(it, (name,), paths, blank) for name, it in value.items()}

    def _sentences(self, error: ValidationError) -> Iterator[str]:
        path = list(error.absolute_path)
        schema = error.schema if isinstance(error.schema, dict) else {}
        declared = schema.get("properties", {})
        if error.validator == "required":
            for name in schema["required"]:
                if name not in error.instance:  # type: ignore[operator]
                    yield _missing(_dotted([*path, name]), declared.get(name))
        elif isinstance(error, Unknown):
            # Beside a $ref or an allOf, the fields that are declared here are only some of them.
            message = _("%(name)s is not a known field")
            if error.validator == "additionalProperties":
                message = _("%(name)s is not a known field (the fields are: %(known)s)")
            known = ", ".join(declared) or _("none")
            for name in error.names[:MOST_PROBLEMS]:
                yield message % {"name": _dotted([*path, name[:100]]), "known": known}
        elif error.validator in ("anyOf", "oneOf") and error.context:
            choices = (
                it for inner in error.context[:MOST_PROBLEMS] for it in self._sentences(inner)
            )
            yield edited(_(", or ").join(dict.fromkeys(choices)), lambda it: it[:LONGEST_PROBLEM])
        elif error.validator == "dependentRequired":
            yield f"{_dotted(path) or self.subject}: {error.message[:300]}"  # names, no values
        else:
            keyword = "enum" if "enum" in schema else str(error.validator)
            demand = _requirement(keyword, schema.get(keyword)) or _("does not fit its schema")
            yield joined(_dotted(path) or self.subject, demand)


def closed(schema: Schema) -> Schema:
    """The parameters' schema as the gate enforces it: no field that it does not declare."""
    inner = _closed(schema, whole=False)
    return {"type": "object", "properties": {}, **inner, "additionalProperties": False}


def with_defaults(schema: Any, value: Any) -> Any:
    """The value with its defaults filled in, and its fields in the schema's order."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, list):
        return [with_defaults(schema.get("items"), item) for item in value]
    if not isinstance(value, dict):
        return value
    filled = {}
    for name, field in schema.get("properties", {}).items():
        if name in value:
            filled[name] = with_defaults(field, value[name])
        elif isinstance(field, dict) and "default" in field:
            filled[name] = with_defaults(field, copy.deepcopy(field["default"]))
    return filled | {name: item for name, item in value.items() if name not in filled}


def blank_of(schema: Any) -> Any:
    """An empty value of the schema's shape."""
    if not isinstance(schema, dict):
        return None
    if schema.get("enum"):
        return schema["enum"][0]
    if "properties" in schema:
        return {name: blank_of(field) for name, field in schema["properties"].items()}
    blanks = {"string": "", "number": 0, "integer": 0, "boolean": False, "array": [], "object": {}}
    return blanks.get(str(schema.get("type")))


def _closed(schema: Any, *, whole: bool = True) -> Any:
    """Forbid undeclared fields at every level. `whole` is false for a schema that describes only
    part of a value, as in allOf."""
    if not isinstance(schema, dict):
        return schema
    result = dict(schema)
    for keyword in schema.keys() & {"properties", "$defs", "definitions"}:
        inner = schema[keyword].items()
        result[keyword] = {name: _closed(it, whole=keyword == "properties") for name, it in inner}
    for keyword in schema.keys() & {"prefixItems", *COMBINATIONS}:
        result[keyword] = [_closed(it, whole=keyword == "prefixItems") for it in schema[keyword]]
    for keyword in schema.keys() & {"items", "additionalProperties"}:
        result[keyword] = _closed(schema[keyword])
    if whole and not schema.keys() & {"additionalProperties", "unevaluatedProperties"}:
        if schema.keys() & {"$ref", "if", *COMBINATIONS}:
            result["unevaluatedProperties"] = False
        elif "properties" in schema:
            result["additionalProperties"] = False
    return result


def _blanked(
    value: Any, at: tuple[str | int, ...], paths: set[tuple[str | int, ...]], blank: Any
) -> Any:
    if at in paths:
        return blank
    if isinstance(value, dict):
        return {key: _blanked(it, (*at, key), paths, blank) for key, it in value.items()}
    if isinstance(value, list):
        return [_blanked(it, (*at, key), paths, blank) for key, it in enumerate(value)]
    return value


def _missing(name: str, field: Any) -> str:
    keywords = ["enum"] if isinstance(field, dict) and "enum" in field else field or []
    demands = (
        [_requirement(keyword, field[keyword]) for keyword in keywords] if field is not True else []
    )
    if said := joined(*filter(None, demands), by=", "):
        return _("%(name)s is missing (it %(demands)s)") % {"name": name, "demands": said}
    return _("%s is missing") % name


def _requirement(keyword: str, limit: Any) -> str | None:
    """What a keyword requires, as a phrase to follow the field's name: "must be at least 1"."""
    phrase = {
        "type": _("must be of type %s"),
        "enum": _("must be one of %s"),
        "const": _("must be %s"),
        "minimum": _("must be at least %s"),
        "maximum": _("must be at most %s"),
        "exclusiveMinimum": _("must be more than %s"),
        "exclusiveMaximum": _("must be less than %s"),
        "multipleOf": _("must be a multiple of %s"),
        "minLength": _("must have at least %s characters"),
        "maxLength": _("must have at most %s characters"),
        "minItems": _("must have at least %s items"),
        "maxItems": _("must have at most %s items"),
        "minProperties": _("must have at least %s fields"),
        "maxProperties": _("must have at most %s fields"),
        "pattern": _("must match the pattern %s"),
        "format": _("must be a valid %s"),
    }.get(keyword)
    if keyword == "uniqueItems":
        return _("must not repeat an item") if limit else None
    if keyword == "format":
        examples = {"date": "date (YYYY-MM-DD)", "date-time": "date-time (YYYY-MM-DDThh:mm:ssZ)"}
        limit = examples.get(limit, limit)
    limits = limit if isinstance(limit, list) else [limit]
    return phrase and phrase % ", ".join(map(jsontext.as_text, limits))


def _dotted(path: Sequence[str | int]) -> str:
    return "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in path).removeprefix(".")


def is_file(schema: Schema) -> bool:
    return schema.get("pattern") == FILE_ID
