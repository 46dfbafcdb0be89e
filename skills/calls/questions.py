"""The question that a high-risk call puts to people, and the digest that binds their answer."""

import secrets
from datetime import datetime

from django.utils import timezone

from approvals.eligibility import valid_votes
from approvals.handlers import Question
from approvals.lifecycle import find_approval, open_approval
from approvals.models import Approval
from audit.actors import SYSTEM, Actor
from audit.log import salted_digest
from countersign import jsontext
from countersign.errors import Refused
from countersign.ids import new_id
from countersign.messages import gettext as _
from skills.calls.decisions import Decision
from skills.calls.descriptions import label_of
from skills.calls.models import Call, State
from skills.catalog.definitions.parts import span
from skills.catalog.references import Destination
from skills.catalog.releases.standing import Given


def question_for(call: Call, decision: Decision) -> Question:
    digest = digest_of(call, decision.destination)
    return Question(digest, call.summary, decision.quorum, _amounts(call))


def set_waiting(call: Call) -> None:
    """The caller stores the call, and then calls `ask`."""
    call.state, call.approval_id, call.salt = State.WAITING, new_id("appr"), secrets.token_hex(16)
    call.standing_id = None
    if call.policy:
        call.policy.pop("standing", None)


def ask(call: Call, decision: Decision, *, actor: Actor) -> None:
    assert decision.terms
    open_approval(
        str(call.approval_id),
        question_for(call, decision),
        decision.terms,
        kind="call",
        topic=call.skill_name,
        requester=call.requester,
        trail=call.trail,
        actor=actor,
    )


def cover(call: Call, decision: Decision, given: Given) -> None:
    """Bind a standing approval to the call. The caller stores it, and then calls `record_cover`."""
    call.standing_id, call.salt = given.id, secrets.token_hex(16)
    digest = digest_of(call, decision.destination)
    call.policy["standing"] = {
        "name": decision.cover.name,
        "given_by": given.names,
        "was_reviewed": bool(given.people),  # as a reviewer too may be named operator
        "digest": digest,
    }


def record_cover(call: Call) -> None:
    said = call.policy["standing"]
    facts = {"standing": said["name"], "given_by": said["given_by"], "digest": said["digest"]}
    call.trail.record("call.covered", actor=SYSTEM, **facts)


def check_digest(call: Call, destination: Destination) -> None:
    if call.standing_id:
        digest = call.policy["standing"]["digest"]
    else:
        call.approval = approval = find_approval(call.approval_id)
        if not approval or approval.state != Approval.State.APPROVED:
            raise Refused("forbidden", _("This call has not been approved."))
        digest = approval.digest
    if digest_of(call, destination) != digest:
        message = _(
            "The digest does not match: the call or its address changed after it was asked."
        )
        raise Refused("forbidden", message)


def last_moment_of(call: Call) -> datetime:
    """An approval is good for as long after the last vote as the call could wait for one."""
    approval, lasts = call.approval, span(call.definition.approval.expires_after)
    if approval and approval.closed_at:
        return max(approval.closed_at + lasts, approval.expires_at)
    return call.created_at + lasts  # a standing approval covers it, or it needs none


def check_in_time(call: Call) -> None:
    if timezone.now() > last_moment_of(call):
        message = _("No worker took it up within %s of its approval, so it was not sent.")
        raise Refused("expired", message % call.definition.approval.expires_after)


def needs_more_people(call: Call, decision: Decision) -> bool:
    """Whether those who let a queued call go, at once or in advance, are no longer enough."""
    return decision.quorum > call.approval.quorum if call.approval else bool(decision.terms)


def check_votes(call: Call, decision: Decision) -> None:
    if not call.approval:
        if decision.terms:
            raise Refused("forbidden", _("Its standing approval no longer covers this call."))
        return
    if needs_more_people(call, decision):
        raise Refused("forbidden", _("This call needs more approvers than when it was asked."))
    if len(valid_votes(call.approval)) < call.approval.quorum:
        raise Refused("forbidden", _("Too few of the people who approved this may still do so."))


def digest_of(call: Call, destination: Destination) -> str:
    bound: dict[str, object] = {
        "version": call.version_id,
        "arguments": call.arguments,
        "address": destination.address,
        "agent": call.agent_id,
        "requester": call.requester_id,
    }
    if destination.connection and (headers := destination.connection.definition.headers):
        bound["headers"] = headers  # one may name a tenant, and so be part of the address
    return salted_digest(call.salt, jsontext.canonical(bound))


def _amounts(call: Call) -> dict[str, jsontext.Number]:
    skill = call.definition
    return {
        label_of(name, skill.inputs[name]): value
        for name, value in call.mask.hide(call.arguments).items()
        if jsontext.is_number(value) and name not in skill.object_names
    }
