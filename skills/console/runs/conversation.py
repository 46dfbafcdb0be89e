"""A run's steps as the lines of a conversation."""

from collections.abc import Iterator
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from accounts.models import Person
from approvals.cards import Card
from approvals.eligibility import objection
from approvals.votes import view
from countersign import jsontext
from skills.calls.cards import outcome_of
from skills.calls.descriptions import visible
from skills.calls.models import Call, State
from skills.runs.advice import Decision
from skills.runs.models import Step
from skills.runs.states import PARKED
from skills.runs.transcript import Transcript, Turn

LONGEST_RAW = 3000
OWN_TOOLS = {
    "ask_user": _("Asked a question"),
    "request_confirmation": _("Asked for a confirmation"),
    "task_state": _("Went over its notes on the task"),
    "read_profile": _("Read the profile"),
    "remember": _("Saved a memory"),
    "read_result": _("Read more of a long result"),
    "find_skills": _("Searched its skills"),
    "load_skills": _("Loaded skills"),
}
REASONS = {
    "ok": "",
    "question": "",
    "empty": _("nothing was found"),
    "part_done": _("only part of it was done"),
    "invalid_arguments": _("the arguments did not fit"),
    "rule_violated": _("a business rule was not met"),
    "forbidden": _("it is not allowed"),
    "unknown_skill": _("there is no such skill"),
    "asked_before": _("it had asked that already"),
    "rejected": _("a person said no"),
    "expired": _("nobody decided in time"),
    "held": _("the call was held back"),
    "upstream_error": _("the backend failed"),
}


def lines_of(transcript: Transcript, viewer: Person) -> Iterator[dict[str, Any]]:
    turns = {turn.plan.number: turn for turn in transcript.turns}
    folded = {number for turn in turns.values() for number in _only_asking(turn)}
    asked = iter(transcript.tool_calls)
    is_parked = transcript.run.state in PARKED  # a card waits until the whole turn is known
    for step in transcript.steps:
        line: dict[str, Any] = {"step": step, "text": step.text}
        if turn := turns.get(step.number):
            line["names"] = ", ".join(visible(it.name)[:64] for it in turn.tool_calls)
        elif step.kind == Step.Kind.ACT:
            line |= _act(step, next(asked).arguments, viewer if is_parked else None)
        elif step.kind == Step.Kind.OBSERVE:
            result = transcript.steps[step.facts["act"] - 1].result
            line |= {"result": result, "raw": _raw(result.data)}
        elif step.kind == Step.Kind.REFLECT:
            reason = step.facts["reason"]
            line |= {
                "text": Decision(step.facts["decision"]).label,
                "why": REASONS.get(reason, reason),
            }
        if step.number not in folded:
            yield line


def _only_asking(turn: Turn) -> range:
    """The four steps of a turn that only asks. The question itself says all that they would."""
    only_asks = len(turn.tool_calls) == 1 and any("question" in it.facts for it in turn.acts)
    start = turn.plan.number
    return range(start, start + 4) if only_asks and not turn.plan.text else range(0)


def _act(step: Step, arguments: Any, viewer: Person | None) -> dict[str, Any]:
    if not (call := step.call):
        name, worked = step.facts["tool"], step.result.status == "success"
        return {
            "text": OWN_TOOLS[name] if worked else _("Tried %s in vain") % name,
            "raw": _raw(arguments),
        }
    return {"call": call, "outcome": outcome_of(call), "card": viewer and _card(call, viewer)}


def _card(call: Call, viewer: Person) -> Card | None:
    """If the call waits for this very person to confirm it."""
    approval = call.approval if call.state == State.WAITING else None
    is_theirs = approval and approval.by_requester and not objection(viewer, approval)
    return view(approval, person=viewer) if approval and is_theirs else None


def _raw(value: Any) -> str:
    text = jsontext.dumps(value, indent=2)[: 2 * LONGEST_RAW]
    return Truncator(visible(text)).chars(LONGEST_RAW) if value else ""
