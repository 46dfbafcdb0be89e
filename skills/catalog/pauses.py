"""The switch that stops a skill or an agent: new calls, and approved ones not yet sent."""

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Person, Role
from audit.actors import Actor
from countersign.errors import Refused
from skills.catalog.definitions.problems import Invalid
from skills.catalog.drafts import check_may_change
from skills.catalog.models import Agent, Skill


@transaction.atomic
def set_paused(subject: Skill | Agent, paused: bool, *, actor: Actor) -> None:
    if not paused and isinstance(subject, Skill) and actor.kind == "person":
        _check_may_resume(Person.objects.get(pk=actor.id), subject)
    changes = {"paused": paused} | ({"successor": None} if isinstance(subject, Skill) else {})
    if type(subject).objects.filter(pk=subject.pk, paused=not paused).update(**changes):
        subject.trail.record(f"{subject.kind}.{'paused' if paused else 'resumed'}", actor=actor)
    subject.paused = paused


def _check_may_resume(person: Person, skill: Skill) -> None:
    if person.has_role(Role.ADMIN):
        return
    try:
        check_may_change(person, skill)
    except Invalid as invalid:
        said = f"{_('You cannot resume %s.') % skill.name} {invalid.problems[0].message}"
        raise Refused("forbidden", said) from None
