"""The form that turns the draft on the page into a version."""

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.editing import EditForm
from audit.actors import Actor
from audit.errors import Refused
from skills.catalog.admin.fields import TextBox
from skills.catalog.models import Skill, Version
from skills.catalog.publishing import publish


class PublishForm(EditForm[Skill]):
    revision = forms.IntegerField()  # the draft that the publisher looked at
    note = TextBox(
        label=_("Change note"),
        required=True,
        max_length=2000,
        help_text=_("What changed and why. It stays with the version."),
    )

    version: Version

    def save(self, actor: Actor) -> Skill:
        assert self.row
        typed = self.cleaned_data
        version = publish(
            self.row.name, actor=actor, note=typed["note"], revision=typed["revision"]
        )
        if not version:
            raise Refused("conflict", str(_("This draft has been published already.")))
        self.version = version
        return self.row
