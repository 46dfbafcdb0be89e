"""The tables of approvals, their votes and their notifications."""

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models.functions import Least, Now
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Person
from audit.log import Trail
from countersign.ids import public_id
from countersign.jsontext import JSONTextField
from countersign.leases import Leased
from countersign.wording import Worded


def card_url(approval_id: str) -> str:
    """For whatever leaves the console, such as an agent's result or a chat message."""
    return f"{settings.PUBLIC_URL}{reverse('approval', args=[approval_id])}"


class Approval(Worded):
    WORDED = ("summary",)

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
    via = models.TextField(blank=True, default="", db_default="")  # its ballot's
    dropped = models.BooleanField(default=False)  # by an edit, a later vote or a lost right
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


class ReviewerQuestion(models.Model):
    """What a reviewer asks the requester. It is open while its approval is pending."""

    id = public_id("question")
    approval = models.ForeignKey(Approval, models.PROTECT, related_name="questions")
    work = ArrayField(models.TextField(), default=list)  # the calls and runs that wait on it
    asker = models.ForeignKey(Person, models.PROTECT, related_name="+")
    text = models.TextField()
    asked_at = models.DateTimeField(default=timezone.now)

    requester = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    answer = models.TextField(blank=True)
    answered_at = models.DateTimeField(null=True)

    # What an outside agent passed along. The requester can still answer in person.
    agent = models.TextField(blank=True)  # its name, if there is one that may do so
    relayed = models.TextField(blank=True)
    relayed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["asked_at"]
        indexes = [GinIndex(fields=["work"], name="questions_about_work")]

    def __str__(self) -> str:
        return self.text

    @property
    def is_answered(self) -> bool:
        return bool(self.answered_at or self.relayed_at)


class Absence(models.Model):
    """A reviewer's present or next time away. It is deleted when it ends."""

    person = models.OneToOneField(Person, models.PROTECT, primary_key=True, related_name="absence")
    stand_in = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    is_handed_over = models.BooleanField(default=False)  # what waited when it began

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="absence_ends_after_it_starts",
                condition=models.Q(ends_at__gt=models.F("starts_at")),
            )
        ]

    def __str__(self) -> str:
        return str(self.person)

    @property
    def is_current(self) -> bool:
        return self.starts_at <= timezone.now() < self.ends_at


class Shortfall(models.Model):
    """People have been told that too few can vote on this approval, and are not told again."""

    approval = models.OneToOneField(
        Approval, models.PROTECT, primary_key=True, related_name="shortfall"
    )
    work = ArrayField(models.TextField(), default=list)  # the calls and runs that wait on it

    def __str__(self) -> str:
        return self.approval_id


