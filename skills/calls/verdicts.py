"""How a call ended, whatever its action."""

from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.translation import gettext as _

from skills.calls.models import Call, State

COUNTS = {"count", "total", "total_count"}
ENVELOPE = {
    *("code", "status", "ok", "success", "msg", "message", "errcode", "errmsg", "request_id"),
    *("page", "page_size", "limit", "offset", "next", "has_more", *COUNTS),
}


@dataclass(frozen=True)
class Verdict:
    state: State
    code: str
    message: str = ""
    data: Any = field(default_factory=dict)
    usage_notes: str = ""
    retryable: bool = False  # the caller may safely ask again, and might fare better


def failure(code: str, message: str) -> Verdict:
    return Verdict(State.FAILED, code, message)


def unknown(cause: str) -> Verdict:
    advice = _("It may have happened, so do not repeat it. A reviewer will settle it.")
    return Verdict(State.UNKNOWN, "outcome_unknown", f"{cause} {advice}")


def doubt(call: Call, code: str, cause: str) -> Verdict:
    """For an answer that proves nothing. A read has just failed, but a write may have happened."""
    return unknown(cause) if call.is_write else failure(code, cause)


def of_data(call: Call, data: Any, *, is_lookup: bool = False) -> Verdict:
    """A success, if the data is what the skill declares."""
    skill, names = call.definition, {"args": call.arguments, "result": data}
    if problems := skill.output.problems(data):
        cause = _("The reply is not what the skill declares: %s.") % "; ".join(problems[:5])
        return replace(doubt(call, "invalid_output", cause), data=data)
    notes, message = [skill.usage_notes], ""
    if is_lookup and is_empty(data):
        message = _("The lookup worked and found nothing.")
        notes.append(skill.when_empty or _("Try a wider search, or ask the user."))
    said = " ".join(call.render(note, names) for note in notes if note)
    return Verdict(State.SUCCEEDED, "ok", message, data, usage_notes=said)


def is_empty(data: Any) -> bool:
    """Whether a result is nothing, or an envelope around an empty list of results.

    A record that has an empty list among its fields, such as an order with no notes, is neither.
    """
    if not isinstance(data, dict) or not data:
        return data in (None, [], {}, "")
    lists = [value for value in data.values() if isinstance(value, list)]
    counts = [value for name, value in data.items() if name in COUNTS]
    if lists and counts:
        return not any(lists) and not any(counts)
    contents = [value for name, value in data.items() if name not in ENVELOPE]
    return all(map(is_empty, contents)) and (bool(contents) or counts == [0])
