"""Who may decide an approval, and whose votes count."""

from dataclasses import dataclass

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.models import Person
from accounts.roles import Role
from approvals.models import Absence, Approval, Vote
from countersign.messages import gettext as _
from countersign.sql import Select, execute

IS_REQUESTER = """
    SELECT 1 FROM approvals_approval_requesters WHERE approval_id = $1 AND person_id = $2
"""


def is_requester(person: Person, approval: Approval) -> bool:
    if "requesters" in getattr(approval, "_prefetched_objects_cache", {}):
        return person in approval.requesters.all()
    return bool(execute(IS_REQUESTER, approval.id, person.id))


votes_on = Select(Vote, "WHERE approval_id = $1 ORDER BY it.id", related=["person"])


def reviewers() -> QuerySet[Person]:
    return Person.objects.filter(is_active=True, roles__contains=[Role.REVIEWER])


def is_reviewer(person: Person, groups: list[str]) -> bool:
    """Whether the person has the role and, if groups are named, is in one of them."""
    in_group = not groups or not person.group_names.isdisjoint(groups)
    return person.has_role(Role.REVIEWER) and in_group


def objection(person: Person, approval: Approval) -> str | None:
    """Why the person may not decide, or None if they may."""
    if approval.by_requester:
        confirms = person.is_active and is_requester(person, approval)
        return None if confirms else _("Only the person who asked can confirm this.")
    if is_requester(person, approval) and not settings.SOLO:
        return _("You asked for this or edited it, so someone else must decide.")
    if is_reviewer(person, approval.groups):
        return None
    if approval.groups:
        return _("Only reviewers in %s can decide this.") % " / ".join(approval.groups)
    return _("Only a reviewer can decide this.")


def valid_votes(approval: Approval) -> list[Vote]:
    """The votes in favour of exactly what is asked now, by people who may still cast one."""
    return [
        vote
        for vote in votes_on(approval.id)
        if vote.decision == Vote.Decision.APPROVE and vote.digest == approval.digest
        if not (vote.dropped or objection(vote.person, approval))
    ]


def absence_of(person: Person) -> Absence | None:
    """Their time away, if that is now. Being away changes who is told, and nobody's rights."""
    absence: Absence | None = getattr(person, "absence", None)
    return absence if absence and absence.is_current else None


@dataclass(frozen=True)
class Voters:
    """What has become of the reviewers whose work an approval is."""

    available: int  # they have voted, or are here to
    away: list[Absence]
    requesters: int  # they asked for it or edited it


def voters_of(approval: Approval) -> Voters:
    """`shortfalls.SHORT` is the query form of this."""
    people = reviewers()
    if approval.groups:
        people = people.filter(groups__name__in=approval.groups).distinct()
    everyone = list(people.select_related("absence"))
    barred = set() if settings.SOLO else set(approval.requesters.all())
    eligible = [it for it in everyone if it not in barred]
    if away := [absence for it in eligible if (absence := absence_of(it))]:
        voted = {it.person_id for it in votes_on(approval.id) if not it.dropped}
        away = [it for it in away if it.person_id not in voted]
    return Voters(len(eligible) - len(away), away, len(everyone) - len(eligible))


def is_short_of_voters(approval: Approval) -> bool:
    """Whether fewer people can vote than it needs, as after an edit in a small team."""
    if approval.by_requester or not approval.is_pending:
        return False
    return voters_of(approval).available < approval.quorum


def decidable_by(person: Person) -> QuerySet[Approval]:
    """The approvals, in any state, that this person may decide. The query form of `objection`."""
    return Approval.objects.filter(_decided_by(person))


def waiting_for(person: Person) -> QuerySet[Approval]:
    """The pending approvals on which the person may vote and has not."""
    return Approval.objects.filter(waits_for(person))


def waits_for(person: Person) -> Q:
    voted = Vote.objects.filter(approval=OuterRef("pk"), person=person, dropped=False)
    return Q(~Exists(voted), _decided_by(person), state=Approval.State.PENDING)


def visible_to(person: Person) -> QuerySet[Approval]:
    if person.has_role(Role.AUDITOR):
        return Approval.objects.all()
    return Approval.objects.filter(_asked_by(person) | _reviewed_by(person))


def _decided_by(person: Person) -> Q:
    others = Q() if settings.SOLO else ~_asked_by(person)
    confirmations = Q(by_requester=True) & _asked_by(person)
    return confirmations | (_reviewed_by(person) & others)


def _asked_by(person: Person) -> Q:
    asked = Approval.requesters.through.objects.filter(approval=OuterRef("pk"), person=person)
    return Q(Exists(asked))


def _reviewed_by(person: Person) -> Q:
    if not person.has_role(Role.REVIEWER):
        return Q(pk__in=[])
    groups = person.group_names
    in_group = Q(group__in=["", *groups]) | Q(escalated=True, escalation_group__in=groups)
    return Q(by_requester=False) & in_group
