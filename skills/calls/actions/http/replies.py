"""What a backend's reply proves. For a write, whatever proves nothing is `unknown`."""

from dataclasses import replace
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from audit import jsontext
from audit.masking import Mask
from skills import expressions
from skills.calls.actions.attempts import Attempt
from skills.calls.actions.http.credentials import forget_token
from skills.calls.actions.http.outbound import Reply
from skills.calls.models import Call, State
from skills.calls.verdicts import Verdict, doubt, failure, of_data, unknown
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Connection

# A gateway sends these when it gives up on a request that it has already passed on.
GAVE_UP = {408, 460, 499}


def is_refusal(status: int | None) -> bool:
    """Whether the status proves that a request was not carried out."""
    return status is not None and 400 <= status < 500 and status not in GAVE_UP


def judge(call: Call, reply: Reply, secrets: Mask) -> Verdict:
    try:
        data, readable = secrets.hide_keys(secrets.hide(_content(call, reply))), True
    except ValueError:
        data, readable = {}, False
    status = reply.status
    if status is None:
        verdict = _silence(call, reply)
    elif not 200 <= status < 300:
        verdict = _error_status(call, status, data)
    elif readable:
        verdict = of_answer(call, status, data)
    else:
        cause = _("The backend answered HTTP %(status)d, but %(why)s.")
        words = {"status": status, "why": reply.problem or _("its reply is not JSON")}
        code = "upstream_error" if reply.interrupted else "invalid_output"
        verdict = doubt(call, code, cause % words)
    return replace(verdict, data=data)


def attempt_of(
    call: Call,
    connection: Connection,
    verdict: Verdict,
    reply: Reply,
    secrets: Mask,
    *,
    may_pass: bool,
) -> Attempt:
    has_failed = verdict.state == State.FAILED
    has_new_token = reply.status == 401 and forget_token(connection)
    was_turned_away = call.is_write and reply.was_sent and (has_new_token or reply.status == 429)
    return Attempt(
        replace(verdict, retryable=has_failed and (may_pass or has_new_token)),
        [_loggable(reply, secrets)],
        retry_after=reply.retry_after if may_pass or was_turned_away else None,
        was_turned_away=was_turned_away,
    )


def _loggable(reply: Reply, secrets: Mask) -> dict[str, Any]:
    return {
        "http_status": reply.status,
        "raw": secrets.hide_text(reply.text),
        "problem": reply.problem,
        "duration_ms": reply.duration_ms,
    }


def _content(call: Call, reply: Reply) -> Any:
    assert call.definition.action.http
    is_whole_success = not reply.problem and 200 <= (reply.status or 0) < 300
    if call.definition.action.http.reply == "text" and is_whole_success:
        return {"text": reply.text}
    return reply.json()


def _silence(call: Call, reply: Reply) -> Verdict:
    words = {"name": call.definition.action.target, "why": reply.problem}
    if reply.was_sent:
        return doubt(call, "upstream_error", _("No answer came from %(name)s: %(why)s.") % words)
    message = _("%(name)s could not be reached: %(why)s. Nothing was sent.") % words
    return failure("upstream_error", message)


def _error_status(call: Call, status: int, data: Any) -> Verdict:
    cause = _("The backend answered HTTP %d.") % status + _quoted(call, data)
    declared = declared_error(call.definition, data)
    if call.is_write and not is_refusal(status):
        return unknown(cause)
    return declared or failure("upstream_error", cause)


def of_answer(call: Call, status: int | None, data: Any) -> Verdict:
    """For a backend that says that the request worked."""
    skill, names = call.definition, {"args": call.arguments, "result": data, "status": status}
    assert skill.action.remote
    declared = declared_error(skill, data)
    if success_when := skill.action.remote.success_when:
        try:
            if not expressions.holds(success_when, names):
                message = _("The backend answered, but did not succeed.") + _quoted(call, data)
                return declared or failure("business_failure", message)
        except expressions.ExpressionError as error:
            cause = _("The reply could not be checked for success, because %s.") % error
            return declared or doubt(call, "invalid_output", cause)
    elif declared:
        return declared
    is_head = skill.action.http is not None and skill.action.http.method == "HEAD"
    return of_data(call, data, is_lookup=not (call.is_write or is_head))


def declared_error(skill: SkillDefinition, data: Any) -> Verdict | None:
    code = jsontext.as_text(data.get("code")) if isinstance(data, dict) else None
    return failure(code, skill.errors[code]) if code and code in skill.errors else None


def _quoted(call: Call, data: Any) -> str:
    if not (said := data.get("message") if isinstance(data, dict) else None):
        return ""
    # Masked before it is cut, as half of a sensitive value would no longer be recognised.
    text = jsontext.as_text(call.mask.learning(data).hide(said))
    return " " + _("It said: %s") % Truncator(text).chars(300)
