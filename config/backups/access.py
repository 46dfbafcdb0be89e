"""Taking away again the access that a restored database has, and that was withdrawn since."""

from collections.abc import Iterator
from pathlib import Path

from accounts.keys import revoke_key
from accounts.models import Key, Person
from accounts.people import narrow_access, set_password
from audit.actors import Actor
from audit.erasing import request_erasure
from audit.proof import withdrawals
from audit.proof.withdrawals import Withdrawal
from skills.catalog.definitions.problems import Invalid
from skills.catalog.definitions.setup import ANYONE, AgentDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.entries import save_entry
from skills.catalog.models import Agent, Skill
from skills.catalog.pausing import set_paused
from skills.catalog.references import destination_of


def withdraw_again(*lists: Path, actor: Actor) -> int:
    """Returns how many keys, people, skills and agents that concerned. Nothing is given back."""
    lost = withdrawals.lost(*lists)
    return len({it for kind in (_keys, _people, _agents, _pauses) for it in kind(lost, actor)})


def _keys(lost: list[Withdrawal], actor: Actor) -> Iterator[str]:
    for key in Key.objects.filter(pk__in=_ids(lost, "key.revoked", "key"), revoked_at=None):
        revoke_key(key, actor=actor)
        yield key.id


def _people(lost: list[Withdrawal], actor: Actor) -> Iterator[str]:
    changes = [it for it in lost if it.type == "person.changed" and it.left]
    left = {it.subjects["person"]: it.left for it in changes}
    for person in Person.objects.filter(pk__in=left):
        if narrow_access(person, actor=actor, **left[person.id]):
            yield person.id
    # The old password may have been changed because it had leaked.
    for person in Person.objects.filter(pk__in=_ids(lost, "person.password_set", "person")):
        set_password(person, None, actor=actor)
        yield person.id
    for person in Person.objects.filter(pk__in=_ids(lost, "log.erasure_requested", "person")):
        request_erasure(actor=actor, person_id=person.id)
        yield person.id


def _agents(lost: list[Withdrawal], actor: Actor) -> Iterator[str]:
    left = {it.subjects["agent"]: it.left for it in lost if it.type == "agent.saved" and it.left}
    for agent in Agent.objects.filter(pk__in=left):
        had = agent.definition
        later = had.model_copy(update={key: tuple(it or ()) for key, it in left[agent.pk].items()})
        skills = tuple(grant for grant in had.skills if _still_gives(later, grant))
        acts_for = _common(had.acts_for, later.acts_for, anyone=ANYONE)
        askers = _common(had.allowed_groups or ("",), later.allowed_groups or ("",), anyone="")
        # No group in common cannot be stored, as an empty list lets everyone ask.
        groups = tuple(filter(None, askers)) if askers else had.allowed_groups
        kept = had.model_copy(
            update={"skills": skills, "acts_for": acts_for, "allowed_groups": groups}
        )
        must_pause = not askers
        try:
            if kept != had and save_entry(kept, actor=actor):
                yield agent.pk
        except Invalid:  # it was stored with a setting that is refused
            must_pause = True
        if must_pause:
            set_paused(agent, True, actor=actor)
            yield agent.pk


def _still_gives(agent: AgentDefinition, grant: str) -> bool:
    """A pin is not compared, as the versions too are those of the backup."""
    if grant == "*" or grant.startswith("domain:"):
        return grant in agent.skills or "*" in agent.skills
    name = name_and_pin(grant)[0]
    if name in dict(agent.named_skills):
        return True
    skill = Skill.objects.get(name=name).in_force
    return agent.grants_reads_in(skill.domain) and not destination_of(skill).is_write


def _common(first: tuple[str, ...], second: tuple[str, ...], *, anyone: str) -> tuple[str, ...]:
    if anyone in second:
        return first
    return second if anyone in first else tuple(group for group in first if group in second)


def _pauses(lost: list[Withdrawal], actor: Actor) -> Iterator[str]:
    for kind, table in (("skill", Skill), ("agent", Agent)):
        switches = (f"{kind}.paused", f"{kind}.resumed")
        latest = {it.subjects[kind]: it.type for it in lost if it.type in switches}
        ids = [id for id, event_type in latest.items() if event_type.endswith(".paused")]
        for row in table.objects.filter(pk__in=ids, paused=False):
            set_paused(row, True, actor=actor)
            yield row.pk


def _ids(lost: list[Withdrawal], event_type: str, kind: str) -> set[str]:
    return {it.subjects.get(kind, "") for it in lost if it.type == event_type}
