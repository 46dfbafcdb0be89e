"""Working out a version's number from how its contract changed.

A change counts as compatible only if it is known to be, so arguments that were valid before a
minor or patch release are valid after it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from countersign import jsontext
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.catalog.definitions.contracts import Schema, closed
from skills.catalog.definitions.labels import Number, spelled
from skills.catalog.definitions.problems import Invalid, Problem
from skills.catalog.definitions.schemas import WORDING, types_of, walk
from skills.catalog.definitions.skill import SkillDefinition, fields_of
from skills.catalog.definitions.validator import COMBINATIONS
from skills.catalog.models import Skill, Version
from skills.catalog.releases.renames import former_parameters

LOWER_BOUNDS = {"minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"}
UPPER_BOUNDS = {"maximum", "exclusiveMaximum", "maxLength", "maxItems"}
PLAIN_LIMITS = {"enum", "const", "pattern", "format", "multipleOf", *LOWER_BOUNDS, *UPPER_BOUNDS}
STRUCTURE = {"type", "properties", "required", "items", "default"}
COMBINING = {"not", "if", "$ref", *COMBINATIONS}
# Beside these, even a new optional field with a default can make an old value invalid.
ABOUT_THE_WHOLE = {
    *("enum", "const", "contains", "uniqueItems", "maxProperties", "propertyNames"),
    *("dependentRequired", "dependentSchemas", "patternProperties"),
}


class Level(IntEnum):
    PATCH = 0
    MINOR = 1
    MAJOR = 2


@dataclass(frozen=True)
class Change:
    level: Level
    sentence: str


@dataclass(frozen=True)
class Release:
    """What publishing the draft now would make."""

    parts: Number
    level: Level | None  # None for the first version
    changes: list[Change]
    since: Version | None  # what the contract was compared with

    @property
    def number(self) -> str:
        return spelled(self.parts)


def next_release(skill: Skill, at_least: Level = Level.PATCH) -> Release:
    """Number the draft. It is compared with the newest version of its major, even a rolled-back
    one, as it must accept whatever that did."""
    if not skill.live:
        return Release((1, 0, 0), None, [], None)
    highest = skill.versions.all()[0]
    bases = [skill.versions.filter(major=skill.live.major)[0], highest]
    compared = {base: contract_changes(base.definition, skill.draft) for base in bases}
    base = min(compared, key=lambda base: level_of(compared[base]))
    level = max(level_of(compared[base]), at_least)
    parts = raised(highest.parts if level == Level.MAJOR else base.parts, level)
    return Release(parts, level, compared[base], base)


def check_number(skill: Skill, number: Number, *, goes_live: bool) -> None:
    """Refuse a file's number for the draft, unless it keeps the promise made to whoever pins.

    A first version may have any, and numbers may be skipped.
    """
    if skill.live and goes_live and number <= skill.live.parts:
        message = _("It must be above %s, which is live.") % skill.live.number
        raise Invalid([Problem(("version",), message)])
    of_its_major = list(skill.versions.filter(major=number[0]))
    below = next((it for it in of_its_major if it.parts <= number), None)
    above = next((it for it in reversed(of_its_major) if it.parts > number), None)
    for other in filter(None, (below, above)):
        pair = (
            (other.definition, skill.draft) if other is below else (skill.draft, other.definition)
        )
        step = Level.PATCH if other.minor == number[1] else Level.MINOR
        too_large = [it.sentence for it in contract_changes(*pair) if it.level > step]
        if too_large or other.parts == number:
            message = _("That is too near to %(other)s. The next free number would be %(next)s.")
            message %= {"other": other.number, "next": next_release(skill).number}
            raise Invalid([Problem(("version",), joined(message, *too_large))])


def contract_changes(old: SkillDefinition, new: SkillDefinition) -> list[Change]:
    inputs = _inputs(bare(closed(old.parameters)), bare(closed(new.parameters)), "")
    outputs = _outputs(bare(old.returns or {}), bare(new.returns or {}), "")
    taken_over = (
        Change(Level.MAJOR, _("%s now names another parameter.") % name)
        for name in former_parameters(old, new)
        if name in old.inputs
    )
    return list(dict.fromkeys([*inputs, *taken_over, *outputs, *_paging(old, new)]))


def _paging(old: SkillDefinition, new: SkillDefinition) -> Iterator[Change]:
    if old.next_page and not (new.next_page and new.next_page.parameter == old.next_page.parameter):
        yield Change(Level.MAJOR, _("%s is no longer handed on.") % old.next_page.parameter)
    elif new.next_page and not old.next_page:
        # Its callers may hold cursors of their own, and a reply that is a list gets a field's name.
        may_break = new.cursor in old.inputs or not fields_of(old.returns)
        yield Change(Level.MAJOR if may_break else Level.MINOR, _("It hands on its next page."))


def level_of(changes: list[Change]) -> Level:
    return max((change.level for change in changes), default=Level.PATCH)


def raised(number: Number, level: Level) -> Number:
    major, minor, patch = number
    return [(major, minor, patch + 1), (major, minor + 1, 0), (major + 1, 0, 0)][level]


def _inputs(old: Any, new: Any, name: str) -> Iterator[Change]:
    if _same(old, new):
        return
    said = name or _("The input")
    if (
        not (isinstance(old, dict) and isinstance(new, dict))
        or _has_combined_constraints(old)
        or _has_combined_constraints(new)
    ):
        yield Change(Level.MAJOR, _("%s has a different shape.") % said)
        return
    if types_of(old) != types_of(new):
        yield Change(Level.MAJOR, _("%s has a different type.") % said)
        return
    if not _same_keyword("default", old, new):
        yield Change(Level.MAJOR, _("%s has a different default.") % said)
    for keyword in sorted((old.keys() | new.keys()) - STRUCTURE):
        if not _same_keyword(keyword, old, new):
            yield from _limit_change(keyword, old, new, said)
    yield from _input_fields(old, new, name)
    yield from _inputs(old.get("items", {}), new.get("items", {}), f"{name}[]")


def _limit_change(keyword: str, old: Schema, new: Schema, name: str) -> Iterator[Change]:
    words = {"name": name, "keyword": keyword}
    if _accepts_more(keyword, old, new):
        yield Change(Level.MINOR, _("%(name)s accepts more (%(keyword)s).") % words)
    else:
        yield Change(Level.MAJOR, _("%(name)s may accept less (%(keyword)s).") % words)


def _accepts_more(keyword: str, old: Schema, new: Schema) -> bool:
    if keyword not in PLAIN_LIMITS or keyword not in old:
        return False
    if keyword not in new:
        return True
    if keyword == "enum":
        return _set(old[keyword]) <= _set(new[keyword])
    if keyword in LOWER_BOUNDS:
        return bool(new[keyword] < old[keyword])
    return keyword in UPPER_BOUNDS and new[keyword] > old[keyword]


def _input_fields(old: Schema, new: Schema, parent: str) -> Iterator[Change]:
    before, after = old.get("properties", {}), new.get("properties", {})
    was_required, required = old.get("required", []), new.get("required", [])
    for field in {**before, **after, **dict.fromkeys(required), **dict.fromkeys(was_required)}:
        name = f"{parent}.{field}" if parent else field
        if field in before and field not in after:
            yield Change(Level.MAJOR, _("The parameter %s was removed.") % name)
        elif field in required and field not in was_required:
            yield Change(Level.MAJOR, _("%s is now required.") % name)
        elif field in after and field not in before:
            # An open object took any value under this name until now.
            level = Level.MINOR if old.get("additionalProperties") is False else Level.MAJOR
            yield Change(level, _("The optional parameter %s was added.") % name)
        elif field in was_required and field not in required:
            yield Change(Level.MINOR, _("%s is now optional.") % name)
        if field in before and field in after:
            yield from _inputs(before[field], after[field], name)


def _outputs(old: Any, new: Any, parent: str) -> Iterator[Change]:
    old, new = (schema if isinstance(schema, dict) else {} for schema in (old, new))
    if _same(old, new):
        return
    said = parent or _("The result")
    opaque = ("$ref", "$defs", "definitions", *COMBINATIONS)
    retyped = types_of(old) and types_of(old) != types_of(new)
    if retyped or any(key in old and not _same(old[key], new.get(key)) for key in opaque):
        yield Change(Level.MAJOR, _("%s is returned with a different type.") % said)
        return
    before, after = fields_of(old), fields_of(new)
    for field in before | after:
        name = f"{parent}.{field}" if parent else field
        if field not in after:
            yield Change(Level.MAJOR, _("%s is no longer returned.") % name)
        elif field not in before:
            yield Change(Level.MINOR, _("%s is now returned too.") % name)
        elif field in old.get("required", []) and field not in new.get("required", []):
            yield Change(Level.MAJOR, _("%s is no longer always returned.") % name)
        else:
            yield from _outputs(before[field], after[field], name)
    yield from _outputs(old.get("items"), new.get("items"), f"{parent}[]")


def bare(schema: Schema) -> Schema:
    """A copy without the keywords that only describe."""
    copy: Schema = jsontext.loads(jsontext.dumps(schema))
    for _path, node in list(walk(copy)):
        for keyword in [key for key in node if key in WORDING or key.startswith("x-")]:
            del node[keyword]
    return copy


def _has_combined_constraints(schema: Schema) -> bool:
    has_fields = any("properties" in node for _path, node in walk(schema))
    return bool(schema.keys() & (COMBINING | ABOUT_THE_WHOLE if has_fields else COMBINING))


def _set(values: list[Any]) -> set[str]:
    return {jsontext.canonical(value) for value in values}


def _same_keyword(keyword: str, old: Schema, new: Schema) -> bool:
    if keyword not in old or keyword not in new:
        return keyword not in old and keyword not in new
    if keyword == "enum":
        return _set(old[keyword]) == _set(new[keyword])
    return _same(old[keyword], new[keyword])


def _same(old: Any, new: Any) -> bool:
    return jsontext.canonical(old) == jsontext.canonical(new)
