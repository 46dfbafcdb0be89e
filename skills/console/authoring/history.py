"""Who changed what in a skill's draft, and going back to an earlier one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from accounts.forms import ChangeForm, EditForm
from accounts.models import Person
from approvals.cards import DiffLine
from audit.actors import Actor
from countersign.errors import Refused
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import locked_skill, save_draft
from skills.catalog.models import Skill
from skills.catalog.releases.changes import diff, in_words


@dataclass(frozen=True)
class Save:
    revision: int
    author: Person | None  # None for a definition file
    time: datetime
    before: dict[str, Any] | None
    after: dict[str, Any]

    @property
    def words(self) -> list[str]:
        before = SkillDefinition.model_validate(self.before) if self.before else None
        return in_words(before, SkillDefinition.model_validate(self.after))

    @property
    def diff(self) -> list[DiffLine]:
        return diff(self.before, self.after)


def saves(skill: Skill, *, after: int, up_to: int) -> list[Save]:
    """The saves between two revisions, newest first."""
    records = skill.history.filter(revision__range=(after, up_to)).select_related("history_user")
    drafts = {record.revision: record.data for record in records}
    return [
        Save(
            record.revision,
            record.history_user,
            record.history_date,
            drafts.get(record.revision - 1),
            record.data,
        )
        for record in records
        if record.revision > after
    ]


class DraftEdit(ChangeForm[Skill]):
    """A form that changes a part of a draft. When it is stale, `missed` holds the saves since."""

    missed: Sequence[Save] = ()

    def lock(self, row: Skill) -> None:
        locked_skill(row.name)

    def moment(self) -> float:
        return self.row.revision if self.row else 0

    def changed_by(self, moment: float) -> list[str]:
        assert self.row
        skill = locked_skill(self.row.name)
        self.missed = saves(skill, after=int(moment), up_to=skill.revision)
        return [str(it.author or _("a definition file")) for it in self.missed]


class RestoreForm(EditForm[Skill]):
    restore = forms.IntegerField()
    revision = forms.IntegerField(min_value=1)  # the draft that it replaces

    def save(self, actor: Actor) -> Skill:
        assert self.row
        record = self.row.history.filter(revision=self.cleaned_data["restore"]).first()
        if not record:
            raise Refused("not_found", _("This skill has no such draft."))
        draft = parse(SkillDefinition, record.data)
        return save_draft(draft, actor=actor, revision=self.cleaned_data["revision"])
