"""The one shape in which every call is reported, to programs and to models."""

import math
from dataclasses import dataclass
from typing import Any

from approvals.models import card_url
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.calls.actions.workflow import engine
from skills.calls.changes import (
    MAY_STAND,
    Change,
    ChangeState,
    account_of,
    changes_inside,
    edit_notice,
    edit_reasons,
    edit_reasons_of,
    edits_of,
    full_account_of,
    state_of,
)
from skills.calls.models import READY, Call, Mode, State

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


@dataclass(frozen=True, kw_only=True)
class Result:
    status: str
    code: str
    message: str
    data: Any
    usage_notes: str = ""
    retryable: bool = False
    retry_after: int | None = None  # seconds before asking or claiming again, if that is known
    repeated: bool = False
    call_id: str = ""
    approval_id: str | None = None
    approval_url: str | None = None
    skill: str
    version: str | None = None
    changes: list[dict[str, Any]] | None = None  # only a workflow has them
    questions: list[dict[str, Any]] | None = None  # only while reviewers wait for answers

    def as_data(self) -> dict[str, Any]:
        optional = ("changes", "questions")
        return {
            name: it for name, it in vars(self).items() if name not in optional or it is not None
        }

    @property
    def is_part_done(self) -> bool:
        stand = (it["state"] in MAY_STAND for it in self.changes or ())
        return self.status == "failed" and any(stand)


def result_of(call: Call) -> Result:
    changes = changes_inside(call)
    code, message = _code_and_message(call, changes)
    status, code = _as_reported(call, code)
    retryable = call.retryable and not any(it.may_stand for it in changes)
    wait = call.retry_after if retryable or call.is_ready else None
    return Result(
        status=status,
        code=code,
        message=joined(
            _again(call),
            message,
            _account(call, changes),
            edit_reasons_of(changes),
            edit_notice(call),
            edit_reasons(call),
            _late(call),
        ),
        data=call.data,
        usage_notes=call.usage_notes,
        retryable=retryable,
        retry_after=None if wait is None else math.ceil(wait),
        call_id=call.id,
        repeated=call.is_repeated,
        approval_id=call.approval_id,
        approval_url=_address_of_card(call),
        skill=call.skill_name,
        version=call.version.number if call.version else None,
        changes=[it.as_data() for it in changes] if call.is_workflow else None,
    )


def status_and_code(call: Call, changes: list[Change]) -> tuple[str, str]:
    """Those of its result, for a caller that has the `changes_inside` it and needs no more."""
    return _as_reported(call, _code_and_message(call, changes)[0])


def _as_reported(call: Call, code: str) -> tuple[str, str]:
    if call.state == State.TRIED and call.mode == Mode.EVALUATION:
        return "success", "ok"  # so that the model goes on as it would in earnest
    return STATUS[State(call.state)], code


def ending_of(call: Call) -> str:
    """For the log: how a call has just ended and, for a workflow, what it changed."""
    return joined(call.message, _account(call, changes_inside(call)) if call.is_workflow else "")


def _address_of_card(call: Call) -> str | None:
    """While a workflow waits for a person, the card to show is its step's."""
    waits_in_a_step = call.state == State.RUNNING and call.waits_for == "awaiting_approval"
    approval_id = (waits_in_a_step and engine().awaited_approval(call)) or call.approval_id
    return approval_id and card_url(approval_id)


def _again(call: Call) -> str:
    if not call.is_repeated:
        return ""
    return _("This is the result of an earlier, identical request. Nothing new was done.")


def _code_and_message(call: Call, changes: list[Change]) -> tuple[str, str]:
    if call.state == State.WAITING and call.was_taken_up:
        message = _(
            "A person must approve this first. It was restored from a backup, "
            "and may have been sent since, so do not repeat it."
        )
        return "awaiting_approval", message
    if call.state == State.WAITING:
        return "awaiting_approval", _("A person must approve this first. Nothing was sent.")
    if call.is_ready:
        return READY, _("It may go ahead, and waits for its agent to claim it.")
    if call.state in (State.QUEUED, State.RUNNING):
        return "running", call.message or _("It is being carried out.")
    if call.code == "not_done" and any(it.call.was_overturned for it in changes):
        message = _("It stopped when a step was found to be not done, and that finding was wrong.")
        return "overturned", message
    return call.code, call.message


def _account(call: Call, changes: list[Change]) -> str:
    """Whoever reads "failed" must not take it that nothing happened, nor "success" that all did."""
    if call.state == State.FAILED and call.is_workflow:
        knows_every_step = call.was_taken_up and not call.was_restored
        return account_of(changes) or (_("Nothing was changed.") if knows_every_step else "")
    if call.state != State.SUCCEEDED:
        return edits_of(changes)
    state = state_of(call)
    if state == ChangeState.UNDONE:
        return joined(edits_of(changes), _("It has been undone since."))
    doubt = ""
    if state == ChangeState.UNKNOWN and all(it.state != ChangeState.UNDONE for it in changes):
        doubt = _("An undo was sent since, and whether this change stands is unknown.")
    elif call.was_restored and call.definition.undo:
        doubt = _("It was restored from a backup, and may have been undone since.")
    return joined(full_account_of(changes), doubt)


def _late(call: Call) -> str:
    if not call.late_answer:
        return ""
    if call.late_answer["outcome"] == State.SUCCEEDED:
        return _("An answer arrived late, saying that it succeeded.")
    return _("An answer arrived late, saying that it failed.")
