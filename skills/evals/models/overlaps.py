"""Pairs of skills that compete for the same requests. `first` comes first by name."""

from django.db import models
from django.utils import timezone

from audit.actors import ActorField
from countersign.jsontext import JSONTextField
from skills.catalog.models import Skill
from skills.evals.texts import are_separated


class OverlapReport(models.Model):
    """There is at most one."""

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
