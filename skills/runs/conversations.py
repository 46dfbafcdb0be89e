"""What a run's model had before it, in which the origins of its values are looked for."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from django.db.models import Prefetch

from skills.calls.origins import Conversation, Source
from skills.catalog.definitions.policy import Origin
from skills.files.storage import ATTACHED_NAME
from skills.runs import memories
from skills.runs.models import Run, Step
from skills.runs.transcript import Transcript, of_kind


def conversation_in(transcript: Transcript) -> Conversation:
    if transcript.run.parent_id:  # its first message is the author's, and the workflow has the rest
        return Conversation(otherwise=Origin.MODEL)
    said = list(_said(transcript.run, transcript.steps))
    instructions = transcript.stage.terms.instructions
    return Conversation(
        [
            *said,
            *_remembered(transcript),
            Source(Origin.DEFAULT, instructions, "definition", is_quotable=False),
        ],
        [step.call for step in transcript.steps if step.call],
        otherwise=Origin.MODEL,
        words=Origin.REQUESTER if all(map(_are_their_own, said)) else Origin.UNVERIFIED,
    )


def _said(run: Run, steps: Iterable[Step]) -> Iterator[Source]:
    for before, step in pairwise([None, *steps]):
        if not (step and step.kind == Step.Kind.USER):
            continue
        is_theirs = step.facts.get("is_theirs") if before else run.started_by == run.requester_id
        origin = Origin.REQUESTER if is_theirs or not run.is_live else Origin.UNVERIFIED
        if before and step.text in before.facts.get("choices", ()):
            # A choice is in the model's words, which may be a document's.
            yield Source(origin, step.text, "choice", is_last_resort=True)
            continue
        yield Source(origin, ATTACHED_NAME.sub("", step.text), "words")
        for name in ATTACHED_NAME.findall(step.text):  # which whoever sent the file chose
            yield Source(Origin.DOCUMENT, name, "file name")


def _are_their_own(said: Source) -> bool:
    return said.origin == Origin.REQUESTER and not said.is_last_resort


def _remembered(transcript: Transcript) -> Iterator[Source]:
    """No passage is kept of a memory, so that deleting it leaves nothing."""
    known = memories.usable(transcript.run.user) if transcript.memories_used else []
    exchange = Step.objects.filter(kind__in=[Step.Kind.USER, Step.Kind.QUESTION]).order_by("number")
    runs = Run.objects.filter(pk__in=[it.run_id for it in known])
    made_in = {it.id: it for it in runs.prefetch_related(Prefetch("steps", exchange))}
    for memory in known:
        run = made_in.get(memory.run_id or "")
        is_theirs = not run or _was_their_own(memory.text, run)
        origin = Origin.REQUESTER if is_theirs else Origin.UNVERIFIED
        yield Source(origin, memory.text, "memory", is_quotable=False, is_last_resort=not is_theirs)


def _was_their_own(text: str, run: Run) -> bool:
    """If the run does not hold it, the person has rewritten it since, or the run was erased."""
    steps = list(run.steps.all())
    if text not in "\n".join(it.text for it in of_kind(Step.Kind.USER, steps)):
        return run.started_by == run.requester_id
    return text in "\n".join(it.content for it in _said(run, steps) if _are_their_own(it))