class EditRecord(models.Model):
    """Who edited what is asked, and why. The values themselves are the subject's to keep."""

    approval = models.ForeignKey(Approval, models.PROTECT, related_name="edits")
    person = models.ForeignKey(Person, models.PROTECT, related_name="+")
    comment = models.TextField(blank=True)  # masked
    dropped_votes = ArrayField(models.BigIntegerField(), default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"edit by {self.person}"


class UnseenOutcome(models.Model):
    """Something that a person approved has gone wrong, and they have not looked at it yet."""

    id = public_id("unseen")
    # No constraints: a check would lock the approval after its call, which is the wrong order.
    person = models.ForeignKey(Person, models.PROTECT, related_name="+", db_constraint=False)
    approval = models.ForeignKey(
        Approval, models.PROTECT, related_name="+", db_constraint=False, db_index=False
    )
    about = models.TextField(db_index=True)  # the id of what went wrong, such as a call
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.about


class Channel(Worded, Leased):
    WORDED = ("problem",)

    class State(models.TextChoices):
        IDLE = "idle"
        QUEUED = "queued"
        RUNNING = "running"

    class Kind(models.TextChoices):
        SHARED = "shared", _("Shared chat or mailbox")
        EMAIL = "email", _("Email to each person")
        WEBHOOK = "webhook", _("Signed webhook")
        CHAT = "chat", _("Chat app")  # set up and served by `approvals.chat`

    id = public_id("channel")
    name = models.CharField(_("name"), max_length=150, unique=True)
    kind = models.CharField(_("kind"), max_length=20, choices=Kind.choices, default=Kind.SHARED)
    groups = ArrayField(models.TextField(), default=list, blank=True)  # empty for all work
    enabled = models.BooleanField(_("switched on"), default=True)
    encrypted_url = models.TextField()
    encrypted_secret = models.TextField(blank=True)  # signs webhooks

    # How the latest attempt went.
    tried_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    # One worker at a time sends for a channel.
    state = models.TextField(choices=State.choices, default=State.IDLE, editable=False)

    class Meta:
        verbose_name = _("notification channel")
        verbose_name_plural = _("notification channels")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_webhook(self) -> bool:
        return self.kind == self.Kind.WEBHOOK

    @property
    def trail(self) -> Trail:
        return Trail({"channel": self.id}, {"channel": self.name, "kind": self.kind})


class Occasion(models.TextChoices):
    OPENED = "approval.opened", _("Approval needed")
    REMINDED = "approval.reminded", _("Still waiting for approval")
    ESCALATED = "approval.escalated", _("Escalated for approval")
    EDITED = "approval.edited", _("Edited and needs a new decision")
    REOPENED = "approval.reopened", _("Needs more approvers")
    HANDED_OVER = "approval.handed_over", _("Now waiting for you")
    ASKED = "approval.asked", _("A reviewer has a question")
    ANSWERED = "approval.answered", _("A question was answered")
    SHORTFALL = "shortfall.opened", _("Too few reviewers")
    EXPIRED = "approval.expired", _("Expired without approval")
    APPROVED = "approval.approved", _("Approved")
    REJECTED = "approval.rejected", _("Rejected")
    CANCELLED = "approval.cancelled", _("Withdrawn")
    UNKNOWN = "call.unknown", _("Outcome unknown")
    ANSWERED_LATE = "call.answered_late", _("A late answer needs a look")
    KEEP_OR_UNDO = "call.keep_or_undo", _("A change to keep or undo")
    SPOT_CHECK = "spot_check.opened", _("A call to spot-check")
    RUNNING_OUT = "standing.running_out", _("Standing approval running out")
    LAPSED = "standing.lapsed", _("Standing approval lapsed")
    BUDGET_RUNNING_OUT = "budget.running_out", _("An agent's budget is running out")
    BUDGET_USED_UP = "budget.used_up", _("An agent's budget is used up")
    TEST = "channel.test", _("Test")


ASKS_FOR_A_DECISION = (
    Occasion.OPENED,
    Occasion.REMINDED,
    Occasion.ESCALATED,
    Occasion.EDITED,
    Occasion.REOPENED,
    Occasion.HANDED_OVER,
)
ABOUT_A_QUESTION = (Occasion.ASKED, Occasion.ANSWERED)
ONLY_FOR_WEBHOOKS = (Occasion.APPROVED, Occasion.REJECTED, Occasion.CANCELLED)


class Notification(Worded):
    """One occasion, for one channel and, in an email channel, one person."""

    WORDED = ("summary",)

    id = public_id("msg")
    # No constraint: removing a channel must not fail an approval that opens at that moment.
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="outbox", db_constraint=False)
    recipient = models.TextField(blank=True)  # a person's id

    occasion = models.TextField(choices=Occasion.choices)
    about = models.TextField()  # the id of an approval, a call or a standing approval
    summary = models.TextField()
    asked_by = models.TextField()
    deadline = models.DateTimeField(null=True)
    details = JSONTextField(default=dict)  # for a webhook, or whose behalf a person's is on

    created_at = models.DateTimeField(db_default=Now())
    due_at = models.DateTimeField(db_default=Now())
    failures = models.PositiveIntegerField(default=0)
    delivered_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["channel", "recipient", "delivered_at"], name="notifications_delivered"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_occasion_display()}: {self.summary}"

    @property
    def about_kind(self) -> str:
        """Such as `approval` or `call`. It is also the name of the route that shows it."""
        return self.occasion.partition(".")[0]
