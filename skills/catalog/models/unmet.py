"""A request for which no skill was found."""

from django.db import models
from django.utils import timezone

from accounts.models import Person
from skills.catalog.models.setup import Agent


class UnmetRequest(models.Model):
    text = models.TextField()  # masked
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    requester = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    run_id = models.TextField(blank=True)  # empty for a search by an agent that runs elsewhere
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["run_id"], condition=~models.Q(run_id=""), name="a_run_is_unmet_once"
            )
        ]

    def __str__(self) -> str:
        return self.text
