"""The form field for a list of rows or a nested object: a small table, or labelled boxes.

A box is named by its path, such as lines.0.sku. A row's key is its position when the form was
opened, or n and a number if it is new. A row that was removed is simply not posted.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote

from django import forms
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from audit.masking import Mask
from countersign import jsontext
from skills.calls import shapes
from skills.calls.descriptions import label_of, shown_as, visible
from skills.catalog.definitions.contracts import Contract, Schema
from skills.catalog.definitions.schemas import types_of
from skills.catalog.definitions.skill import ANY, SkillDefinition

ABSENT: Any = object()
MOST_BOXES = 3000  # a request may hold 10,000
MOST_BLANK_BOXES = 150
ROW_KEY = re.compile("n?[0-9]{1,9}")
ANY_TICK = ".*"  # no field's name is spelt so, once it is quoted

Texts = dict[str, str]  # what each box holds, by its path


@dataclass(frozen=True)
class Notation:
    """How one form writes and reads a single value."""

    spell: Callable[[Any, Schema], str]
    read: Callable[[str, Schema, str], Any]  # given the text, its schema and its label
    # Whether these are the very values of a call. If not, a box may be left empty, or hold
    # something that stands for a value, so choices are only suggested.
    is_literal: bool = False
    offers_any: bool = False


@dataclass(frozen=True)
class Setting:
    """What all the boxes of one field share."""

    notation: Notation
    root: Schema  # that a $ref points into
    reword: Callable[[str], str] = str  # puts a label into the viewer's language
    texts: Texts | None = None  # as posted

    def keys_under(self, path: str) -> list[str]:
        inside = (it[len(path) + 1 :] for it in self.texts or () if it.startswith(f"{path}."))
        return [*dict.fromkeys(it.partition(".")[0] for it in inside if it != "*")]


class Control:
    kind: str

    def __init__(self, path: str, label: str, schema: Schema, stored: Any, setting: Setting):
        self.path, self.label, self.stored, self.setting = path, label, stored, setting
        self.schema, self.error = shapes.unwrapped(schema, setting.root), ""
        choices = [schema, *schema.get("anyOf", []), *schema.get("oneOf", [])]
        self.may_be_null = any(isinstance(it, dict) and "null" in types_of(it) for it in choices)

    @property
    def parts(self) -> list["Control"]:
        return []

    def walk(self) -> Iterator["Control"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def is_untouched(self) -> bool:
        raise NotImplementedError

    def parse(self) -> Any:
        raise NotImplementedError

    def read(self) -> Any:
        """The value, or ABSENT. What was not touched stays exactly as it was."""
        if self.is_untouched():
            return self.stored
        value = self.parse()
        is_checkable = self.setting.notation.is_literal and "$ref" not in jsontext.dumps(
            self.schema
        )
        if is_checkable and value is not ABSENT and not any(it.error for it in self.walk()):
            problems = Contract(self.schema, self.label).problems(value)
            self.error = " ".join(f"{it}." for it in problems)
        return value


class Box(Control):
    kind = "box"

    def __init__(self, path: str, label: str, schema: Schema, stored: Any, setting: Setting):
        super().__init__(path, label, schema, stored, setting)
        is_empty = stored is ABSENT or stored is None
        self.initial = "" if is_empty else _as_posted(self._spell(stored))
        self.text = self.initial if setting.texts is None else setting.texts.get(path, "")

    def _spell(self, value: Any) -> str:
        return self.setting.notation.spell(value, self.schema)

    @property
    def choices(self) -> dict[str, str]:
        values = [True, False] if self.schema.get("type") == "boolean" else self.schema.get("enum")
        return {self._spell(it): shown_as(it, self.schema) for it in values or () if it is not None}

    @property
    def options(self) -> list[tuple[str, str]]:
        """With what it holds now, or merely opening the form would change that."""
        if not (self.setting.notation.is_literal and self.choices):
            return []
        offered = {"": "—"} | self.choices
        return [*(offered | {self.text: offered.get(self.text, self.text)}).items()]

    @property
    def hint(self) -> str:
        if "default" in self.schema:
            return self._spell(self.schema["default"])
        if self.setting.notation.is_literal and self.schema.get("type") == "array":
            return _("One to a line.")
        return "YYYY-MM-DD" if self.schema.get("format") == "date" else " / ".join(self.choices)

    @property
    def is_number(self) -> bool:
        return self.setting.notation.is_literal and self.schema.get("type") in ("number", "integer")

    @property
    def is_long(self) -> bool:
        is_wide = len(self.text.encode()) > 20  # in bytes, as a Chinese character is wider too
        return is_wide or "\n" in self.text or self.schema.get("type") == "array"

    def is_untouched(self) -> bool:
        return self.text == self.initial

    def parse(self) -> Any:
        text = self.text if self.setting.notation.is_literal else self.text.strip()
        try:
            return self.setting.notation.read(text, self.schema, self.label) if text else ABSENT
        except forms.ValidationError as error:
            self.error = " ".join(error.messages)
            return None


class Group(Control):
    kind = "group"

    def __init__(self, path: str, label: str, schema: Schema, stored: Any, setting: Setting):
        super().__init__(path, label, schema, stored, setting)
        declared = shapes.fields_in(self.schema, setting.root)
        held = stored if isinstance(stored, dict) else {}
        # A field that the schema does not declare is sent all the same, so it gets a box too.
        self.fields = {
            name: _control(
                _path_to(name, path),
                setting.reword(label_of(name, declared[name]))
                if name in declared
                else visible(name),
                declared.get(name, {}),
                held.get(name, ABSENT),
                setting,
            )
            for name in dict.fromkeys([*declared, *held, *map(unquote, setting.keys_under(path))])
        }

    @property
    def parts(self) -> list[Control]:
        return [*self.fields.values()]

    def is_untouched(self) -> bool:
        return all(it.is_untouched() for it in self.parts)

    def parse(self) -> Any:
        read = {name: part.read() for name, part in self.fields.items()}
        if not (value := {name: it for name, it in read.items() if it is not ABSENT}):
            return ABSENT
        required = self.schema.get("required", []) if self.setting.notation.is_literal else []
        for name, part in self.fields.items():
            if name in required and name not in value and "default" not in part.schema:
                if part.may_be_null:
                    value[name] = None
                else:
                    part.error = _("This is required.")
        return value


class Table(Control):
    kind = "table"

    def __init__(self, path: str, label: str, schema: Schema, stored: Any, setting: Setting):
        super().__init__(path, label, schema, stored, setting)
        self._held = {
            str(at): it for at, it in enumerate(stored if shapes.are_rows(stored) else ())
        }
        keys = [*self._held] if setting.texts is None else setting.keys_under(path)
        self.rows = {key: self._row(key, setting) for key in keys if ROW_KEY.fullmatch(key)}
        self.placeholder = f"__row{path.count('.')}__"  # another at each depth

    def _row(self, key: str, setting: Setting) -> Group:
        path, schema = f"{self.path}.{key}", shapes.row_of(self.schema, setting.root)
        if setting.texts is not None:  # so that a long table is not searched once for each cell
            setting = replace(setting, texts=self._by_row.get(key, {}))
        return Group(path, self.label, schema, self._held.get(key, ABSENT), setting)

    @cached_property
    def _by_row(self) -> dict[str, Texts]:
        rows: dict[str, Texts] = {}
        for path, text in (self.setting.texts or {}).items():
            if path.startswith(f"{self.path}."):
                rows.setdefault(path[len(self.path) + 1 :].partition(".")[0], {})[path] = text
        return rows

    @cached_property
    def blank(self) -> Group:
        return self._row(self.placeholder, replace(self.setting, texts=None))

    @property
    def parts(self) -> list[Control]:
        return [*self.rows.values()]

    @property
    def columns(self) -> int:
        """How many boxes each row has, or 0 if the rows do not line up under one heading."""
        rows = [self.blank, *self.rows.values()]
        is_even = all(row.fields.keys() == self.blank.fields.keys() for row in rows)
        is_flat = all(isinstance(it, Box) for it in self.blank.parts)
        return len(self.blank.fields) if is_even and is_flat else 0

    def is_untouched(self) -> bool:
        kept = [key for key in self.rows if key in self._held]
        return kept == [*self._held] and all(it.is_untouched() for it in self.parts)

    def parse(self) -> Any:
        rows = [value for row in self.parts if (value := row.read()) is not ABSENT]
        # Left out, it would come back as its default.
        return rows if rows or "default" in self.schema else ABSENT


def _control(path: str, label: str, schema: Schema, stored: Any, setting: Setting) -> Control:
    """A value of another shape than its schema's, such as an expression, is kept in one box."""
    kind: type[Control] = Box
    is_empty = stored is ABSENT or stored is None
    if path.count(".") < shapes.DEEPEST and path not in (setting.texts or {}):
        if shapes.is_table(schema, setting.root) and (is_empty or shapes.are_rows(stored)):
            kind = Table
        elif shapes.fields_in(schema, setting.root) and (is_empty or isinstance(stored, dict)):
            kind = Group
    return kind(path, label, schema, stored, setting)


