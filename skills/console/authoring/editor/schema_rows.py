"""Parameters and returned fields as rows, which may hold rows. What they cannot express stays."""

import copy
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

from django.forms import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from countersign import typed_numbers
from skills.catalog.definitions.contracts import FILE_ID, Schema, is_file
from skills.catalog.definitions.problems import Path
from skills.catalog.definitions.schemas import APPLIES_TO, REVIEWER_ONLY, types_of
from skills.catalog.definitions.skill import fields_of, items_of
from skills.catalog.definitions.validator import COMBINATIONS
from skills.console.authoring.editor import notation, typed_values
from skills.console.authoring.editor.notation import NAME
from skills.console.authoring.editor.parts import Data, Line, Pick, Places, Row, Rows, Tick
from skills.console.authoring.editor.text_shapes import PREFIXED, SHAPES, TextShape
from skills.expressions import ReadPath

SINGLE = {
    "string": _("Text"),
    "number": _("Number"),
    "integer": _("Whole number"),
    "boolean": _("Yes or no"),
    "date": _("Date"),
    "file": _("File"),
}
TYPES = {
    **SINGLE,
    "array": pgettext_lazy("type", "List"),
    "rows": _("List of rows"),
    "object": _("Group of fields"),
}
ITEMS = {"" if kind == "string" else kind: label for kind, label in SINGLE.items()}
NESTED = ("rows", "object")
NUMBERS = ("number", "integer")
# Each end of a range: its keyword, the keyword that excludes the number itself, and its sign.
LIMITS = {
    "lowest": ("minimum", "exclusiveMinimum", ">"),
    "highest": ("maximum", "exclusiveMaximum", "<"),
}
# Boxes that hold a count, with their keywords.
LENGTHS = {"shortest": "minLength", "longest": "maxLength"}
SIZES = {"fewest": "minItems", "most": "maxItems"}
SHAPE = ("shape", "start", "digits", "pattern")
MOST_NESTED = 150  # rows in one table. An imported reply can have thousands of fields


def plain_type(schema: Schema) -> str:
    """Its one type, apart from null. Empty if it has several or none."""
    types = types_of(schema) - {"null"}
    return types.pop() if len(types) == 1 else ""


def type_of(schema: Schema) -> str:
    declared = plain_type(schema)
    if declared == "string" and schema.get("format") == "date":
        return "date"
    if is_file(schema):
        return "file"
    if declared == "array" and plain_type(items_of(schema)) == "object":
        return "rows"
    return declared if declared in TYPES else "other"


