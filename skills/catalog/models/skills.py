"""A skill is one editable draft, its immutable versions, and a pointer to the live one."""

from collections.abc import Iterable
from functools import cached_property

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from approvals.models import Approval
from audit.log import Trail
from countersign.ids import public_id
from countersign.jsontext import JSONTextField
from countersign.wording import Worded
from skills.catalog.definitions.labels import Labels, Number, spelled
from skills.catalog.definitions.skill import SkillDefinition

# Parsed definitions by version id. A version never changes, so these never go stale.
_definitions: dict[str, SkillDefinition] = {}


class Skill(models.Model):
    id = public_id("skill")
    name = models.CharField(_("name"), max_length=64, unique=True)
    data = JSONTextField()
    revision = models.PositiveIntegerField(default=0)  # counts the draft's saves
    live = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")
    # Copied from `in_force`, to query, and for the snapshot, which holds no drafts.
    team = models.TextField(_("team"), blank=True, default="", db_default="")
    # During a rollout, a newer version takes a share of the live one's calls.
    candidate = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")
    candidate_percent = models.PositiveSmallIntegerField(default=0)
    paused = models.BooleanField(_("paused"), default=False)
    # A retired skill stays paused, and names the one that took over from it.
    successor = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    updated_at = models.DateTimeField(_("changed"), auto_now=True)

    history = HistoricalRecords(
        excluded_fields=[
            "live",
            "team",
            "candidate",
            "candidate_percent",
            "paused",
            "successor",
            "updated_at",
        ]
    )

    kind = "skill"
    loaded_versions: "list[Version] | None" = None  # in a snapshot: all of them, newest first

    class Meta:
        verbose_name = _("skill")
        verbose_name_plural = _("skills")
        ordering = ["name"]
        constraints = [
            models.CheckConstraint(
                name="candidate_has_a_share",
                condition=models.Q(candidate=None, candidate_percent=0)
                | models.Q(candidate__isnull=False, candidate_percent__range=(1, 99)),
            )
        ]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def draft(self) -> SkillDefinition:
        return SkillDefinition.model_validate(self.data)

    @property
    def published(self) -> SkillDefinition | None:
        """The live version's definition."""
        return self.live.definition if self.live else None

    @property
    def in_force(self) -> SkillDefinition:
        """The live version's definition, or the draft if the skill has never been published."""
        return self.published or self.draft

    @cached_property
    def versions_with_totals(self) -> "tuple[Version, ...]":
        versions = self.versions.all() if self.loaded_versions is None else self.loaded_versions
        return tuple(it for it in versions if it.has_totals)

    @cached_property
    def retired_with_totals(self) -> "tuple[Version, ...]":
        retired = VersionStatus.State.RETIRED
        return tuple(it for it in self.versions_with_totals if it.state == retired)

    @property
    def trail(self) -> Trail:
        owner = {"team": self.team} if self.team else {}
        return Trail({"skill": self.id}, {"skill": self.name, **owner})


class Version(Worded):
    """A published snapshot of a skill. A trigger refuses to change or delete these rows."""

    WORDED = ("note",)

    id = public_id("ver")
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="versions")
    major = models.PositiveIntegerField()
    minor = models.PositiveIntegerField()
    patch = models.PositiveIntegerField()
    data = JSONTextField()
    revision = models.PositiveIntegerField()  # of the draft that it was made from
    sensitive = ArrayField(models.TextField())  # copied from the definition, to query
    has_totals = models.BooleanField(default=False, db_default=False)  # or caps; likewise copied
    pins = JSONTextField(default=dict)  # the major of each skill that a step names without one
    note = models.TextField(_("change note"))
    published_by = models.TextField(_("published by"))
    published_at = models.DateTimeField(_("published"), auto_now_add=True)

    notes: list[str]  # for its publisher, on a version that has just been made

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
    def parts(self) -> tuple[int, int, int]:
        return self.major, self.minor, self.patch

    @property
    def number(self) -> str:
        return spelled(self.parts)

    @property
    def state(self) -> str:
        """Its status, or "" if it is simply available."""
        return self.status.state if hasattr(self, "status") else ""

    @property
    def definition(self) -> SkillDefinition:
        if self.id not in _definitions:
            _definitions[self.id] = SkillDefinition.model_validate(self.data).with_pins(self.pins)
        return _definitions[self.id]

    def trail(self, **subjects: str | None) -> Trail:
        skill = self.definition
        labels = {"skill": skill.name, "version": self.number, "risk": skill.risk}
        labels |= {"team": skill.team} if skill.team else {}
        return Trail({"skill": self.skill_id, "version": self.id, **subjects}, labels)

    def fits(self, pin: str) -> bool:
        """Whether a pin such as 1, 1.2 or 1.2.0 covers this version. An empty pin covers all."""
        return not pin or f"{self.number}.".startswith(f"{pin}.")


