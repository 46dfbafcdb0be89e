"""A call: one attempt to use one version with one set of arguments."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts.models import Key, Person
from approvals.models import Approval
from audit.log import Trail
from audit.masking import Mask
from countersign.ids import public_id
from countersign.jsontext import JSONTextField
from countersign.leases import Leased
from countersign.locks import locked_through
from countersign.places import Place
from countersign.sql import Select
from countersign.wording import Worded
from skills import expressions
from skills.calls.sensitive import derived, strays_of
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Agent, Skill, StandingApproval, Version
from skills.catalog.models.skills import parsed_definition
from skills.catalog.own_words import rendered
from skills.catalog.snapshot import MARKER, snapshot_at

# For a key to rows that are never deleted, whose check every call would otherwise pay for.
UNCHECKED: dict[str, Any] = {"db_constraint": False, "db_index": False}


class State(models.TextChoices):
    REFUSED = "refused", _("Refused")
    WAITING = "waiting", _("Waiting for approval")
    QUEUED = "queued", _("About to be sent")
    RUNNING = "running", _("Being sent")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")
    UNKNOWN = "unknown", _("Outcome unknown")
    TRIED = "tried", _("Tried, not sent")


UNDER_WAY = (State.WAITING, State.QUEUED, State.RUNNING)
UNSETTLED = (*UNDER_WAY, State.UNKNOWN)
READY = "ready"  # the code of a queued call that waits for its agent to claim it


class Entrance(models.TextChoices):
    REST = "rest", _("REST API")
    MCP = "mcp", _("MCP")
    RUN = "run", pgettext_lazy("noun", "Run")
    UNDO = "undo", _("Undo")
    PREVIEW = "preview", _("Preview")
    CHECK = "check", _("Check")
    FACT = "fact", _("Fact")
    TRY = "try", _("Try it")
    STEP = "step", _("Workflow step")
    FORM = "form", _("Form")


LOOKUPS = (Entrance.PREVIEW, Entrance.CHECK, Entrance.FACT)  # reads that Countersign makes itself
COMPANIONS = (Entrance.UNDO, *LOOKUPS)  # an agent needs no grant for these


class Mode(models.TextChoices):
    LIVE = "live"
    TRY = "try"
    EVALUATION = "evaluation"


class Review(models.TextChoices):
    """A change's place on the list to keep or undo. Ask `changes.state_of` whether it stands."""

    OPEN = "open", _("Keep or undo")
    KEPT = "kept", _("Kept")
    UNDONE = "undone", _("Undone")