class FieldRow(Row):
    label = Line(pgettext_lazy("of a field", "Label"))
    name = Line(_("Name"), spellcheck="false", autocapitalize="off")
    type = Pick(_("Type"), TYPES)
    required = Tick(_("Required"))
    description = Line(_("Description"))
    item = Pick(_("Each item is"), ITEMS)
    choices = Line(_("Choices"), _("Between commas. Leave empty to allow anything."))
    shape = Pick(_("Must look like"), SHAPES)
    start = Line(_("Prefix"), placeholder="A-", spellcheck="false")
    digits = Line(_("How many digits"), _("Such as 4, or 4-8. Leave empty for any number."))
    pattern = Line(_("Regular expression"), spellcheck="false", autocapitalize="off")
    lowest = Line(_("Lowest"), _("Write >0 for anything above 0."))
    highest = Line(_("Highest"))
    step = Line(_("In steps of"), _("Such as 0.01 for money."))
    shortest = Line(_("Fewest characters"), inputmode="numeric")
    longest = Line(_("Most characters"), inputmode="numeric")
    fewest = Line(_("Fewest items"), inputmode="numeric")
    most = Line(_("Most items"), inputmode="numeric")
    unique = Tick(_("No item twice"))
    default = Line(_("Default"))
    nullable = Tick(_("May be null"))
    sensitive = Tick(_("Sensitive: hide it in the log"))
    reviewer_only = Tick(_("Only for the reviewer: show it, and do not send it"))

    def __init__(
        self,
        posted: QueryDict | None,
        table: str,
        key: str,
        *,
        whole: Schema,
        sensitive: Collection[str] = (),
        folded: Collection[str] = (),
    ) -> None:
        """`whole` is the schema that has it as a property."""
        super().__init__(posted, table, key)
        self.was: str | None = self.among(list(whole.get("properties", {})))
        self.stored = {"type": "string"} if self.was is None else whole["properties"][self.was]
        self.before: Schema = self.stored if isinstance(self.stored, dict) else {}
        self.is_folded = self.was in folded or self.is_too_deep
        self._sensitive = sensitive
        self.initial = {
            "label": self.before.get("title"),
            "name": self.was,
            "type": type_of(self.before),
            "required": self.was in whole.get("required", []) or self.was is None,
            "description": self.before.get("description"),
            "sensitive": self.was in sensitive,
            "reviewer_only": self.before.get(REVIEWER_ONLY) is True,
            "nullable": "null" in types_of(self.before),
            "unique": self.before.get("uniqueItems", False),
        }
        other = {"other": _("As in the YAML view")}
        if self.initial["type"] == "other":
            self.offer("type", TYPES | other)
        if self.initial["type"] == "array":
            item = type_of(items_of(self.before))
            self.initial["item"] = "" if item == "string" else item if item in ITEMS else "other"
            if self.initial["item"] == "other":
                self.offer("item", ITEMS | other)
        self._load_limits(_each(self.before))
        self.fields["name"].widget.attrs["placeholder"] = notation.name_from(self.text("label"))

    def _load_limits(self, each: Schema) -> None:
        if "enum" in each:
            may_be_null = each is self.before and self.initial["nullable"]
            self._load("choices", [it for it in each["enum"] if it is not None or not may_be_null])
        for schema, keywords in (
            (self.before, {"default": "default", **SIZES}),
            (each, {"step": "multipleOf", **LENGTHS}),
        ):
            for name in (it for it in keywords if keywords[it] in schema):
                self._load(name, schema[keywords[name]])
        for name, (inclusive, exclusive, sign) in LIMITS.items():
            if inclusive in each and exclusive in each:
                self.leave_to_yaml(name)
            elif exclusive in each:
                self.initial[name] = sign + notation.spell(each[exclusive])
            elif inclusive in each:
                self.initial[name] = notation.spell(each[inclusive])
        if type_of(each) == "string":
            self.initial |= asdict(TextShape.of(each))
            self.offer("shape", SHAPES)

    def _load(self, name: str, value: Any) -> None:
        if notation.fits_a_box(value):
            self.initial[name] = notation.spell(value)
        else:
            self.leave_to_yaml(name)

    @cached_property
    def inner(self) -> Rows["FieldRow"]:
        """The fields of a group, or of each of a list's rows."""
        whole = {} if self.is_folded else _each(self.before)
        make = partial(FieldRow, whole=whole, sensitive=self._sensitive)
        return Rows(self.posted, f"{self.prefix}-in", len(fields_of(whole)), make)

    @property
    def has_inner_rows(self) -> bool:
        return self.kind in NESTED and not self.is_folded

    @property
    def named_inner_rows(self) -> list["FieldRow"]:
        return [row for row in self.inner if row.now] if self.has_inner_rows else []

    def parts(self) -> Iterator["FieldRow"]:
        yield self
        for row in self.inner if self.has_inner_rows else ():
            yield from row.parts()

    @property
    def now(self) -> str:
        """The name that the field will have."""
        if self.was is not None and not self.changed("name"):
            return self.was
        return self.text("name") or notation.name_from(self.text("label"))

    @property
    def former(self) -> str:
        """What it goes by while its name may still be retyped."""
        return f"#{self.key}" if self.was is None else self.was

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
    def item_kind(self) -> str:
        """The kind of the value or, for a plain list, of each item."""
        return (self.text("item") or "string") if self.kind == "array" else self.kind

    @property
    def gist(self) -> str:
        """A one-line summary of what is set in the row's collapsed fields."""
        names = [it for it in self._applicable() if it != "shape" and self.text(it)]
        said = [f"{self[name].label}: {self.text(name)}" for name in names]
        if self.item_kind == "string" and (shape := self.text("shape")):
            example = self.text("start") + "…" if shape == PREFIXED else SHAPES.get(shape, shape)
            said.insert(0, f"{self['shape'].label}: {example}")
        marks = {"sensitive": _("Sensitive"), "reviewer_only": _("Only for the reviewer")}
        return " · ".join([*said, *(str(it) for name, it in marks.items() if self[name].value())])

    def _applicable(self) -> list[str]:
        """The boxes that its type gives a meaning, in the order in which they are written."""
        kind = self.item_kind
        return [
            *(["choices"] if kind not in ("boolean", "file", *NESTED) else ()),
            *([*LIMITS, "step"] if kind in NUMBERS else ()),
            *(["shape", *LENGTHS] if kind == "string" else ()),
            *(SIZES if self.kind in ("array", "rows") else ()),
            *(["default"] if self.kind not in NESTED else ()),
        ]

    @cached_property
    def schema(self) -> Schema:
        schema = copy.deepcopy(self.before)
        for name, keyword in (("label", "title"), ("description", "description")):
            if self.changed(name):
                _set(schema, keyword, self.text(name) or None)
        if self.retyped:
            _retype(schema, self.kind)
        is_new_kind = self.retyped or (self.kind == "array" and self.changed("item"))
        if is_new_kind and self.kind == "array" and self.item_kind in SINGLE:
            schema["items"] = items_of(schema)
            _retype(schema["items"], self.item_kind)
        for name in self._applicable():
            is_retyped = is_new_kind or self.changed(*(SHAPE if name == "shape" else [name]))
            if is_retyped and not self.fields[name].disabled:
                with self.reporting_at(None if name == "shape" else name):
                    self._write_value(name, schema)
        if self.kind in ("array", "rows") and (self.changed("unique") or self.retyped):
            _set(schema, "uniqueItems", self["unique"].value() or None)
        if self.changed("reviewer_only"):
            _set(schema, REVIEWER_ONLY, self["reviewer_only"].value() or None)
        if self.changed("nullable", "choices") or self.retyped:
            _allow_null(schema, self["nullable"].value())
        self._write_inner_rows(schema)
        return schema

    def _write_value(self, name: str, schema: Schema) -> None:
        text = self.text(name)
        if self.kind == "array" and text and not items_of(schema) and name not in SIZES:
            schema["items"] = {"type": "string"}
        each = _each(schema)
        if name == "default":
            _set(schema, "default", notation.read(text, _without_null(schema)) if text else None)
        elif name == "choices":
            typed = notation.read_several(text, _without_null(each))
            _set(each, "enum", [*dict.fromkeys(typed)] or None)
        elif name == "shape":
            keywords = TextShape(*map(self.text, SHAPE)).keywords()
            for keyword in ("format", "pattern"):
                _set(each, keyword, keywords.get(keyword))
        elif name == "step":
            _set(each, "multipleOf", _step(text) if text else None)
        elif name in LIMITS:
            _write_limit(each, text, *LIMITS[name])
        else:
            holder, keyword = (schema, SIZES[name]) if name in SIZES else (each, LENGTHS[name])
            _set(holder, keyword, typed_values.count(text) if text else None)

    def _write_inner_rows(self, schema: Schema) -> None:
        if self.has_inner_rows:
            _write_properties(self.inner, _each(schema))
            if "default" in schema:
                schema["default"] = self.with_names_followed(schema["default"])
        elif self.kind in NESTED and self.is_too_deep and self.retyped:
            self.add_error("type", _("This is nested too deeply."))

    @property
    def schema_by_former_names(self) -> Schema:
        """For the boxes of a value, which must outlast a change to an inner field's name."""
        schema = copy.deepcopy(self.schema)
        if self.has_inner_rows:
            _each(schema)["properties"] = {
                row.former: row.schema_by_former_names | {"title": row.title}
                for row in self.named_inner_rows
            }
        return schema

    def with_names_followed(self, value: Any) -> Any:
        """A value of this field, with the names that its inner fields have now."""
        if not self.has_inner_rows:
            return value
        if isinstance(value, list):
            return [self.with_names_followed(it) for it in value]
        return with_names_followed(value, self.named_inner_rows, fields_of(_each(self.before)))

    def check_name(self, taken: Data) -> None:
        if self.now in taken:
            self.add_error("name", _("Another row has this name."))
        elif self.now != self.was and not re.fullmatch(NAME, self.now.replace("-", "_")):
            message = _("Give a name of the letters a to z, digits and _, such as order_id.")
            self.add_error("name", message)

    def places(self, holder: Path) -> Places:
        at = (*holder, "properties", self.now)
        each = (*at, "items") if self.kind in ("array", "rows") else at
        places = {at: self["type"], (*at, "default"): self["default"]}
        places |= {(*each, "enum"): self["choices"], (*each, "pattern"): self["pattern"]}
        for row in self.inner if self.has_inner_rows else ():
            places |= row.places(each)
        return places


