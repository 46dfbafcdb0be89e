"""The jsonschema validator, extended with exact decimal numbers and a limit on its cost."""

import operator
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from countersign import jsontext
from countersign.cpu_limits import CpuLimit
from skills.catalog.definitions.formats import FORMATS
from skills.expressions import patterns

Schema = dict[str, Any]
Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Schema], Errors | None]

COMBINATIONS = ("allOf", "anyOf", "oneOf")
BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}

_cpu_limit: ContextVar[CpuLimit] = ContextVar("cpu_limit")


class Unknown(ValidationError):
    """Fields that the schema does not allow."""

    def __init__(self, names: list[str]) -> None:
        super().__init__("unknown fields")
        self.names = names


def validator_of(schema: Schema) -> Any:
    # The empty registry keeps $ref from fetching anything.
    return _Validator(schema, registry=Registry(), format_checker=FORMATS)


def errors_in(value: Any, validator: Any, *, most: int) -> list[ValidationError]:
    """The first `most` validation errors. Raises TooCostly if the check exceeds its limit."""
    token = _cpu_limit.set(CpuLimit(about=value))
    try:
        return list(islice(validator.iter_errors(value), most))
    finally:
        _cpu_limit.reset(token)


def _exact(number: jsontext.Number) -> int | Decimal:
    """Convert a float to the decimal that it prints as. In binary, 19.99 is less than 19.99."""
    return Decimal(repr(number)) if isinstance(number, float) else number


def _is_integer(checker: object, value: Any) -> bool:
    return jsontext.is_number(value) and (isinstance(value, int) or value == int(value))


def _bound(is_within: Callable[[Any, Any], bool]) -> Keyword:
    def bound(validator: Any, limit: jsontext.Number, value: Any, schema: Schema) -> Errors:
        if jsontext.is_number(value) and not is_within(_exact(value), _exact(limit)):
            yield ValidationError("out of bounds")

    return bound


def _multiple_of(validator: Any, step: jsontext.Number, value: Any, schema: Schema) -> Errors:
    # As fractions, since the remainder of a Decimal stops at 28 digits.
    if jsontext.is_number(value) and Fraction(_exact(value)) % Fraction(_exact(step)):
        yield ValidationError("not a multiple")


def _enum(validator: Any, choices: list[Any], value: Any, schema: Schema) -> Errors:
    if isinstance(value, str):
        is_one = value in choices
    else:
        is_one = jsontext.canonical(value) in map(jsontext.canonical, choices)
    if not is_one:
        yield ValidationError("not a choice")


def _const(validator: Any, choice: Any, value: Any, schema: Schema) -> Errors:
    return _enum(validator, [choice], value, schema)


def _unique_items(validator: Any, is_asked: bool, value: Any, schema: Schema) -> Errors:
    # Compare by hash, as jsonschema compares every pair of objects.
    if is_asked and isinstance(value, list) and len({*map(jsontext.canonical, value)}) < len(value):
        yield ValidationError("a repeat")


def _pattern(validator: Any, pattern: str, value: Any, schema: Schema) -> Errors:
    if isinstance(value, str) and not patterns.is_found(pattern, value, _cpu_limit.get()):
        yield ValidationError("no match")


# jsonschema's versions of the next three keywords match a caller's field names with `re`, which has
# no time limit.


def _pattern_properties(validator: Any, fields: Schema, value: Any, schema: Schema) -> Errors:
    for pattern, field in fields.items() if isinstance(value, dict) else ():
        for name, item in value.items():
            if patterns.is_found(pattern, name, _cpu_limit.get()):
                yield from validator.descend(item, field, path=name, schema_path=pattern)


def _additional_properties(validator: Any, field: Any, value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        others = [name for name in value if not _declares(schema, name)]
        yield from _other_fields(validator, field, value, others)


def _unevaluated_properties(validator: Any, field: Any, value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        beside = {key: it for key, it in schema.items() if key != "unevaluatedProperties"}
        seen = set(_evaluated(validator, beside, value))
        yield from _other_fields(validator, field, value, [it for it in value if it not in seen])


def _other_fields(validator: Any, field: Any, value: Schema, names: list[str]) -> Errors:
    if field is not False:
        for name in names:
            yield from validator.descend(value[name], field, path=name)
    elif names:
        yield Unknown(names)


def _declares(schema: Schema, name: str) -> bool:
    return name in schema.get("properties", ()) or any(
        patterns.is_found(it, name, _cpu_limit.get()) for it in schema.get("patternProperties", ())
    )


def _evaluated(validator: Any, schema: Any, value: Schema) -> Iterator[str]:
    """The names that the schema, or a part of it that applies to the value, accounts for."""

    def fits(part: Any, item: Any = value) -> bool:
        return next(validator.descend(item, part), None) is None

    _cpu_limit.get().check()
    if not isinstance(schema, dict):
        return
    yield from (name for name in value if _declares(schema, name))
    for keyword in schema.keys() & {"additionalProperties", "unevaluatedProperties"}:
        yield from (name for name, item in value.items() if fits(schema[keyword], item))
    parts = [it for keyword in COMBINATIONS for it in schema.get(keyword, ()) if fits(it)]
    parts += [it for name, it in schema.get("dependentSchemas", {}).items() if name in value]
    if "if" in schema:
        parts += [schema["if"], schema.get("then")] if fits(schema["if"]) else [schema.get("else")]
    if "$ref" in schema:
        parts.append(validator._resolver.lookup(schema["$ref"]).contents)
    for part in parts:
        yield from _evaluated(validator, part, value)


def _within_limit(keyword: Keyword) -> Keyword:
    def metered(validator: Any, limit: Any, value: Any, schema: Schema) -> Errors | None:
        _cpu_limit.get().check()
        return keyword(validator, limit, value, schema)

    return metered


def _evolve(validator: Any, **changes: Any) -> Any:
    """Drop a nested `$schema`, at which jsonschema would switch to its own validator."""
    if isinstance(schema := changes.get("schema"), dict) and "$schema" in schema:
        changes["schema"] = {key: it for key, it in schema.items() if key != "$schema"}
    return _usual_evolve(validator, **changes)


TYPES = Draft202012Validator.TYPE_CHECKER.redefine("integer", _is_integer)
_KEYWORDS: dict[str, Any] = {
    **Draft202012Validator.VALIDATORS,
    "additionalProperties": _additional_properties,
    **{name: _bound(is_within) for name, is_within in BOUNDS.items()},
    "const": _const,
    "enum": _enum,
    "multipleOf": _multiple_of,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "unevaluatedProperties": _unevaluated_properties,
    "uniqueItems": _unique_items,
}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    {name: _within_limit(it) for name, it in _KEYWORDS.items()},
    type_checker=TYPES,
)
_usual_evolve, _Validator.evolve = _Validator.evolve, _evolve
