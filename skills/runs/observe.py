"""Taking in a turn's results, once all are settled, and deciding what follows from them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from skills.calls.envelopes import is_empty
from skills.calls.models import Call, locked_call
from skills.calls.results import Result
from skills.calls.sender import Answer
from skills.runs.models import Step
from skills.runs.states import LeaseLost, await_reply, fenced, park
from skills.runs.transcript import Transcript, Turn, of_kind

TOO_MANY_CALLS = (
    "The %d calls that you put after this one were too many for a turn, and were not made."
)


class Decision(models.TextChoices):
    """From the mildest to the gravest."""

    CONTINUE = "continue", _("Continue")
    RETRY = "retry", _("Retry")
    CHANGE_COURSE = "change_course", _("Change course")
    ASK = "ask", _("Ask the user")
    STOP = "stop", _("Stop")


@dataclass(frozen=True)
class Reflection:
    decision: Decision
    reason: str  # a result's code, `empty` or `part_done`
    advice: str = ""  # the model reads it as the result's `next`


FINAL = ("rejected", "expired", "cancelled", "not_done", "held")


def reflect(result: Result, earlier: Sequence[Result], *, found_nothing: bool) -> Reflection:
    """`earlier` are the results since the user last spoke."""
    code = result.code
    is_again = any((it.skill, it.code) == (result.skill, code) for it in earlier)
    if result.status == "success":
        if found_nothing:
            return Reflection(Decision.CHANGE_COURSE, "empty", "Search differently, or say so.")
        return Reflection(Decision.CONTINUE, code)
    if result.is_part_done:
        advice = "Part of it was done: see its changes. Do not try it again. Tell the user of both."
        return Reflection(Decision.STOP, "part_done", advice)
    if code in FINAL:
        return Reflection(Decision.STOP, code, "Do not try this again. Tell the user why.")
    if code == "rule_violated" or (code == "invalid_arguments" and is_again):
        return Reflection(Decision.ASK, code, "Ask the user for what is missing. Do not guess.")
    if code == "invalid_arguments":
        return Reflection(
            Decision.RETRY, code, "Correct the arguments, or ask for what is missing."
        )
    if result.retryable and not is_again:
        return Reflection(Decision.RETRY, code, "You may try this once more.")
    return Reflection(Decision.CHANGE_COURSE, code, "Find another way, or tell the user.")


def gravest(reflections: Sequence[Reflection]) -> Reflection:
    return max(reflections, key=lambda it: list(Decision).index(it.decision))


def observe(
    transcript: Transcript, turn: Turn, answers: Mapping[Step, Answer] | None = None
) -> None:
    """The `answers` to its reads are stored too, even if the run was cancelled meanwhile."""
    with transaction.atomic(), suppress(LeaseLost):
        for act, answer in (answers or {}).items():
            act.call = answer.store()
        # With the calls locked, one that ends now either is seen here or finds the run parked.
        calls = {call.id: call for call in transcript.awaited}
        for id in sorted(id for id, call in calls.items() if _may_still_change(call)):
            calls[id] = locked_call(id)
        with fenced(transcript.run):
            if all(call.is_settled for call in calls.values()):
                for act in turn.acts:
                    act.call = calls.get(act.call_id or "")
                _reflect(transcript, turn)
            else:
                park(transcript.run, list(calls.values()))
        return
    raise LeaseLost


def _may_still_change(call: Call) -> bool:
    return call.is_write or call.is_workflow or not call.is_settled


def _found_nothing(act: Step) -> bool:
    call = act.call
    return bool(call and call.message and not call.is_write and is_empty(call.data, call.arguments))


def _reflect(transcript: Transcript, turn: Turn) -> None:
    acts = of_kind(Step.Kind.ACT, transcript.since(Step.Kind.USER))
    earlier = [act.result for act in acts if act not in turn.acts]
    reflections = [
        reflect(act.result, earlier, found_nothing=_found_nothing(act)) for act in turn.acts
    ]
    for act, it in zip(turn.acts, reflections, strict=True):
        advice = it.advice
        if act is turn.acts[-1] and (dropped := turn.plan.facts.get("dropped")):
            advice = f"{advice} {TOO_MANY_CALLS % dropped}".strip()
        transcript.add(Step.Kind.OBSERVE, act=act.number, advice=advice)
    if asking := next((act for act in turn.acts if "question" in act.facts), None):
        transcript.add(Step.Kind.REFLECT, decision=Decision.ASK, reason="question")
        # As a message of its own, since some providers refuse a user's right after a tool's.
        question = {"role": "assistant", "content": asking.facts["question"]}
        transcript.add(
            Step.Kind.QUESTION,
            question,
            choices=asking.facts["choices"],
            confirms="confirms" in asking.facts,
        )
        await_reply(transcript)
    else:
        reflection = gravest(reflections)
        transcript.add(Step.Kind.REFLECT, decision=reflection.decision, reason=reflection.reason)