def field_rows(posted: QueryDict | None, table: str, base: Data) -> Rows[FieldRow]:
    whole, room, folded = base.get(table) or {}, MOST_NESTED, set()
    for name, schema in fields_of(whole).items():
        if (size := _size(schema)) > room:
            folded.add(name)
        else:
            room -= size
    make = partial(FieldRow, whole=whole, sensitive=base.get("sensitive", []), folded=folded)
    return Rows(posted, table, len(fields_of(whole)), make)


def write_fields(rows: Rows[FieldRow], data: Data, places: Places) -> None:
    stored = data.get(rows.table)
    whole = dict(stored or {"type": "object"})
    _write_properties(rows, whole)
    if whole != (stored or {"type": "object"}) or fields_of(whole):
        data[rows.table] = None if whole.keys() <= {"type", "required"} else whole
    for row in rows:
        places |= row.places((rows.table,))


def names_in(rows: Iterable[FieldRow], at: ReadPath) -> Iterator[tuple[ReadPath, str]]:
    """Each field at any depth by its former path, with the name that it will have."""
    for row in rows:
        path = (*at, row.former)
        yield path, row.now
        yield from names_in(row.named_inner_rows, (*path, None) if row.kind == "rows" else path)


def with_names_followed(value: Any, rows: Iterable[FieldRow], before: Collection[str]) -> Any:
    """An example with its fields renamed as these rows are, and without those that were removed."""
    if not isinstance(value, dict):
        return value
    kept = {row.former: row for row in rows}
    return dict(
        (kept[name].now, kept[name].with_names_followed(it)) if name in kept else (name, it)
        for name, it in value.items()
        if name in kept or name not in before
    )


