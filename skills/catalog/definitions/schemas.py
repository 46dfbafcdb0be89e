"""Finding mistakes in a JSON Schema, above all those that would quietly check nothing."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from jsonschema.exceptions import best_match
from jsonschema_specifications import REGISTRY as SPECIFICATIONS
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from countersign import jsontext
from countersign.messages import gettext as _
from skills.catalog.definitions.contracts import Contract, Schema, closed, with_defaults
from skills.catalog.definitions.problems import Path, Problem, suggesting
from skills.catalog.definitions.validator import COMBINATIONS
from skills.expressions.patterns import MOST_PARTS, is_pattern

WORDING = {"title", "description", "examples", "example", "$comment", "deprecated", "$schema"}
WORDING |= {"readOnly", "writeOnly"}
REVIEWER_ONLY = "x-reviewer-only"  # on a parameter, or a field of one, that is shown and not sent
NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
LISTED_SCHEMAS = {"prefixItems", *COMBINATIONS}
SINGLE_SCHEMAS = {
    *("items", "contains", "unevaluatedItems", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
KEYWORDS = {
    *Draft202012Validator.VALIDATORS.keys() - {"$dynamicRef"},
    *(WORDING | NAMED_SCHEMAS | SINGLE_SCHEMAS),
    *("default", "minContains", "maxContains"),
}
TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"]
APPLIES_TO = {
    ("number", "integer"): {
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
    },
    ("string",): {"minLength", "maxLength", "pattern"},
    ("array",): {"items", "minItems", "maxItems", "uniqueItems"},
    ("object",): {"properties", "required"},
}


def _meta_schema() -> Schema:
    """The official meta-schema with its references inlined. Following them while validating takes
    five times as long."""
    whole: Schema = {"type": ["object", "boolean"], "properties": {}}

    def inlined(node: Any, resolver: Any) -> Any:
        if isinstance(node, list):
            return [inlined(item, resolver) for item in node]
        if not isinstance(node, dict):
            return node
        if node.get("$dynamicRef") == "#meta":
            return whole
        if isinstance(node.get("$ref"), str):
            target = resolver.lookup(node["$ref"])
            beside = {key: value for key, value in node.items() if key != "$ref"}
            return inlined(target.contents, target.resolver) | inlined(beside, resolver)
        return {key: inlined(value, resolver) for key, value in node.items()}

    official: Any = Draft202012Validator.META_SCHEMA
    top = inlined(official, SPECIFICATIONS.resolver(official["$id"]))
    for part in (*top["allOf"], top):
        whole["properties"] |= part["properties"]
    return whole


FORMATS = FormatChecker(["uri", "uri-reference"])
FORMATS.checks("regex")(lambda it: not isinstance(it, str) or is_pattern(it))
META = Draft202012Validator(_meta_schema(), format_checker=FORMATS)


def schema_problems(schema: Schema, at: Path) -> list[Problem]:
    # Use floats: jsonschema accepts no Decimal as an integer, and quotes one by its repr.
    if errors := list(META.iter_errors(jsontext.with_fractions(schema, float))):
        return list(dict.fromkeys(_malformed(best_match([error]), at) for error in errors))
    return [problem for path, node in walk(schema, at) for problem in _typos(schema, node, path)]


def parameter_problems(schema: Schema, at: Path) -> Iterator[Problem]:
    """The extra problems that a valid schema can have as a skill's parameters."""
    if schema.get("type", "object") != "object":
        yield Problem((*at, "type"), _("Parameters must be of type object."))
    declared = schema.get("properties", {})
    for name in schema.get("required", []):
        if name not in declared:
            message = _("%s is not among the properties.") % name
            yield Problem((*at, "required"), suggesting(message, name, declared))
    yield from _hidden_parameters(schema, at)
    enforced = closed(schema)
    definitions = {key: enforced[key] for key in enforced.keys() & {"$defs", "definitions"}}
    for path, node in walk(enforced, at):
        if "default" in node:
            contract = Contract({**definitions, **node}, _("The default"))
            for problem in contract.problems(with_defaults(node, node["default"])):
                yield Problem((*path, "default"), _("%s.") % problem)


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


