"""Spot checks: a reviewer looks, afterwards, at a random share of what a standing approval sent."""

import secrets
from decimal import Decimal

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Person
from accounts.roles import Role
from approvals.models import Occasion
from approvals.notifications.outbox import withdraw_notices
from audit.erasure import BATCH
from audit.models import Erasure
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english
from skills.calls.access import logging_refusals
from skills.calls.models import Call, SpotCheck, locked_call
from skills.calls.outcomes import announce_call
from skills.calls.totals import was_done

LOTS = 10**9


def draw(call: Call) -> None:
    """A listener for outcomes. The draw comes after the call, so no caller can foresee it."""
    if not (call.standing_id and call.policy and call.is_settled):
        return
    share = call.definition.standing[call.policy["standing"]["name"]].spot_check
    if Decimal(secrets.randbelow(LOTS)) / LOTS < share and was_done(call):
        _check, is_new = SpotCheck.objects.get_or_create(call=call, standing_id=call.standing_id)
        if is_new:
            announce_call(call, Occasion.SPOT_CHECK)


def markable_by(person: Person) -> QuerySet[SpotCheck]:
    """In any state. Nobody checks their own call, even in solo mode."""
    if not person.has_role(Role.REVIEWER):
        return SpotCheck.objects.filter(pk__in=[])
    theirs = SpotCheck.objects.filter(call__reviewers__in=["", *person.group_names])
    return theirs.exclude(call__requester=person)


def waiting_for(person: Person) -> QuerySet[SpotCheck]:
    return markable_by(person).filter(verdict="")


@in_english()
def mark(call: Call, verdict: str, *, comment: str, person: Person) -> None:
    """The first verdict stands. Giving the same one again changes nothing."""
    with logging_refusals(call, "spot_check", actor=person.actor), transaction.atomic():
        call = locked_call(call.id)
        if not (check := markable_by(person).filter(call=call).first()):
            message = _("Only one of its reviewers, who did not ask for it, can check this call.")
            raise Refused("forbidden", message)
        if (check.verdict, check.person_id) == (verdict, person.id):
            return
        if check.verdict:
            raise Refused("conflict", _("%s has checked this call already.") % check.person)
        check.verdict, check.comment = verdict, comment
        check.person, check.marked_at = person, timezone.now()
        check.save()
        withdraw_notices(call.id)
        facts = {"verdict": verdict, "comment": comment, "wrong": verdict == check.Verdict.WRONG}
        call.trail.record("call.spot_checked", actor=person.actor, **facts)


@in_english()
def reason_to_revoke(check: SpotCheck) -> str:
    """It does not repeat the comment, which stays with the call, where an erasure finds it."""
    return _("After a spot check of the call %s.") % check.call_id


def erase_spot_checks(erasure: Erasure) -> int:
    """An erased call leaves nothing to check. A comment goes with its call, or with its writer."""
    if dropped := SpotCheck.objects.filter(verdict="", call__is_erased=True).delete()[0]:
        return dropped
    covered = erasure.covers("marked_at", "call")
    if erasure.person_id:
        covered &= Q(person=erasure.person_id)
    comments = SpotCheck.objects.filter(covered | Q(call__is_erased=True)).exclude(comment="")
    return SpotCheck.objects.filter(pk__in=comments.values("pk")[:BATCH]).update(comment="")
