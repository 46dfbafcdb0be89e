"""The outbox of agents' callbacks."""

from django.db import models
from django.utils import timezone

from countersign.ids import public_id
from countersign.leases import Leased
from countersign.wording import Worded
from skills.calls.models.calls import UNCHECKED, Call
from skills.catalog.models import Agent


class Callback(Worded, Leased):
    """A message that an agent's callback has yet to take. `lease` counts the attempts."""

    WORDED = ("problem",)

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        RESTING = "resting"  # after a failed attempt, until `lease_until`

    class Type(models.TextChoices):
        FINISHED = "call.finished"
        READY = "call.ready"
        ASKED = "call.asked"

    id = public_id("msg")
    call = models.ForeignKey(Call, models.PROTECT, related_name="+", **UNCHECKED)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="callbacks", **UNCHECKED)
    type = models.TextField(choices=Type.choices)
    state = models.TextField(choices=State.choices, default=State.QUEUED)
    created_at = models.DateTimeField(default=timezone.now)
    problem = models.TextField(blank=True)  # of the last attempt

    class Meta:
        indexes = [models.Index(fields=["lease_until"], name="callbacks_in_order")]

    def __str__(self) -> str:
        return self.id
