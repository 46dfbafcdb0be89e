"""The outbox: putting a notice in it, what goes next, and what an attempt makes of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from accounts.models import Person
from accounts.roles import Role
from approvals.eligibility import absence_of, is_reviewer, waiting_for
from approvals.models import (
    ABOUT_A_QUESTION,
    ASKS_FOR_A_DECISION,
    ONLY_FOR_WEBHOOKS,
    Approval,
    Channel,
    Notification,
    Occasion,
    ReviewerQuestion,
    Shortfall,
    Vote,
)
from audit.actors import SYSTEM
from audit.log import Trail
from countersign.leases import queue
from countersign.sql import Select
from countersign.sweeps import delete_unlocked, each_unlocked
from countersign.workers import wake

_enabled = Select(Channel, "WHERE enabled ORDER BY name")

QUIET = timedelta(minutes=1)  # after a message to people, so that a burst gathers into one
FIRST_RETRY = timedelta(seconds=5)
LONGEST_RETRY = timedelta(minutes=15)
GIVE_UP_AFTER = timedelta(hours=24)


@dataclass(frozen=True)
class Recipient:
    person: Person
    on_behalf_of: tuple[Person, ...] = ()  # colleagues who are away, whose notice this is too


@dataclass(frozen=True)
class Notice:
    occasion: Occasion
    about: str  # the id of an approval, a call or a standing approval
    summary: str  # already masked
    asked_by: str
    groups: list[str]  # whose work it is; empty for any reviewer's
    requesters: Callable[[], Q]  # selects the people who asked
    personal: bool = False  # for the requesters alone, so never for a shared channel
    deadline: datetime | None = None
    details: dict[str, Any] = field(default_factory=dict)
    other_groups: list[str] = field(default_factory=list)  # may act too, but are not told
    to: Sequence[Recipient] | None = None  # in place of those whose work it is


def announce_approval(approval: Approval, occasion: Occasion) -> None:
    announce(notice_of(approval, occasion))


def notice_of(approval: Approval, occasion: Occasion) -> Notice:
    escalates = occasion == Occasion.ESCALATED
    return Notice(
        occasion,
        about=approval.id,
        summary=approval.summary,
        asked_by=approval.asked_by,
        groups=[approval.escalation_group] if escalates else approval.groups,
        requesters=lambda: Q(pk__in=approval.requesters.all()),
        personal=approval.by_requester,
        deadline=approval.expires_at,
        details={"topic": approval.topic, "digest": approval.digest},
        other_groups=approval.groups if escalates else [],
    )


def announce(notice: Notice) -> None:
    """This is on the gate's path: with no channel to carry the notice, it costs one query."""
    assert connection.in_atomic_block, "a change and its notifications commit together"
    channels = [it for it in _enabled() if not it.groups or {*it.groups} & {*notice.groups}]
    if not channels:
        return
    details = {**notice.details, "groups": notice.groups, "personal": notice.personal}
    Notification.objects.bulk_create(
        Notification(
            channel=channel,
            recipient=recipient,
            occasion=notice.occasion,
            about=notice.about,
            summary=notice.summary,
            asked_by=notice.asked_by,
            deadline=notice.deadline,
            details=details | ({"on_behalf_of": away} if away else {}),
        )
        for channel in channels
        for recipient, away in _recipients(channel, notice)
    )


def withdraw_notices(about: str) -> None:
    """It has been dealt with, so no person need look. A webhook still hears of every occasion."""
    unsent = Notification.objects.filter(about=about, delivered_at=None)
    unsent.exclude(channel__kind=Channel.Kind.WEBHOOK).delete()


def _recipients(channel: Channel, notice: Notice) -> list[tuple[str, list[str]]]:
    """People's ids, or one empty id for the channel's own address, and whom each stands in for."""
    if channel.kind in (Channel.Kind.EMAIL, Channel.Kind.CHAT):
        people = people_to_tell(notice, can_reach=_reached_by(channel))
        return [(it.person.id, [*map(str, it.on_behalf_of)]) for it in people]
    if notice.occasion == Occasion.HANDED_OVER:
        return []  # nothing has happened to the approval
    is_shared = not notice.personal and notice.occasion not in ONLY_FOR_WEBHOOKS
    return [("", [])] if channel.is_webhook or is_shared else []


