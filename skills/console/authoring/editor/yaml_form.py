"""The whole draft as YAML, for engineers."""

from django.utils.translation import gettext_lazy as _

from audit.errors import Refused
from skills.catalog import yamltext
from skills.catalog.admin.fields import TextBox
from skills.catalog.advice import Advice, advise
from skills.catalog.definitions.problems import Invalid, Problem
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.reading import Place, read_documents
from skills.console.authoring.editor.draft_form import DraftForm

SOURCE = "YAML"


class YamlForm(DraftForm):
    text = TextBox(
        label=_("Definition"),
        rows=16,
        code=True,
        required=True,
        strip=False,
        help_text=_("One skill, as in a definition file. Comments are not kept."),
    )

    place = Place(SOURCE)

    def prepare(self) -> None:
        super().prepare()
        self.initial["text"] = yamltext.dump(
            {"kind": "skill", **(self.row.data if self.row else {})}
        )

    def definition(self) -> SkillDefinition:
        document, *others = read_documents(self.cleaned_data["text"].encode(), SOURCE)
        self.place, skill = document.place, document.definition
        if others or not isinstance(skill, SkillDefinition):
            raise Invalid([Problem(("kind",), str(_("Write exactly one skill here.")))])
        if self.row and skill.name != self.row.name:
            message = _("A name cannot be changed. Copy the skill instead.")
            raise Invalid([Problem(("name",), str(message))])
        return skill

    def show(self, refusal: Refused) -> None:
        if isinstance(refusal, Invalid):
            self.add_error("text", "\n".join(self.place.locate(refusal.problems)))
        elif refusal.code == "invalid_definition":
            self.add_error("text", refusal.message)
        else:
            super().show(refusal)

    def advice(self) -> list[Advice]:
        return advise(self.row.draft) if self.row else []
