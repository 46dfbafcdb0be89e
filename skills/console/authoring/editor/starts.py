"""What an edit starts from: a stored draft, a copy of one, a template or nothing."""

from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

from django.core import signing
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext

from accounts.models import Person
from countersign import jsontext
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.texts import STARTER, reworded
from skills.catalog.models import Skill
from skills.catalog.references import destination_of
from skills.catalog.teams import team_for_new_skill
from skills.console.authoring.editor.parts import Data

TEMPLATES = {
    "look_up": (_("Look something up"), _("Read an order, a customer or a stock level.")),
    "change_status": (_("Change a status"), _("Close a ticket or hold an order, once approved.")),
    "send_message": (_("Send a message"), _("Tell a colleague or a customer, once approved.")),
    "ask_model": (_("Ask a model"), _("Summarise, sort or rewrite a piece of text.")),
    "workflow": (_("Build a workflow"), _("Chain skills, with branches and confirmations.")),
}


@dataclass(frozen=True)
class Start:
    """The definition that an edit began from. It is signed and posted with the form, so that rows
    keep their meaning whatever is saved meanwhile."""

    data: Data = field(default_factory=dict)
    only_reads: bool = False

    @classmethod
    def draft_of(cls, skill: Skill) -> Self:
        return cls(
            skill.data,
            bool(skill.draft.action.workflow) or not destination_of(skill.draft).is_write,
        )

    @classmethod
    def copy_of(cls, skill: Skill) -> Self:
        draft = cls.draft_of(skill)
        return cls(draft.data | {"title": _("%s copy") % skill.draft.label}, draft.only_reads)

    @classmethod
    def template(cls, name: str) -> Self:
        return cls(reworded(_templates()[name], partial(pgettext, STARTER)))

    @classmethod
    def unseal(cls, sealed: str) -> Self:
        return cls(**signing.loads(sealed, salt=__name__, serializer=_Serializer))

    def for_author(self, author: Person) -> Self:
        """A new skill is its author's team's, even if it is a copy of another's."""
        data = {key: value for key, value in self.data.items() if key != "team"}
        team = team_for_new_skill(author, self.data.get("team", ""))
        return replace(self, data=data | {"team": team} if team else data)

    def seal(self) -> str:
        return signing.dumps(asdict(self), salt=__name__, serializer=_Serializer, compress=True)


class _Serializer:
    """A JSON serializer for signing that can write a Decimal, as Django's cannot."""

    def dumps(self, obj: Any) -> bytes:
        return jsontext.dumps(obj).encode()

    def loads(self, data: bytes) -> Any:
        return jsontext.stored(data.decode())


@cache
def _templates() -> dict[str, Data]:
    [document] = yamltext.load_all(Path(__file__).with_name("templates.yaml").read_text("utf-8"))
    return dict(document.value)