def _as_posted(text: str) -> str:
    """A browser changes line breaks, and what HTML cannot hold. That is no edit."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", re.sub("\r\n?", "\n", text))


def _blank_boxes(schema: Schema, root: Schema, depth: int = 0) -> Iterator[None]:
    is_table = shapes.is_table(schema, root)
    fields = shapes.fields_in(shapes.row_of(schema, root) if is_table else schema, root)
    yield
    for field in fields.values() if depth < shapes.DEEPEST else ():
        yield from _blank_boxes(field, root, depth + 1 + is_table)


class Boxes(forms.Widget):
    """Its value is one string of all its boxes, so that a form compares it like any other."""

    field: "BoxesField"

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> str:
        if data.get(name):  # put there whole, when two people's changes were merged
            return str(data[name])
        paths = (it for it in data if it.startswith(f"{name}."))
        return _packed({it.removeprefix(name): _as_posted(data[it]) for it in paths})

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False

    def id_for_label(self, id_: str) -> str:
        return ""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        control = self.field.control_for(value)
        for part in control.walk():
            part.error = self.field.mistakes.get(part.path, "")
        context = {"name": name, "control": control, "is_any": ANY_TICK in _unpacked(value)}
        return render_to_string("values/boxes.html", context)


class BoxesField(forms.Field):
    """Cleans to the value, or to ABSENT if every box is empty."""

    widget = Boxes

    def __init__(self, label: str, schema: Schema, stored: Any, setting: Setting) -> None:
        super().__init__(label=label, required=False)
        self.widget.field = self
        self.mistakes: dict[str, str] = {}
        self._schema, self._setting = schema, setting
        is_any = setting.notation.offers_any and stored == ANY
        self.holds_its_value = is_any or _control("", label, schema, stored, setting).kind != "box"
        self._stored = stored if self.holds_its_value and not is_any else ABSENT
        boxes = (it for it in self.control_for(None).walk() if isinstance(it, Box))
        self.initial = _packed({ANY_TICK: "on"} if is_any else {it.path: it.text for it in boxes})

    def control_for(self, value: str | None) -> Control:
        setting = replace(self._setting, texts=None if value is None else _unpacked(value))
        return _control("", str(self.label), self._schema, self._stored, setting)

    def has_changed(self, initial: Any, data: Any) -> bool:
        def filled(value: str) -> Texts:
            return {path: text for path, text in _unpacked(value).items() if text}

        return not self.holds_its_value or filled(self.initial) != filled(data)

    def clean(self, value: Any) -> Any:
        if self._setting.notation.offers_any and ANY_TICK in _unpacked(value):
            return ANY
        read = (control := self.control_for(value or "")).read()
        self.mistakes = {it.path: it.error for it in control.walk() if it.error and it.path}
        if self.mistakes or control.error:
            raise forms.ValidationError(control.error or _("Correct what is marked above."))
        return read


def boxes_for(
    label: str, schema: Schema, stored: Any, setting: Setting, form: forms.BaseForm, name: str
) -> BoxesField | None:
    """The field, or None if one plain box is needed: the value has another shape, or is huge."""
    root, had_one_box = setting.root, form.data.get(form.add_prefix(name))
    if had_one_box or not (shapes.is_table(schema, root) or shapes.fields_in(schema, root)):
        return None
    if len([*islice(_blank_boxes(schema, root), MOST_BLANK_BOXES + 1)]) > MOST_BLANK_BOXES:
        return None
    field = BoxesField(label, schema, stored, setting)
    is_shown = field.holds_its_value and len(_unpacked(field.initial)) <= MOST_BOXES
    return field if is_shown or form.is_bound else None


def sensitive_paths(path: str, name: str, schema: Schema, root: Schema, mask: Mask) -> list[str]:
    """For a form's data-sensitive: the boxes of a field that may hold a sensitive value. A path
    leaves out the keys of rows, and one that ends in $ is of a single box that holds them all."""
    if name in mask.names:
        return [path]
    if mask.hide(schema) == schema:
        return []
    inner = shapes.fields_in(schema, root) or shapes.fields_in(shapes.row_of(schema, root), root)
    found = (sensitive_paths(_path_to(it, path), it, inner[it], root, mask) for it in inner)
    return [f"{path}.$", *(it for paths in found for it in paths)]


def sensitive_paths_of(skill: SkillDefinition, prefix: str = "") -> list[str]:
    mask, root = Mask(frozenset(skill.sensitive)), skill.parameters
    found = (sensitive_paths(prefix + it, it, skill.inputs[it], root, mask) for it in skill.inputs)
    return [it for paths in found for it in paths]


def _path_to(name: str, holder: str) -> str:
    return f"{holder}.{quote(name, safe='', errors='replace').replace('.', '%2E')}"


def _packed(texts: Texts) -> str:
    return json.dumps(texts, ensure_ascii=False) if texts else ""


def _unpacked(value: str | None) -> Texts:
    texts: Texts = json.loads(value or "{}")
    return texts