class Call(Worded, Leased):
    WORDED = ("summary", "message", "usage_notes")

    id = public_id("call")
    state = models.TextField(choices=State.choices)
    created_at = models.DateTimeField(default=timezone.now)

    # Who asked, and through what.
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)
    requester = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    key = models.ForeignKey(Key, models.PROTECT, null=True, related_name="+", db_index=False)
    entrance = models.TextField(choices=Entrance.choices)
    mode = models.TextField(choices=Mode.choices, default=Mode.LIVE)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    run_id = models.TextField(blank=True)  # runs belong to a higher layer
    trace = models.TextField(blank=True, default="", db_default="")  # its span, if it is traced
    words = models.TextField(blank=True)  # the requester's
    logged_words = models.TextField(blank=True)  # if the log must get less than the reviewer
    note = models.TextField(blank=True)  # the model's

    # What was asked.
    skill_name = models.TextField()
    skill = models.ForeignKey(Skill, models.PROTECT, null=True, related_name="+", db_index=False)
    version = models.ForeignKey(
        Version, models.PROTECT, null=True, related_name="+", db_index=False
    )
    draft = JSONTextField(null=True)  # what was tried, in place of a version
    arguments = JSONTextField()
    defaulted = JSONTextField(default=list)  # the arguments that the gate filled in
    unedited = JSONTextField(null=True)  # the arguments before a reviewer first edited them
    origins = JSONTextField(null=True)  # of its values, if anyone may ask. See `origins.traced`.
    hidden = JSONTextField(default=list)  # sensitive values, including its run's and parent's
    hidden_names = ArrayField(models.TextField(), default=list)  # fields that got such a boolean
    logged_arguments = JSONTextField(null=True)  # if it was refused, and the log must get less
    summary = models.TextField(blank=True)
    affects = ArrayField(models.TextField(), default=list)  # such as order_id=A-1001
    is_write = models.BooleanField(default=False)
    fingerprint = models.TextField(blank=True)  # the same for identical writes

    # Who answers for it.
    reviewers = models.TextField(blank=True)  # a group; empty for any reviewer
    approval = models.OneToOneField(Approval, models.PROTECT, null=True, related_name="call")
    salt = models.TextField(blank=True)  # of the approval's digest
    standing = models.ForeignKey(
        StandingApproval, models.PROTECT, null=True, related_name="calls", **UNCHECKED
    )
    # What its facts and totals were when it was last decided, masked. See `Enforcement.decide`.
    policy = JSONTextField(null=True)
    sent_at = models.DateTimeField(null=True)
    # When a postponed call is tried again, or a job is next looked at. Once it has failed, when
    # its caller may ask again.
    retry_at = models.DateTimeField(null=True)
    postponements = models.PositiveIntegerField(default=0)
    job = JSONTextField(null=True)  # while the backend works on it. See `jobs`.

    # How it ended.
    code = models.TextField(blank=True)
    message = models.TextField(blank=True)
    data = JSONTextField(default=dict)
    usage_notes = models.TextField(blank=True)
    retryable = models.BooleanField(default=False)
    has_more = models.BooleanField(default=False)  # its data is only one page
    finished_at = models.DateTimeField(null=True)
    # Of sending, without any wait for people. A workflow's includes the waits of its steps.
    duration_ms = models.PositiveIntegerField(null=True)
    http_status = models.PositiveSmallIntegerField(null=True)  # of the backend's last reply
    tokens = models.PositiveBigIntegerField(default=0)  # if its action asked a model
    closed_by = models.TextField(blank=True)  # the id of the actor who gave it its outcome
    # The fingerprint of the request as it was first made, until its agent has the result.
    uncollected = models.TextField(blank=True)
    is_erased = models.BooleanField(default=False)
    checks = JSONTextField(null=True)  # of a try; those of a live call are only in the log
    review = models.TextField(choices=Review.choices, blank=True)
    # A write from a backup: it may have been sent, or undone, in the time that was lost.
    was_restored = models.BooleanField(default=False)

    # When its outcome is unknown.
    not_done_after = models.DateTimeField(null=True)
    check_at = models.DateTimeField(null=True)
    late_answer = JSONTextField(null=True)
    was_overturned = models.BooleanField(default=False)  # its "not done", by a late answer

    place: Place | None = None  # among its destination's, while this process sends it
    is_answered_in_request = False  # its agent is on the line, and gets what comes of this object
    is_repeated = False  # this object answers a later, identical request
    request: dict[str, Any] | None = None  # as its last decision built it; never stored
    stored_mask: tuple[list[str], list[str]] = ([], [])  # `hidden` and its names, as in its row
    _mask = Mask()
    _mask_made_of: tuple[object, ...] = ()

    class Meta:
        indexes = [
            models.Index(fields=["created_at"], name="calls_in_order"),
            models.Index(fields=["skill", "created_at"], name="calls_of_a_skill"),
            models.Index(fields=["requester", "created_at"], name="calls_of_a_person"),
            models.Index(
                fields=["fingerprint"],
                name="unsettled_writes",
                condition=Q(is_write=True, state__in=UNSETTLED),
            ),
            models.Index(
                fields=["uncollected"], name="uncollected_calls", condition=Q(uncollected__gt="")
            ),
            models.Index(
                fields=["lease_until"],
                name="calls_in_hand",
                condition=Q(state__in=[State.QUEUED, State.RUNNING]),
            ),
            models.Index(
                fields=["retry_at"],
                name="postponed_calls",
                condition=Q(state__in=[State.QUEUED, State.RUNNING], retry_at__isnull=False),
            ),
            models.Index(
                fields=["check_at"], name="unknown_calls", condition=Q(state=State.UNKNOWN)
            ),
            models.Index(
                fields=["created_at"], name="calls_to_review", condition=Q(review=Review.OPEN)
            ),
            models.Index(
                fields=["standing", "created_at"],
                name="covered_calls",
                condition=Q(standing__isnull=False),
            ),
            GinIndex(fields=["affects"], name="writes_to_an_object", condition=Q(is_write=True)),
        ]
        constraints = [
            models.CheckConstraint(
                name="accepted_call_has_a_version",
                condition=Q(state=State.REFUSED)
                | Q(version__isnull=False)
                | Q(draft__isnull=False),
            ),
            models.CheckConstraint(
                name="live_call_has_an_agent_and_no_draft",
                condition=~Q(mode=Mode.LIVE) | Q(agent__isnull=False, draft__isnull=True),
            ),
            models.CheckConstraint(
                name="trial_never_sends_a_write",
                condition=Q(mode=Mode.LIVE)
                | Q(is_write=False)
                | Q(state__in=[State.REFUSED, State.TRIED]),
            ),
            models.CheckConstraint(
                name="waiting_call_has_an_approval",
                condition=~Q(state=State.WAITING) | Q(approval__isnull=False),
            ),
            models.CheckConstraint(
                name="only_a_write_is_unknown", condition=~Q(state=State.UNKNOWN) | Q(is_write=True)
            ),
        ]

    def __str__(self) -> str:
        return self.summary or self.skill_name

    def get_absolute_url(self) -> str:
        return reverse("call", args=[self.id])

    @property
    def definition(self) -> SkillDefinition:
        if known := parsed_definition(self.version_id):
            return known
        assert self.has_definition, "a call that was refused may have none"
        return self.version.definition if self.version else self._tried_draft

    @property
    def has_definition(self) -> bool:
        return bool(self.version_id or self.draft)

    @cached_property
    def _tried_draft(self) -> SkillDefinition:
        return SkillDefinition.model_validate(self.draft)

    @property
    def is_live(self) -> bool:
        """Any other call meets the same checks, but sends no write and involves nobody else."""
        return self.mode == Mode.LIVE

    @property
    def is_settled(self) -> bool:
        return self.state not in UNSETTLED

    @property
    def was_taken_up(self) -> bool:
        """Whether a sender has held it, or may have in the time that a restore lost. One that
        handed it back, with proof that nothing was done, does not count."""
        return self.lease > 0

    @property
    def retry_after(self) -> float | None:
        """The seconds that are left until `retry_at`."""
        return max((self.retry_at - timezone.now()).total_seconds(), 0) if self.retry_at else None

    @retry_after.setter
    def retry_after(self, seconds: float | None) -> None:
        self.retry_at = None if seconds is None else timezone.now() + timedelta(seconds=seconds)

    @property
    def arguments_for_action(self) -> Any:
        return self.definition.arguments_for_action(self.arguments)

    @property
    def is_workflow(self) -> bool:
        return self.has_definition and self.definition.action.workflow is not None

    @property
    def is_for_its_caller(self) -> bool:
        """Whether its agent carries it out."""
        return self.has_definition and self.definition.action.caller is not None

    @property
    def is_ready(self) -> bool:
        return self.state == State.QUEUED and self.code == READY

    @property
    def is_from_outside(self) -> bool:
        """Whether an agent that runs elsewhere asked for it."""
        return self.entrance in (Entrance.REST, Entrance.MCP)

    @property
    def waits_for(self) -> str:
        """Why it needs a person, as a result's code. A workflow does if one of its steps does."""
        by_state = {State.WAITING: "awaiting_approval", State.UNKNOWN: "outcome_unknown"}
        return self.code if self.state == State.RUNNING else by_state.get(State(self.state), "")

    @property
    def waits_for_backend(self) -> bool:
        """For its turn or its answer, with no person involved."""
        is_on_its_way = self.state in (State.QUEUED, State.RUNNING)
        return is_on_its_way and not (self.approval_id or self.is_workflow)

    @property
    def mask(self) -> Mask:
        names = self.definition.sensitive if self.has_definition else ()
        if (parts := (names, self.hidden_names, self.hidden)) != self._mask_made_of:
            mask = Mask(frozenset([*names, *self.hidden_names]), frozenset(self.hidden))
            self._mask_made_of = parts
            if mask != self._mask:  # or else keep the one that has its search ready
                self._mask = mask
        return self._mask

    @property
    def strays(self) -> Mask:
        """What a refused call held in the wrong place. It may be sensitive, or an order number."""
        if self.logged_arguments is None:
            return Mask()
        return Mask(values=strays_of(self.arguments, self.logged_arguments))

    def hide(self, mask: Mask, *data: object) -> None:
        """From now on, also mask what `mask` does, and what it finds in the data."""
        if (wider := (self.mask | mask).learning(list(data))) != self._mask:
            own = self.definition.sensitive if self.has_definition else ()
            self.hidden, self.hidden_names = sorted(wider.values), sorted(wider.names - {*own})
            self._mask = wider

    def save_mask(self) -> None:
        self.save(update_fields=["hidden", "hidden_names"])
        self.note_stored_mask()

    def note_stored_mask(self) -> None:
        self.stored_mask = self.hidden, self.hidden_names

    def render(self, template: str, names: expressions.Names) -> str:
        """Fill in one of the skill's texts. What it makes of a sensitive field is sensitive too."""
        self.hide(derived(self.mask, template, names))
        return rendered(
            template, self.definition, lambda it: expressions.render(it, names, unknown="?")
        )

    @property
    def trail(self) -> Trail:
        """Every event repeats the arguments, so that an order number finds the whole story."""
        subjects = {
            "call": self.id,
            "parent": self.parent_id,
            "run": self.run_id,
            "approval": self.approval_id,
            "standing": self.standing_id,
            "skill": self.skill_id,
            "version": self.version_id,
            "agent": self.agent_id,
            "requester": self.requester_id,
        }
        mask = self.mask | self.strays
        arguments = self.arguments if self.logged_arguments is None else self.logged_arguments
        labels = {
            "skill": self.skill_name,
            "version": self.version and self.version.number,
            "risk": self.definition.risk if self.has_definition else None,
            "agent": self.agent and self.agent.name,
            "requester": self.requester and self.requester.username,
            "summary": mask.hide_text(self.summary),
            "arguments": mask.hide(arguments),
        }
        if self.has_definition and self.definition.team:
            labels["team"] = self.definition.team
        if self.entrance == Entrance.MCP and self.key and self.key.requester_id:
            subjects["key"], labels["client"] = self.key.id, str(self.key)
        return Trail(subjects, labels, mask)


