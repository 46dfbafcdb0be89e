"""Taking in a turn's results, once all are settled, and deciding what follows from them."""

from django.db import transaction

from skills.calls.envelopes import is_empty
from skills.calls.models import locked_call
from skills.runs.advice import Decision, gravest, reflect
from skills.runs.models import Step
from skills.runs.states import await_reply, fenced, park
from skills.runs.transcript import Transcript, Turn, of_kind

TOO_MANY_CALLS = (
    "The %d calls that you put after this one were too many for a turn, and were not made."
)


@transaction.atomic
def observe(transcript: Transcript, turn: Turn) -> None:
    # With the calls locked, one that ends now either is seen here or finds the run parked.
    calls = {id: locked_call(id) for id in sorted({call.id for call in transcript.awaited})}
    with fenced(transcript.run):
        if not all(call.is_settled for call in calls.values()):
            park(transcript.run, list(calls.values()))
            return
        for act in turn.acts:
            act.call = calls.get(act.call_id or "")
        _reflect(transcript, turn)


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
