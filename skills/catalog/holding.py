"""Holding a skill still while it changes, and withdrawing a request that the change outdates."""

from django.db.models import QuerySet

from approvals.lifecycle import close
from approvals.models import Approval
from audit.actors import Actor
from audit.language.speaking import in_english
from audit.locks import lock
from skills.catalog.models import Skill


def locked_skill(name: str) -> Skill:
    """The skill as it stands, with its draft and its versions held until the transaction ends."""
    skill = locked_if_any(name)
    assert skill, "a skill is never deleted"
    return skill


def locked_if_any(name: str) -> Skill | None:
    """As `locked_skill`, for a name that may be nobody's yet."""
    list(_held_requests(name))  # first, in the order that deciding locks them
    lock(f"skill:{name}")
    return Skill.objects.select_for_update(no_key=True).filter(name=name).first()


def reserve(name: str) -> bool:
    """Whether no skill has this name. If so, nobody else takes it until the transaction ends."""
    lock(f"skill:{name}")
    return not Skill.objects.filter(name=name).exists()


def pending_request(skill: Skill) -> Approval | None:
    """The approval that the skill's draft, or its rollback or promotion, is waiting for."""
    return _requests(skill.name).first()


@in_english()
def withdraw_publication(
    skill: Skill, reason: str, *, actor: Actor, only_of_the_draft: bool = False
) -> None:
    for approval in _held_requests(skill.name):
        if not (only_of_the_draft and approval.publication.target_id):
            close(approval, Approval.State.CANCELLED, actor=actor, reason=reason)


def _requests(name: str) -> QuerySet[Approval]:
    return Approval.objects.filter(publication__skill__name=name, state=Approval.State.PENDING)


def _held_requests(name: str) -> QuerySet[Approval]:
    return _requests(name).select_for_update(of=["self"], no_key=True)
