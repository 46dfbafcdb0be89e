"""Sharing a real run with authors, masked, so that they can make cases of it."""

from collections.abc import Iterator
from typing import Any

from django.db import transaction

from accounts.models import Person
from accounts.roles import Role
from audit.erasure import BATCH
from audit.masking import Mask
from audit.models import Erasure
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls.models import Call, State
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import MOST_TURNS, Case, SkillDefinition
from skills.catalog.search.unmet import personal_details
from skills.evals.grades import shape_of
from skills.evals.models import Share
from skills.runs.models import Run, Step, locked_run
from skills.runs.transcript import Transcript

LONGEST_TURN = 2000  # characters
SPOKEN = (Step.Kind.USER, Step.Kind.QUESTION, Step.Kind.ANSWER)


def may_share(run: Run, person: Person) -> bool:
    is_theirs = run.requester_id == person.id or person.has_role(Role.AUDITOR)
    return is_theirs and run.is_live and not (run.is_erased or run.parent_id)


def is_at_rest(run: Run) -> bool:
    """Whether the run is not working. Until its calls are known, its sensitive words are not."""
    return run.state not in (Run.State.QUEUED, Run.State.RUNNING)


def shares_of(run: Run) -> list[Share]:
    """Unsaved shares, one for each user message, exactly as authors would see them."""
    transcript = Transcript(run)
    mask, history, shares = _mask(transcript), list[dict[str, str]](), []
    for step in transcript.steps:
        if step.kind not in SPOKEN or not (text := mask.hide_text(step.text)[:LONGEST_TURN]):
            continue
        if step.kind == Step.Kind.USER:
            calls = {it.skill_name: _expected(it, mask) for it in _calls_after(transcript, step)}
            said = {"user_input": text, "history": history[-MOST_TURNS:]}
            shares.append(Share(run=run, said=said, calls=calls, skills=list(calls)))
        history.append({"role": step.message["role"], "content": text})
    return shares


@transaction.atomic
def share(run: Run, *, person: Person, step: int) -> None:
    """Share a run, unless it has moved past `step`, the last one that the person saw."""
    run = _locked_if_shareable(run, person)
    if not is_at_rest(run) or step != run.steps.count():
        raise Refused("conflict", _("The conversation has moved on. Look at it again."))
    run.shares.all().delete()
    Share.objects.bulk_create(shares_of(run))
    Transcript(run).trail.record("run.shared", actor=person.actor)


@transaction.atomic
def unshare(run: Run, *, person: Person) -> None:
    if _locked_if_shareable(run, person).shares.all().delete()[0]:
        Transcript(run).trail.record("run.unshared", actor=person.actor)


def as_case(shared: Share, skill: SkillDefinition, *, trigger: bool) -> Case:
    expected = dict(shared.calls.get(skill.name, {})) if trigger else {}
    if not expected.get("params", {}).keys() <= skill.inputs.keys():
        del expected["params"]  # the draft's parameters have changed since
    return parse(Case, {**shared.said, **expected, "trigger": trigger, "real": True})


def erase_shares(erasure: Erasure) -> int:
    stale = Share.objects.filter(run__is_erased=True).values("pk")[:BATCH]
    return Share.objects.filter(pk__in=stale).delete()[0]


def _locked_if_shareable(run: Run, person: Person) -> Run:
    run = locked_run(run.id)
    if not may_share(run, person):
        raise Refused("forbidden", _("Only its requester or an auditor can share a run."))
    return run


def _mask(transcript: Transcript) -> Mask:
    """The run's mask, plus what looks personal and was not a skill's non-sensitive argument."""
    arguments = [step.call.arguments for step in transcript.steps if step.call]
    plain = {jsontext.as_text(it) for it in jsontext.leaves(arguments)}
    looks = personal_details("\n".join(step.text for step in transcript.steps)).values
    return transcript.trail.mask | Mask(
        values=frozenset(it for it in looks if it not in plain or "@" in it)
    )


def _calls_after(transcript: Transcript, said: Step) -> Iterator[Call]:
    for step in transcript.steps[said.number :]:
        if step.kind == Step.Kind.USER:
            return
        if step.call and step.call.state != State.REFUSED:
            yield step.call


def _expected(call: Call, mask: Mask) -> dict[str, Any]:
    given = {name: it for name, it in call.arguments.items() if name not in call.defaulted}
    mask |= call.mask
    expected = {"params": mask.hide_keys(mask.hide(given))}
    # A write needs no example: its real response is on record.
    if call.state == State.SUCCEEDED and call.definition.risk == "low":
        expected["result"] = shape_of(call.data)
    return expected