def _write_properties(rows: Rows[FieldRow], whole: Schema) -> None:
    properties: Data = {}
    for row in rows:
        row.check_name(properties)
        # `true` is a schema too, and stays one until its row is edited.
        properties[row.now] = row.stored if row.schema == row.before else row.schema
    required = _required(rows, whole)
    if properties or whole.get("properties"):
        _set(whole, "properties", properties or None)
    if required != whole.get("required", []):
        _set(whole, "required", required or None)


def _size(schema: Schema) -> int:
    """How many rows it has inside."""
    inner = fields_of(_each(schema)) if type_of(schema) in NESTED else {}
    return sum(1 + _size(it) for it in inner.values())


def _required(rows: Rows[FieldRow], whole: Schema) -> list[str]:
    """The required names in their stored order, including any that has no row of its own."""
    ticked = [row for row in rows if row["required"].value()]
    now = {row.was: row.now for row in ticked}
    rowless = set(whole.get("required", [])) - whole.get("properties", {}).keys()
    kept = [now.get(it, it) for it in whole.get("required", []) if it in now or it in rowless]
    return list(dict.fromkeys([*kept, *(row.now for row in ticked)]))


def _each(schema: Schema) -> Schema:
    """The schema that holds a value's choices, limits or fields: for a list, that of its items."""
    return items_of(schema) if plain_type(schema) == "array" else schema


def _without_null(schema: Schema) -> Schema:
    return schema | {"type": plain_type(schema)}


def _allow_null(schema: Schema, allowed: bool) -> None:
    if not (kind := plain_type(schema)):
        return
    schema["type"] = [kind, "null"] if allowed else kind
    if "enum" in schema:
        schema["enum"] = [it for it in schema["enum"] if it is not None] + [None] * allowed


def _retype(schema: Schema, kind: str) -> None:
    schema["type"] = {"date": "string", "file": "string", "rows": "array"}.get(kind, kind)
    idle = {"format", "pattern", "enum", "default", "const", "$ref", "additionalProperties"}
    idle.update(*(words for types, words in APPLIES_TO.items() if schema["type"] not in types))
    idle.update(COMBINATIONS, LENGTHS.values())
    for keyword in idle:
        schema.pop(keyword, None)
    if kind == "file":
        schema["pattern"] = FILE_ID
    elif kind == "date":
        schema["format"] = "date"
    elif kind in ("array", "rows"):
        schema["items"] = {"type": "object" if kind == "rows" else "string"}


def _step(text: str) -> Any:
    if (step := typed_numbers.number(text)) <= 0:
        raise ValidationError(_("Write a number above 0."))
    return step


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
