"""A backtest, as a job and as its result."""

from django.db import models
from django.utils import timezone

from countersign.ids import public_id
from countersign.jsontext import JSONTextField
from countersign.leases import Leased
from skills.catalog.models import Skill


class Backtest(Leased):
    """A definition's policy, tried on the skill's past calls by a worker."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        FINISHED = "finished"
        FAILED = "failed"

    class Purpose(models.TextChoices):
        DRAFT = "draft"
        SWITCH = "switch"  # to a published version, by a rollback or a promotion
        SUGGESTION = "suggestion"  # of a standing approval for the live version

    id = public_id("backtest")
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="+")
    purpose = models.TextField(choices=Purpose.choices)
    data = JSONTextField()  # the definition, pinned
    digest = models.TextField()  # of all in it and around it that decides the result
    state = models.TextField(choices=State.choices, default=State.QUEUED)
    created_at = models.DateTimeField(default=timezone.now)  # it takes in no later call
    finished_at = models.DateTimeField(null=True)
    since = models.DateTimeField(null=True)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    result = JSONTextField(null=True)  # see `backtests.results`
    terms = JSONTextField(null=True)  # of the standing approval to suggest, if one was found

    def __str__(self) -> str:
        return self.id

    @property
    def is_open(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)
