"""The one shape in which every call is reported, to programs and to models."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from audit import jsontext
from skills.calls.models import Call, Mode, State

STATUS = {
    State.REFUSED: "failed",
    State.WAITING: "needs_confirmation",
    State.QUEUED: "running",
    State.RUNNING: "running",
    State.SUCCEEDED: "success",
    State.FAILED: "failed",
    State.UNKNOWN: "unknown",
    State.TRIED: "failed",
}


@dataclass(frozen=True)
class Result:
    status: str
    code: str
    message: str
    data: Any
    usage_notes: str
    retryable: bool
    call_id: str
    approval_id: str | None
    skill: str
    version: str | None

    def as_data(self) -> dict[str, Any]:
        return dict(vars(self))


def result_of(call: Call) -> Result:
    code, message = call.code, call.message
    if call.state == State.WAITING:
        code, message = (
            "awaiting_approval",
            _("A person must approve this first. Nothing was sent."),
        )
    elif call.state in (State.QUEUED, State.RUNNING):
        code, message = "running", call.message or _("It is being carried out.")
    status = STATUS[State(call.state)]
    if call.state == State.TRIED and call.mode == Mode.EVALUATION:
        status, code = "success", "ok"  # so that the model goes on as it would in earnest
    return Result(
        status=status,
        code=code,
        message=" ".join(filter(None, [message, _edit_notice(call), _late_notice(call)])),
        data=call.data,
        usage_notes=call.usage_notes,
        retryable=call.retryable,
        call_id=call.id,
        approval_id=call.approval_id,
        skill=call.skill_name,
        version=call.version.number if call.version else None,
    )


def edited_names(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    def spelling(arguments: dict[str, Any], name: str) -> str | None:
        return jsontext.canonical(arguments[name]) if name in arguments else None

    return [name for name in before | after if spelling(before, name) != spelling(after, name)]


def _edit_notice(call: Call) -> str:
    if call.unedited is None:
        return ""
    before, after = call.mask.hide(call.unedited), call.mask.hide(call.arguments)
    changes = [
        _("%(name)s from %(before)s to %(after)s")
        % {
            "name": name,
            "before": jsontext.dumps(before.get(name)),
            "after": jsontext.dumps(after.get(name)),
        }
        for name in edited_names(call.unedited, call.arguments)
    ]
    return _("A reviewer changed %s.") % ", ".join(changes) if changes else ""


def _late_notice(call: Call) -> str:
    if not call.late_answer:
        return ""
    return _("An answer arrived late, saying that it %s.") % str(call.late_answer["outcome"])
