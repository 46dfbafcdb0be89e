"""The form for what a workflow gives back."""

import copy
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from accounts.editing import Checkboxes, EditForm
from audit.actors import Actor
from skills.calls.describing import label_of
from skills.catalog.definitions.parsing import parse
from skills.catalog.definitions.skill import SkillDefinition, fields_of
from skills.catalog.drafting import save_draft
from skills.catalog.models import Skill
from skills.catalog.workflows.scopes import places_in
from skills.console.workflows.inputs import Sources, ValueInput


class OutputForm(EditForm[Skill]):
    """A row for each field that it declares or gives, and tick boxes to give more."""

    revision = forms.IntegerField(widget=forms.HiddenInput)

    def prepare(self) -> None:
        assert self.row
        draft, workflow = self.row.draft, self.row.draft.action.workflow
        assert workflow
        self.initial["revision"] = self.row.revision
        self.sources = Sources(draft, places_in(workflow.steps, ())[1])
        stored = workflow.output if isinstance(workflow.output, dict) else {}
        schemas: dict[str, Any] = {name: {} for name in stored} | fields_of(draft.returns)
        self.inputs = {
            name: ValueInput(
                self, f"out-{name}", label_of(name, schema), schema, stored.get(name), self.sources
            )
            for name, schema in schemas.items()
        }
        more = [
            (it.path, it.label)
            for it in self.sources.all
            if f"${{{it.path}}}" not in stored.values()
        ]
        self.fields["more"] = Checkboxes(label=_("Also give back"), choices=more, required=False)

    def clean(self) -> None:
        output: dict[str, Any] = {
            name: value for name, it in self.inputs.items() if (value := it.read()) is not None
        }
        for path in self.cleaned_data.get("more", []):
            name = path.rpartition(".")[2]
            if name in output:
                name = path.partition(".")[2].replace(".", "_")
            output[name] = f"${{{path}}}"
        self._output = output

    def save(self, actor: Actor) -> Skill:
        assert self.row
        data = copy.deepcopy(self.row.data)
        if self._output or self.inputs:  # or it is one expression, written in YAML
            data["action"]["workflow"]["output"] = self._output or None
        return save_draft(
            parse(SkillDefinition, data), actor=actor, revision=self.cleaned_data["revision"]
        )
