"""Values to send, as rows: each is one value, or a group or a list of further rows."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django_stubs_ext import StrOrPromise

from countersign import jsontext
from skills.catalog.admin.forms import guess
from skills.catalog.definitions.contracts import Schema
from skills.console.authoring.editor import notation
from skills.console.authoring.editor.brackets import Wording
from skills.console.authoring.editor.parts import Line, Part, Pick, Row, Rows

SHAPES = {
    "": _("One value"),
    "group": _("Group of fields"),
    "list": pgettext_lazy("type", "List"),
    "null": _("Nothing (null)"),
}
Pairs = list[tuple[str, Any]]


def pairs_of(value: Any) -> Pairs:
    """A group's fields, or a list's items with no names."""
    if isinstance(value, list):
        return [("", it) for it in value]
    return list(value.items()) if isinstance(value, dict) else []


class ValueRow(Row):
    name = Line(_("Send as"), spellcheck="false", autocapitalize="off")
    shape = Pick(_("Holds"), SHAPES)
    value = Line(_("Value"))

    def __init__(
        self, posted: QueryDict | None, table: str, key: str, *, stored: Pairs, wording: Wording
    ) -> None:
        super().__init__(posted, table, key)
        name, value = self.among(stored) or ("", "")
        shape = {dict: "group", list: "list", type(None): "null"}.get(type(value), "")
        shown = "" if shape or value == "" else notation.spell_for_guessing(value)
        self.initial = {"name": name, "shape": shape, "value": shown}
        self.use_brackets("value", wording)
        self._inside = partial(value_rows, posted, f"{self.prefix}-in", value, wording)

    @cached_property
    def inner(self) -> Rows["ValueRow"]:
        return self._inside()

    @property
    def holds_rows(self) -> bool:
        return self.text("shape") in ("group", "list") and not self.is_too_deep

    def parts(self) -> Iterator[Part]:
        yield self
        for row in self.inner if self.holds_rows else ():
            yield from row.parts()

    def entry(self, stored: Pairs) -> tuple[str, Any]:
        """What was not retyped is taken from `stored`, where it has followed any rename."""
        name, value = self.among(stored) or ("", "")
        name = self.text("name") if self.changed("name") else name
        if self.holds_rows:
            return name, values_in(self.inner, value, is_list=self.text("shape") == "list")
        if not self.changed("shape", "value"):
            return name, value
        if self.text("shape") in ("group", "list"):
            self.add_error("shape", _("This is nested too deeply."))
        return name, None if self.text("shape") else guess(self.stored_text("value"))


def value_rows(
    posted: QueryDict | None, table: str, stored: Any, wording: Wording
) -> Rows[ValueRow]:
    pairs = pairs_of(stored)
    return Rows(posted, table, len(pairs), partial(ValueRow, stored=pairs, wording=wording))


def values_in(rows: Rows[ValueRow], stored: Any, *, is_list: bool = False) -> Any:
    pairs, group = pairs_of(stored), dict[str, Any]()
    if is_list:
        return [row.entry(pairs)[1] for row in rows]
    for row in rows:
        add_to(group, row, *row.entry(pairs))
    return group


def add_to(group: dict[str, Any], row: Row, name: str, value: Any) -> None:
    if not name:
        row.add_error("name", _("This is required."))
    elif name in group:
        row.add_error("name", _("Another row has this name."))
    group[name] = value


class Slot:
    """One value of a known type: a box and, for a group or a list, rows to use in its place."""

    def __init__(
        self,
        part: Part,
        name: str,
        label: StrOrPromise,
        schema: Schema,
        stored: Any,
        wording: Wording,
    ) -> None:
        self._part, self._name, self._schema = part, name, schema
        is_mixed = isinstance(stored, list) and "${" in jsontext.dumps(stored)
        in_rows = isinstance(stored, dict | list) and (is_mixed or not notation.fits_a_box(stored))
        self._is_list = isinstance(stored, list) if in_rows else schema.get("type") == "array"
        part.fields[name] = Line(label)
        part.initial[name] = "" if in_rows or stored is None else notation.spell(stored)
        part.use_brackets(name, wording)
        self._had_rows = in_rows and bool(stored)
        self.rows: Rows[ValueRow] | None = None
        if in_rows or schema.get("type") in ("object", "array"):
            table = f"{part.add_prefix(name)}-in"
            self.rows = value_rows(part.posted, table, stored if in_rows else None, wording)

    @property
    def box(self) -> forms.BoundField:
        return self._part[self._name]

    @property
    def is_list(self) -> bool:
        return self._is_list

    def parts(self) -> Iterator[Part]:
        return (part for row in self.rows or () for part in row.parts())

    def write(self, holder: dict[str, Any], key: str) -> None:
        """What was not retyped stays as it is in `holder`, where it has followed any rename."""
        part, text = self._part, self._part.stored_text(self._name)
        if self.rows and any(True for _row in self.rows):
            if text:
                part.add_error(self._name, _("Fill in either this box or the rows under it."))
            stored = holder.get(key) if self._had_rows else None
            holder[key] = values_in(self.rows, stored, is_list=self._is_list)
        elif part.changed(self._name) or self._had_rows:
            with part.reporting_at(self._name):
                if text:
                    holder[key] = self._read(text)
                else:
                    holder.pop(key, None)

    def _read(self, text: str) -> Any:
        if "${" in text:
            return text
        if self._schema.get("type") == "object":
            raise forms.ValidationError(_("Insert a group of fields here, or add rows under it."))
        return notation.read(text, self._schema)
