"""A run, the steps from which any worker can pick it up, and what agents remember."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Key, Person
from audit.actors import EVALUATOR, Actor
from audit.log import Trail
from countersign.ids import public_id
from countersign.jsontext import JSONTextField
from countersign.leases import Leased
from countersign.locks import locked_through
from countersign.sql import Select
from countersign.wording import Worded
from skills.calls.access import still_acts_for
from skills.calls.models import Call, Mode
from skills.calls.results import Result, result_of
from skills.catalog.models import Agent
from skills.catalog.snapshot import MARKER, Snapshot, current_snapshot, snapshot_at
from skills.llm.client import text_of


class Run(Worded, Leased):
    WORDED = ("message",)

    class State(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        WAITING_WORKFLOW = "waiting_workflow", _("Waiting for a result")  # to programs, "running"
        WAITING_APPROVAL = "waiting_approval", _("Waiting for approval")
        WAITING_INPUT = "waiting_input", _("Waiting for an answer")
        NEEDS_ATTENTION = "needs_attention", _("Needs attention")
        SUCCEEDED = "succeeded", _("Finished")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    id = public_id("run")
    state = models.TextField(choices=State.choices, default=State.QUEUED)
    mode = models.TextField(choices=Mode.choices, default=Mode.LIVE)
    # An evaluation's run has none.
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)
    requester = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    key = models.ForeignKey(Key, models.PROTECT, null=True, related_name="+", db_index=False)
    started_by = models.TextField()  # the id of a person, an agent or a workflow's call
    # If it is a workflow's agent step: that call, and the step's skills and output contract.
    parent = models.ForeignKey(Call, models.PROTECT, null=True, related_name="+")
    brief = JSONTextField(null=True)
    idempotency_key = models.TextField(blank=True)
    input = models.TextField()
    output = models.TextField(blank=True)
    message = models.TextField(blank=True)  # Countersign's own word on its state or its answer
    tokens = models.PositiveBigIntegerField(default=0)
    task = JSONTextField(default=dict)  # the model's own notes on it
    takeovers = models.PositiveSmallIntegerField(default=0)  # since its last step
    is_erased = models.BooleanField(default=False)
    trace = models.TextField(blank=True, default="", db_default="")  # its latest span, if traced
    created_at = models.DateTimeField(default=timezone.now)

    marker: str | None = None  # the catalog's, which each statement that locks the run reads too

    class Meta:
        indexes = [
            models.Index(fields=["created_at"], name="runs_in_order"),
            models.Index(fields=["requester", "created_at"], name="runs_of_a_person"),
            models.Index(
                fields=["lease_until"],
                name="runs_in_hand",
                condition=Q(state__in=["queued", "running", "waiting_input"]),
            ),
            models.Index(
                Coalesce("agent", models.Value(""), output_field=models.TextField()),
                "lease_until",
                name="queued_runs",
                condition=Q(state="queued"),
            ),
            models.Index(
                fields=["requester"], name="stuck_runs", condition=Q(state="needs_attention")
            ),
            models.Index(
                fields=["requester"],
                name="open_runs",
                condition=~Q(state__in=["succeeded", "failed", "cancelled"]),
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
    def catalog(self) -> Snapshot:
        """As it stood when the run was last locked, which is just before each of its steps."""
        return snapshot_at(self.marker) if self.marker else current_snapshot()

    @property
    def actor(self) -> Actor:
        return self.agent.actor if self.agent else EVALUATOR

    @property
    def user(self) -> Person | None:
        """Whose profile and memories it may use.

        A step sees only what it is given, and a key for some skills reaches only those.
        """
        person, key = self.requester, self.key
        if self.parent_id or not (person and person.is_active):
            return None
        if key and (key.revoked_at or key.has_expired or key.skills):
            return None
        if key and key.agent_id:
            assert self.agent
            return person if still_acts_for(self.agent, person, self.id) else None
        return person

    @property
    def is_live(self) -> bool:
        return self.mode == Mode.LIVE

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED


ENDED = (Run.State.SUCCEEDED, Run.State.FAILED, Run.State.CANCELLED)
OPEN = tuple(state for state in Run.State if state not in ENDED)


class Step(Worded):
    WORDED = ("facts",)

    class Kind(models.TextChoices):
        USER = "user"
        PLAN = "plan"  # a reply of the model that holds calls, or that cannot be used
        ACT = "act"  # one of those calls
        OBSERVE = "observe"  # its result, once the whole turn's are settled
        REFLECT = "reflect"
        QUESTION = "question"
        ANSWER = "answer"
        CORRECTION = "correction"  # what we told the model about a reply that we could not use
        RESUME = "resume"  # a person let a stuck run go on

    run = models.ForeignKey(Run, models.PROTECT, related_name="steps", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.TextField(choices=Kind.choices)
    message = JSONTextField(null=True)  # if it is a message, as the model sees it
    facts = JSONTextField(default=dict)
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

    @property
    def text(self) -> str:
        return text_of(self.message or {})

    @property
    def result(self) -> Result:
        """An act's, as it stands now. The loop's own tools have results of the same shape."""
        if self.call:
            return result_of(self.call)
        return Result(**self.facts["result"], skill=self.facts["tool"])


def locked_run(run_id: str) -> Run:
    """The run as it stands, held until the transaction ends. Lock its calls first, if at all."""
    run = locked_through(_with_id, run_id)
    if run.agent_id:
        run.agent = run.catalog.rows[run.agent_id]
    return run


_with_id = Select(Run, "WHERE it.id = $1", related=["requester", "key"], marker=MARKER)


class Memory(models.Model):
    class Priority(models.IntegerChoices):
        HIGH = 3, _("High")
        NORMAL = 2, _("Normal")
        LOW = 1, _("Low")

    id = public_id("mem")
    person = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    topic = models.TextField()
    text = models.TextField()
    priority = models.PositiveSmallIntegerField(choices=Priority.choices, default=Priority.NORMAL)
    expires_at = models.DateTimeField(null=True)
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+", db_index=False)
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-priority", "-saved_at"]
        constraints = [
            models.UniqueConstraint(fields=["person", "topic"], name="one_memory_for_each_topic")
        ]

    def __str__(self) -> str:
        return self.topic

    @property
    def trail(self) -> Trail:
        """With neither its text nor its topic, so that deleting it leaves nothing."""
        subjects = {"memory": self.id, "person": self.person_id, "run": self.run_id}
        return Trail(subjects, {"person": self.person.username})


class MemoryOff(models.Model):
    """A person who wants no memory used or made."""

    person = models.OneToOneField(Person, models.PROTECT, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return str(self.person)
