"""Whether a try or an evaluation really sends a call. Nobody has reviewed a draft's own terms."""

from countersign.messages import gettext as _
from countersign.messages import joined
from skills.calls.decisions import Decision
from skills.calls.models import Call, Entrance, Mode
from skills.catalog.grants import in_any
from skills.catalog.releases.dependents import guarded_twins
from skills.catalog.releases.safeguards import breaks_limits, concerns, sentences

# Those that say who may see an answer. Another request is what a try is for.
GUARDING = (
    "risk",
    "allowed_groups",
    "facts",
    "totals",
    "rules",
    "sensitive",
    "approval.quorum",
    "approval.tiers",
)


def why_not_sent(call: Call, decision: Decision) -> str:
    """Of a call that has passed its checks. Empty if it may be sent."""
    skill = call.definition
    if call.is_workflow:  # it sends nothing itself, and each step is judged here in its turn
        return ""
    if call.is_write:
        return _("Every check passed. A draft never sends a write.")
    is_own = call.mode == Mode.TRY and call.entrance != Entrance.STEP
    if decision.terms or decision.cover.name or (skill.risk != "low" and not is_own):
        return _("Every check passed. A try never sends a call that needs a person.")
    if call.draft and (reasons := _looser_terms(call)):
        return joined(_("It was not sent, as the draft has not been reviewed."), *reasons)
    return ""


def _looser_terms(call: Call) -> list[str]:
    assert call.skill
    draft, live, reasons = call.definition, call.skill.published, []
    if live:
        reasons += sentences(it for it in concerns(live, draft) if it.key in GUARDING)
        if breaks_limits(live, draft, call.arguments):
            reasons.append(_("The live version would refuse these arguments."))
    for twin in guarded_twins(draft, live):
        if twin.risk == "high" or not in_any(call.requester, twin.allowed_groups):
            reasons.append(_("It can read the same as %s, which is guarded more.") % twin.name)
    return reasons