class IdempotencyKey(models.Model):
    """Several keys can lead to one call, as an identical write returns the one under way."""

    pk = models.CompositePrimaryKey("owner", "key")
    owner = models.TextField()  # an agent's id or, for an undo, that of the call being undone
    key = models.TextField()
    request_hash = models.TextField()
    call = models.ForeignKey(Call, models.PROTECT, related_name="+", db_index=False)

    def __str__(self) -> str:
        return self.key


class CarriedOver(models.Model):
    """A call or a run that was under way when an empty `acts_for` stopped meaning anyone.

    It may finish for the person that it named. Only a migration adds one.
    """

    id = models.TextField(primary_key=True)

    def __str__(self) -> str:
        return self.id


def workflows_around(call: Call) -> Iterator[Call]:
    """From the one that this is a step of, outwards."""
    while call.entrance == Entrance.STEP and call.parent_id:
        if not Call.parent.is_cached(call):
            call.parent = stored_call(call.parent_id)
        assert call.parent
        yield (call := call.parent)


def locked_call(call_id: str) -> Call:
    """The call as it stands, held until the transaction ends. Lock it before any run."""
    call = locked_through(_with_id, call_id)
    call.note_stored_mask()
    return with_catalog(call, vars(call)["marker"])


def stored_call(call_id: str) -> Call:
    """The same, without the lock."""
    [call] = _with_id(call_id)
    call.note_stored_mask()
    return with_catalog(call, vars(call)["marker"])


_with_id = Select(Call, "WHERE it.id = $1", related=["requester", "key"], marker=MARKER)


def with_catalog(call: Call, marker: str) -> Call:
    """Give a call its agent, skill and version from the snapshot, by a marker read with it."""
    snapshot = snapshot_at(marker)
    if call.agent_id:
        call.agent = snapshot.rows[call.agent_id]
    if call.skill_id:
        call.skill = snapshot.rows[call.skill_id]
    if call.version_id:
        call.version = snapshot.versions[call.version_id]
    return call
