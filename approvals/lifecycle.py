"""Opening and closing an approval, and its reminders, escalation and expiry."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import reduce
from operator import or_

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Person
from approvals.eligibility import decidable_by, valid_votes
from approvals.handlers import Question, handler_of, trail_of
from approvals.models import Approval, Occasion, Vote
from approvals.notifications.outbox import announce_approval
from audit.actors import SYSTEM, Actor
from audit.log import Trail
from countersign.locks import locked_through
from countersign.sql import Select, execute, insert, update
from countersign.sweeps import each_unlocked

ADD_REQUESTERS = """
    INSERT INTO approvals_approval_requesters (approval_id, person_id) SELECT $1, unnest($2::text[])
"""
# The approvals whose votes have yet to be acted on. Higher layers add those that they hold.
UNSPENT = [Q(state=Approval.State.PENDING)]


@dataclass(frozen=True)
class Terms:
    """Who decides, and by when."""

    expires_after: timedelta
    remind_after: timedelta
    group: str = ""
    by_requester: bool = False
    escalation_group: str = ""
    escalate_after: timedelta | None = None


def open_approval(
    approval_id: str,
    question: Question,
    terms: Terms,
    *,
    kind: str,
    topic: str,
    requester: Person | None,
    others: Iterable[Person] = (),
    trail: Trail,
    actor: Actor,
) -> Approval:
    """The caller picks the id, so that its own row and events can name the approval first.

    `others` had a hand in what is asked, so they count as requesters too.
    """
    now = timezone.now()
    approval = Approval(
        id=approval_id,
        kind=kind,
        topic=topic,
        asked_by=str(requester or actor.name),
        by_requester=terms.by_requester,
        group=terms.group,
        escalation_group=terms.escalation_group,
        created_at=now,
        remind_at=now + terms.remind_after,
        escalate_at=now + terms.escalate_after if terms.escalate_after else None,
        expires_at=now + terms.expires_after,
        **asdict(question),
    )
    insert(approval)
    if requester:
        execute(ADD_REQUESTERS, approval.id, list({it.id for it in (requester, *others)}))
    trail.record(
        "approval.opened",
        actor=actor,
        digest=approval.digest,
        quorum=approval.quorum,
        by="requester" if terms.by_requester else "reviewer",
        group=approval.group,
        expires_at=approval.expires_at.isoformat(),
    )
    announce_approval(approval, Occasion.OPENED)
    return approval


def reopen(approval: Approval, summary: str, quorum: int, terms: Terms, *, trail: Trail) -> None:
    """Ask for more votes on a locked approval that was granted. Those cast so far still count."""
    assert approval.state == Approval.State.APPROVED
    now, earlier = timezone.now(), approval.quorum
    approval.state, approval.closed_at = Approval.State.PENDING, None
    approval.summary, approval.quorum = summary, quorum
    approval.remind_at, approval.expires_at = now + terms.remind_after, now + terms.expires_after
    escalates = terms.escalate_after and not approval.escalated
    approval.escalate_at = (
        now + terms.escalate_after if escalates and terms.escalate_after else None
    )
    approval.save()
    facts = {"digest": approval.digest, "quorum": quorum, "earlier_quorum": earlier}
    trail.record(
        "approval.reopened", actor=SYSTEM, expires_at=approval.expires_at.isoformat(), **facts
    )
    announce_approval(approval, Occasion.REOPENED)


def is_free_to_lock(approval: Approval) -> bool:
    """Lock it, unless that would mean waiting."""
    rows = Approval.objects.filter(pk=approval.pk)
    return rows.select_for_update(no_key=True, skip_locked=True).exists()


def locked(approval_id: str) -> Approval:
    """Every change starts here. Lock an approval before the thing that it is about."""
    return locked_through(_with_id, approval_id)


def find_approval(approval_id: str | None) -> Approval | None:
    return _with_id.first(approval_id) if approval_id else None


_with_id = Select(Approval, "WHERE id = $1")


def unspent_votes_of(person: Person) -> QuerySet[Vote]:
    votes = Vote.objects.filter(person=person, decision=Vote.Decision.APPROVE, dropped=False)
    return votes.filter(approval__in=Approval.objects.filter(reduce(or_, UNSPENT)))


def drop_votes_of(person: Person) -> int:
    return unspent_votes_of(person).update(dropped=True)


def drop_lapsed_votes_of(person: Person) -> int:
    """Drop the open votes that the person could no longer cast. Left in place, one could count
    again later and fill the quorum, with no vote being cast to close the approval."""
    votes = Vote.objects.filter(
        person=person, dropped=False, approval__state=Approval.State.PENDING
    )
    person = Person.objects.get(pk=person.pk)  # the object that was changed remembers its groups
    return votes.exclude(approval__in=decidable_by(person)).update(dropped=True)


def close(approval: Approval, state: Approval.State, *, actor: Actor, reason: str = "") -> None:
    assert approval.is_pending
    approval.state, approval.closed_at = state, timezone.now()
    update(approval, "state", "closed_at")
    if state == Approval.State.APPROVED and approval.quorum > 1:
        # Who may vote changes, so only now can it be said whose vote did not count.
        counted = [it.pk for it in valid_votes(approval)]
        approval.votes.filter(dropped=False).exclude(pk__in=counted).update(dropped=True)
    trail_of(approval).record(
        f"approval.{state}", actor=actor, digest=approval.digest, reason=reason
    )
    announce_approval(approval, Occasion(f"approval.{state}"))
    handler_of(approval).closed(approval, actor=actor, reason=reason)


def sweep() -> None:
    due = Approval.objects.filter(state=Approval.State.PENDING, next_deadline__lte=timezone.now())
    each_unlocked(due.order_by("next_deadline"), pass_deadlines)


def is_due(approval: Approval) -> bool:
    deadlines = filter(None, [approval.remind_at, approval.escalate_at, approval.expires_at])
    return approval.is_pending and min(deadlines) <= timezone.now()


@transaction.atomic
def pass_deadlines(approval_id: str) -> None:
    approval, now = locked(approval_id), timezone.now()
    if not approval.is_pending:
        return
    if approval.expires_at <= now:
        close(approval, Approval.State.EXPIRED, actor=SYSTEM)
        return
    if approval.escalate_at and approval.escalate_at <= now:
        _escalate(approval)
    if approval.remind_at and approval.remind_at <= now:
        _remind(approval)


def _escalate(approval: Approval) -> None:
    approval.escalated, approval.escalate_at = True, None
    approval.save(update_fields=["escalated", "escalate_at"])
    trail_of(approval).record("approval.escalated", actor=SYSTEM, to=approval.escalation_group)
    announce_approval(approval, Occasion.ESCALATED)


def _remind(approval: Approval) -> None:
    approval.remind_at = None
    approval.save(update_fields=["remind_at"])
    trail_of(approval).record("approval.reminded", actor=SYSTEM)
    announce_approval(approval, Occasion.REMINDED)
