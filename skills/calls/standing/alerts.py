"""Telling reviewers, once, that a standing approval is running out or has lapsed.

A sweep does all of it, so that no call pays for it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from accounts.models import Person
from accounts.roles import Role
from approvals.eligibility import is_reviewer
from approvals.models import Occasion
from approvals.notifications.outbox import Notice, announce
from audit.actors import SYSTEM
from countersign import jsontext
from countersign.messages import gettext as _
from countersign.messages import joined
from countersign.sweeps import each_unlocked
from skills.calls.models import StandingAlert
from skills.calls.standing.status import State, Status, may_renew, statuses_of, visible_to
from skills.catalog.definitions.parts import span
from skills.catalog.models import StandingApproval
from skills.catalog.releases.standing import groups_of

# Use can cross a line many times a day. It is told once in a window, and at most once in this.
QUIET = timedelta(days=1)
RECENTLY = timedelta(days=7)  # for which a lapse stays on Today

Told = dict[str, datetime]  # when, by the alert's topic


@dataclass(frozen=True)
class Alert:
    code: str
    message: str
    topic: str  # the code and the terms that it is about, so that new terms are told anew


def alerts_of(status: Status) -> list[Alert]:
    said = status.warnings
    if status.state != State.IN_FORCE and not status.is_only_on_trial:
        said = {str(status.state): status.reason} | said
    return [Alert(code, message, _topic(status, code)) for code, message in said.items()]


def sweep() -> None:
    if statuses := statuses_of(StandingApproval.objects.all()):
        told = _told_of(statuses)
        due = [it.row.id for it in statuses if any(_changes(it, told[it.row.id]))]
        if due:
            each_unlocked(StandingApproval.objects.filter(pk__in=due), _tell)


def needing_a_look(person: Person) -> list[Status]:
    """For their reviewers, and for authors, who can renew them."""
    if not person.has_role(Role.REVIEWER, Role.AUTHOR):
        return []
    theirs = [
        it
        for it in visible_to(person)
        if may_renew(person, it.row.skill) or is_reviewer(person, groups_of(it.row.skill.in_force))
        if alerts_of(it)
    ]
    told, now = _told_of(theirs), timezone.now()
    return [
        it
        for it in theirs
        if not it.has_lapsed or now - told[it.row.id].get(_topic(it, it.state), now) < RECENTLY
    ]


def _topic(status: Status, code: str) -> str:
    terms = status.terms
    if code in ("near_cap", State.USED_UP):
        caps = [terms.calls, terms.sum and terms.sum.at_most, terms.per]
        return f"cap {code} {jsontext.canonical(caps)}"
    return f"{code} {terms.until}" if code in ("ends_soon", State.ENDED) else str(code)


def _told_of(statuses: Iterable[Status]) -> dict[str, Told]:
    """By the standing approval's id."""
    told: dict[str, Told] = {it.row.id: {} for it in statuses}
    for alert in StandingAlert.objects.filter(standing__in=told):
        told[alert.standing_id][alert.topic] = alert.told_at
    return told


def _changes(status: Status, told: Told) -> tuple[list[Alert], list[str]]:
    """What is news, and the topics that are over and may be told again."""
    alerts = alerts_of(status)
    quiet_since = timezone.now() - max(span(status.terms.per), QUIET)
    over = [
        topic
        for topic in told.keys() - {it.topic for it in alerts}
        if not topic.startswith("cap ") or (told[topic] < quiet_since and not status.is_near_a_cap)
    ]
    # On its way down from a full cap, it is near it again.
    was_full = _topic(status, State.USED_UP) in told
    news = [it for it in alerts if it.topic not in told]
    return [it for it in news if not (it.code == "near_cap" and was_full)], over


def _tell(standing_id: str) -> None:
    [status] = statuses_of(StandingApproval.objects.filter(pk=standing_id))
    row, (news, over) = status.row, _changes(status, _told_of([status])[standing_id])
    StandingAlert.objects.filter(standing=row, topic__in=over).delete()
    if not news:
        return
    StandingAlert.objects.bulk_create(StandingAlert(standing=row, topic=it.topic) for it in news)
    skill, message = row.skill.in_force, joined(*(it.message for it in news))
    occasion = Occasion.LAPSED if status.has_lapsed else Occasion.RUNNING_OUT
    row.trail.record(occasion.value, actor=SYSTEM, message=message)
    subject = _("The standing approval %(name)s of %(skill)s:")
    notice = Notice(
        occasion,
        about=row.id,
        summary=joined(subject % {"name": row.name, "skill": skill.label}, message),
        asked_by="",
        groups=groups_of(skill),
        requesters=lambda: Q(pk__in=[]),
        details={"topic": skill.name, "standing": row.name, "reasons": [it.code for it in news]},
    )
    announce(notice)