def parsed_definition(version_id: str | None) -> SkillDefinition | None:
    """A version's definition if this process has already parsed it, or else None."""
    return _definitions.get(version_id or "")


def with_live_versions(skills: models.QuerySet[Skill]) -> list[Skill]:
    """Fetch skills with their live definitions. Drafts and already parsed versions are not read."""
    found = list(skills.select_related("live__status").defer("data", "live__data"))
    read_definitions(it.live for it in found if it.live)
    return found


def read_definitions(versions: Iterable[Version]) -> None:
    """Fetch in one query the deferred data of those versions that have not been parsed yet."""
    unread = {it.id: it for it in versions if it.id not in _definitions and "data" not in vars(it)}
    for id, data in Version.objects.filter(pk__in=unread).order_by().values_list("pk", "data"):
        unread[id].data = data


class Publication(Worded):
    """A request for a second person to approve publishing, promoting or rolling back."""

    WORDED = ("findings", "reasons")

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
    publisher = models.TextField()  # a username; empty if `apply --review` asked
    salt = models.TextField()
    findings = JSONTextField(default=list)  # what the checks said, for the reviewer
    version = models.OneToOneField(Version, models.PROTECT, null=True, related_name="publication")
    # Set for a rollback or a promotion, which creates no new version.
    target = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    reasons = JSONTextField(default=list)  # why it was asked
    consent = JSONTextField(null=True)  # to its standing approvals, once a request has got it
    agreed = JSONTextField(default=list)  # the groups that said yes, here or in earlier requests

    def __str__(self) -> str:
        return f"{self.data['name']} {self.number}"

    @property
    def given_number(self) -> Number | None:
        """A request from a file keeps its number, which need not be the next one."""
        return None if self.publisher else Labels(version=self.number).number

    @property
    def definition(self) -> SkillDefinition:
        return self.target.definition if self.target else SkillDefinition.model_validate(self.data)


class VersionStatus(models.Model):
    """Marks a version as deprecated, rolled back or retired. One without a row is available."""

    class State(models.TextChoices):
        DEPRECATED = "deprecated", _("Deprecated")
        ROLLED_BACK = "rolled_back", _("Rolled back")
        RETIRED = "retired", _("Retired")

    version = models.OneToOneField(Version, models.PROTECT, primary_key=True, related_name="status")
    state = models.TextField(choices=State.choices)

    class Meta:
        db_table = "catalog_standing"

    def __str__(self) -> str:
        return self.get_state_display()


class StandingApproval(models.Model):
    """What belongs to one name across a skill's versions. Each version has terms of its own."""

    id = public_id("standing")
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="standing_approvals")
    name = models.TextField()
    revoked_at = models.DateTimeField(null=True)
    revoked_by = models.TextField(blank=True)  # a username

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["skill", "name"], name="one_standing_for_each_name")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def trail(self) -> Trail:
        subjects = {"skill": self.skill_id, "standing": self.id}
        return Trail(subjects, {"skill": self.skill.name, "standing": self.name})


class Consent(models.Model):
    """Who gave a standing approval, on the terms that one version has."""

    standing = models.ForeignKey(StandingApproval, models.PROTECT, related_name="consents")
    version = models.ForeignKey(Version, models.PROTECT, related_name="consents", db_index=False)
    given_by = ArrayField(models.TextField())  # people's ids, or none for the operator
    # The review that gave it. One that began after a revocation revives the standing approval.
    approval = models.ForeignKey(Approval, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "standing"], name="one_consent_for_each")
        ]

    def __str__(self) -> str:
        return f"{self.standing} in {self.version}"


class Embedding(models.Model):
    pk = models.CompositePrimaryKey("source", "version")
    source = models.TextField()  # an endpoint and its embedding model
    version = models.ForeignKey(Version, models.PROTECT, related_name="embeddings")
    vector = models.BinaryField()  # float32, of length 1

    def __str__(self) -> str:
        return self.source
