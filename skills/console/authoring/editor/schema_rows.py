"""Parameters and returned fields as rows. What a row cannot express stays as it is."""

import copy
import re
from functools import cached_property, partial
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from countersign import typed_numbers
from skills.catalog.definitions.contracts import FILE_ID, Schema, is_file
from skills.catalog.definitions.schemas import APPLIES_TO
from skills.catalog.definitions.skill import items_of
from skills.catalog.definitions.validator import COMBINATIONS
from skills.console.authoring.editor import notation
from skills.console.authoring.editor.notation import NAME
from skills.console.authoring.editor.parts import Data, Line, Pick, Places, Row, Rows, Tick

TYPES = {
    "string": _("Text"),
    "number": _("Number"),
    "integer": _("Whole number"),
    "boolean": _("Yes or no"),
    "date": _("Date"),
    "array": pgettext_lazy("type", "List"),
    "file": _("File"),
}
NUMBERS = ("number", "integer")
# Each end of a range: its keyword, the keyword that excludes the number itself, and its sign.
LIMITS = {
    "lowest": ("minimum", "exclusiveMinimum", ">"),
    "highest": ("maximum", "exclusiveMaximum", "<"),
}


def type_of(schema: Schema) -> str:
    declared = schema.get("type")
    if declared == "string" and schema.get("format") == "date":
        return "date"
    if is_file(schema):
        return "file"
    return declared if isinstance(declared, str) and declared in TYPES else "other"


class FieldRow(Row):
    label = Line(pgettext_lazy("of a field", "Label"))
    name = Line(_("Name"), spellcheck="false", autocapitalize="off")
    type = Pick(_("Type"), TYPES)
    required = Tick(_("Required"))
    description = Line(_("Description"))
    choices = Line(_("Choices"), _("Between commas. Leave empty to allow anything."))
    lowest = Line(_("Lowest"), _("Write >0 for anything above 0."))
    highest = Line(_("Highest"))
    default = Line(_("Default"))
    sensitive = Tick(_("Sensitive: hide it in the log"))

    def __init__(self, posted: QueryDict | None, table: str, key: str, *, base: Data) -> None:
        super().__init__(posted, table, key)
        whole = base.get(table) or {}
        self.was: str | None = self.among(list(whole.get("properties", {})))
        self.stored = {"type": "string"} if self.was is None else whole["properties"][self.was]
        self.before: Schema = self.stored if isinstance(self.stored, dict) else {}
        self.initial = {
            "label": self.before.get("title"),
            "name": self.was,
            "type": type_of(self.before),
            "required": self.was in whole.get("required", []) or self.was is None,
            "description": self.before.get("description"),
            "sensitive": self.was in base.get("sensitive", []),
        }
        if self.initial["type"] == "other":
            self.offer("type", {**TYPES, "other": _("As in the YAML view")})
        self._load_value("choices", _schema_with_choices(self.before), "enum")
        self._load_value("default", self.before, "default")
        self._load_range()
        self.fields["name"].widget.attrs["placeholder"] = notation.name_from(self.text("label"))

    def _load_value(self, name: str, schema: Schema, keyword: str) -> None:
        if keyword in schema and notation.fits_a_box(schema[keyword]):
            self.initial[name] = notation.spell(schema[keyword])
        elif keyword in schema:
            self.leave_to_yaml(name)

    def _load_range(self) -> None:
        for name, (inclusive, exclusive, sign) in LIMITS.items():
            if inclusive in self.before and exclusive in self.before:
                self.leave_to_yaml(name)
            elif exclusive in self.before:
                self.initial[name] = sign + notation.spell(self.before[exclusive])
            elif inclusive in self.before:
                self.initial[name] = notation.spell(self.before[inclusive])

    @property
    def now(self) -> str:
        """The name that the field will have."""
        if self.was is not None and not self.changed("name"):
            return self.was
        return self.text("name") or notation.name_from(self.text("label"))

    @property
    def title(self) -> str:
        return self.text("label") or self.now

    @property
    def kind(self) -> str:
        return self.text("type") if self.text("type") in TYPES else str(self.initial["type"])

    @property
    def retyped(self) -> bool:
        return bool(self.kind != self.initial["type"])

    @property
    def gist(self) -> str:
        """A one-line summary of what is set in the row's collapsed fields."""
        names = ["choices", "default", *(LIMITS if self.kind in NUMBERS else ())]
        said = [f"{self[name].label}: {self.text(name)}" for name in names if self.text(name)]
        return " · ".join([*said, *([str(_("Sensitive"))] if self["sensitive"].value() else [])])

    @cached_property
    def schema(self) -> Schema:
        schema = copy.deepcopy(self.before)
        for name, keyword in (("label", "title"), ("description", "description")):
            if self.changed(name):
                _set(schema, keyword, self.text(name) or None)
        if self.retyped:
            _retype(schema, self.kind)
        for name in ("choices", "default", *LIMITS):
            if (self.changed(name) or self.retyped) and not self.fields[name].disabled:
                with self.reporting_at(name):
                    self._write_value(name, schema)
        return schema

    def _write_value(self, name: str, schema: Schema) -> None:
        text = self.text(name)
        if name == "default":
            _set(schema, "default", notation.read(text, schema) if text else None)
        elif name == "choices":
            if self.kind == "array" and text and not items_of(schema):
                schema["items"] = {"type": "string"}
            chooser = _schema_with_choices(schema)
            typed = [] if self.kind == "boolean" else notation.read_several(text, chooser)
            _set(chooser, "enum", [*dict.fromkeys(typed)] or None)
        elif self.kind in NUMBERS:
            _write_limit(schema, text, *LIMITS[name])

    def check_name(self, taken: Data) -> None:
        if self.now in taken:
            self.add_error("name", _("Another row has this name."))
        elif self.now != self.was and not re.fullmatch(NAME, self.now.replace("-", "_")):
            message = _("Give a name of the letters a to z, digits and _, such as order_id.")
            self.add_error("name", message)

    def places(self, table: str) -> Places:
        at = (table, "properties", self.now)
        keywords = {"enum": "choices", "default": "default"}
        return {at: self["type"]} | {(*at, key): self[name] for key, name in keywords.items()}


