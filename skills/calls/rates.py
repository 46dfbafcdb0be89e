"""Rate limits, counted in the database so that they hold across processes."""

import math

from django.utils import timezone
from django.utils.translation import gettext as _

from audit.errors import Refused
from audit.locks import lock
from skills.calls.models import Call, Mode, State
from skills.catalog.definitions.parts import span


def check_rate(call: Call) -> None:
    if not (limit := call.definition.rate_limit):
        return
    # Held until this call is committed, so the next one counts it.
    lock(f"rate:{call.skill_id}")
    start = timezone.now() - span(limit.per)
    recent = Call.objects.filter(skill=call.skill, mode=Mode.LIVE, created_at__gt=start)
    accepted = recent.exclude(state=State.REFUSED)
    newest_first = accepted.order_by("-created_at").values_list("created_at", flat=True)
    for first_to_leave in newest_first[limit.calls - 1 : limit.calls]:
        wait = math.ceil((first_to_leave - start).total_seconds())
        message = _("%(skill)s allows %(calls)d calls in %(per)s. Try again in %(wait)d seconds.")
        words = {"skill": call.skill_name, "calls": limit.calls, "per": limit.per, "wait": wait}
        raise Refused("rate_limited", message % words)
