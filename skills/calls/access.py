"""Who may see a call, and who may act on it afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.models import Key, Person, without_access
from accounts.roles import Role
from approvals.eligibility import is_requester, is_reviewer
from audit.actors import Actor
from countersign.errors import Refused
from skills.calls.models import Call, CarriedOver, Entrance, Mode, Review, State
from skills.catalog.definitions.setup import ANYONE
from skills.catalog.grants import agent_of, may_act_for
from skills.catalog.models import Agent

# The gate reads these with no grant, so neither the agent nor the requester gets their replies.
LIVE_FACTS = Q(entrance=Entrance.FACT, mode=Mode.LIVE)


def still_acts_for(agent: Agent, person: Person, *work: str) -> bool:
    """Whether work that an agent's key began for the person may go on. `work` holds its ids."""
    if agent.definition.acts_for or agent.only_for:
        return may_act_for(agent, person)
    return CarriedOver.objects.filter(pk__in=work).exists()


def visible_to(person: Person) -> QuerySet[Call]:
    calls: QuerySet[Call] = Call.objects.select_related("agent", "requester", "version")
    if person.has_role(Role.AUDITOR):
        return calls
    return calls.filter((Q(requester=person) & ~LIVE_FACTS) | _reviewed_by(person))


def visible_with(key: Key) -> QuerySet[Call]:
    """An agent's key sees the calls that it made, and its agent's others within its scope.

    A connected client sees its agent's calls for its own person.
    """
    if key.person:
        return visible_to(key.person)
    calls: QuerySet[Call] = Call.objects.select_related("version").filter(
        ~LIVE_FACTS, agent_id=key.agent_id
    )
    if key.requester_id:
        return calls.filter(requester=key.requester_id)
    if ANYONE not in (groups := agent_of(key).definition.acts_for):
        # Hide the calls that other people made through this agent, in the console or a client.
        members = Person.objects.filter(groups__name__in=groups)
        by_its_keys = Q(key__agent_id=key.agent_id, key__requester=None)
        calls = calls.filter(by_its_keys | Q(requester=None) | Q(requester__in=members))
    covered = Q(skill_name__in=key.skills) if key.skills else Q()
    if key.reads_only:
        covered &= Q(is_write=False)
    return calls.filter(Q(key=key) | covered) if covered else calls


def unknown_for(person: Person) -> QuerySet[Call]:
    """The unknown outcomes that are the person's to settle."""
    calls = visible_to(person).filter(_reviewed_by(person), state=State.UNKNOWN)
    if settings.SOLO:
        return calls
    return calls.exclude(requester=person).exclude(approval__requesters=person)


def to_keep_or_undo(person: Person) -> QuerySet[Call]:
    """The medium-risk changes for the person to keep or undo: their own and, for a reviewer, those
    with no requester, or whose requester has left."""
    nobodys = Q(requester=None) | Q(requester__in=without_access())
    theirs = Q(requester=person) | (nobodys & _reviewed_by(person))
    return visible_to(person).filter(theirs, review=Review.OPEN)


def may_settle(person: Person, call: Call) -> bool:
    return reviews(person, call) and (settings.SOLO or not asked_for(person, call))


def asked_for(person: Person, call: Call) -> bool:
    """Whether the person requested the call or edited it."""
    return is_requester(person, call.approval) if call.approval else call.requester_id == person.id


def may_undo(person: Person, call: Call) -> bool:
    return call.is_live and (call.requester_id == person.id or reviews(person, call))


@contextmanager
def logging_refusals(call: Call, request: str, *, actor: Actor) -> Iterator[None]:
    """Log a refusal to act on a call, once whatever was begun has been rolled back."""
    try:
        yield
    except Refused as refusal:
        with transaction.atomic():
            facts = {"request": request, "code": refusal.code, "message": refusal.message}
            call.trail.record("call.request_refused", actor=actor, **facts)
        raise


def reviews(person: Person, call: Call) -> bool:
    if call.approval:
        return is_reviewer(person, call.approval.groups)
    return is_reviewer(person, [call.reviewers] if call.reviewers else [])


def _reviewed_by(person: Person) -> Q:
    if not person.has_role(Role.REVIEWER):
        return Q(pk__in=[])
    groups = person.group_names
    escalated = Q(approval__escalated=True, approval__escalation_group__in=groups)
    was_approved = Q(approval__isnull=False) | Q(standing__isnull=False)
    needs_people = (Q(is_write=True) | was_approved) & ~Q(state=State.REFUSED)
    return Q(mode=Mode.LIVE) & needs_people & (Q(reviewers__in=["", *groups]) | escalated)