def _reached_by(channel: Channel) -> Callable[[Person], bool]:
    if channel.kind == Channel.Kind.EMAIL:
        return lambda person: bool(person.email)
    linked = Person.objects.filter(chat_links__app=channel.id).values_list("pk", flat=True)
    return lambda person: person.id in linked


def people_to_tell(notice: Notice, can_reach: Callable[[Person], bool] = bool) -> list[Recipient]:
    """Who gets a message of their own, by email or in chat. Each person is listed once.

    `can_reach` says who has an address there, so that no notice is passed on into the void.
    """
    if notice.occasion in ONLY_FOR_WEBHOOKS:
        return []
    if notice.to is not None:
        return [it for it in notice.to if it.person.is_active and can_reach(it.person)]
    concerned = Person.objects.filter(_concerned(notice), is_active=True).distinct()
    if notice.personal:  # nobody can stand in for a requester
        return [Recipient(it) for it in concerned if can_reach(it)]
    return passed_on(notice, concerned.select_related("absence"), can_reach)


def passed_on(
    notice: Notice, people: Iterable[Person], can_reach: Callable[[Person], bool] = bool
) -> list[Recipient]:
    """These reviewers, with a stand-in for each who is away. With no stand-in who could act on
    this very notice, it stays with the one who is away."""
    people = list(people)
    away = [it for it in people if absence_of(it)]
    barred = _unable_to_act(notice) if away else set()
    groups = notice.groups and [*notice.groups, *notice.other_groups]
    told: dict[Person, list[Person]] = {it: [] for it in people if it not in away}
    for person in (it for it in away if it.id not in barred):
        other = _stand_in_for(person)
        if other and other.id not in barred and is_reviewer(other, groups) and can_reach(other):
            told.setdefault(other, []).append(person)
        else:
            told[person] = []
    return [Recipient(it, tuple(absent)) for it, absent in told.items() if can_reach(it)]


def _stand_in_for(person: Person) -> Person | None:
    """Their colleague or, if that one is away too, the colleague's colleague, and so on."""
    seen = set()
    while absence := absence_of(person):
        if person in seen or not absence.stand_in:
            return None
        seen.add(person)
        person = absence.stand_in
    return person


def _unable_to_act(notice: Notice) -> set[str]:
    """The ids of those who asked and, if a decision is asked for, of those who have voted."""
    unable = Q(pk__in=[]) if settings.SOLO else notice.requesters()
    if notice.occasion in ASKS_FOR_A_DECISION:
        votes = Vote.objects.filter(approval=notice.about, dropped=False)
        unable |= Q(pk__in=votes.values("person"))
    return set(Person.objects.filter(unable).values_list("pk", flat=True))


def _concerned(notice: Notice) -> Q:
    if notice.personal:
        return notice.requesters()
    in_group = Q(groups__name__in=notice.groups) if notice.groups else Q()
    others = Q() if settings.SOLO else ~notice.requesters()
    return Q(roles__contains=[Role.REVIEWER]) & in_group & others


def sweep() -> None:
    """Wake a worker for each channel that has something to send and nobody sending it."""
    unattended = Q(state=Channel.State.IDLE) | Q(lease_until__lte=Now())
    has_work = Exists(_ready().filter(channel=OuterRef("pk")))
    of_workers = Channel.objects.exclude(kind=Channel.Kind.CHAT)  # chat has its own process
    each_unlocked(of_workers.filter(unattended, has_work, enabled=True), _wake_worker)


def _wake_worker(channel_id: str) -> None:
    queue(Channel.objects.filter(pk=channel_id))
    wake("approvals.tasks.deliver_notifications", channel_id)


