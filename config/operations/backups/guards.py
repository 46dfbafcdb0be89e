"""Guarding a database that was put back, by `restore` or from a snapshot of its disk."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.keys import revoke_key
from accounts.models import Key, Person
from accounts.people import narrow_access, set_password
from approvals.chat.links import unlink
from approvals.chat.models import Link
from approvals.lifecycle import close, locked
from approvals.models import Approval
from audit.actors import SYSTEM, Actor
from audit.erasure import request_erasure
from audit.feed import note_restore
from audit.log import Trail
from audit.models import Event, Unsealed
from audit.proof import withdrawals, witness
from audit.proof.checkpoints import Altered
from audit.proof.seals import accept_restore
from audit.proof.tree import newest_checkpoint
from audit.proof.withdrawals import Withdrawal
from countersign.locks import lock
from countersign.time_limits import long_job
from skills.calls.models import Call, Entrance, State, locked_call
from skills.calls.restores import ask_afresh, make_unknown
from skills.calls.totals import note_lost_work
from skills.catalog.definitions.problems import Invalid
from skills.catalog.definitions.setup import ANYONE, AgentDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.entries import save_entry
from skills.catalog.models import Agent, Skill, StandingApproval
from skills.catalog.pauses import set_paused
from skills.catalog.references import destination_of
from skills.catalog.releases.standing import revoke
from skills.oauth.tokens import forget_tokens
from skills.runs.restores import mark_open_runs

logger = logging.getLogger(__name__)


@long_job()
@transaction.atomic
def guard_if_put_back() -> None:
    """Call this before a process takes up any work. Of several that start, the first does it."""
    if facts := _guard(SYSTEM):
        Trail().record("instance.put_back", actor=SYSTEM, **facts)
        logger.warning("The database lacks sealed events, so no open write is sent by itself.")


@transaction.atomic
def accept_put_back(reason: str, *, actor: Actor) -> None:
    """The operator may get here before any process has started."""
    if any((facts := _guard(actor)).values()):
        Trail().record("instance.put_back", actor=actor, **facts)
    accept_restore(reason, actor=actor)


def _guard(actor: Actor) -> dict[str, int]:
    lock("audit.sealing")
    # Nothing is sealed until the operator accepts the loss, so the event is still among these.
    unsealed = Event.objects.filter(number__in=Unsealed.objects.values("pk"))
    if not _events_lost() or unsealed.filter(type="instance.put_back").exists():
        return {}
    note_restore()
    Session.objects.all().delete()  # one may have been ended since
    withdrawn = withdraw_again(withdrawals.path(), actor=actor)
    return {"withdrawn": withdrawn, **vars(doubt_open_work(actor=actor))}


def _events_lost() -> int:
    try:
        seen, newest = witness.witnessed(), newest_checkpoint()
    except Altered:  # signed with another key, which says nothing about a restore
        return 0
    return max((seen.size if seen else 0) - (newest.size if newest else 0), 0)


def withdraw_again(*lists: Path, actor: Actor) -> int:
    """Returns how many keys, people, skills and agents that concerned. Nothing is given back."""
    lost = withdrawals.lost(*lists)
    return len(
        {
            it
            for kind in (_keys, _chat_links, _people, _agents, _pauses, _standing_approvals)
            for it in kind(lost, actor)
        }
    )


def _keys(lost: list[Withdrawal], actor: Actor) -> Iterator[str]:
    ids = _ids(lost, "key.revoked", "key") | _ids(lost, "client.revoked", "key")
    for key in Key.objects.filter(pk__in=ids, revoked_at=None):
        revoke_key(key, actor=actor)
        yield key.id


def _chat_links(lost: list[Withdrawal], actor: Actor) -> Iterator[str]:
    for link in Link.objects.filter(pk__in=_ids(lost, "person.chat_unlinked", "link")):
        unlink(link, actor=actor, cause="restored")
        yield link.id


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
        had, lists = agent.definition, dict(left[agent.pk])
        oauth = bool(lists.pop("oauth", False)) and had.oauth
        later = had.model_copy(update={key: tuple(it or ()) for key, it in lists.items()})
        skills = tuple(grant for grant in had.skills if _still_gives(later, grant))
        acts_for = _common(had.acts_for, later.acts_for, anyone=ANYONE)
        askers = _common(had.allowed_groups or ("",), later.allowed_groups or ("",), anyone="")
        # No group in common cannot be stored, as an empty list lets everyone ask.
        groups = tuple(filter(None, askers)) if askers else had.allowed_groups
        kept = had.model_copy(
            update={
                "skills": skills,
                "acts_for": acts_for,
                "allowed_groups": groups,
                "oauth": oauth,
            }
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


def _standing_approvals(lost: list[Withdrawal], actor: Actor) -> Iterator[str]:
    for it in StandingApproval.objects.filter(pk__in=_ids(lost, "standing.revoked", "standing")):
        revoke(it, actor=actor)
        yield it.id


def _ids(lost: list[Withdrawal], event_type: str, kind: str) -> set[str]:
    return {it.subjects.get(kind, "") for it in lost if it.type == event_type}


@dataclass(frozen=True)
class Doubted:
    unknown: int = 0
    approvals: int = 0
    runs: int = 0


def doubt_open_work(*, actor: Actor) -> Doubted:
    note_lost_work()
    forget_tokens()
    writes = Call.objects.filter(is_write=True)
    waiting, unknown = (writes.filter(state=it) for it in (State.WAITING, State.UNKNOWN))
    unknown_before = unknown.count()
    writes.exclude(state__in=[State.REFUSED, State.FAILED, State.TRIED]).update(was_restored=True)
    for approval_id in waiting.values_list("approval_id", flat=True):
        ask_afresh(str(approval_id), actor=actor)
    # This takes in workflows that write, which stops them without undoing anything.
    in_hand = [it.id for it in writes.filter(state__in=[State.QUEUED, State.RUNNING])]
    for call_id in in_hand:
        make_unknown(locked_call(call_id), actor=actor)
    pending = Approval.objects.filter(state=Approval.State.PENDING)
    _withdraw(pending.filter(call__parent__in=in_hand, call__entrance=Entrance.STEP), actor)
    _withdraw(pending.filter(move__flow__in=in_hand), actor)
    return Doubted(unknown.count() - unknown_before, waiting.count(), mark_open_runs())


def _withdraw(approvals: QuerySet[Approval], actor: Actor) -> None:
    reason = _("Its workflow was restored from a backup, and may have gone further before.")
    for approval_id in approvals.values_list("pk", flat=True):
        close(locked(approval_id), Approval.State.CANCELLED, actor=actor, reason=reason)
