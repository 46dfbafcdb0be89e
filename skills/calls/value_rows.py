"""A value as people are shown it: a list of rows as a table, and an object as labelled values.

Nothing is left out, and an edit is marked on the cell that it changed.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

from approvals.cards import Line, Nested, Row
from countersign import jsontext
from skills.calls import shapes
from skills.calls.descriptions import label_of, shown_as, visible
from skills.calls.origin_marks import Marks
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.skill import SkillDefinition, items_of
from skills.catalog.own_words import of_skill

MOST_COLUMNS = 6
LOOK_AHEAD = 20  # how many removed rows may lie before an edited one
ABSENT: Any = object()


def is_prose(value: Any, schema: Schema) -> bool:
    """Whether a value is free text that could say anything, as opposed to an id or a choice."""
    if not isinstance(value, str) or schema.keys() & {"enum", "const"}:
        return False
    return len(value) > 40 or len(value.split()) > 2 or (not value.isascii() and len(value) > 8)


@dataclass(frozen=True)
class Layout:
    root: Schema
    sensitive: Collection[str] = ()
    skill: SkillDefinition | None = None
    marks_prose: bool = True
    depth: int = 0
    marks: Marks | None = None  # of the argument that is laid out

    def nested(self, value: Any, schema: Schema, before: Any) -> Nested | None:
        """None for what is best shown as one text. If nothing was edited, `before` is the value."""
        sides = [it for it in (value, before) if it is not None and it is not ABSENT]
        if self.depth > shapes.DEEPEST or not any(sides):
            return None
        inner = replace(self, depth=self.depth + 1)
        if all(isinstance(it, dict) for it in sides):
            now, then = (it if isinstance(it, dict) else {} for it in (value, before))
            return Nested(fields=inner._cells(now, then, schema, [*(now | then)]))
        if all(map(shapes.are_rows, sides)):
            new, old = (it if isinstance(it, list) else [] for it in (value, before))
            return inner._table(new, old, shapes.row_of(schema, self.root))
        is_list = isinstance(value, list) and _are_plain(value)
        return (
            Nested(items=[_text(it, items_of(schema)) for it in value])
            if is_list and value
            else None
        )

    def _table(self, rows: list[Any], before: list[Any], schema: Schema) -> Nested:
        pairs = [(it, it) for it in rows] if rows is before else [*paired(rows, before)]
        used = dict.fromkeys(name for pair in pairs for row in pair for name in row or ())
        names = [it for it in shapes.fields_in(schema, self.root) | used if it in used]
        is_even = 0 < len(names) <= MOST_COLUMNS and all(
            _are_plain(row.values()) for pair in pairs for row in pair if row
        )
        lines, number = [], 0
        for new, old in pairs:
            now, then = old if new is None else new, new if old is None else old
            cells = self._cells(now, then, schema, names if is_even else [*(now | then)])
            number += new is not None
            lines.append(Line(number, cells, is_added=old is None, is_removed=new is None))
        return Nested(lines=lines, columns=[it.label for it in lines[0].cells] if is_even else [])

    def _cells(self, now: Any, then: Any, schema: Schema, names: list[str]) -> list[Row]:
        declared = shapes.fields_in(schema, self.root)
        labels = {
            it: of_skill(label_of(it, declared.get(it, {})), self.skill if it in declared else None)
            for it in names
        }
        uses, cells = Counter(it.strip() for it in labels.values()), []
        for name, label in labels.items():
            value, before = now.get(name, ABSENT), then.get(name, ABSENT)
            field = shapes.unwrapped(declared.get(name, {}), self.root)
            is_edited = value is not before and _key(value) != _key(before)
            # A field that nobody declared must not pass for one that somebody did.
            is_clear = label.strip() and (name in declared or uses[label.strip()] == 1)
            cell = Row(
                visible(label if is_clear else f"“{name}”"),
                _text(value, field),
                is_sensitive=name in self.sensitive and value is not ABSENT,
                is_free_text=self.marks_prose and is_prose(value, field),
                was=(_text(before, field) or "—") if is_edited else None,
                nested=self.nested(value, field, before),
            )
            is_marked = self.marks and value is not ABSENT
            cells.append(
                self.marks.on(cell, name, value, field) if self.marks and is_marked else cell
            )
        return cells


def _text(value: Any, schema: Schema) -> str:
    return "" if value is ABSENT else shown_as(value, schema) or "“”"


def _key(value: Any) -> str:
    return "" if value is ABSENT else jsontext.canonical(value)


def _are_plain(values: Collection[Any]) -> bool:
    return not any(isinstance(it, dict | list) for it in values)


def paired(rows: list[Any], before: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Each row with the one that it was. A row that was added or removed is paired with None."""
    matcher = SequenceMatcher(None, [*map(_key, before)], [*map(_key, rows)])
    for _change, old_start, old_end, start, end in matcher.get_opcodes():
        left = before[old_start:old_end]
        for row in rows[start:end]:
            alike = [
                sum(row.get(k, ABSENT) == v for k, v in it.items()) for it in left[:LOOK_AHEAD]
            ]
            if not any(alike) and left[:1] != [row]:
                yield row, None
                continue
            at = 0 if left[0] == row else alike.index(max(alike))
            yield from ((None, it) for it in left[:at])
            yield row, left[at]
            del left[: at + 1]
        yield from ((None, it) for it in left)
