"""What people and programs ask of a run: to start, to go on, or to stop."""

from collections.abc import Callable

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.models import Key, Person, active_person
from accounts.roles import ASKING_ROLES, Role
from audit.actors import Actor
from audit.log import Trail
from countersign import jsontext
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.calls.access import still_acts_for
from skills.calls.cancellations import cancel_unsent, lock_unsent
from skills.calls.models import Call, Mode
from skills.calls.proposals import erased_key
from skills.catalog.grants import acted_for, in_any, may_not_act_for, scope_of
from skills.catalog.models import Agent
from skills.catalog.snapshot import current_snapshot
from skills.runs import spans
from skills.runs.changes import wanted_by_others
from skills.runs.models import Run, Step, locked_run
from skills.runs.providers import model_of
from skills.runs.states import enqueue, stop
from skills.runs.transcript import Transcript

LONGEST_INPUT = 20_000
STUCK = (Run.State.NEEDS_ATTENTION, Run.State.FAILED)


def visible_to(person: Person) -> QuerySet[Run]:
    runs: QuerySet[Run] = Run.objects.filter(mode=Mode.LIVE).select_related("agent", "requester")
    return runs if person.has_role(Role.AUDITOR) else runs.filter(_theirs(person))


def visible_with(key: Key) -> QuerySet[Run]:
    """An agent's limited key sees only its own runs, as another's may hold any skill's results."""
    if key.person:
        return visible_to(key.person)
    runs: QuerySet[Run] = Run.objects.filter(started_by=key.agent_id)
    return runs.filter(key=key) if key.scope.is_limited else runs


def stuck_for(person: Person) -> QuerySet[Run]:
    """The runs that need this person to take over."""
    return visible_to(person).filter(_theirs(person), state=Run.State.NEEDS_ATTENTION, parent=None)


def may_steer(run: Run, actor: Actor) -> bool:
    if actor.id in (run.started_by, run.requester_id):
        return True
    person = Person.objects.filter(pk=actor.id).first()
    return person is not None and stuck_for(person).filter(pk=run.pk).exists()


def _theirs(person: Person) -> Q:
    """A run that is for nobody has only administrators to turn to, once it is stuck."""
    orphans = Q(requester=None, state=Run.State.NEEDS_ATTENTION)
    return Q(requester=person) | orphans if person.has_role(Role.ADMIN) else Q(requester=person)


def agents_for(person: Person) -> list[Agent]:
    """The agents that run here and that the person may ask."""
    return [
        agent
        for agent in Agent.objects.all()
        if agent.definition.model and in_any(person, agent.definition.allowed_groups)
    ]


def start(
    agent_name: str,
    text: str,
    *,
    actor: Actor,
    key: Key | None = None,
    on_behalf_of: str = "",
    idempotency_key: str = "",
) -> Run:
    agent_name, text = jsontext.storable(agent_name), jsontext.storable(text)
    try:
        with transaction.atomic():
            catalog = current_snapshot()
            if not (agent := catalog.agents.get(agent_name)):
                raise Refused("unknown_agent", _("There is no agent named %s.") % agent_name)
            run = Run(
                agent=agent,
                requester=_requester(agent, actor, on_behalf_of),
                key=key,
                started_by=actor.id,
                idempotency_key=idempotency_key,
                input=text,
            )
            run.marker = catalog.marker
            return _started_before(run) or _begin(run, actor)
    except Refused as refusal:
        with transaction.atomic():
            facts = {"code": refusal.code, "message": refusal.message}
            named = Person.objects.filter(username=jsontext.storable(on_behalf_of)).first()
            trail = Trail({"requester": named.id if named else None}, {"agent": agent_name})
            trail.record("run.refused", actor=actor, **facts)
        raise


def may_reply(transcript: Transcript) -> bool:
    run = transcript.run
    states = (*STUCK, Run.State.WAITING_INPUT, Run.State.SUCCEEDED)
    return run.state in states and not (run.is_erased or run.parent_id or transcript.open_turn)


def may_resume(transcript: Transcript) -> bool:
    run = transcript.run
    return (
        run.state in STUCK
        and not (run.is_erased or run.parent_id)
        and all(it.is_settled for it in transcript.awaited)
    )


@transaction.atomic
def reply(
    run: Run, text: str, *, actor: Actor, key: Key | None = None, step: int | None = None
) -> Run:
    """Answer a question, follow up on a run that has ended, or guide one that is stuck.

    `step` is the last that the person has seen, so that their yes answers no later question.
    """
    transcript = _taken_over(run, actor, may_reply)
    if step not in (None, len(transcript.steps)):
        raise Refused("conflict", _("The conversation has moved on. Read it, then send again."))
    message = {"role": "user", "content": jsontext.storable(text)}
    transcript.add(Step.Kind.USER, message, by=actor.name, is_theirs=actor.id == run.requester_id)
    return _go_on(transcript, actor, key)


