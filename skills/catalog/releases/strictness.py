"""Proving that a new schema or condition accepts nothing that the old one refused.

Only simple cases are proved. Anything else counts as accepting more.
"""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import product, starmap
from typing import Any

from countersign import jsontext
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.schemas import types_of
from skills.catalog.definitions.skill import fields_of
from skills.catalog.releases.numbers import LOWER_BOUNDS, PLAIN_LIMITS, STRUCTURE, UPPER_BOUNDS
from skills.catalog.releases.renames import former_names, with_fields_named
from skills.expressions import Node, constant_of, tree_of

# Adding any other keyword may widen a schema, as prefixItems exempts values from items.
ONLY_NARROWING = {*PLAIN_LIMITS, "uniqueItems", "maxProperties"}
CLOSING = ("additionalProperties", "unevaluatedProperties")
PLAIN_TYPES = {"integer", "number", "boolean"}
OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


class Gap(Enum):
    WIDER = auto()
    FIELD = auto()  # it is renamed, retyped or no longer declared, and no limit is lost
    DEFAULT = auto()


def gaps(old: Any, new: Any, name: str = "") -> Iterator[tuple[Gap, str]]:
    """Each way, by field, in which `new` does more than narrow `old`. Both must be stripped of
    descriptive keywords."""
    if new is False or is_same(old, new):
        return
    if old is False:
        yield Gap.WIDER, name
        return
    old, new = (schema if isinstance(schema, dict) else {} for schema in (old, new))
    names = former_names(old, new)
    yield from ((Gap.FIELD, _inside(name, was)) for was in names.values())
    new = with_fields_named(new, names)
    if not is_same(old.get("default", ()), new.get("default", ())):
        yield Gap.DEFAULT, name
    if not _has_only_types_of(old, new):
        is_any_text = old.keys() <= {"type", "default"} and types_of(old) == {"string"}
        is_plain = bool(types_of(new)) and types_of(new) <= PLAIN_TYPES
        yield Gap.FIELD if is_any_text and is_plain else Gap.WIDER, name
    if not all(_is_kept(it, old, new) for it in (old.keys() | new.keys()) - STRUCTURE):
        yield Gap.WIDER, name
    yield from _gaps_in_fields(old, new, name)
    yield from gaps(old.get("items", {}), new.get("items", {}), f"{name}[]")


def _gaps_in_fields(old: Schema, new: Schema, parent: str) -> Iterator[tuple[Gap, str]]:
    before, after = old.get("properties", {}), new.get("properties", {})
    filled_in = {field for field, schema in fields_of(old).items() if "default" in schema}
    filled_in |= {field for field, schema in fields_of(new).items() if "default" in schema}
    for field in old.get("required", []):
        if field not in new.get("required", []) and field not in filled_in:
            yield Gap.WIDER, _inside(parent, field)
    for field in before | after:
        name = _inside(parent, field)
        if field in after:
            is_open = not any(keyword in old for keyword in CLOSING)
            yield from gaps(before.get(field, is_open), after[field], name)
        elif new.get("additionalProperties") is not False or "patternProperties" in new:
            yield Gap.WIDER if any(keyword in old for keyword in CLOSING) else Gap.FIELD, name
        elif field in filled_in:
            yield Gap.DEFAULT, name


def _has_only_types_of(old: Schema, new: Schema) -> bool:
    allowed = types_of(old) | ({"integer"} if "number" in types_of(old) else set())
    return not allowed or (bool(types_of(new)) and types_of(new) <= allowed)


def _is_kept(keyword: str, old: Schema, new: Schema) -> bool:
    if keyword not in new:
        return False
    if keyword not in old:
        return keyword in ONLY_NARROWING or (keyword in CLOSING and new[keyword] is False)
    if keyword == "enum":
        return {*map(jsontext.canonical, new[keyword])} <= {*map(jsontext.canonical, old[keyword])}
    if keyword in LOWER_BOUNDS:
        return bool(new[keyword] >= old[keyword])
    if keyword in UPPER_BOUNDS:
        return bool(new[keyword] <= old[keyword])
    return is_same(old[keyword], new[keyword])


def _inside(parent: str, field: str) -> str:
    return f"{parent}.{field}" if parent else field


def is_same(old: Any, new: Any) -> bool:
    """Equality as JSON. Python's == would take true for 1."""
    return old == new and jsontext.canonical(old) == jsontext.canonical(new)


def implies(conditions: list[str], other: str) -> bool:
    """Whether `other` holds wherever all the conditions do."""
    if other in conditions:
        return True
    known = [part for it in conditions for part in _joined_by("&&", tree_of(it))]
    wanted = _joined_by("&&", tree_of(other))
    return bool(wanted) and all(any(_leads_to(it, part) for it in known) for part in wanted)


def excludes(condition: str, other: str) -> bool:
    """Whether the two can never both hold, as amount <= 50 and amount > 500."""
    cases = [_joined_by("||", tree_of(it)) for it in (condition, other)]
    return all(cases) and all(
        any(starmap(_contradict, product(_joined_by("&&", one), _joined_by("&&", another))))
        for one, another in product(*cases)
    )


def _contradict(test: Node, other: Node) -> bool:
    if other.kind not in OPPOSITES:
        return False
    if test.kind == other.kind == "==" and test.parts[0] == other.parts[0]:
        values = [constant_of(it.parts[1]) for it in (test, other)]
        return None not in values and values[0] != values[1]
    return _is_within(test, Node(OPPOSITES[other.kind], parts=other.parts))


def _leads_to(known: Node, wanted: Node) -> bool:
    enough = _joined_by("||", wanted)
    return all(any(_is_within(it, other) for other in enough) for it in _joined_by("||", known))


def _is_within(test: Node, other: Node) -> bool:
    """Whether one comparison implies another, as amount <= 50 implies amount <= 100."""
    if test == other:
        return True
    if not any({test.kind, other.kind} <= it for it in ({"<", "<="}, {">", ">="})):
        return False
    limit, outer = constant_of(test.parts[1]), constant_of(other.parts[1])
    if test.parts[0] != other.parts[0] or not all(map(jsontext.is_number, (limit, outer))):
        return False
    if limit == outer:
        return "=" in other.kind or "=" not in test.kind
    return bool(limit < outer if "<" in test.kind else limit > outer)


def _joined_by(operator: str, tree: Node | None) -> list[Node]:
    if tree and tree.kind == operator:
        return [part for side in tree.parts for part in _joined_by(operator, side)]
    return [tree] if tree else []