def field_rows(posted: QueryDict | None, table: str, base: Data) -> Rows[FieldRow]:
    count = len((base.get(table) or {}).get("properties", {}))
    return Rows(posted, table, count, partial(FieldRow, base=base))


def write_fields(rows: Rows[FieldRow], data: Data, places: Places) -> None:
    whole = data.get(rows.table) or {}
    declared = whole.get("properties", {})
    properties: Data = {}
    for row in rows:
        row.check_name(properties)
        # `true` is a schema too, and stays one until its row is edited.
        properties[row.now] = row.stored if row.schema == row.before else row.schema
        places |= row.places(rows.table)
    required = _required(rows, whole)
    if list(properties.items()) != list(declared.items()):
        whole = (whole or {"type": "object"}) | {"properties": properties}
        if not properties and whole.keys() <= {"type", "properties", "required"}:
            data[rows.table] = None
            return
    if required != whole.get("required", []):
        _set(whole, "required", required or None)
    if whole:
        data[rows.table] = whole


def _required(rows: Rows[FieldRow], whole: Schema) -> list[str]:
    """The required names in their stored order, including any that has no row of its own."""
    ticked = [row for row in rows if row["required"].value()]
    now = {row.was: row.now for row in ticked}
    rowless = set(whole.get("required", [])) - whole.get("properties", {}).keys()
    kept = [now.get(it, it) for it in whole.get("required", []) if it in now or it in rowless]
    return list(dict.fromkeys([*kept, *(row.now for row in ticked)]))


def _schema_with_choices(schema: Schema) -> Schema:
    """The schema that holds the choices: for a list, that of its items."""
    return items_of(schema) if schema.get("type") == "array" else schema


def _retype(schema: Schema, kind: str) -> None:
    schema["type"] = "string" if kind in ("date", "file") else kind
    idle = {"format", "enum", "default", "const", "$ref", "additionalProperties", *COMBINATIONS}
    idle.update(*(words for types, words in APPLIES_TO.items() if schema["type"] not in types))
    idle.update(["pattern"] if is_file(schema) else [])
    for keyword in idle:
        schema.pop(keyword, None)
    if kind == "file":
        schema["pattern"] = FILE_ID
    elif kind == "date":
        schema["format"] = "date"
    elif kind == "array":
        schema["items"] = {"type": "string"}


def _write_limit(schema: Schema, text: str, inclusive: str, exclusive: str, sign: str) -> None:
    text = typed_numbers.narrow(text)
    found = re.fullmatch(rf"({sign}(?!=))?(?:{sign}=)?\s*(.*)", text, re.DOTALL)
    assert found
    limit = typed_numbers.number(found[2]) if text else None
    _set(schema, exclusive, limit if found[1] else None)
    _set(schema, inclusive, None if found[1] else limit)


def _set(schema: Schema, keyword: str, value: Any) -> None:
    if value is None:
        schema.pop(keyword, None)
    else:
        schema[keyword] = value
