"""The section that says what a skill is for."""

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from accounts.models import Group
from skills.catalog.admin.forms import TextBox
from skills.catalog.models import Skill
from skills.console.authoring.editor.notation import name_from
from skills.console.authoring.editor.parts import Data, Line, Part, Pick, Places, named


class Purpose(Part):
    title = Line(_("Title"), _("What people call it, such as: Look up an order"))
    name = Line(
        _("Name"), _("What agents call it. It cannot be changed later."), spellcheck="false"
    )
    description = TextBox(
        label=_("Description"), help_text=_("What it does, and what it does not.")
    )
    use_when = TextBox(label=_("Use when"), rows=1)
    avoid_when = TextBox(label=_("Do not use when"), rows=1)
    domain = Line(_("Domain"), _("The area it belongs to, such as refunds."))
    team = Pick(_("Team"), help_text=_("Only its authors can change, try or pause the skill."))

    paths = {
        name: (name,)
        for name in ("title", "description", "use_when", "avoid_when", "domain", "team")
    }

    def __init__(self, posted: QueryDict | None, base: Data, skill: Skill | None) -> None:
        super().__init__(posted)
        self.load(base)
        self.offer("team", named(Group.objects.values_list("name", flat=True)), none=_("No team"))
        self.initial["name"] = skill.name if skill else ""
        self.fields["name"].disabled = skill is not None
        self.fields["name"].widget.attrs["placeholder"] = name_from(self.text("title"))

    def write(self, data: Data, places: Places) -> None:
        self.write_simple(data, places, self.paths)
        data["name"] = self.text("name") or name_from(self.text("title")) or None
        places["name",] = self["name"]
