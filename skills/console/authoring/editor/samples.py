"""Samples as rows: what the user says, and a box for each argument that it should lead to."""

from functools import partial

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from skills.calls.value_boxes import ABSENT, BoxesField, Setting, boxes_for
from skills.console.authoring.editor import notation
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.parts import Data, Line, Places, Row, Rows, Tick
from skills.console.authoring.editor.schema_rows import FieldRow
from skills.console.evals.notation import IN_A_SAMPLE


class SampleRow(Row):
    says = Line(_("What the user says"))
    near_miss = Tick(_("A near miss: this skill should not be used"))

    def __init__(
        self, posted: QueryDict | None, table: str, key: str, *, base: Data, contract: ContractRows
    ) -> None:
        super().__init__(posted, table, key)
        stored = self.among(base.get("samples", [])) or {}
        self.initial = {"says": stored.get("user_input"), "near_miss": "trigger" in stored}
        self.parameters = {f"for-{row.key}": row for row in contract.parameters}
        setting = Setting(IN_A_SAMPLE, base.get("parameters") or {})
        for name, parameter in self.parameters.items():
            value = stored.get("params", {}).get(parameter.was, ABSENT)
            if boxes := boxes_for(parameter.title, parameter.schema, value, setting, self, name):
                self.fields[name] = boxes
                continue
            value = "" if value is ABSENT else value
            self.fields[name] = Line(parameter.title, placeholder=_hint(parameter))
            self.initial[name] = notation.spell(value)
            if not notation.fits_a_box(value) or parameter.schema.get("type") == "object":
                self.leave_to_yaml(name)

    @property
    def arguments(self) -> list[forms.BoundField]:
        return [self[name] for name in self.parameters]

    def entry(self, stored: Data | None) -> Data:
        sample = stored or {"params": None if self["near_miss"].value() else {}}
        if self.changed("says"):
            sample["user_input"] = self.text("says")
        sample["trigger"] = not self["near_miss"].value()
        for name, parameter in self.parameters.items():
            if isinstance(self.fields[name], BoxesField):
                if self.changed(name) and name not in self.errors:
                    arguments = (sample.get("params") or {}) | {
                        parameter.now: self.cleaned_data[name]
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
