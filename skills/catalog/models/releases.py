"""What surrounds an immutable version: the request to publish it, and its later standing."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals.models import Approval
from audit.jsontext import JSONTextField
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models.skills import Skill, Version


class Publication(models.Model):
    """A draft, or a version to be made live, that waits or waited for a second person."""

    approval = models.OneToOneField(
        Approval, models.PROTECT, primary_key=True, related_name="publication"
    )
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="publications")
    base = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")  # live then
    data = JSONTextField()
    number = models.TextField()
    level = models.PositiveSmallIntegerField()  # the least that the author asked for
    percent = models.PositiveSmallIntegerField()
    note = models.TextField()
    publisher = models.TextField()
    salt = models.TextField()
    findings = JSONTextField(default=list)  # what the checks said, for the reviewer
    version = models.OneToOneField(Version, models.PROTECT, null=True, related_name="publication")
    # Of a rollback or a promotion, which makes no version.
    target = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    reasons = JSONTextField(default=list)  # why it was asked
    agreed = JSONTextField(default=list)  # the groups that said yes, here or in earlier requests

    def __str__(self) -> str:
        return f"{self.data['name']} {self.number}"

    @property
    def definition(self) -> SkillDefinition:
        return self.target.definition if self.target else SkillDefinition.model_validate(self.data)


class Standing(models.Model):
    """A version with no standing is simply available."""

    class State(models.TextChoices):
        DEPRECATED = "deprecated", _("Deprecated")
        ROLLED_BACK = "rolled_back", _("Rolled back")
        RETIRED = "retired", _("Retired")

    version = models.OneToOneField(Version, models.PROTECT, primary_key=True)
    state = models.TextField(choices=State.choices)

    def __str__(self) -> str:
        return self.get_state_display()
