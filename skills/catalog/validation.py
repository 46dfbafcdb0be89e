"""The JSON Schema validator: the library's, exact about money, and bounded in what it may cost."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from referencing import Registry

from audit import jsontext
from skills.budgets import Budget
from skills.catalog import patterns

Schema = dict[str, Any]
Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Schema], Errors | None]

COMBINATIONS = ("allOf", "anyOf", "oneOf")
LONGEST_PARSED = 10_000  # characters, in a format whose parser is slow

_budget: ContextVar[Budget] = ContextVar("budget")


class Unknown(ValidationError):
    """Fields that the schema does not allow."""

    def __init__(self, names: list[str]) -> None:
        super().__init__("unknown fields")
        self.names = names


def validator_of(schema: Schema) -> Any:
    # The empty registry keeps $ref from fetching anything.
    return _Validator(schema, registry=Registry(), format_checker=FORMATS)


def errors_in(value: Any, validator: Any, *, most: int) -> list[ValidationError]:
    """Raises TooCostly."""
    token = _budget.set(Budget(about=value))
    try:
        return list(islice(validator.iter_errors(value), most))
    finally:
        _budget.reset(token)


def _multiple_of(validator: Any, step: float, value: Any, schema: Schema) -> Errors:
    # In binary, 19.99 is no multiple of 0.01. In money it is.
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError("not a multiple")


def _unique_items(validator: Any, is_asked: bool, value: Any, schema: Schema) -> Errors:
    # The library compares each object with every other.
    if is_asked and isinstance(value, list) and len({*map(jsontext.canonical, value)}) < len(value):
        yield ValidationError("a repeat")


def _pattern(validator: Any, pattern: str, value: Any, schema: Schema) -> Errors:
    if isinstance(value, str) and not patterns.is_found(pattern, value, _budget.get()):
        yield ValidationError("no match")


# The library's own versions of the next three give a caller's names to `re`, which cannot stop.


def _pattern_properties(validator: Any, fields: Schema, value: Any, schema: Schema) -> Errors:
    for pattern, field in fields.items() if isinstance(value, dict) else ():
        for name, item in value.items():
            if patterns.is_found(pattern, name, _budget.get()):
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
        patterns.is_found(it, name, _budget.get()) for it in schema.get("patternProperties", ())
    )


def _evaluated(validator: Any, schema: Any, value: Schema) -> Iterator[str]:
    """The names that the schema, or a part of it that applies to the value, accounts for."""

    def fits(part: Any, item: Any = value) -> bool:
        return next(validator.descend(item, part), None) is None

    _budget.get().check()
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


def _within_budget(keyword: Keyword) -> Keyword:
    def metered(validator: Any, limit: Any, value: Any, schema: Schema) -> Errors | None:
        _budget.get().check()
        return keyword(validator, limit, value, schema)

    return metered


def _evolve(validator: Any, **changes: Any) -> Any:
    """At a `$schema`, the library would go on with a validator of its own instead of this one."""
    if isinstance(schema := changes.get("schema"), dict) and "$schema" in schema:
        changes["schema"] = {key: it for key, it in schema.items() if key != "$schema"}
    return _usual_evolve(validator, **changes)


def _formats() -> FormatChecker:
    usual, ours = Draft202012Validator.FORMAT_CHECKER, FormatChecker(())
    ours.checkers = dict(usual.checkers)

    def if_short(name: str) -> Callable[[object], bool]:
        return lambda it: (
            not isinstance(it, str) or (len(it) <= LONGEST_PARSED and usual.conforms(it, name))
        )

    for name in ("duration", "regex", "uri-template"):
        ours.checks(name, (ArithmeticError, RecursionError, ValueError))(if_short(name))
    return ours


FORMATS = _formats()
_KEYWORDS: dict[str, Any] = {
    **Draft202012Validator.VALIDATORS,
    "additionalProperties": _additional_properties,
    "multipleOf": _multiple_of,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "unevaluatedProperties": _unevaluated_properties,
    "uniqueItems": _unique_items,
}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: _within_budget(it) for name, it in _KEYWORDS.items()}
)
_usual_evolve, _Validator.evolve = _Validator.evolve, _evolve
