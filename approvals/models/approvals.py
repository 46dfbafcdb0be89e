"""An approval, and the votes on it."""

from django.db import models
from django.db.models.functions import Least
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Person
from countersign.ids import public_id
from countersign.jsontext import JSONTextField


class Approval(models.Model):
    class State(models.TextChoices):
        PENDING = "pending", _("Waiting")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        EXPIRED = "expired", _("Expired")
        CANCELLED = "cancelled", _("Withdrawn")

    id = public_id("appr")
    kind = models.TextField()  # names the handler
    state = models.TextField(choices=State.choices, default=State.PENDING)

    # What is asked. None of it is sensitive, so lists and notifications may show it.
    digest = models.TextField()
    topic = models.TextField()
    summary = models.TextField()
    amounts = JSONTextField(default=dict)  # by label; a batch adds them up
    asked_by = models.TextField()

    # Who decides. With no group, any reviewer may.
    requesters = models.ManyToManyField(Person, related_name="+")
    by_requester = models.BooleanField(default=False)
    group = models.TextField(blank=True)
    quorum = models.PositiveSmallIntegerField()
    escalation_group = models.TextField(blank=True)
    escalated = models.BooleanField(default=False)

    created_at = models.DateTimeField(default=timezone.now)
    remind_at = models.DateTimeField(null=True)  # cleared when it has passed
    escalate_at = models.DateTimeField(null=True)  # likewise
    expires_at = models.DateTimeField()
    next_deadline = models.GeneratedField(
        expression=Least("remind_at", "escalate_at", "expires_at"),
        output_field=models.DateTimeField(),
        db_persist=True,
    )
    closed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["state", "created_at"], name="approvals_in_order"),
            models.Index(
                fields=["next_deadline"], name="approvals_due", condition=models.Q(state="pending")
            ),
            models.Index(
                fields=["closed_at"], name="approvals_closed", condition=~models.Q(state="pending")
            ),
        ]
        constraints = [
            models.CheckConstraint(name="approval_needs_a_vote", condition=models.Q(quorum__gte=1)),
            models.CheckConstraint(
                name="approval_is_pending_or_closed",
                condition=models.Q(state="pending") ^ models.Q(closed_at__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return self.summary

    def get_absolute_url(self) -> str:
        return reverse("approval", args=[self.id])

    @property
    def is_pending(self) -> bool:
        return self.state == self.State.PENDING

    @property
    def groups(self) -> list[str]:
        """The groups whose reviewers may decide now. Empty means any reviewer."""
        if self.group and self.escalated:
            return [self.group, self.escalation_group]
        return [self.group] if self.group else []


class Vote(models.Model):
    class Decision(models.TextChoices):
        APPROVE = "approve", _("Approved")
        REJECT = "reject", _("Rejected")

    approval = models.ForeignKey(Approval, models.PROTECT, related_name="votes")
    person = models.ForeignKey(Person, models.PROTECT, related_name="+")
    decision = models.TextField(choices=Decision.choices)
    digest = models.TextField()
    comment = models.TextField(blank=True)
    dropped = models.BooleanField(default=False)  # by an edit, a later vote or a switching off
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["approval", "person"],
                condition=models.Q(dropped=False),
                name="one_vote_for_each_person",
            )
        ]

    def __str__(self) -> str:
        return f"{self.decision} by {self.person}"
