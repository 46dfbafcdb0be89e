"""What the form and the YAML view share: a save never overwrites one that it has not seen."""

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS

from accounts.forms import EditForm
from audit.actors import Actor
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import save_draft
from skills.catalog.models import Skill
from skills.console.authoring.history import Save, saves


class DraftForm(EditForm[Skill]):
    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=0)  # where the edit began
    replace = forms.IntegerField(required=False, min_value=1)  # a later save, knowingly replaced

    def prepare(self) -> None:
        self.initial["revision"] = self.row.revision if self.row else 0

    def definition(self) -> SkillDefinition:
        raise NotImplementedError

    def save(self, actor: Actor) -> Skill:
        revision = self.cleaned_data["replace"] or self.cleaned_data["revision"]
        return save_draft(self.definition(), actor=actor, revision=revision if self.row else 0)

    def missed(self) -> list[Save]:
        """After a conflict, the saves that were made since this edit began."""
        if not (self.row and self.has_error(NON_FIELD_ERRORS, "conflict")):
            return []
        return saves(self.row, after=self.cleaned_data["revision"], up_to=self.row.revision)
