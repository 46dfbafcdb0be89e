"""The controls of a step's form: a value taken from an earlier result or typed, and a condition."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import pgettext_lazy

from skills.calls.descriptions import label_of
from skills.calls.value_boxes import ABSENT, BoxesField, Notation, Setting, boxes_for
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.skill import SkillDefinition, fields_of
from skills.catalog.workflows.members import Members
from skills.catalog.workflows.scopes import Scope
from skills.catalog.workflows.values import Values, misfit
from skills.console.authoring.editor.labels import Labelled, Vocabulary
from skills.console.authoring.editor.notation import read, spell
from skills.console.evals.notation import read_argument, spell_argument, spell_cell
from skills.console.workflows import notation
from skills.console.workflows.notation import TESTS, Comparison, StepBrackets

READABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
BY_EXPRESSION = "expression"


class Source(NamedTuple):
    path: str
    label: str
    schema: Schema


class Sources:
    """The values that can be read at one place in a workflow."""

    def __init__(self, skill: SkillDefinition, scope: Scope) -> None:
        self._scope, results = scope, Values(skill, members := Members())
        labels = [members.label_of(source.step) for source in scope.earlier.values()]
        self.all = list(_fields("args", _("Input"), skill.parameters))
        for id, source in scope.earlier.items():
            if source.step.kind not in ("steps", "parallel"):
                result, label = results.results_of(source.step)[0], members.label_of(source.step)
                label += f" ({id})" if labels.count(label) > 1 else ""
                self.all += _fields(f"steps.{id}", label, result)
                whole = _("%s: all of its result") % label
                self.all.append(Source(f"steps.{id}", whole, {"type": "object"} | result))
        named = [
            Labelled(it.path, it.path, it.label, notation.word_for(it.path)) for it in self.all
        ]
        words = Vocabulary(None).glossary(named, named).now
        self.brackets = StepBrackets({it.name: it.code for it in named}, labels=words)

    @property
    def chips(self) -> list[str]:
        return [
            f"[{word}]"
            for path, word in self.brackets.labels.words.items()
            if path.count(".") > 1 or path[0] == "a"
        ]

    def fitting(self, schema: Schema) -> list[Source]:
        return [source for source in self.all if not misfit(source.schema, schema)]

    def to_compare(self) -> dict[str, str]:
        is_plain = (it for it in self.all if it.schema.get("type") not in ("object", "array"))
        subjects = {source.path: source.label for source in is_plain}
        for id, source in self._scope.earlier.items():
            tests = [f"has(steps.{id})", f"!has(steps.{id})"] if source.needs else []
            tests += [f"errors.{id}"] if source.step.on_failure == "continue" else []
            subjects |= {it: notation.word_for(it) for it in tests}
        return subjects

    def schema_of(self, path: str) -> Schema:
        return next((it.schema for it in self.all if it.path == path), {"type": "string"})


def _fields(path: str, label: str, schema: Schema, depth: int = 2) -> Iterator[Source]:
    for name, field in fields_of(schema).items() if depth else ():
        if READABLE.fullmatch(name):
            yield (source := Source(f"{path}.{name}", f"{label}: {label_of(name, field)}", field))
            yield from _fields(source.path, source.label, field, depth - 1)


class ValueInput:
    """A choice among the sources that fit, and a box for when none is chosen."""

    def __init__(
        self,
        form: forms.Form,
        key: str,
        label: str,
        schema: Schema,
        stored: Any,
        sources: Sources,
        root: Schema | None = None,
    ) -> None:
        self._form, self._key, self._sources = form, key, sources
        self._schema, self._stored = schema, stored
        self.label, self.is_required = label, False
        choices = {f"${{{it.path}}}": it.label for it in sources.fitting(schema)}
        chosen = stored if isinstance(stored, str) and stored in choices else ""
        typed = "" if chosen or stored is None else sources.brackets.show(spell_argument(stored))
        hint = " / ".join(map(spell_argument, schema.get("enum", [])))
        form.fields[f"{key}-from"] = forms.ChoiceField(
            choices={"": _("Typed in"), **choices}.items(),
            required=False,
            initial=chosen,
            widget=forms.Select({"aria-label": _("%s comes from") % label}),
        )
        box = forms.Textarea(
            {"rows": 1, "class": "cs-box", "aria-label": label, "placeholder": hint}
        )
        setting = Setting(Notation(self._spell, self._parse), root or {})
        held = ABSENT if chosen or stored is None else stored
        boxes = boxes_for(label, schema, held, setting, form, key)
        form.fields[key] = boxes or forms.CharField(required=False, initial=typed, widget=box)

    def _spell(self, value: Any, _schema: Schema) -> str:
        return self._sources.brackets.show(spell_cell(value))

    def _parse(self, text: str, schema: Schema, label: str) -> Any:
        text = self._sources.brackets.read(text)
        return text if "${" in text else read_argument(text, schema, label)

    @property
    def source(self) -> forms.BoundField:
        return self._form[f"{self._key}-from"]

    @property
    def box(self) -> forms.BoundField:
        return self._form[self._key]

    def read(self) -> Any:
        """The value, or None if it is empty. An untouched value stays exactly as it was stored."""
        typed = self._form.cleaned_data
        if chosen := typed.get(self.source.name):
            return chosen
        if isinstance(self.box.field, BoxesField):
            return None if (value := typed.get(self._key)) is ABSENT else value
        text = typed.get(self._key, "").replace("\r\n", "\n")
        if text == self.box.initial.strip() and not self.source.initial:
            return self._stored
        if not text:
            return None
        try:
            return self._parse(text, self._schema, _("It"))
        except forms.ValidationError as error:
            self._form.add_error(self._key, error)
            return None


class ConditionInput:
    """A subject, a test and a value, or else an expression."""

    def __init__(
        self, form: forms.Form, key: str, label: str, none: str, stored: str, sources: Sources
    ) -> None:
        self._form, self._key, self._stored, self._sources = form, key, stored, sources
        self.label, subjects = label, sources.to_compare()
        parts = notation.comparison_in(stored)
        if not (parts and parts.subject in subjects):
            parts = Comparison(BY_EXPRESSION if stored else "")
        choices = {"": none, **subjects, BY_EXPRESSION: _("An expression holds")}
        fields = {
            "subject": forms.ChoiceField(choices=choices.items(), initial=parts.subject),
            "test": forms.ChoiceField(choices=TESTS.items(), initial=parts.test),
            "value": forms.CharField(initial=spell(parts.value)),
            "expression": forms.CharField(initial=stored if parts.subject == BY_EXPRESSION else ""),
        }
        names = {
            "subject": label,
            "test": pgettext_lazy("condition", "Test"),
            "value": _("Value"),
            "expression": _("CEL expression"),
        }
        for name, field in fields.items():
            field.required, field.widget.attrs["aria-label"] = False, names[name]
            form.fields[f"{key}-{name}"] = field
        self._names = list(fields)

    @property
    def fields(self) -> dict[str, forms.BoundField]:
        return {name: self._form[f"{self._key}-{name}"] for name in self._names}

    def read(self) -> str:
        subject, test, text, expression = (
            self._form.cleaned_data.get(it.name, "") for it in self.fields.values()
        )
        if not any(field.name in self._form.changed_data for field in self.fields.values()):
            return self._stored
        if subject in ("", BY_EXPRESSION):
            return str(subject and expression)
        try:
            value = read(text, self._sources.schema_of(subject))
        except forms.ValidationError as error:
            self._form.add_error(self.fields["value"].name, error)
            return ""
        return Comparison(subject, test or "==", value).as_cel()