def followed(schema: Schema, document: Schema) -> Schema:
    """The schema, with a `$ref` into its document or an "X or null" followed."""
    either = [it for it in schema.get("anyOf", []) if it != {"type": "null"}]
    if len(either) == 1 and isinstance(either[0], dict):
        schema = either[0] | schema
    section, _slash, name = schema.get("$ref", "").removeprefix("#/").partition("/")
    target = document.get(section, {}).get(name)
    return target | schema if isinstance(target, dict) else schema


def types_of(schema: Schema) -> set[str]:
    declared = schema.get("type", [])
    return {declared} if isinstance(declared, str) else set(declared)


def is_of_type(value: Any, name: str) -> bool:
    is_whole = isinstance(value, Decimal) and value == value.to_integral_value()
    return META.is_type(int(value) if is_whole else value, name)


def _malformed(error: ValidationError, at: Path) -> Problem:
    path = (*at, *error.absolute_path)
    if path[-2:-1] == ("properties",) and error.validator == "type":
        return Problem(path, _("Expected keys and values, such as {type: string}."))
    if error.validator == "format" and error.validator_value == "regex":
        message = _("This is no regular expression, or it repeats more than %d characters.")
        return Problem(path, message % MOST_PARTS)
    if path[-1] == "type":
        message = _("It must be one of %s.") % ", ".join(TYPES)
        return Problem(path, suggesting(message, error.instance, TYPES))
    if path[-1] == "required":
        return Problem(path, _("List the names beside properties, as in required: [order_id]."))
    return Problem(path, _("Not valid JSON Schema: %s.") % error.message)


def _hidden_parameters(schema: Schema, at: Path) -> Iterator[Problem]:
    """Find parameters declared outside the top-level `properties`, which is the only place that
    cards, forms and the gate look."""
    message = _("Declare every parameter by name, directly under parameters.properties.")
    for keyword in sorted(schema.keys() & {"$ref", "patternProperties"}):
        yield Problem((*at, keyword), message)
    for keyword in COMBINATIONS:
        for index, part in enumerate(schema.get(keyword, [])):
            named = part.get("properties", {}) if isinstance(part, dict) else {}
            if named.keys() - schema.get("properties", {}).keys():
                yield Problem((*at, keyword, index), message)


def _typos(root: Schema, node: Schema, at: Path) -> Iterator[Problem]:
    for keyword in node:
        if keyword not in KEYWORDS and not keyword.startswith("x-"):
            yield Problem((*at, keyword), suggesting(_("Unknown key."), keyword, KEYWORDS))
    if "$ref" in node and not _points_to_a_definition(root, node["$ref"]):
        yield Problem((*at, "$ref"), _("It must name an entry of $defs in this same schema."))
    if types := types_of(node):
        yield from _type_mismatches(node, types, at)


def _type_mismatches(node: Schema, types: set[str], at: Path) -> Iterator[Problem]:
    """Find limits that have no effect on the declared type, and choices of another type."""
    for fitting, keywords in APPLIES_TO.items():
        for keyword in sorted(keywords & node.keys()) if types.isdisjoint(fitting) else ():
            yield Problem((*at, keyword), _("It applies only to the type %s.") % fitting[0])
    for choice in node.get("enum", []):
        if not any(is_of_type(choice, name) for name in types):
            words = {"choice": jsontext.dumps(choice), "type": ", ".join(sorted(types))}
            message = _("%(choice)s is not of type %(type)s. Only text goes in quotes.")
            if "string" in types:
                message = _("The type is %(type)s, so put %(choice)s in quotes.")
            yield Problem((*at, "enum"), message % words)


def _points_to_a_definition(root: Schema, reference: str) -> bool:
    if not reference.startswith(("#/$defs/", "#/definitions/")) or reference.count("/") != 2:
        return False
    try:
        Registry().resolver_with_root(DRAFT202012.create_resource(root)).lookup(reference)
    except Unresolvable:
        return False
    return True
