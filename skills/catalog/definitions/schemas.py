"""Finding mistakes in a JSON Schema, above all those that would quietly check nothing."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from skills.catalog.contracts import COMBINATIONS, Contract, Schema, closed, with_defaults
from skills.catalog.definitions.problems import Path, Problem, suggesting

WORDING = {"title", "description", "examples", "example", "$comment", "deprecated", "$schema"}
NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
LISTED_SCHEMAS = {"prefixItems", *COMBINATIONS}
SINGLE_SCHEMAS = {
    *("items", "contains", "unevaluatedItems", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
KEYWORDS = {
    *Draft202012Validator.VALIDATORS.keys() - {"$dynamicRef"},
    *(WORDING | NAMED_SCHEMAS | SINGLE_SCHEMAS),
    *("default", "minContains", "maxContains", "readOnly", "writeOnly"),
}
TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"]

META = Draft202012Validator(
    Draft202012Validator.META_SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER
)


def schema_problems(schema: Schema, at: Path) -> list[Problem]:
    if error := best_match(META.iter_errors(schema)):
        path = (*at, *error.absolute_path)
        if path[-1] == "type":
            message = _("It must be one of %s.") % ", ".join(TYPES)
            return [Problem(path, suggesting(message, error.instance, TYPES))]
        return [Problem(path, _("Not valid JSON Schema: %s.") % error.message)]
    return [problem for path, node in walk(schema, at) for problem in _typos(schema, node, path)]


def parameter_problems(schema: Schema, at: Path) -> Iterator[Problem]:
    """What a valid schema must also be, to describe a skill's parameters."""
    if schema.get("type", "object") != "object":
        yield Problem((*at, "type"), _("Parameters must be of type object."))
    declared = schema.get("properties", {})
    for name in schema.get("required", []):
        if name not in declared:
            message = _("%s is not among the properties.") % name
            yield Problem((*at, "required"), suggesting(message, name, declared))
    enforced = closed(schema)
    definitions = {key: enforced[key] for key in enforced.keys() & {"$defs", "definitions"}}
    for path, node in walk(enforced, at):
        if "default" in node:
            contract = Contract({**definitions, **node}, _("The default"))
            for problem in contract.problems(with_defaults(node, node["default"])):
                yield Problem((*path, "default"), f"{problem}.")


def walk(schema: Any, at: Path = ()) -> Iterator[tuple[Path, Schema]]:
    """The schema and every schema inside it."""
    if not isinstance(schema, dict):
        return
    yield at, schema
    for keyword, value in schema.items():
        if keyword in SINGLE_SCHEMAS:
            yield from walk(value, (*at, keyword))
        elif keyword in NAMED_SCHEMAS | LISTED_SCHEMAS:
            for key, inner in value.items() if keyword in NAMED_SCHEMAS else enumerate(value):
                yield from walk(inner, (*at, keyword, key))


def _typos(root: Schema, node: Schema, at: Path) -> Iterator[Problem]:
    for keyword in node:
        if keyword not in KEYWORDS and not keyword.startswith("x-"):
            yield Problem((*at, keyword), suggesting(_("Unknown key."), keyword, KEYWORDS))
    if "$ref" in node and not _points_to_a_definition(root, node["$ref"]):
        yield Problem((*at, "$ref"), _("It must name an entry of $defs in this same schema."))
    if node.get("type") == "string" and not all(isinstance(it, str) for it in node.get("enum", [])):
        yield Problem((*at, "enum"), _("The type is string, so put each choice in quotes."))


def _points_to_a_definition(root: Schema, reference: str) -> bool:
    if not reference.startswith(("#/$defs/", "#/definitions/")) or reference.count("/") != 2:
        return False
    try:
        Registry().resolver_with_root(DRAFT202012.create_resource(root)).lookup(reference)
    except Unresolvable:
        return False
    return True
