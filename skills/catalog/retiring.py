"""Retiring a whole skill in favour of another. It stays paused, and resuming brings it back."""

from collections.abc import Iterator

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Person
from audit.errors import Refused
from skills.catalog.dependents import dependents_of
from skills.catalog.drafting import check_may_change
from skills.catalog.holding import locked_skill
from skills.catalog.models import Skill


@transaction.atomic
def retire_skill(name: str, *, successor: str, author: Person) -> None:
    held = {it: locked_skill(it) for it in sorted([name, successor])}
    skill, heir = held[name], held[successor]
    check_may_change(author, skill)
    if obstacles := list(obstacles_to_retiring(skill, heir)):
        raise Refused("conflict", " ".join(obstacles))
    if skill.successor_id != heir.id:
        Skill.objects.filter(pk=skill.pk).update(paused=True, successor=heir)
        skill.trail.record("skill.retired", actor=author.actor, successor=heir.name)


def obstacles_to_retiring(skill: Skill, heir: Skill) -> Iterator[str]:
    words = {"skill": skill.name, "heir": heir.name}
    if heir.paused or not heir.live:
        yield _("%(heir)s is not in use, so it cannot take over.") % words
    served = {it.name for it in dependents_of(heir, of_the_draft=False) if it.is_agent}
    for dependent in dependents_of(skill, of_the_draft=False):
        words["name"] = dependent.name
        if not dependent.is_agent:
            yield _("The skill %(name)s calls %(skill)s.") % words
        elif dependent.name not in served:
            yield _("An administrator must first let the agent %(name)s use %(heir)s.") % words
