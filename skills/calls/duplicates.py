"""Recognising a request that was made before: by its key, or because it is the same write."""

from collections.abc import Callable

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from audit.errors import Refused
from audit.locks import lock
from audit.prepared import prepared
from skills.calls.fingerprints import erased_key, fingerprint_in_format_1
from skills.calls.models import UNSETTLED, Call, Entrance, IdempotencyKey, State
from skills.calls.proposals import Proposal
from skills.calls.undos import check_is_the_only_undo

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


def _twin(call: Call) -> Call | None:
    if not call.is_write:
        return None
    # Held until commit, so two identical writes cannot both find that they are alone.
    lock(f"write:{call.fingerprint}")
    in_format_1 = fingerprint_in_format_1([call.skill_name, call.arguments])
    found = _unsettled(call.fingerprint, in_format_1, call.pk)
    return min(found, key=lambda twin: twin.state != State.UNKNOWN, default=None)


@prepared
def _unsettled(fingerprint: str, in_format_1: str, other_than: str) -> QuerySet[Call]:
    writes: QuerySet[Call] = Call.objects.filter(is_write=True, state__in=UNSETTLED)
    same = Q(fingerprint=fingerprint) | Q(fingerprint=in_format_1)
    return writes.filter(same).exclude(pk=other_than)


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
