"""A reviewer's time away: setting it, and handing over what waits when it begins and ends.

While it lasts, `outbox.passed_on` sends each new notice to the stand-in.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Person
from accounts.people import lock_people
from approvals.eligibility import reviewers, waiting_for
from approvals.models import Absence, Approval, Occasion
from approvals.notifications.outbox import Recipient, announce, notice_of, passed_on
from audit.actors import SYSTEM, Actor
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.sweeps import each_unlocked

LONGEST = timedelta(days=366)
MOST_HANDED_OVER = 100  # those that expire first. The queue has them all.


def present_and_planned() -> QuerySet[Absence]:
    absences = Absence.objects.filter(person__in=reviewers(), ends_at__gt=timezone.now())
    return absences.select_related("person", "stand_in").order_by("starts_at")


@transaction.atomic
def set_away(
    person: Person,
    *,
    starts_at: datetime | None,
    ends_at: datetime,
    stand_in: Person | None,
    actor: Actor,
) -> None:
    """Replace the person's period. With no start, or one that has passed, they are away now."""
    lock_people()
    now, earlier = timezone.now(), _locked(person.id)
    if not (starts_at and starts_at > now):
        starts_at = earlier.starts_at if earlier and earlier.is_current else now
    if ends_at <= max(starts_at, now):
        raise Refused("invalid_period", _("The end must be in the future, and after the start."))
    if ends_at > now + LONGEST:
        raise Refused("invalid_period", _("The end must be within a year from now."))
    if not reviewers().filter(pk=person.pk).exists():
        raise Refused("conflict", _("Only an active reviewer can be away."))
    if stand_in and not reviewers().exclude(pk=person.pk).filter(pk=stand_in.pk).exists():
        raise Refused("invalid", _("The stand-in must be another active reviewer."))
    absence = Absence(person=person, stand_in=stand_in, starts_at=starts_at, ends_at=ends_at)
    if earlier and earlier.is_handed_over:
        absence.is_handed_over = (earlier.starts_at, earlier.stand_in) == (starts_at, stand_in)
    absence.save()
    person.trail.record(
        "person.away_set",
        actor=actor,
        starts_at=starts_at.isoformat(),
        until=ends_at.isoformat(),
        stand_in=stand_in.username if stand_in else "",
    )
    if earlier and earlier.is_handed_over and not absence.is_current:
        _hand_back(earlier)
    _follow_the_clock(person.id)


@transaction.atomic
def end_away(person: Person, *, actor: Actor) -> None:
    """Come back early, or call off a period that has not begun."""
    lock_people()
    if absence := _locked(person.id):
        _end(absence, actor)


def sweep() -> None:
    now = timezone.now()
    due = Absence.objects.filter(Q(ends_at__lte=now) | Q(starts_at__lte=now, is_handed_over=False))
    each_unlocked(due, _follow_the_clock)


def _follow_the_clock(person_id: str) -> None:
    absence = Absence.objects.get(pk=person_id)
    if absence.ends_at <= timezone.now():
        _end(absence, SYSTEM)
    elif absence.is_current and not absence.is_handed_over:
        _hand_over(absence)


def _hand_over(absence: Absence) -> None:
    absence.is_handed_over = True
    absence.save(update_fields=["is_handed_over"])
    person, count = absence.person, 0
    for approval in _most_urgent(waiting_for(person)):
        notice = notice_of(approval, Occasion.HANDED_OVER)
        if to := [it for it in passed_on(notice, [person]) if it.on_behalf_of]:
            announce(replace(notice, to=to))
            count += 1
    person.trail.record("person.away", actor=SYSTEM, handed_over=count)


def _end(absence: Absence, actor: Actor) -> None:
    has_begun = absence.starts_at <= timezone.now()
    Absence.objects.filter(pk=absence.pk).delete()
    absence.person.trail.record(
        "person.back" if has_begun else "person.away_cancelled", actor=actor
    )
    if has_begun:
        _hand_back(absence)


def _hand_back(absence: Absence) -> None:
    """Tell them of what came up while they were away, and still waits."""
    meanwhile = Q(created_at__gte=absence.starts_at) | Q(escalated=True)
    for approval in _most_urgent(waiting_for(absence.person).filter(meanwhile)):
        notice = notice_of(approval, Occasion.HANDED_OVER)
        announce(replace(notice, to=[Recipient(absence.person)]))


def _most_urgent(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """A person's own confirmations never left them, so are neither handed over nor back."""
    return approvals.filter(by_requester=False).order_by("expires_at")[:MOST_HANDED_OVER]


def _locked(person_id: str) -> Absence | None:
    return Absence.objects.select_for_update().filter(pk=person_id).first()
