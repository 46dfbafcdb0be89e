"""A run, and the steps from which any worker can pick it up."""

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Key, Person
from audit.ids import public_id
from audit.jsontext import JSONTextField
from skills.calls.leases import Leased
from skills.calls.models import Call
from skills.catalog.models import Agent


class Run(Leased):
    class State(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        WAITING_APPROVAL = "waiting_approval", _("Waiting for approval")
        NEEDS_ATTENTION = "needs_attention", _("Needs attention")
        SUCCEEDED = "succeeded", _("Finished")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    id = public_id("run")
    state = models.TextField(choices=State.choices, default=State.QUEUED)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    requester = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    key = models.ForeignKey(Key, models.PROTECT, null=True, related_name="+", db_index=False)
    started_by = models.TextField()  # the id of a person or an agent
    idempotency_key = models.TextField(blank=True)
    input = models.TextField()
    output = models.TextField(blank=True)
    message = models.TextField(blank=True)  # Countersign's own word on its state or its answer
    tokens = models.PositiveBigIntegerField(default=0)
    takeovers = models.PositiveSmallIntegerField(default=0)  # since its last step
    is_erased = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["created_at"], name="runs_in_order"),
            models.Index(
                fields=["lease_until"],
                name="runs_in_hand",
                condition=Q(state__in=["queued", "running"]),
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["started_by", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="one_run_for_each_key",
            )
        ]

    def __str__(self) -> str:
        return self.input

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.id])

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED


ENDED = (Run.State.SUCCEEDED, Run.State.FAILED, Run.State.CANCELLED)


class Step(models.Model):
    class Kind(models.TextChoices):
        USER = "user"
        MODEL = "model"
        CALL = "call"
        CORRECTION = "correction"  # what we told the model about a reply that we could not use

    run = models.ForeignKey(Run, models.PROTECT, related_name="steps", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.TextField(choices=Kind.choices)
    # As the model sees it. A call's has no content until the call is settled.
    message = JSONTextField()
    truncated = models.BooleanField(default=False)
    tokens = models.PositiveBigIntegerField(default=0)
    call = models.ForeignKey(Call, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["run", "number"], name="one_step_for_each_number")
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.number}"


def locked_run(run_id: str) -> Run:
    """The run as it stands, held until the transaction ends. Lock its calls first, if at all."""
    runs = Run.objects.select_for_update(of=["self"], no_key=True)
    run: Run = runs.select_related("agent", "requester").get(pk=run_id)
    return run
