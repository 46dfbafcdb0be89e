"""Noticing that too few people can vote on an approval, and telling those who can mend that.

Many things cause a shortfall or end one, and some are only the passing of time. So no change
reports one: the scheduler compares what is so with what has been told, and the gate pays nothing.
"""

from dataclasses import replace

from django.conf import settings
from django.db.models import Q, QuerySet

from accounts.models import GROUP_NAMES, Person
from accounts.roles import Role
from approvals.eligibility import absence_of, is_short_of_voters, visible_to, voters_of
from approvals.handlers import handler_of, trail_of
from approvals.models import Approval, Occasion, Shortfall
from approvals.notifications.outbox import Recipient, announce, notice_of
from approvals.topics import title_of
from audit.actors import SYSTEM
from countersign.messages import gettext as _
from countersign.messages import joined
from countersign.sql import execute
from countersign.sweeps import each_unlocked

# The query form of `is_short_of_voters`. $1 says whether a requester may vote.
SHORT = f"""
    WITH reviewer AS MATERIALIZED (
        SELECT id, {GROUP_NAMES.format(person="it.id")} AS groups, EXISTS (
            SELECT FROM approvals_absence
            WHERE person_id = it.id AND starts_at <= now() AND now() < ends_at
        ) AS is_away
        FROM accounts_person it WHERE is_active AND '{Role.REVIEWER}' = ANY(roles)
    )
    SELECT id FROM approvals_approval it
    WHERE state = 'pending' AND NOT by_requester AND quorum > (
        SELECT count(*) FROM (
            SELECT FROM reviewer
            WHERE (
                it.group = '' OR it.group = ANY(groups)
                OR it.escalated AND it.escalation_group = ANY(groups)
            ) AND ($1 OR NOT EXISTS (
                SELECT FROM approvals_approval_requesters
                WHERE approval_id = it.id AND person_id = reviewer.id
            )) AND (NOT is_away OR EXISTS (
                SELECT FROM approvals_vote
                WHERE approval_id = it.id AND person_id = reviewer.id AND NOT dropped
            ))
            LIMIT it.quorum
        ) available
    )
"""
CHANGED = f"""
    SELECT coalesce(id, approval_id) FROM ({SHORT}) short
    FULL JOIN approvals_shortfall ON approval_id = id WHERE id IS NULL OR approval_id IS NULL
"""


def sweep() -> None:
    if changed := [id for (id,) in execute(CHANGED, settings.SOLO)]:
        each_unlocked(Approval.objects.filter(pk__in=changed).order_by("expires_at"), _take_note)


def known_to(person: Person) -> QuerySet[Approval]:
    """The approvals whose shortfall the person may hear of. That shows them nothing of the card."""
    if person.has_role(Role.ADMIN):
        return Approval.objects.all()
    return Approval.objects.filter(Q(pk__in=visible_to(person)) | _escalates_to(person))


def needing_a_look(person: Person) -> QuerySet[Approval]:
    """The shortfalls that the person is told of."""
    short = Approval.objects.filter(state=Approval.State.PENDING, shortfall__isnull=False)
    if person.has_role(Role.ADMIN):
        return short
    return short.filter(Q(requesters=person) | _escalates_to(person)).distinct()


def _escalates_to(person: Person) -> Q:
    groups = person.group_names if person.has_role(Role.REVIEWER) else ()
    return Q(escalation_group__in=groups, by_requester=False)


def in_words(approval: Approval, available: int) -> str:
    """Only the skill, the groups and counts, as not all who are told may read the request."""
    words = {"skill": title_of(approval.topic), "quorum": approval.quorum, "available": available}
    said = _("Too few reviewers for %(skill)s: %(quorum)d needed, %(available)d available.")
    groups = " / ".join(approval.groups)
    return joined(said % words, groups and _("Its reviewers are in %s.") % groups)


def _take_note(approval_id: str) -> None:
    approval, told = Approval.objects.get(pk=approval_id), Shortfall.objects.filter(pk=approval_id)
    if not is_short_of_voters(approval):
        if told.delete()[0] and approval.is_pending:
            trail_of(approval).record("approval.enough_voters", actor=SYSTEM)
    elif not told.exists():
        work = handler_of(approval).addressee(approval).work
        Shortfall.objects.create(approval=approval, work=work)
        _tell(approval)


def _tell(approval: Approval) -> None:
    facts = {"quorum": approval.quorum, "available": (available := voters_of(approval).available)}
    trail_of(approval).record("approval.short_of_voters", actor=SYSTEM, **facts)
    notice = replace(
        notice_of(approval, Occasion.SHORTFALL),
        summary=in_words(approval, available),
        asked_by="",
        groups=[*filter(None, [approval.group, approval.group and approval.escalation_group])],
        details={"topic": approval.topic, **facts},
        to=[*map(Recipient, _people_to_tell(approval))],
    )
    announce(notice)


def _people_to_tell(approval: Approval) -> set[Person]:
    people = Person.objects.select_related("absence")
    escalation = people.filter(
        roles__contains=[Role.REVIEWER], groups__name=approval.escalation_group
    )
    return {
        *people.filter(roles__contains=[Role.ADMIN]),
        *(it for it in escalation if not absence_of(it)),
        *approval.requesters.all(),
    }
