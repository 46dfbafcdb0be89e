"""How long payloads are kept, and the erasures that were asked for."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from audit.actors import ActorField
from countersign.ids import public_id


class Retention(models.Model):
    """There is one row while retention is on, and none while it is off."""

    id = models.BooleanField(primary_key=True, default=True)
    days = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.days} days"


class Erasure(models.Model):
    """Covers what happened before a time and, if a person is named, only what is theirs."""

    id = public_id("erasure")
    actor = ActorField()
    before = models.DateTimeField()
    person_id = models.TextField(blank=True)  # people belong to a higher layer
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    reached = models.BigIntegerField(default=0)  # the number of the last event looked at
    payloads = models.BigIntegerField(default=0)
    copies = models.BigIntegerField(default=0)
    spared = models.BigIntegerField(default=0)  # events about something that is still open
    # A person's erasure also covers what was open when it was asked for, and all that led to.
    followed = ArrayField(models.TextField(), default=list)
    awaited = ArrayField(models.TextField(), default=list)  # it goes on when one of these ends

    def __str__(self) -> str:
        return self.id

    def covers(self, time_field: str, id_field: str = "pk") -> Q:
        """The rows from before its time, and those that it follows."""
        return Q(**{f"{time_field}__lt": self.before}) | Q(**{f"{id_field}__in": self.followed})
