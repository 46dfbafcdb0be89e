"""Reading `null` for an optional argument as left out. Models, and strict mode, write it so."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from referencing import Registry
from referencing.jsonschema import DRAFT202012

from countersign.cpu_limits import TooCostly
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.validator import errors_in, validator_of

# A schema that describes a value, and whether it surely does, or is one of several that may.
Part = tuple[Any, bool]


def without_nulls(schema: Schema, value: Any) -> Any:
    """The value without each null that stands for a declared, optional field that takes no null."""
    if not _holds_null(value):
        return value
    try:
        return _Place(validator_of(schema), [(schema, True)]).cleared(value)
    except (RecursionError, TooCostly):
        return value  # checking it fails the same way, and says so


def _holds_null(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_null, value.values() if isinstance(value, dict) else value))
    return value is None


class _Place:
    """All that a schema says of one place in a value. The items of a list share theirs."""

    def __init__(self, validator: Any, declared: list[Part]) -> None:
        self._validator, self._declared = validator, declared
        self._inside: dict[str | int | None, _Place] = {}

    def cleared(self, value: Any) -> Any:
        if not (isinstance(value, dict | list) and self._parts):
            return value
        if isinstance(value, list):
            return [self._item(at).cleared(it) for at, it in enumerate(value)]
        return {
            name: self._field(name).cleared(it)
            for name, it in value.items()
            if it is not None or name not in self._optional or self._field(name).takes_null
        }

    @cached_property
    def takes_null(self) -> bool:
        def fits(schema: Any) -> bool:
            return not errors_in(None, self._validator.evolve(schema=schema), most=1)

        possible = [it for it, is_sure in self._declared if not is_sure]
        sure = [it for it, is_sure in self._declared if is_sure]
        return all(map(fits, sure)) if sure else any(map(fits, possible))

    @cached_property
    def _parts(self) -> list[Part]:
        """Its schemas, with all those that they refer to or combine."""
        found: dict[tuple[int, bool], Part] = {}
        waiting = list(self._declared)
        while waiting:
            schema, is_sure = part = waiting.pop()
            if isinstance(schema, dict) and (id(schema), is_sure) not in found:
                found[id(schema), is_sure] = part
                waiting += [(it, is_sure) for it in self._included_in(schema)]
                waiting += [(it, False) for it in _alternatives_in(schema)]
        return list(found.values())

    def _included_in(self, schema: Schema) -> Iterable[Any]:
        yield from schema.get("allOf", ())
        if "$ref" in schema:
            yield self._resolver.lookup(schema["$ref"]).contents

    @cached_property
    def _resolver(self) -> Any:
        return Registry().resolver_with_root(DRAFT202012.create_resource(self._validator.schema))

    @cached_property
    def _fields(self) -> set[str]:
        return {name for it, _is_sure in self._parts for name in it.get("properties", ())}

    @cached_property
    def _optional(self) -> set[str]:
        sure = [it for it, is_sure in self._parts if is_sure]
        required = {name for it in sure for name in it.get("required", ())}
        defaulted = {
            name
            for it in sure
            for name, field in it.get("properties", {}).items()
            if isinstance(field, dict) and "default" in field
        }
        return self._fields - (required - defaulted)

    def _field(self, name: str) -> "_Place":
        key = name if name in self._fields else None  # the values of a map share a place
        if key not in self._inside:
            declared = [
                (field, is_sure and key is not None)
                for it, is_sure in self._parts
                for field in _of_field(it, key)
            ]
            self._inside[key] = _Place(self._validator, declared)
        return self._inside[key]

    @cached_property
    def _longest_prefix(self) -> int:
        return max((len(it.get("prefixItems", ())) for it, _is_sure in self._parts), default=0)

    def _item(self, at: int) -> "_Place":
        at = min(at, self._longest_prefix)
        if at not in self._inside:
            declared = [(_of_item(it, at), is_sure) for it, is_sure in self._parts]
            self._inside[at] = _Place(self._validator, declared)
        return self._inside[at]


def _of_field(schema: Schema, name: str | None) -> list[Any]:
    if name is None:
        return [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    return [schema["properties"][name]] if name in schema.get("properties", ()) else []


def _of_item(schema: Schema, at: int) -> Any:
    prefix = schema.get("prefixItems", ())
    return prefix[at] if at < len(prefix) else schema.get("items")


def _alternatives_in(schema: Schema) -> list[Any]:
    branches = [
        schema.get("then"),
        schema.get("else"),
        *schema.get("dependentSchemas", {}).values(),
    ]
    return [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *branches]
