"""Which calls count, and how each really ended: the one definition behind every figure and list.

A call's `state` says `failed` for anything that was accepted and not done, whether a person said
no or the backend did. Each rule below is written twice, for a row and for a query, side by side.
"""

from collections.abc import Callable
from typing import NamedTuple

from django.db import models
from django.db.models import Case, Q, QuerySet, Value, When
from django.utils.translation import gettext_lazy as _

from approvals.cards import Tone
from skills.calls.models import LOOKUPS, UNDER_WAY, Call, Mode, Review, State


class Ending(models.TextChoices):
    SUCCEEDED = "succeeded", _("Succeeded")
    UNDONE = "undone", _("Undone")
    FAILED = "failed", _("Failed")  # at its backend, or on the way there
    UNKNOWN = "unknown", _("Outcome unknown")
    STOPPED = "stopped", _("Stopped before sending")  # accepted, and then failed a later check
    REFUSED = "refused", _("Refused")  # by the gate, as it arrived
    REJECTED = "rejected", _("Rejected")
    EXPIRED = "expired", _("Expired")
    WITHDRAWN = "withdrawn", _("Withdrawn")
    UNDER_WAY = "under_way", _("Under way")
    TRIED = "tried", _("Tried, not sent")  # never a call that counts

    @property
    def tone(self) -> Tone:
        return _TONES.get(self, "plain")


_TONES: dict[Ending, Tone] = {
    Ending.SUCCEEDED: "good",
    Ending.FAILED: "bad",
    Ending.UNKNOWN: "warn",
    Ending.REFUSED: "bad",
    Ending.UNDER_WAY: "wait",
}
LIVE_ENDINGS = [it for it in Ending if it != Ending.TRIED]
# Only these say anything about a skill or its backend.
WORKED = (Ending.SUCCEEDED, Ending.UNDONE)
WENT_WRONG = (Ending.FAILED, Ending.UNKNOWN)
SENT = (*WORKED, *WENT_WRONG)
# Their state is `failed`, but they are no failures.
UNSENT = (Ending.STOPPED, Ending.REJECTED, Ending.EXPIRED, Ending.WITHDRAWN)

# Live, and not a fact, a preview or a check, which Countersign reads for itself.
COUNTS = Q(mode=Mode.LIVE) & ~Q(entrance__in=LOOKUPS)


def counts(call: Call) -> bool:
    return call.is_live and call.entrance not in LOOKUPS


def counted() -> QuerySet[Call]:
    calls: QuerySet[Call] = Call.objects.filter(COUNTS)
    return calls


# The columns that `ending_of` reads, for `only()`.
COLUMNS = ("state", "code", "review", "lease", "lease_until", "http_status")

_UNAPPROVED = {
    "rejected": Ending.REJECTED,
    "expired": Ending.EXPIRED,
    "cancelled": Ending.WITHDRAWN,
}
# A sender checks once more before a write leaves.
_LAST_CHECKS = ("forbidden", "paused", "held", "invalid_arguments", "rule_violated", "rate_limited")
_REFUSALS = (*_LAST_CHECKS, "unknown_skill", "busy", "fact_unavailable")

# A backend may declare an error of its own with any of these codes, so a code counts only if no
# sender held the call. None holds a workflow, which ends with the code of the step that stopped it.
_UNHELD = Q(lease=0) | Q(lease_until=None)
_STOPPED = Q(lease=0) | Q(_UNHELD, code__in=_REFUSALS) | Q(http_status=None, code__in=_LAST_CHECKS)


def _is_unheld(call: Call) -> bool:
    return call.lease == 0 or call.lease_until is None


def _is_stopped(call: Call) -> bool:
    return (
        call.lease == 0
        or (_is_unheld(call) and call.code in _REFUSALS)
        or (call.http_status is None and call.code in _LAST_CHECKS)
    )


class _Rule(NamedTuple):
    ending: Ending
    states: tuple[State, ...]
    rows: Q = Q()
    holds: Callable[[Call], bool] = lambda call: True


def _unapproved(code: str) -> _Rule:
    return _Rule(
        _UNAPPROVED[code],
        (State.FAILED,),
        Q(_UNHELD, code=code),
        lambda call: _is_unheld(call) and call.code == code,
    )


# The first that fits decides.
_RULES = [
    _Rule(
        Ending.UNDONE,
        (State.SUCCEEDED,),
        Q(review=Review.UNDONE),
        lambda call: call.review == Review.UNDONE,
    ),
    _Rule(Ending.SUCCEEDED, (State.SUCCEEDED,)),
    *map(_unapproved, _UNAPPROVED),
    _Rule(Ending.STOPPED, (State.FAILED,), _STOPPED, _is_stopped),
    _Rule(Ending.FAILED, (State.FAILED,)),
    _Rule(Ending.UNKNOWN, (State.UNKNOWN,)),
    _Rule(Ending.REFUSED, (State.REFUSED,)),
    _Rule(Ending.UNDER_WAY, UNDER_WAY),
    _Rule(Ending.TRIED, (State.TRIED,)),
]


def ending_of(call: Call) -> Ending:
    return next(it.ending for it in _RULES if call.state in it.states and it.holds(call))


def ended(*endings: Ending) -> Q:
    """The calls with any of these endings, for `filter()` or an aggregate's `filter`."""
    found = Q(pk__in=[])
    for at, rule in enumerate(_RULES):
        if rule.ending in endings:
            rows = Q(rule.rows, state__in=rule.states) if rule.rows else Q(state__in=rule.states)
            for earlier in _RULES[:at]:
                if earlier.states == rule.states and earlier.ending not in endings:
                    rows &= ~earlier.rows
            found |= rows
    return found


# A call's ending as a column, for `annotate()`.
ENDING = Case(
    *(When(Q(state__in=it.states) & it.rows, then=Value(it.ending.value)) for it in _RULES),
    output_field=models.TextField(),
)
