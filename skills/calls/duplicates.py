"""What the gate compares a call with: earlier keys, identical writes, and its rate limit."""

import math
from collections.abc import Callable
from datetime import datetime

from django.utils import timezone

from countersign.errors import Refused, TooSoon
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.sql import Select
from skills.calls.changes import check_is_the_only_undo
from skills.calls.models import UNSETTLED, Call, Entrance, IdempotencyKey, Mode, State
from skills.calls.proposals import Proposal, erased_key, fingerprint_in_format_1
from skills.calls.repeats import KEPT_FOR
from skills.catalog import budgets
from skills.catalog.definitions.parts import span

# Each refuses a call that would repeat one which has ended. Higher layers add to this.
GUARDS: list[Callable[[Call], None]] = [check_is_the_only_undo]


class Stranded(Exception):
    """The caller's identical call can never be sent, since the key that asked for it has ended.

    It must be cancelled outside the gate's transaction, whose locks come after an approval's.
    """

    def __init__(self, call_id: str) -> None:
        self.call_id = call_id


def used_key(proposal: Proposal) -> IdempotencyKey | None:
    if not proposal.idempotency_key:
        return None
    owner, key = _owner(proposal), proposal.idempotency_key
    lock(f"idempotency:{owner}:{key}")
    keys = IdempotencyKey.objects.select_related("call").filter(owner=owner)
    return keys.filter(key__in=[key, erased_key(owner, key)]).first()


def use_key(proposal: Proposal, call: Call) -> None:
    if proposal.idempotency_key:
        IdempotencyKey.objects.create(
            owner=_owner(proposal),
            key=proposal.idempotency_key,
            request_hash=proposal.request_hash,
            call=call,
        )


def needs_comparing(call: Call) -> bool:
    """Whether the checks below take locks for it, and so need a transaction."""
    skill = call.definition
    return bool(call.is_write or call.parent_id or skill.risk != "low" or skill.rate_limit)


def same_request(call: Call, *, is_keyed: bool) -> Call | None:
    """The identical call that the same caller has under way, or whose result it never collected.

    Anyone else's unsettled write holds this one. A new Idempotency-Key asks for a new result.
    """
    twin = _twin(call, or_ended_since=None if is_keyed else timezone.now() - KEPT_FOR)
    if twin and twin.is_settled:
        return twin
    if not twin:
        # Only now, so that a twin which ends at this moment is seen by one check or the other.
        for guard in GUARDS:
            guard(call)
        return None
    same_caller = (twin.agent_id, twin.requester_id) == (call.agent_id, call.requester_id)
    # An undo needs a call of its own, or what it undoes would never learn how it ended.
    # So does a step, as its workflow may withdraw it or undo it.
    needs_its_own = call.entrance in (Entrance.UNDO, Entrance.STEP)
    may_share = not needs_its_own and twin.entrance != Entrance.STEP
    if same_caller and twin.state != State.UNKNOWN and may_share:
        if call.is_from_outside and twin.key_id != call.key_id and _is_stranded(twin):
            raise Stranded(twin.id)
        return twin
    raise _held_by(twin)


def _is_stranded(call: Call) -> bool:
    if not call.is_from_outside or call.was_taken_up or not call.key:
        return False
    return bool(call.key.revoked_at) or call.key.has_expired


def check_alone(call: Call) -> None:
    """Refuse if any identical write is unsettled."""
    if call.is_write and (twin := _first(_alike(call, "", None))):
        raise _held_by(twin)


def write_lock_name(call: Call) -> str:
    """The lock that identical writes share. Empty for a read."""
    return f"write:{call.fingerprint}" if call.is_write else ""


def _twin(call: Call, *, or_ended_since: datetime | None) -> Call | None:
    if not (call.is_write or call.uncollected):
        return None
    return _first(_alike(call, call.uncollected, or_ended_since))


def _alike(call: Call, as_asked: str, ended_since: datetime | None) -> list[Call]:
    # Held until commit, so two identical calls cannot both find that they are alone.
    lock(write_lock_name(call) or f"read:{as_asked}")
    in_format_1 = fingerprint_in_format_1([call.skill_name, call.arguments])
    written = (call.fingerprint, in_format_1) if call.is_write else (None, None)
    return _found(*written, call.pk, as_asked, call.agent_id, call.requester_id, ended_since)


def _first(found: list[Call]) -> Call | None:
    """An unknown outcome comes before all else, and then the newest that is under way."""
    return max(
        found,
        key=lambda it: (it.state == State.UNKNOWN, not it.is_settled, it.created_at),
        default=None,
    )


# One statement, so that a call which ends at this moment is found one way or the other. A
# reviewer's edit changes a call's fingerprint, and leaves `uncollected` as it was asked.
IS_UNSETTLED = f"state IN {tuple(it.value for it in UNSETTLED)}"
_found = Select(
    Call,
    f"""WHERE id <> $3 AND (
        is_write AND {IS_UNSETTLED} AND fingerprint IN ($1, $2)
        OR uncollected = $4 AND uncollected > '' AND agent_id = $5
            AND requester_id IS NOT DISTINCT FROM $6 AND ({IS_UNSETTLED} OR finished_at > $7)
    )""",
)


def _held_by(twin: Call) -> Refused:
    if twin.state == State.UNKNOWN:
        message = _("An identical call (%s) may have happened. A reviewer must settle it first.")
    else:
        message = _("An identical call (%s) is already waiting or being sent.")
    return Refused("held", message % twin.id)


def _owner(proposal: Proposal) -> str:
    owner = proposal.parent or proposal.agent
    assert owner
    if not proposal.parent and proposal.key and proposal.key.requester_id:
        return f"{owner.id}/{proposal.key.requester_id}"  # one person must not use up another's
    return owner.id


def check_rate(call: Call) -> None:
    if call.definition.action.prompt:
        budgets.refuse_if_used_up(budgets.usage_of(call.agent))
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
        raise TooSoon("rate_limited", message % words, seconds=wait)
