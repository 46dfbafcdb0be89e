"""The switch that stops a skill or an agent: new calls, and approved ones not yet sent."""

from django.db import transaction

from audit.actors import Actor
from skills.catalog.models import Agent, Skill


@transaction.atomic
def set_paused(subject: Skill | Agent, paused: bool, *, actor: Actor) -> None:
    changes = {"paused": paused} | ({"successor": None} if isinstance(subject, Skill) else {})
    if type(subject).objects.filter(pk=subject.pk, paused=not paused).update(**changes):
        subject.trail.record(f"{subject.kind}.{'paused' if paused else 'resumed'}", actor=actor)
    subject.paused = paused
