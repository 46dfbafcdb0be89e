"""A workflow's call under way, and each move that it has made. They are all that a worker needs."""

from functools import cached_property

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models import Approval
from countersign.jsontext import JSONTextField
from countersign.wording import Worded
from skills.calls.models import Call
from skills.runs.models import Run


class Flow(models.Model):
    call = models.OneToOneField(Call, models.PROTECT, primary_key=True, related_name="flow")
    is_due = models.BooleanField(default=True)  # for a reason other than a move that has ended
    stopped_by = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["call"], name="flows_due", condition=Q(is_due=True))]

    def __str__(self) -> str:
        return self.call_id


class Move(Worded):
    """One step in one round, its fallback, what follows a round, or the undoing of one call."""

    WORDED = ("message",)

    class State(models.TextChoices):
        OPEN = "open", _("Under way")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        SKIPPED = "skipped", _("Skipped")

    flow = models.ForeignKey(Flow, models.PROTECT, related_name="moves", db_index=False)
    key = models.TextField()  # such as page, page#2, page#2/fallback, pages#2/wait or call_…/undo
    step = models.TextField()  # its id
    state = models.TextField(choices=State.choices, default=State.OPEN)
    call = models.ForeignKey(Call, models.PROTECT, null=True, related_name="moves")
    run = models.OneToOneField(Run, models.PROTECT, null=True, related_name="move")
    approval = models.OneToOneField(Approval, models.PROTECT, null=True, related_name="move")
    question = JSONTextField(null=True)  # of a confirmation: its summary, preview and salt
    data = JSONTextField(null=True)  # its result, unless its call holds that
    code = models.TextField(blank=True)
    message = models.TextField(blank=True)
    may_fall_back = models.BooleanField(default=False)
    due_at = models.DateTimeField(null=True)  # when a wait ends; cleared once it has
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["flow", "key"], name="each_move_once")]
        indexes = [
            models.Index(fields=["flow"], name="open_moves", condition=Q(state="open")),
            models.Index(fields=["due_at"], name="waits", condition=Q(due_at__isnull=False)),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def result(self) -> object:
        return self.call.data if self.call and self.data is None else self.data

    @cached_property
    def calls(self) -> list[Call]:
        """Its own, or those that its agent step has made."""
        if not self.run_id:
            return [self.call] if self.call else []
        made = Call.objects.filter(run_id=self.run_id, parent=self.flow_id)
        return list(made.select_related("version").order_by("created_at"))

    @property
    def is_a_wait(self) -> bool:
        return self.key.endswith("/wait")

    @property
    def is_undoing(self) -> bool:
        return self.key.endswith("/undo")
