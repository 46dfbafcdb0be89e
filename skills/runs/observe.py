"""Taking in a turn's results, once all are settled, and deciding what follows from them."""

from collections.abc import Mapping
from contextlib import suppress

from django.db import transaction

from skills.calls.envelopes import is_empty
from skills.calls.models import Call, locked_call
from skills.calls.sender import Answer
from skills.runs.advice import Decision, gravest, reflect
from skills.runs.models import Step
from skills.runs.states import LeaseLost, await_reply, fenced, park
from skills.runs.transcript import Transcript, Turn, of_kind

TOO_MANY_CALLS = (
    "The %d calls that you put after this one were too many for a turn, and were not made."
)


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
