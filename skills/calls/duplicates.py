"""What the gate compares a call with: earlier keys, identical writes, and its rate limit."""

import math
from collections.abc import Callable

from django.utils import timezone

from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.sql import Select
from skills.calls.changes import check_is_the_only_undo
from skills.calls.models import UNSETTLED, Call, Entrance, IdempotencyKey, Mode, State
from skills.calls.proposals import Proposal, erased_key, fingerprint_in_format_1
from skills.catalog.definitions.parts import span

# Each refuses a call that would repeat one which has ended. Higher layers add to this.
GUARDS: list[Callable[[Call], None]] = [check_is_the_only_undo]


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


def same_write(call: Call) -> Call | None:
    """The identical write that the same caller has under way. Anyone else's holds this one."""
    twin = _twin(call)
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
        return twin
    raise _held_by(twin)


def check_alone(call: Call) -> None:
    """Refuse if any identical write is unsettled."""
    if twin := _twin(call):
        raise _held_by(twin)


def write_lock_name(call: Call) -> str:
    """The lock that identical writes share. Empty for a read."""
    return f"write:{call.fingerprint}" if call.is_write else ""


def _twin(call: Call) -> Call | None:
    if not call.is_write:
        return None
    # Held until commit, so two identical writes cannot both find that they are alone.
    lock(write_lock_name(call))
    in_format_1 = fingerprint_in_format_1([call.skill_name, call.arguments])
    found = _unsettled(call.fingerprint, in_format_1, call.pk)
    return min(found, key=lambda twin: twin.state != State.UNKNOWN, default=None)


_unsettled = Select(
    Call,
    f"""WHERE is_write AND state IN {tuple(it.value for it in UNSETTLED)}
        AND fingerprint IN ($1, $2) AND id <> $3""",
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
    return owner.id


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
