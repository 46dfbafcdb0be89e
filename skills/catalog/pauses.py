"""The switch that stops a skill or an agent: new calls, and approved ones not yet sent."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from accounts.models import Person
from accounts.roles import Role
from audit.actors import Actor
from countersign.errors import Refused
from countersign.locks import lock, locked_row
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.catalog.definitions.problems import Invalid
from skills.catalog.drafts import check_may_change
from skills.catalog.models import Agent, PendingPause, Skill
from skills.catalog.teams import check_is_open_to


@transaction.atomic
def set_paused(subject: Skill | Agent, paused: bool, *, actor: Actor) -> None:
    if isinstance(subject, Skill) and actor.kind == "person":
        _check_may_switch(Person.objects.get(pk=actor.id), subject, paused)
    if _pause(subject) if paused else _resume(subject):
        subject.trail.record(f"{subject.kind}.{'paused' if paused else 'resumed'}", actor=actor)
    subject.paused = paused


def _pause(subject: Skill | Agent) -> bool:
    """Pause, and return whether that changed anything. This is the emergency stop, so it never
    waits for a locked row."""
    lock(f"pause:{subject.pk}")
    row, pending = _row_of(subject), PendingPause.objects.filter(pk=subject.pk)
    if pending.exists() or row.filter(paused=True).exists():
        return False
    if row.select_for_update(no_key=True, skip_locked=True).exists():
        row.update(paused=True)
    else:
        PendingPause.objects.create(id=subject.pk, table=subject._meta.db_table)
    return True


def _resume(subject: Skill | Agent) -> bool:
    # Lock the row before the pause lock, or a pause would be held up while this waits for the row.
    locked_row(row := _row_of(subject), subject.pk)
    lock(f"pause:{subject.pk}")
    was_pending, _by_table = PendingPause.objects.filter(pk=subject.pk).delete()
    changes = {"paused": False} | ({"successor": None} if isinstance(subject, Skill) else {})
    return bool(row.filter(paused=True).update(**changes) or was_pending)


def sweep() -> None:
    """Write each pending pause to its skill's or agent's row, unless that is still locked."""
    for id in PendingPause.objects.values_list("pk", flat=True):
        for table in (Skill, Agent):
            _move_into(table.objects.filter(pk=id), id)


@transaction.atomic
def _move_into(row: QuerySet[Any], id: str) -> None:
    if row.select_for_update(no_key=True, skip_locked=True).exists():
        lock(f"pause:{id}")
        if PendingPause.objects.filter(pk=id).delete()[0]:
            row.update(paused=True)


def _row_of(subject: Skill | Agent) -> QuerySet[Any]:
    return type(subject).objects.filter(pk=subject.pk)


def _check_may_switch(person: Person, skill: Skill, paused: bool) -> None:
    if person.has_role(Role.ADMIN):
        return
    if paused:  # stopping it asks less than writing it: its connections may be closed to them
        check_is_open_to(person, skill)
        return
    try:
        check_may_change(person, skill)
    except Invalid as invalid:
        said = joined(_("You cannot resume %s.") % skill.name, invalid.problems[0].message)
        raise Refused("forbidden", said) from None
