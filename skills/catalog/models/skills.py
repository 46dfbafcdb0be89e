"""A skill is one editable draft, its immutable versions, and a pointer to the live one."""

from functools import cached_property

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from audit.ids import public_id
from audit.jsontext import JSONTextField
from audit.log import Trail
from skills.catalog.definitions.skill import SkillDefinition

# A version never changes, so neither does what is parsed and compiled from it.
_definitions: dict[str, SkillDefinition] = {}


class Skill(models.Model):
    id = public_id("skill")
    name = models.CharField(_("name"), max_length=64, unique=True)
    data = JSONTextField()
    revision = models.PositiveIntegerField(default=0)  # counts the draft's saves
    live = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")
    paused = models.BooleanField(_("paused"), default=False)
    updated_at = models.DateTimeField(_("changed"), auto_now=True)

    history = HistoricalRecords(excluded_fields=["live", "paused", "updated_at"])

    kind = "skill"

    class Meta:
        verbose_name = _("skill")
        verbose_name_plural = _("skills")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def draft(self) -> SkillDefinition:
        return SkillDefinition.model_validate(self.data)

    @property
    def trail(self) -> Trail:
        return Trail({"skill": self.id}, {"skill": self.name})


class Version(models.Model):
    """A trigger refuses to change or delete these rows."""

    id = public_id("ver")
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="versions")
    major = models.PositiveIntegerField()
    minor = models.PositiveIntegerField()
    patch = models.PositiveIntegerField()
    data = JSONTextField()
    sensitive = ArrayField(models.TextField())  # copied from the definition, to query
    note = models.TextField(_("change note"))
    published_by = models.TextField(_("published by"))
    published_at = models.DateTimeField(_("published"), auto_now_add=True)

    class Meta:
        verbose_name = _("version")
        verbose_name_plural = _("versions")
        ordering = ["-major", "-minor", "-patch"]
        constraints = [
            models.UniqueConstraint(
                fields=["skill", "major", "minor", "patch"], name="one_version_for_each_number"
            )
        ]

    def __str__(self) -> str:
        return f"{self.definition.name} {self.number}"

    @property
    def number(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"

    @property
    def definition(self) -> SkillDefinition:
        if self.id not in _definitions:
            _definitions[self.id] = SkillDefinition.model_validate(self.data)
        return _definitions[self.id]

    def fits(self, pin: str) -> bool:
        """Whether a pin such as 1, 1.2 or 1.2.0 covers this version. No pin covers any."""
        return not pin or f"{self.number}.".startswith(f"{pin}.")
