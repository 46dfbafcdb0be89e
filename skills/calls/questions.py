"""The question that a high-risk call puts to people, and the digest that binds their answer."""

from django.utils import timezone

from approvals.eligibility import standing_votes
from approvals.handlers import Question
from approvals.lifecycle import find_approval
from approvals.models import Approval
from audit.log import salted_digest
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls.decisions import Decision
from skills.calls.descriptions import label_of
from skills.calls.models import Call
from skills.catalog.definitions.parts import span
from skills.catalog.references import Destination


def question_for(call: Call, decision: Decision) -> Question:
    digest = digest_of(call, decision.destination)
    return Question(digest, call.summary, decision.quorum, _amounts(call))


def check_digest(call: Call, destination: Destination) -> None:
    call.approval = approval = find_approval(call.approval_id)
    if not approval or approval.state != Approval.State.APPROVED:
        raise Refused("forbidden", _("This call has not been approved."))
    if digest_of(call, destination) != approval.digest:
        message = _(
            "The digest does not match: the call or its address changed after it was asked."
        )
        raise Refused("forbidden", message)


def check_in_time(call: Call) -> None:
    """An approval is good for as long after the last vote as the call could wait for one."""
    approval, lasts = call.approval, call.definition.approval.expires_after
    assert approval
    assert approval.closed_at
    if timezone.now() > max(approval.closed_at + span(lasts), approval.expires_at):
        message = _("No worker took it up within %s of its approval, so it was not sent.")
        raise Refused("expired", message % lasts)


def check_votes(call: Call, quorum: int) -> None:
    assert call.approval
    if quorum > call.approval.quorum:
        raise Refused("forbidden", _("This call needs more approvers than when it was asked."))
    if len(standing_votes(call.approval)) < call.approval.quorum:
        raise Refused("forbidden", _("Too few of the people who approved this may still do so."))


def digest_of(call: Call, destination: Destination) -> str:
    bound = {
        "version": call.version_id,
        "arguments": call.arguments,
        "address": destination.address,
        "agent": call.agent_id,
        "requester": call.requester_id,
    }
    return salted_digest(call.salt, jsontext.canonical(bound))


def _amounts(call: Call) -> dict[str, jsontext.Number]:
    skill = call.definition
    return {
        label_of(name, skill.inputs[name]): value
        for name, value in call.mask.hide(call.arguments).items()
        if jsontext.is_number(value) and name not in skill.object_names
    }
