"""The question that a high-risk call puts to people, and the digest that binds their answer."""

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.eligibility import standing_votes
from approvals.handlers import Question
from approvals.lifecycle import Terms, find_approval
from approvals.models import Approval
from audit.log import salted_digest
from countersign import jsontext
from countersign.errors import Refused
from skills import expressions
from skills.calls.checks import newer_terms, rule_names
from skills.calls.descriptions import label_of
from skills.calls.models import Call
from skills.catalog.definitions.parts import span
from skills.catalog.definitions.skill import ApprovalTerms, SkillDefinition
from skills.catalog.references import Destination


def needs_approval(call: Call) -> bool:
    """A stored version below high risk may ask for votes too, and then it gets them."""
    skill = call.definition
    asks_requester = skill.approval.by == "requester" and not skill.confirm_steps
    return skill.risk == "high" or asks_requester or _quorum(call) > 1


def question_for(call: Call, destination: Destination) -> Question:
    return Question(digest_of(call, destination), call.summary, _quorum(call), _amounts(call))


def terms_for(call: Call, terms: ApprovalTerms | None = None) -> Terms:
    terms = terms or call.definition.approval
    if terms.by == "requester" and not call.requester:
        message = _("%s is confirmed by the person it is for, so name them in on_behalf_of.")
        raise Refused("forbidden", message % call.skill_name)
    expires_after = span(terms.expires_after)
    return Terms(
        expires_after=expires_after,
        remind_after=span(terms.remind_after) if terms.remind_after else expires_after / 2,
        group=terms.reviewers,
        by_requester=terms.by == "requester",
        escalation_group=terms.escalate.to if terms.escalate else "",
        escalate_after=span(terms.escalate.after) if terms.escalate else None,
    )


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


def check_votes(call: Call) -> None:
    assert call.approval
    if _quorum(call) > call.approval.quorum:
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


def _quorum(call: Call) -> int:
    return max(_quorum_under(it, call) for it in (call.definition, newer_terms(call)) if it)


def _quorum_under(skill: SkillDefinition, call: Call) -> int:
    terms = skill.approval
    names = rule_names(call, skill) if terms.tiers else {}
    try:
        matching = [tier.quorum for tier in terms.tiers if expressions.holds(tier.when, names)]
    except expressions.ExpressionError as error:
        message = _("The number of approvers could not be worked out, because %s.")
        raise Refused("rule_violated", message % error) from None
    return max([terms.quorum, *matching])


def _amounts(call: Call) -> dict[str, jsontext.Number]:
    skill = call.definition
    return {
        label_of(name, skill.inputs[name]): value
        for name, value in call.mask.hide(call.arguments).items()
        if jsontext.is_number(value) and name not in skill.object_names
    }
