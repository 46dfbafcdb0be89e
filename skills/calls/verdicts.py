"""How a call ended, whatever its action."""

from dataclasses import dataclass, field, replace
from typing import Any

from audit.masking import Mask
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.calls.envelopes import is_empty
from skills.calls.models import Call, State
from skills.policy.facts import UNAVAILABLE

RETRYABLE = ("rate_limited", "busy", UNAVAILABLE)  # of the gate's refusals


@dataclass(frozen=True)
class Verdict:
    state: State
    code: str
    message: str = ""
    data: Any = field(default_factory=dict)
    usage_notes: str = ""
    retryable: bool = False  # the caller may safely ask again, and might fare better
    retry_after: float | None = None  # the seconds to wait first, if that is known
    has_more: bool = False  # the data is only one page of what the backend has
    cause: str = ""  # its message, without saying that nothing was sent or that it may have been


def failure(code: str, message: str) -> Verdict:
    return Verdict(State.FAILED, code, message, retryable=code == UNAVAILABLE)


def unknown(cause: str) -> Verdict:
    advice = _("It may have happened, so do not repeat it. A reviewer will settle it.")
    return Verdict(State.UNKNOWN, "outcome_unknown", joined(cause, advice), cause=cause)


def doubt(call: Call, code: str, cause: str) -> Verdict:
    """For an answer that proves nothing. A read has just failed, but a write may have happened."""
    return unknown(cause) if call.is_write else failure(code, cause)


def of_data(call: Call, data: Any, *, is_lookup: bool = False) -> Verdict:
    """A success, if the data is what the skill declares."""
    skill, names = call.definition, {"args": call.arguments, "result": data}
    if problems := skill.output.problems(data):
        cause = _("The reply is not what the skill declares: %s.") % _("; ").join(problems[:5])
        return replace(doubt(call, "invalid_output", cause), data=data)
    notes, message, advice = [skill.usage_notes], "", ""
    if is_lookup and is_empty(data, call.arguments):
        message = _("The lookup worked and found nothing.")
        notes.append(skill.when_empty)
        advice = "" if skill.when_empty else _("Try a wider search, or ask the user.")
    call.hide(Mask(), data)
    said = joined(*(call.render(note, names) for note in notes if note), advice)
    return Verdict(State.SUCCEEDED, "ok", message, data, usage_notes=said)


def doubted(verdict: Verdict) -> Verdict:
    """A later failure says nothing about an earlier attempt that may have gone through."""
    if verdict.state != State.FAILED:
        return verdict
    said = verdict.cause or verdict.message
    cause = _("An earlier attempt has no known outcome, and this one failed: %s") % said
    return replace(unknown(cause), data=verdict.data)
