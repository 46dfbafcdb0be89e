"""A live call in a trace: `execute_tool` from its arrival to its outcome, and its parts below."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from approvals.models import Approval
from countersign import jsontext, traces
from countersign.traces import Report
from skills.calls.endings import Ending, ending_of
from skills.calls.models import Call, Entrance, State
from skills.calls.verdicts import Verdict

WENT_WRONG = (State.REFUSED, State.FAILED, State.UNKNOWN)
# A rejection, an expiry or a withdrawal is people's doing, and must not raise an error rate.
ERRORS = (Ending.FAILED, Ending.UNKNOWN, Ending.REFUSED, Ending.STOPPED)


def begin(call: Call, *, begun: str = "") -> None:
    """Before it is stored. `begun` is the span that its facts were read under, if any were."""
    if call.trace or not (traces.is_on() and call.is_live):
        return
    parent = traces.load(call.parent.trace) if call.parent else None
    if call.entrance in (Entrance.PREVIEW, Entrance.CHECK):
        span = traces.begin(parent, at=call.created_at)
    else:
        span = traces.begin(traces.current() or parent, at=call.created_at)
    if call.entrance == Entrance.UNDO:
        span = span.linked_to(parent)
    call.trace = begun or span.stored


def note_stored(call: Call) -> None:
    if call.state == State.REFUSED:
        end(call)
    elif call.state == State.WAITING and (span := traces.load(call.trace)):
        # Its own span may not arrive for days, and until then the trace would show nothing.
        attributes = _ids(call) | {"countersign.approval.id": call.approval_id}
        traces.note(span, Report(_named("ask_approval", call), attributes), since=call.created_at)


def note_wait(call: Call, approval: Approval) -> None:
    """For an approval that has closed: the call's own, or one of its `confirm` steps'."""
    if span := traces.load(call.trace):
        attributes = _ids(call) | {
            "countersign.approval.id": approval.id,
            "countersign.approval.state": str(approval.state),
            "countersign.approval.quorum": approval.quorum,
        }
        report = Report(_named("wait_for_approval", call), attributes)
        traces.note(span, report, since=approval.created_at, until=approval.closed_at)


def end(call: Call, *, ended_before: datetime | None = None) -> None:
    """A span ends once, so a later outcome, such as a person's word on an unknown, has its own."""
    if not ((span := traces.load(call.trace)) and span.is_sampled):
        return
    if ended_before:
        report = Report(_named("settle", call), _ids(call) | _outcome(call), _error(call))
        traces.note(span, report, since=ended_before, until=call.finished_at)
    else:
        traces.end(span, _execution(call), at=call.finished_at)


def note_if_repeated(call: Call, *, asked_at: datetime) -> None:
    """An earlier call answers this request, so the caller's trace gets a link to that one."""
    if call.created_at < asked_at and (caller := traces.current()):
        span = traces.begin(caller, at=asked_at).linked_to(traces.load(call.trace))
        traces.end(span, Report(_named("repeat", call), _ids(call) | _outcome(call)))


@contextmanager
def sending(call: Call, destination: str) -> Iterator[Report]:
    attributes = _ids(call) | {"countersign.destination": destination}
    report = Report(_named("send", call), attributes, is_client=True)
    with traces.timing(traces.load(call.trace), report):
        yield report


def note_verdict(report: Report, verdict: Verdict, replies: list[dict[str, Any]]) -> None:
    report.error = str(verdict.code) if verdict.state in WENT_WRONG else ""
    if replies:
        report.attributes["http.response.status_code"] = replies[-1].get("http_status")


def _execution(call: Call) -> Report:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.skill_name if call.skill_id else None,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": call.id,
        "gen_ai.agent.id": call.agent_id,
        "gen_ai.agent.name": call.agent.name if call.agent else None,
        "gen_ai.conversation.id": call.run_id or None,
        "countersign.call.entrance": str(call.entrance),
        "countersign.skill.version": call.version.number if call.version else None,
        "countersign.skill.risk": call.definition.risk if call.has_definition else None,
        "countersign.approval.id": call.approval_id,
        "countersign.standing.id": call.standing_id,
        **_ids(call),
        **_outcome(call),
        **(_content(call) if traces.captures_content() else {}),
    }
    return Report(_named("execute_tool", call), attributes, _error(call))


def _content(call: Call) -> dict[str, str]:
    """As the audit log gets it."""
    trail = call.trail
    mask = trail.mask.learning([call.data])
    said = {"arguments": mask.hide_keys(mask.hide(trail.labels["arguments"]))}
    if call.state == State.SUCCEEDED:
        said["result"] = mask.hide_keys(mask.hide(call.data), spare_names=False)
    return {
        f"gen_ai.tool.call.{name}": traces.content(jsontext.dumps(it)) for name, it in said.items()
    }


def _named(operation: str, call: Call) -> str:
    """A name that no skill has is only text that a caller typed."""
    return f"{operation} {call.skill_name}" if call.skill_id else operation


def _ids(call: Call) -> dict[str, Any]:
    return {"countersign.call.id": call.id}


def _outcome(call: Call) -> dict[str, Any]:
    return {
        "countersign.call.state": str(call.state),
        "countersign.call.code": call.code or None,
        "countersign.call.ending": ending_of(call).value,
    }


def _error(call: Call) -> str:
    return str(call.code) if ending_of(call) in ERRORS else ""