@transaction.atomic
def resume(run: Run, *, actor: Actor, key: Key | None = None) -> Run:
    """Let a stuck or failed run go on as it is, with its limits counted afresh."""
    transcript = _taken_over(run, actor, may_resume)
    if not transcript.open_turn:
        transcript.add(Step.Kind.RESUME, by=actor.name)
    return _go_on(transcript, actor, key)


def _taken_over(run: Run, actor: Actor, is_ready: Callable[[Transcript], bool]) -> Transcript:
    run = locked_run(run.id)
    _check_is_theirs(run, actor)
    _check_may_run(run)
    if actor.kind == "agent":
        _check_acts_for(run)
    if not is_ready(transcript := Transcript(run)):
        message = _("This run cannot go on that way now: %s.") % run.get_state_display().lower()
        raise Refused("conflict", joined(message, run.message))
    return transcript


def _go_on(transcript: Transcript, actor: Actor, key: Key | None) -> Run:
    run = transcript.run
    run.output, run.takeovers = "", 0
    # A run that began within a scope stays there, whoever carries it on.
    if actor.id in (run.started_by, run.requester_id) and not scope_of(run.key).is_limited:
        run.key = key  # an administrator's help must not outlast the revoking of the agent's key
    spans.begin(run)
    enqueue(run)
    transcript.trail.record("run.continued", actor=actor)
    return run


@transaction.atomic
def cancel(run: Run, *, actor: Actor) -> Run:
    """Stop the run and withdraw its approvals. A call that is already on its way still ends."""
    _check_is_theirs(run, actor)
    if (run := halt(run, actor=actor)).state != Run.State.CANCELLED:
        raise Refused("conflict", _("This run has already ended."))
    return run


def halt(run: Run, *, actor: Actor, reason: str = "") -> Run:
    """Cancel it, unless it has ended. The caller has checked that they may."""
    calls = Call.objects.filter(pk__in=run.steps.values("call"))
    lock_unsent(calls)
    run = locked_run(run.id)
    if run.has_ended:
        return run
    # Stored first, so that the calls which end now do not wake it.
    run.state = Run.State.CANCELLED
    run.save(update_fields=["state"])
    cancel_unsent(calls.exclude(pk__in=wanted_by_others(run)), actor=actor, reason=reason)
    stop(Transcript(run), Run.State.CANCELLED, message=reason, actor=actor)
    return run


def _requester(agent: Agent, actor: Actor, on_behalf_of: str) -> Person | None:
    if actor.kind == "person":
        if on_behalf_of not in ("", actor.name):
            raise Refused("forbidden", _("A person can act only as themselves."))
        person = active_person(actor.name)
        if not (person and person.id == actor.id and person.has_role(*ASKING_ROLES)):
            raise Refused("forbidden", _("Starting a run needs the role requester."))
        return person
    if actor.id != agent.id:
        raise Refused("forbidden", _("An agent's key can start only that agent's runs."))
    return acted_for(agent, on_behalf_of)


def _started_before(run: Run) -> Run | None:
    if not run.idempotency_key:
        return None
    lock(f"idempotency:run:{run.started_by}:{run.idempotency_key}")
    keys = [run.idempotency_key, erased_key(run.started_by, run.idempotency_key)]
    keyed = Run.objects.filter(started_by=run.started_by).exclude(idempotency_key="")
    earlier: Run | None = keyed.filter(idempotency_key__in=keys).first()
    fields = ["agent_id", "requester_id", "input"]
    if scope_of(run.key).is_limited:
        fields.append("key_id")  # or it would be shown a run that it may not see
    if earlier and any(getattr(earlier, name) != getattr(run, name) for name in fields):
        message = _("This Idempotency-Key was used before, with a different request.")
        raise Refused("idempotency_mismatch", message)
    return earlier


def _begin(run: Run, actor: Actor) -> Run:
    _check_may_run(run)
    transcript = Transcript(run)
    spans.begin(run)
    enqueue(run)
    transcript.add(Step.Kind.USER, {"role": "user", "content": run.input})
    transcript.trail.record("run.started", actor=actor, model=transcript.stage.terms.model)
    return run


def _check_may_run(run: Run) -> None:
    assert run.agent
    agent, groups = run.agent, run.agent.definition.allowed_groups
    if not in_any(run.requester, groups):
        words = {"agent": agent.name, "groups": ", ".join(groups)}
        raise Refused("forbidden", _("Only members of %(groups)s may ask %(agent)s.") % words)
    if agent.paused:
        raise Refused("paused", _("The agent %s is paused.") % agent.name)
    model_of(agent.definition, run.catalog)


def _check_acts_for(run: Run) -> None:
    """The agent's key speaks for the person again. A follow-up is new work."""
    assert run.agent
    work = [] if run.state == Run.State.SUCCEEDED else [run.id]
    person = run.requester
    if person and not (person.is_active and still_acts_for(run.agent, person, *work)):
        raise may_not_act_for(run.agent)


def _check_is_theirs(run: Run, actor: Actor) -> None:
    if not may_steer(run, actor):
        raise Refused("forbidden", _("Only whoever started this run can do that."))