def prune() -> None:
    """A delivered row is needed only to keep the quiet that follows it."""
    orphaned = ~Q(channel__in=Channel.objects.all())
    delete_unlocked(Notification.objects.filter(Q(delivered_at__lt=Now() - QUIET) | orphaned))


def next_batch(channel: Channel) -> list[Notification]:
    """What the next message tells: one occasion to a webhook, all that waits to people."""
    while first := _ready().filter(channel=channel).order_by("due_at").first():
        if channel.is_webhook:
            return [first]
        waiting = channel.outbox.filter(recipient=first.recipient, delivered_at=None)
        if batch := _drop_stale(channel, list(waiting.order_by("created_at")), first.recipient):
            return batch
    return []


def mark_delivered(batch: Sequence[Notification]) -> None:
    _rows(batch).update(delivered_at=Now())


@transaction.atomic
def mark_failed(channel: Channel, batch: Sequence[Notification], problem: str) -> None:
    failures = max(it.failures for it in batch) + 1
    _rows(batch).update(failures=failures, due_at=Now() + retry_after(failures))
    for notification in batch:
        if notification.created_at < timezone.now() - GIVE_UP_AFTER:
            _abandon(channel, notification, problem)


def retry_after(failures: int) -> timedelta:
    return min(FIRST_RETRY * (1 << min(failures - 1, 20)), LONGEST_RETRY)


def _ready() -> QuerySet[Notification]:
    just_told = Notification.objects.filter(
        channel=OuterRef("channel"), recipient=OuterRef("recipient"), delivered_at__gt=Now() - QUIET
    )
    may_go = Q(channel__kind__in=[Channel.Kind.WEBHOOK, Channel.Kind.CHAT]) | ~Exists(just_told)
    return Notification.objects.filter(may_go, delivered_at=None, due_at__lte=Now())


def _drop_stale(
    channel: Channel, waiting: list[Notification], recipient: str
) -> list[Notification]:
    """Keep the latest word on each matter, unless what it asks for is no longer wanted."""
    latest = list({(it.about, _matter_of(it)): it for it in waiting}.values())
    undecided = Approval.objects.filter(state=Approval.State.PENDING)
    if recipient:
        person = Person.objects.get(pk=recipient)
        undecided = waiting_for(person)
        latest = latest if person.has_access and _reached_by(channel)(person) else []
    pending = Q(approval__state=Approval.State.PENDING)
    questions = ReviewerQuestion.objects.filter(pending).values_list("approval", flat=True)
    ids = [it.about for it in latest]
    still_open = {  # each is read only if a notice needs it
        **dict.fromkeys(
            ASKS_FOR_A_DECISION, undecided.filter(pk__in=ids).values_list("pk", flat=True)
        ),
        Occasion.ASKED: questions.filter(approval__in=ids, answered_at=None),
        Occasion.ANSWERED: questions.filter(approval__in=ids),
        Occasion.SHORTFALL: Shortfall.objects.filter(pending, pk__in=ids).values_list(
            "pk", flat=True
        ),
    }
    kept = [it for it in latest if it.about in still_open.get(Occasion(it.occasion), ids)]
    _rows(waiting).exclude(pk__in=[it.id for it in kept]).delete()
    return kept


def _matter_of(notification: Notification) -> str:
    """Word of a question or a shortfall does not replace a request to decide."""
    stands_alone = notification.occasion in (*ABOUT_A_QUESTION, Occasion.SHORTFALL)
    return notification.occasion if stands_alone else ""


def _abandon(channel: Channel, notification: Notification, problem: str) -> None:
    subjects = {**channel.trail.subjects, notification.about_kind: notification.about}
    Trail(subjects | {"person": notification.recipient}, channel.trail.labels).record(
        "notification.abandoned",
        actor=SYSTEM,
        occasion=notification.occasion,
        # A question is erased with its asker, whom this event does not name.
        summary="" if notification.occasion in ABOUT_A_QUESTION else notification.summary,
        problem=problem,
    )
    notification.delete()


def _rows(batch: Sequence[Notification]) -> QuerySet[Notification]:
    return Notification.objects.filter(pk__in=[it.id for it in batch])
