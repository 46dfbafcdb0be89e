"""What a run's model had before it, in which the origins of its values are looked for."""

from collections.abc import Iterator
from itertools import pairwise

from skills.calls.origins import Conversation, Source
from skills.catalog.definitions.policy import Origin
from skills.runs import memories
from skills.runs.models import Run, Step
from skills.runs.transcript import Transcript


def conversation_in(transcript: Transcript) -> Conversation:
    if transcript.run.parent_id:  # its first message is the author's, and the workflow has the rest
        return Conversation(otherwise=Origin.MODEL)
    said = list(_said(transcript))
    are_all_theirs = all(it.origin == Origin.REQUESTER for it in said)
    instructions = transcript.stage.terms.instructions
    return Conversation(
        [
            *said,
            *_remembered(transcript),
            Source(Origin.DEFAULT, instructions, "definition", is_quotable=False),
        ],
        [step.call for step in transcript.steps if step.call],
        otherwise=Origin.MODEL,
        words=Origin.REQUESTER if are_all_theirs and _chose_nothing(said) else Origin.UNVERIFIED,
    )


def _said(transcript: Transcript) -> Iterator[Source]:
    run = transcript.run
    for before, step in pairwise([None, *transcript.steps]):
        if step and step.kind == Step.Kind.USER:
            is_theirs = (
                step.facts.get("is_theirs") if before else run.started_by == run.requester_id
            )
            origin = Origin.REQUESTER if is_theirs or not run.is_live else Origin.UNVERIFIED
            # A choice is in the model's words, which may be a document's.
            is_choice = bool(before and step.text in before.facts.get("choices", ()))
            yield Source(
                origin, step.text, "choice" if is_choice else "words", is_last_resort=is_choice
            )


def _remembered(transcript: Transcript) -> Iterator[Source]:
    """No passage is kept of a memory, so that deleting it leaves nothing."""
    person = transcript.run.user
    if not (known := memories.usable(person) if transcript.memories_used else []):
        return
    made_in = Run.objects.filter(pk__in=[it.run_id for it in known])
    hearsay = set(made_in.exclude(started_by=known[0].person_id).values_list("pk", flat=True))
    for memory in known:
        origin = Origin.UNVERIFIED if memory.run_id in hearsay else Origin.REQUESTER
        yield Source(origin, memory.text, "memory", is_quotable=False)


def _chose_nothing(said: list[Source]) -> bool:
    return not any(it.is_last_resort for it in said)
