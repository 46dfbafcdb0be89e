"""Sending a reviewer away."""

from datetime import timedelta

from django.utils import timezone

from approvals.absences import set_away
from audit.actors import OPERATOR


def days(count):
    return timezone.now() + timedelta(days=count)


def away(caller, stand_in=None, **period):
    period = {"starts_at": None, "ends_at": days(7)} | period
    set_away(caller.holder, stand_in=stand_in and stand_in.holder, actor=OPERATOR, **period)
