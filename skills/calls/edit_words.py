"""A reviewer's edit of one argument in words. In a table or a group, it names each cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from audit.masking import Mask
from countersign import jsontext
from countersign.messages import gettext as _
from skills.calls import shapes
from skills.calls.descriptions import in_a_line, label_of
from skills.calls.models import Call
from skills.calls.value_rows import paired
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.own_words import as_message, of_choice


def edits_in_words(call: Call, name: str) -> list[str]:
    """Phrases that follow "A reviewer changed"."""
    before, after = (call.unedited or {}).get(name), call.arguments.get(name)
    words, schema = _Words(call.mask, call.definition), call.definition.inputs.get(name, {})
    label = label_of_input(call, name)
    inside = words.inside(name, label, schema, before, after)
    return inside or [words.whole(name, label, schema, before, after)]


def label_of_input(call: Call, name: str) -> str:
    return as_message(label_of(name, call.definition.inputs.get(name, {})), call.definition)


@dataclass(frozen=True)
class _Words:
    """Values are compared as they are, and masked only to be said."""

    mask: Mask
    skill: SkillDefinition

    def whole(self, name: str, label: str, schema: Schema, before: Any, after: Any) -> str:
        was, now = (_spelt(self.mask.hide({name: it})[name], schema) for it in (before, after))
        words = {"name": label, "before": was, "after": now}
        return _("%(name)s from %(before)s to %(after)s") % words

    def inside(self, name: str, label: str, schema: Schema, before: Any, after: Any) -> list[str]:
        """Empty for a value that has no cells, or is sensitive as a whole."""
        if name in self.mask.names:
            return []
        sides = [it for it in (before, after) if it is not None]
        if all(isinstance(it, dict) for it in sides):
            return [*self._fields(label, schema, before or {}, after or {})]
        if all(map(shapes.are_rows, sides)):
            row = shapes.row_of(schema, self.skill.parameters)
            return [*self._rows(label, row, before or [], after or [])]
        return []

    def _fields(self, holder: str, schema: Schema, before: Any, after: Any) -> Iterator[str]:
        declared = shapes.fields_in(schema, self.skill.parameters)
        for name in before | after:
            was, now, field = before.get(name), after.get(name), declared.get(name, {})
            if jsontext.canonical(was) != jsontext.canonical(now):
                words = {"field": as_message(label_of(name, field), self.skill), "holder": holder}
                label = _("%(field)s in %(holder)s") % words
                yield from self.inside(name, label, field, was, now) or [
                    self.whole(name, label, field, was, now)
                ]

    def _rows(self, table: str, schema: Schema, before: Any, after: Any) -> Iterator[str]:
        number = 0
        for new, old in paired(after, before):
            number += new is not None
            if new is not None and old is not None:
                row = _("row %(number)d of %(table)s") % {"number": number, "table": table}
                yield from self._fields(row, schema, old, new)
                continue
            words = {"table": table, "row": in_a_line(self.mask.hide(new or old or {}), schema)}
            if old is None:
                yield _("%(table)s by adding %(row)s") % words
            else:
                yield _("%(table)s by removing %(row)s") % words


def _spelt(value: Any, schema: Schema) -> str:
    """Text is quoted, and a number is as the card has it."""
    if choice := of_choice(value, schema):
        return '"' + choice + '"'
    return jsontext.as_text(value) if jsontext.is_number(value) else jsontext.dumps(value)
