"""What policy keeps about calls: totals, leases on facts, spot checks and alerts."""

from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts.models import Person
from skills.calls.models.calls import UNCHECKED, Call
from skills.catalog.models import StandingApproval


class NumberField(models.Field[Any, Any]):
    """A decimal with as many digits as it needs."""

    def db_type(self, connection: Any) -> str:
        return "numeric"


class Tally(models.Model):
    """The sum of its entries. Only `totals` reads and writes these tables."""

    id = models.TextField(primary_key=True)  # a meter's key, and a keyed hash of one group
    calls = models.BigIntegerField()
    amount = NumberField()

    def __str__(self) -> str:
        return self.id


class TallyEntry(models.Model):
    tally = models.TextField()
    call = models.ForeignKey(Call, models.PROTECT, related_name="+", **UNCHECKED)
    amount = NumberField()
    per = models.DurationField()
    until = models.DateTimeField(null=True)  # none while the call is unsettled

    class Meta:
        indexes = [
            models.Index(fields=["call"], name="entries_of_a_call"),
            models.Index(fields=["until"], name="entries_in_order"),
            models.Index(
                fields=["tally", "until"], name="entries_that_end", condition=Q(until__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return f"{self.call_id} in {self.tally}"


class MeterBuild(models.Model):
    """A meter that has been built from past calls."""

    key = models.TextField(primary_key=True)
    built_at = models.DateTimeField(default=timezone.now)
    # The first and the latest look for calls that were accepted while it was being built.
    seen_at = models.DateTimeField(null=True)
    caught_up_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.key


class LostWork(models.Model):
    """A restore that may have lost calls, which no total can then count."""

    noticed_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.noticed_at)


class FactLease(models.Model):
    """A write's turn at one of its facts. Only `fact_leases` reads and writes these."""

    class State(models.TextChoices):
        WAITING = "waiting"
        HELD = "held"
        UNKNOWN = "unknown"
        ENDED = "ended"

    subject = models.TextField()  # a keyed hash of the fact's skill and arguments
    call = models.ForeignKey(Call, models.PROTECT, related_name="+", **UNCHECKED)
    state = models.TextField(choices=State.choices)
    since = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["subject"], name="leases_of_a_fact"),
            models.Index(fields=["call"], name="fact_leases_of_a_call"),
        ]

    def __str__(self) -> str:
        return f"{self.call_id}: {self.state}"


class SpotCheck(models.Model):
    """A call that a standing approval covered, drawn for a reviewer to look at afterwards."""

    class Verdict(models.TextChoices):
        FINE = "fine", pgettext_lazy("spot check", "Fine")
        WRONG = "wrong", pgettext_lazy("spot check", "Wrong")

    call = models.OneToOneField(Call, models.PROTECT, primary_key=True, related_name="+")
    standing = models.ForeignKey(StandingApproval, models.PROTECT, related_name="+", **UNCHECKED)
    created_at = models.DateTimeField(default=timezone.now)
    verdict = models.TextField(choices=Verdict.choices, blank=True)
    person = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+", db_index=False)
    comment = models.TextField(blank=True)
    marked_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["created_at"], name="open_spot_checks", condition=Q(verdict="")),
            models.Index(fields=["standing", "created_at"], name="spot_checks_in_order"),
        ]

    def __str__(self) -> str:
        return f"{self.call_id}: {self.label}"

    def get_absolute_url(self) -> str:
        return reverse("spot_check", args=[self.call_id])

    @property
    def label(self) -> str:
        return str(self.get_verdict_display() or _("Not checked yet"))

    @property
    def tone(self) -> str:
        return {"fine": "good", "wrong": "bad"}.get(self.verdict, "wait")


class StandingAlert(models.Model):
    """Something that a standing approval's reviewers have been told, and are not told again."""

    pk = models.CompositePrimaryKey("standing", "topic")
    standing = models.ForeignKey(StandingApproval, models.PROTECT, related_name="+", db_index=False)
    topic = models.TextField()
    told_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.topic
