"""The tables of evaluations, overlaps and shared runs."""

from functools import cached_property
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit.actors import ActorField
from audit.log import Trail
from countersign import jsontext
from countersign.ids import public_id
from countersign.jsontext import JSONTextField
from countersign.leases import Leased
from countersign.wording import Worded
from skills.catalog.definitions.skill import Case, SkillDefinition
from skills.catalog.models import Skill, Version
from skills.evals.scores import Marks, Score
from skills.evals.texts import are_separated
from skills.runs.models import Run


class Side(models.TextChoices):
    DRAFT = "draft"
    LIVE = "live"
    NEIGHBOUR = "neighbour"  # another skill's case, with the draft in the library
    # A case that only the live version has, on the draft and on the live version. They are in no
    # score, but the gate compares them.
    DROPPED = "dropped"
    DROPPED_LIVE = "dropped_live"


def only_cases_differ(live: Version | None, draft: dict[str, Any]) -> bool:
    return bool(live and live.data | {"cases": []} == draft | {"cases": []})


class Evaluation(Worded, Leased):
    WORDED = ("message",)

    class State(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        FINISHED = "finished", _("Finished")
        FAILED = "failed", _("Could not finish")
        CANCELLED = "cancelled", _("Cancelled")

    id = public_id("eval")
    state = models.TextField(choices=State.choices, default=State.QUEUED)
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="evaluations")
    revision = models.PositiveIntegerField()
    data = JSONTextField()  # the draft as it was then
    live = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+", db_index=False)
    model = models.TextField()
    repeats = models.PositiveSmallIntegerField()
    actor = ActorField()
    scores = JSONTextField(default=dict)  # by side, once it has finished
    message = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["skill"],
                condition=Q(state__in=["queued", "running"]),
                name="one_open_evaluation",
            )
        ]

    def __str__(self) -> str:
        return f"{self.data['name']} on {self.model}"

    @cached_property
    def draft(self) -> SkillDefinition:
        return SkillDefinition.model_validate(self.data)

    @property
    def is_open(self) -> bool:
        return self.state in OPEN

    @property
    def only_cases_differ(self) -> bool:
        """If so, one set of trials scores both sides, so that chance cannot make them differ."""
        return only_cases_differ(self.live, self.data)

    @property
    def score(self) -> Score:
        return self._score_of(Side.DRAFT)

    @property
    def live_score(self) -> Score:
        return self._score_of(Side.LIVE)

    def _score_of(self, side: Side) -> Score:
        return Score(**jsontext.with_fractions(self.scores.get(side, {}), float))

    @property
    def trail(self) -> Trail:
        subjects = {"evaluation": self.id, "skill": self.skill_id}
        return Trail(subjects, {"skill": self.data["name"], "model": self.model})


OPEN = (Evaluation.State.QUEUED, Evaluation.State.RUNNING)


class Trial(Worded):
    """One case, put once to the model."""

    WORDED = ("outcome",)

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="trials")
    side = models.TextField(choices=Side.choices)
    owner = models.TextField()  # the skill whose case it is
    data = JSONTextField()  # the case
    outcome = JSONTextField(null=True)  # its marks, once it has run
    taken_by = models.TextField(blank=True)  # the skill that got the request instead
    is_stolen = models.BooleanField(default=False)  # a neighbour gets it only without the draft

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.case.user_input

    @cached_property
    def case(self) -> Case:
        return Case.model_validate(self.data)

    @cached_property
    def marks(self) -> Marks:
        return Marks(**self.outcome)


class Override(models.Model):
    """An administrator's leave to publish despite an evaluation. It lapses when the draft or the
    live version changes."""

    skill = models.ForeignKey(Skill, models.PROTECT, related_name="+")
    revision = models.PositiveIntegerField()
    live = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+", db_index=False)
    reason = models.TextField()
    actor = ActorField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.reason


class Share(models.Model):
    id = public_id("share")
    run = models.ForeignKey(Run, models.PROTECT, related_name="shares")
    said = JSONTextField()  # `user_input` and `history`
    calls = JSONTextField()  # by skill: its `params`, and the shape of its `result`
    skills = ArrayField(models.TextField())  # copied from `calls`, to query
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.words.user_input

    @cached_property
    def words(self) -> Case:
        return Case.model_validate(self.said)


class OverlapReport(models.Model):
    """When the overlaps were last worked out, and from what. There is at most one row."""

    stamp = models.TextField()  # of the library and the evaluations that it was made from
    skills = models.PositiveIntegerField()
    made_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.stamp


class Overlap(models.Model):
    first = models.ForeignKey(Skill, models.PROTECT, related_name="+", db_index=False)
    second = models.ForeignKey(Skill, models.PROTECT, related_name="+", db_index=False)
    likeness = models.FloatField()
    confusions = JSONTextField(default=list)  # each a request, whose it is, and who took it
    is_confused = models.BooleanField()
    is_separated = models.BooleanField()  # each names the other under "do not use when"

    class Meta:
        ordering = ["-is_confused", "-likeness", "pk"]

    def __str__(self) -> str:
        return f"{self.first} and {self.second}"

    @property
    def skills(self) -> tuple[Skill, Skill]:
        return self.first, self.second

    @property
    def is_drafted(self) -> bool:
        return are_separated(self.first.draft, self.second.draft)


class Dismissal(models.Model):
    pk = models.CompositePrimaryKey("first", "second")
    first = models.ForeignKey(Skill, models.PROTECT, related_name="+", db_index=False)
    second = models.ForeignKey(Skill, models.PROTECT, related_name="+", db_index=False)
    actor = ActorField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.first} and {self.second}"
