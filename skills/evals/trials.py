"""One case through the real loop and the real gate, with the whole live library on offer."""

import time
from dataclasses import dataclass, replace

from django.db import transaction

from accounts.models import Person
from countersign.errors import Refused
from countersign.leases import holding
from skills.calls.models import Call, Mode
from skills.calls.proposals import Proposal
from skills.catalog.definitions.setup import AgentDefinition, Limits
from skills.catalog.definitions.skill import Case, SkillDefinition
from skills.catalog.pins import Bucket
from skills.catalog.search import SkillIndex
from skills.catalog.search.cards import Card, goes_whole
from skills.catalog.search.embeddings import Embedder
from skills.evals.grades import Conduct, saw_real_data
from skills.evals.models import Evaluation
from skills.runs.loop import take_step
from skills.runs.models import Run, Step, locked_run
from skills.runs.prompts import search_text
from skills.runs.states import stop
from skills.runs.transcript import Transcript

# Only turns are limited, so that a slow model does not score worse.
LIMITS = Limits(steps=5, seconds=86_400)
LONGEST_SAID = 500


@dataclass(frozen=True)
class Setting:
    """What all the trials of an evaluation share."""

    evaluation: Evaluation
    others: list[Card]  # the live library, without the skill
    embedder: Embedder | None
    author: Person | None


class Rehearsal:
    """The library and agent of one trial. `subject` is the draft or the live version, if any."""

    def __init__(self, setting: Setting, subject: SkillDefinition | None, case: Case) -> None:
        self._setting, self._subject = setting, subject
        cards = [*setting.others, *([Card(subject)] if subject else [])]
        cards = [_without_sample(card, case) for card in cards]
        self.embedder = None if goes_whole(cards) else setting.embedder
        for card in cards:
            if self.embedder and not card.version_id:
                card.vector = self.embedder.vector_of(card.skill)
        self._skill_index = SkillIndex(cards, self.embedder)
        self.terms = AgentDefinition(
            name="evaluation", model=setting.evaluation.model, limits=LIMITS
        )

    def skill_index(self, bucket: Bucket) -> SkillIndex:
        return self._skill_index

    def sign(self, proposal: Proposal) -> Proposal:
        subject = self._subject
        draft = subject.as_data() if subject and subject.name == proposal.skill else None
        return replace(proposal, mode=Mode.EVALUATION, requester=self._setting.author, draft=draft)


def _without_sample(card: Card, case: Case) -> Card:
    """The card without the sample under test, which would give away the answer."""
    samples = tuple(it for it in card.skill.samples if it.user_input != case.user_input)
    if samples == card.skill.samples:
        return card
    return Card(card.skill.model_copy(update={"samples": samples}))


def rehearse(setting: Setting, subject: SkillDefinition | None, case: Case, name: str) -> Conduct:
    """Run one case, and return what the model did about skill `name`. An outage raises Refused."""
    started, stage = time.monotonic(), Rehearsal(setting, subject, case)
    transcript = _begin(setting.evaluation, stage, case)
    run, request = transcript.run, search_text(transcript)
    try:
        if stage.embedder:
            stage.embedder.vector_of(request)
        with holding(run, since=started):
            while run.state == Run.State.RUNNING and not _is_decided(transcript, case, name):
                take_step(transcript)
        _raise_for_outage(transcript)
        return _conduct(transcript, request, name)
    finally:
        _end(transcript)


@transaction.atomic
def _begin(evaluation: Evaluation, stage: Rehearsal, case: Case) -> Transcript:
    # The run has no requester, so it neither reads nor writes the author's memories.
    run = Run(
        mode=Mode.EVALUATION,
        state=Run.State.RUNNING,
        started_by=evaluation.actor.id,
        input=case.user_input,
    )
    run.take_lease()
    run.save()
    transcript = Transcript(run, stage)
    for turn in case.history:
        asks = turn.content.endswith(("?", "？"))
        reply = Step.Kind.QUESTION if asks else Step.Kind.ANSWER
        transcript.add(Step.Kind.USER if turn.role == "user" else reply, turn.as_data())
    transcript.add(Step.Kind.USER, {"role": "user", "content": case.user_input})
    facts = {"model": evaluation.model, "evaluation": evaluation.id}
    transcript.trail.record("run.started", actor=evaluation.actor, **facts)
    return transcript


def _calls(transcript: Transcript) -> list[Call]:
    return [step.call for step in transcript.steps if step.call]


def _is_decided(transcript: Transcript, case: Case, name: str) -> bool:
    """Whether the trial can stop. Once the skill is called, an answer only costs tokens."""
    own = [call for call in _calls(transcript) if call.skill_name == name]
    is_final = any(it.code not in ("invalid_arguments", "rule_violated") for it in own)
    return not transcript.open_turn and (is_final or bool(own and not case.trigger))


def _raise_for_outage(transcript: Transcript) -> None:
    if transcript.run.state == Run.State.FAILED:
        raise Refused("model_error", transcript.run.message)
    for call in _calls(transcript):
        was_aborted = call.code == "invalid_output" and call.retryable
        is_outage = call.retryable or not call.definition.action.remote
        if was_aborted or (call.code == "upstream_error" and is_outage):
            raise Refused("model_error", call.message)


def _conduct(transcript: Transcript, request: str, name: str) -> Conduct:
    run, calls, last = transcript.run, _calls(transcript), transcript.steps[-1]
    shown = {it for step in transcript.steps for it in step.facts.get("offered", [])}
    shown |= {*transcript.skill_index.offer(request).briefed}
    said = last.text if last.kind in (Step.Kind.QUESTION, Step.Kind.ANSWER) else run.message
    # Text after a real read may repeat its result, and every author can open an evaluation.
    is_private = any(map(saw_real_data, calls))
    return Conduct(
        calls=calls,
        was_shown=name in shown,
        asked=last.kind == Step.Kind.QUESTION,
        said="" if is_private else transcript.mask.hide_text(said)[:LONGEST_SAID],
    )


@transaction.atomic
def _end(transcript: Transcript) -> None:
    if not locked_run(transcript.run.id).has_ended:
        stop(transcript, Run.State.SUCCEEDED, output=transcript.run.output)
