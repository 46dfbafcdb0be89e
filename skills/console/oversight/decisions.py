"""What decided a write, and how long people took: the dashboard's bars and Calls' filters."""

from datetime import timedelta

from django.db import models
from django.db.models import Case, Exists, F, OuterRef, Q, Value, When
from django.utils.translation import gettext_lazy as _

from approvals.models import Approval
from skills.calls.endings import Ending, ended
from skills.calls.models import State
from skills.workflows.models import Flow


class Decider(models.TextChoices):
    POLICY = "policy", _("Refused by policy")
    STANDING = "standing", _("Covered by a standing approval")
    PERSON = "person", _("Decided by a person")
    RISK = "risk", _("Sent at once, as their risk allows")
    GATE = "gate", _("Refused for other reasons")
    NOBODY = "nobody", _("Waiting, expired or withdrawn")


_TURNED_AWAY = ended(Ending.REFUSED, Ending.STOPPED)
# No backend answers a workflow, which spares most calls the look-up.
_IS_A_WORKFLOW = Q(http_status=None) & Exists(Flow.objects.filter(call=OuterRef("pk")))
# The first that fits decides. A read has none. Nor has a workflow that simply began: each of its
# writes is decided, and counted, as a call of its own.
DECIDER = Case(
    When(is_write=False, then=Value("")),
    When(Q(approval=None, standing=None) & _IS_A_WORKFLOW, then=Value("")),
    When(Q(code="rule_violated") & _TURNED_AWAY, then=Value(Decider.POLICY.value)),
    When(standing__isnull=False, then=Value(Decider.STANDING.value)),
    When(
        Q(state=State.WAITING) | ended(Ending.EXPIRED, Ending.WITHDRAWN),
        then=Value(Decider.NOBODY.value),
    ),
    When(approval__isnull=False, then=Value(Decider.PERSON.value)),
    When(_TURNED_AWAY, then=Value(Decider.GATE.value)),
    default=Value(Decider.RISK.value),
)


class Wait(models.TextChoices):
    MINUTE = "1m", _("Under a minute")
    TEN_MINUTES = "10m", _("1 to 10 minutes")
    HOUR = "1h", _("10 to 60 minutes")
    EIGHT_HOURS = "8h", _("1 to 8 hours")
    LONGER = "longer", _("Over 8 hours")


_BOUNDS = [timedelta(minutes=it) for it in (1, 10, 60, 8 * 60)]
WAS_VOTED_ON = Q(approval__state__in=(Approval.State.APPROVED, Approval.State.REJECTED))
TIME_TO_DECISION = F("approval__closed_at") - F("approval__created_at")


def waited(wait: Wait) -> Q:
    """Of the calls that were voted on, those whose decision took this long."""
    at, opened = list(Wait).index(wait), F("approval__created_at")
    at_least = Q(approval__closed_at__gte=opened + _BOUNDS[at - 1]) if at else Q()
    under = Q(approval__closed_at__lt=opened + _BOUNDS[at]) if wait != Wait.LONGER else Q()
    return at_least & under
