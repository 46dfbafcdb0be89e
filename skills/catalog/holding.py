"""Holding a skill still while it changes, and withdrawing a request that the change outdates."""

from django.db.models import QuerySet

from approvals.lifecycle import close
from approvals.models import Approval
from audit.actors import Actor
from audit.locks import lock
from skills.catalog.models import Skill


def locked_skill(name: str) -> Skill | None:
    """The skill as it stands, with its draft and its versions held until the transaction ends."""
    list(_held_requests(name))  # first, in the order that deciding locks them
    lock(f"skill:{name}")
    return Skill.objects.select_for_update(no_key=True).filter(name=name).first()


def pending_request(skill: Skill) -> Approval | None:
    """The approval that the skill's draft is waiting for."""
    return _requests(skill.name).first()


def withdraw_publication(skill: Skill, reason: str, *, actor: Actor) -> None:
    for approval in _held_requests(skill.name):
        close(approval, Approval.State.CANCELLED, actor=actor, reason=reason)


def _requests(name: str) -> QuerySet[Approval]:
    return Approval.objects.filter(publication__skill__name=name, state=Approval.State.PENDING)


def _held_requests(name: str) -> QuerySet[Approval]:
    return _requests(name).select_for_update(of=["self"], no_key=True)
