"""What a backend's reply proves. For a write, whatever proves nothing is `unknown`."""

from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from audit import jsontext
from audit.masking import Mask
from skills.calls.models import Call, State
from skills.calls.outbound import Reply
from skills.catalog import expressions
from skills.catalog.definitions.skill import SkillDefinition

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


def judge(call: Call, reply: Reply, secrets: Mask) -> Verdict:
    try:
        data, readable = secrets.hide_keys(secrets.hide(reply.json())), True
    except ValueError:
        data, readable = {}, False
    status = reply.status
    if status is None:
        verdict = _silence(call, reply)
    elif not 200 <= status < 300:
        verdict = _error_status(call, status, data)
    elif readable:
        verdict = _answer(call, data)
    else:
        cause = _("The backend answered HTTP %(status)d, but %(why)s.")
        words = {"status": status, "why": reply.problem or _("its reply is not JSON")}
        code = "upstream_error" if reply.interrupted else "invalid_output"
        verdict = _doubt(call, code, cause % words)
    return replace(verdict, data=data, retryable=reply.may_pass and verdict.state == State.FAILED)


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


def _silence(call: Call, reply: Reply) -> Verdict:
    words = {"name": call.definition.action.http.connection, "why": reply.problem}
    if reply.connected:
        return _doubt(call, "upstream_error", _("No answer came from %(name)s: %(why)s.") % words)
    message = _("%(name)s could not be reached: %(why)s. Nothing was sent.") % words
    return failure("upstream_error", message)


def _error_status(call: Call, status: int, data: Any) -> Verdict:
    cause = _("The backend answered HTTP %d.") % status + _quoted(call, data)
    declared = _declared_error(call.definition, data)
    if call.is_write and not 400 <= status < 500:
        return unknown(cause)
    return declared or failure("upstream_error", cause)


def _answer(call: Call, data: Any) -> Verdict:
    skill, names = call.definition, {"args": call.arguments, "result": data}
    declared = _declared_error(skill, data)
    if success_when := skill.action.http.success_when:
        try:
            if not expressions.holds(success_when, names):
                message = _("The backend answered, but did not succeed.") + _quoted(call, data)
                return declared or failure("business_failure", message)
        except expressions.ExpressionError as error:
            cause = _("The reply could not be checked for success, because %s.") % error
            return declared or _doubt(call, "invalid_output", cause)
    elif declared:
        return declared
    if problems := skill.output.problems(data):
        cause = _("The reply is not what the skill declares: %s.") % "; ".join(problems[:5])
        return _doubt(call, "invalid_output", cause)
    notes, message = [skill.usage_notes], ""
    if not call.is_write and skill.action.http.method != "HEAD" and is_empty(data):
        message = _("The lookup worked and found nothing.")
        notes.append(skill.when_empty or _("Try a wider search, or ask the user."))
    said = " ".join(expressions.render(note, names, unknown="?") for note in notes if note)
    return Verdict(State.SUCCEEDED, "ok", message, usage_notes=said)


def _doubt(call: Call, code: str, cause: str) -> Verdict:
    return unknown(cause) if call.is_write else failure(code, cause)


def _declared_error(skill: SkillDefinition, data: Any) -> Verdict | None:
    code = jsontext.as_text(data.get("code")) if isinstance(data, dict) else None
    return failure(code, skill.errors[code]) if code and code in skill.errors else None


def _quoted(call: Call, data: Any) -> str:
    if not (said := data.get("message") if isinstance(data, dict) else None):
        return ""
    # Masked before it is cut, as half of a sensitive value would no longer be recognised.
    text = jsontext.as_text(call.mask.learning(data).hide(said))
    return " " + _("It said: %s") % Truncator(text).chars(300)
