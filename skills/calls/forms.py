"""A form for a call's arguments, made from the skill's parameters."""

from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from countersign import jsontext, typed_numbers
from skills.calls.descriptions import label_of, shown_as
from skills.calls.value_boxes import ABSENT, BoxesField, Notation, Setting, boxes_for
from skills.catalog.definitions.contracts import Contract, Schema
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.own_words import of_skill

NUMBERS = ("number", "integer")


class ArgumentsForm(forms.Form):
    """Its cleaned data are the arguments. A field left as it was keeps its exact value."""

    def __init__(
        self, skill: SkillDefinition, current: dict[str, Any], data: QueryDict | None = None
    ) -> None:
        super().__init__(data, prefix="argument")
        self.skill, self.current = skill, current
        setting = Setting(IN_A_CELL, skill.parameters, lambda label: of_skill(label, skill))
        for name, schema in skill.inputs.items():
            label, stored = of_skill(label_of(name, schema), skill), current.get(name, ABSENT)
            if boxes := boxes_for(label, schema, stored, setting, self, name):
                self.fields[name] = boxes
                continue
            if name in current:
                self.initial[name] = _typed(stored, schema)
            self.fields[name] = _field(name, schema, self.initial.get(name, ""))
            self.fields[name].label = label

    def clean(self) -> dict[str, Any]:
        arguments = {}
        for name, typed in list(self.cleaned_data.items()):
            value = typed if isinstance(self.fields[name], BoxesField) else self._value(name, typed)
            if value is not ABSENT:
                arguments[name] = value
            elif name in self.skill.parameters.get("required", []):
                self.add_error(name, _("This is required."))
        return arguments

    def _value(self, name: str, text: str) -> Any:
        schema, text = self.skill.inputs[name], text.replace("\r\n", "\n")
        if text == self.initial.get(name, "").replace("\r\n", "\n") and name in self.current:
            return self.current[name]
        if not text:
            return ABSENT
        try:
            value = _parsed(text, schema)
        except forms.ValidationError as error:
            self.add_error(name, error)
            return None
        if "$ref" not in jsontext.dumps(schema):
            for problem in Contract(schema, str(self.fields[name].label)).problems(value):
                self.add_error(name, f"{problem}.")
        return value


def _field(name: str, schema: Schema, initial: str) -> forms.Field:
    options = [True, False] if schema.get("type") == "boolean" else schema.get("enum")
    widget: forms.Widget
    hint = _("One to a line.") if _line_of(schema) else ""
    if options:
        widget = forms.Select(
            choices=[("", "—"), *((_typed(it, schema), shown_as(it, schema)) for it in options)]
        )
    elif schema.get("type") in NUMBERS:
        widget = forms.TextInput({"inputmode": "decimal"})
    elif _is_text(schema) and len(initial) <= 40 and "\n" not in initial:
        widget = forms.TextInput()
    else:
        widget = forms.Textarea({"rows": 3})
        hint = hint or ("" if _is_text(schema) else _("Enter JSON."))
    label = label_of(name, schema)
    return forms.CharField(label=label, help_text=hint, required=False, strip=False, widget=widget)


def _is_text(schema: Schema) -> bool:
    all_text = "enum" in schema and all(isinstance(it, str) for it in schema["enum"])
    return schema.get("type") == "string" or all_text


def _line_of(schema: Schema) -> Schema | None:
    """The schema of one line, for a list of texts or numbers."""
    items = schema.get("items") if schema.get("type") == "array" else None
    is_plain = isinstance(items, dict) and (_is_text(items) or items.get("type") in NUMBERS)
    return items if is_plain else None


def _parsed(text: str, schema: Schema) -> Any:
    if line := _line_of(schema):
        return [_parsed(it, line) for it in text.split("\n") if it.strip()]
    if schema.get("type") in NUMBERS:
        return typed_numbers.number(text)
    try:
        return text if _is_text(schema) else jsontext.loads(text)
    except ValueError:
        raise forms.ValidationError(_("Enter JSON.")) from None


def _typed(value: Any, schema: Schema) -> str:
    """A value as it is typed into its field."""
    if (line := _line_of(schema)) and isinstance(value, list):
        return "\n".join(_typed(item, line) for item in value)
    if _is_text(schema):
        return str(value)
    # A choice has one spelling, or 19.90 would not select the option 19.9.
    if "enum" in schema or isinstance(value, str):
        return jsontext.canonical(value)
    return jsontext.as_text(value, sort_keys=True)


def _read_cell(text: str, schema: Schema, _label: str) -> Any:
    """With no declared type, what is not JSON is text."""
    try:
        return _parsed(text, schema)
    except forms.ValidationError:
        if "type" in schema or text.lstrip().startswith(("{", "[")):
            raise
        return text


def _spell_cell(value: Any, schema: Schema) -> str:
    with suppress(forms.ValidationError):
        if isinstance(value, str) and _read_cell(value, schema, "") == value:
            return value
    return _typed(value, schema)


IN_A_CELL = Notation(_spell_cell, _read_cell, is_literal=True)
