"""Samples as rows: what the user says, and a box for each argument that it should lead to."""

from functools import partial
from urllib.parse import unquote

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from skills.calls.value_boxes import ABSENT, BoxesField, Setting, boxes_for
from skills.catalog.admin.forms import TextBox
from skills.catalog.definitions.skill import Case
from skills.console.authoring.editor import notation
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.parts import Data, Line, Places, Row, Rows, Tick
from skills.console.authoring.editor.schema_rows import FieldRow
from skills.console.evals.notation import IN_A_SAMPLE, read_history, spell_history


class SampleRow(Row):
    says = Line(_("What the user says"))
    history = TextBox(
        label=_("Earlier turns"),
        help_text=_("If it is a follow-up. Start each turn with “User:” or “Agent:”."),
    )
    near_miss = Tick(_("A near miss: this skill should not be used"))

    def __init__(
        self, posted: QueryDict | None, table: str, key: str, *, base: Data, contract: ContractRows
    ) -> None:
        super().__init__(posted, table, key)
        stored = self.among(base.get("samples", [])) or {}
        history = spell_history(Case.model_validate(stored)) if "history" in stored else ""
        self.initial = {"says": stored.get("user_input"), "near_miss": "trigger" in stored}
        self.initial["history"] = history
        self.parameters = {f"for-{row.key}": row for row in contract.parameters}
        setting = Setting(IN_A_SAMPLE, base.get("parameters") or {})
        for name, parameter in self.parameters.items():
            value = stored.get("params", {}).get(parameter.was, ABSENT)
            schema = parameter.schema_by_former_names
            self._forget_removed_fields(name, parameter)
            if boxes := boxes_for(parameter.title, schema, value, setting, self, name):
                self.fields[name] = boxes
                continue
            value = "" if value is ABSENT else value
            self.fields[name] = Line(parameter.title, placeholder=_hint(parameter))
            self.initial[name] = notation.spell(value)
            if not notation.fits_a_box(value) or parameter.schema.get("type") == "object":
                self.leave_to_yaml(name)

    def _forget_removed_fields(self, name: str, parameter: FieldRow) -> None:
        """Or the boxes of a field that was added and removed again would stay, with no label."""
        if not (self.posted and parameter.has_inner_rows):
            return
        kept = {row.former for row in parameter.parts() if row.now}
        for box in [it for it in self.posted if it.startswith(f"{self.add_prefix(name)}.")]:
            if any(it.startswith("#") and it not in kept for it in unquote(box).split(".")):
                del self.posted[box]

    @property
    def arguments(self) -> list[forms.BoundField]:
        return [self[name] for name in self.parameters]

    def entry(self, stored: Data | None) -> Data:
        sample = stored or {"params": None if self["near_miss"].value() else {}}
        if self.changed("history"):
            sample["history"] = self.read("history", read_history)
        if self.changed("says"):
            sample["user_input"] = self.text("says")
        sample["trigger"] = not self["near_miss"].value()
        for name, parameter in self.parameters.items():
            if isinstance(self.fields[name], BoxesField):
                if self.changed(name) and name not in self.errors:
                    arguments = (sample.get("params") or {}) | {
                        parameter.now: parameter.with_names_followed(self.cleaned_data[name])
                    }
                    sample["params"] = {
                        key: it for key, it in arguments.items() if it is not ABSENT
                    }
            elif self.changed(name) or (parameter.retyped and self.text(name)):
                sample["params"] = arguments = sample.get("params") or {}
                if not self.text(name):
                    arguments.pop(parameter.now, None)
                    continue
                with self.reporting_at(name):
                    arguments[parameter.now] = notation.read(self.text(name), parameter.schema)
        return sample


def sample_rows(posted: QueryDict | None, base: Data, contract: ContractRows) -> Rows[SampleRow]:
    make = partial(SampleRow, base=base, contract=contract)
    return Rows(posted, "samples", len(base.get("samples", [])), make)


def write_samples(rows: Rows[SampleRow], data: Data, places: Places) -> None:
    stored = data.get("samples", [])
    data["samples"] = [row.entry(row.among(stored)) for row in rows]
    places |= {("samples", index): row["says"] for index, row in enumerate(rows)}


def _hint(parameter: FieldRow) -> object:
    hints = {"boolean": _("yes or no"), "date": _("YYYY-MM-DD"), "array": _("Between commas")}
    return parameter.text("choices").replace(", ", " / ") or hints.get(parameter.kind, "")
