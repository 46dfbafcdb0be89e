"""What the form and the YAML view share: saving one edit into the draft as it is by now."""

import copy
from typing import Any, Self

from django.utils.translation import gettext as _

from accounts.staleness import Unshown, Value
from audit.actors import Actor
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import locked_skill, save_draft
from skills.catalog.models import Skill
from skills.console.authoring.editor.merging import as_text, merged
from skills.console.authoring.history import DraftEdit

Data = dict[str, Any]


class DraftForm(DraftEdit):
    """Its rows come and go, so it is compared and merged as a definition, not field by field."""

    base: Data  # the definition that the edit began from

    def definition(self) -> SkillDefinition:
        raise NotImplementedError

    def as_stored(self) -> Self | None:
        self.row = self.row and locked_skill(self.row.name)
        return self if self.row else None

    def shown(self) -> dict[str, Value]:
        return {}

    def unshown(self) -> dict[str, Unshown]:
        labels = {"skill": _("Definition"), "cases": _("Cases"), "steps": _("Steps")}
        parts = _parts(self.row.data) if self.row else {}
        return {name: Unshown(labels[name], it) for name, it in parts.items()}

    def replaces(self, name: str) -> bool:
        """Cases and steps have pages of their own, so most edits leave them alone."""
        if name == "skill" or "replace" in self.data:
            return True
        return _parts(self.definition().as_data())[name] != _parts(self.base)[name]

    def next_step(self) -> str:
        return _(
            "The form still holds what you typed. Saving again keeps their changes too, except "
            "in a field or a list that you have both changed."
        )

    @property
    def is_overtaken(self) -> bool:
        return bool(self.row and as_text(self.row.data) != as_text(self.base))

    def save(self, actor: Actor) -> Skill:
        draft = self.definition()
        if self.row and self.is_overtaken and "replace" not in self.data:
            draft = parse(SkillDefinition, merged(self.base, draft.as_data(), self.row.data))
        return save_draft(draft, actor=actor, revision=self.row.revision if self.row else 0)


def _parts(data: Data) -> dict[str, str]:
    rest = copy.deepcopy(data)
    cases, steps = rest.pop("cases", None), rest.get("action", {}).pop("workflow", None)
    return {"skill": as_text(rest), "cases": as_text(cases or None), "steps": as_text(steps)}
