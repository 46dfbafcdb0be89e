"""What an author can do about two skills that overlap: set them apart, merge them, or let it be."""

import re

from django.db import transaction
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from accounts.models import Person
from audit.log import Trail
from audit.tokens import CJK
from countersign.errors import Refused
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import locked_if_any, save_draft
from skills.catalog.models import Skill
from skills.catalog.releases.rollout import retire_skill
from skills.evals.cases import change_cases
from skills.evals.models import Dismissal
from skills.evals.overlaps import pair_of
from skills.evals.texts import names_other

LONGEST_PURPOSE = 120  # characters; a model reads it on every turn


@transaction.atomic
def draft_exclusions(one: str, other: str, *, author: Person) -> None:
    """Add a line to each draft's "do not use when" that points to the other. Nothing goes live."""
    first, second = _locked(one, other)
    for skill, rival in ((first, second), (second, first)):
        if not names_other(skill.draft, rival.name):
            lines = filter(None, [skill.draft.avoid_when, _exclusion(skill.draft, rival.draft)])
            data = skill.data | {"avoid_when": "\n".join(lines)}
            save_draft(parse(SkillDefinition, data), actor=author.actor)


@transaction.atomic
def merge(retired: str, *, into: str, author: Person) -> int:
    """Retire one, and make its requests cases of the other's draft. Returns how many."""
    held = {skill.name: skill for skill in _locked(retired, into)}
    retire_skill(retired, successor=into, author=author)
    known = {case.key for case in held[into].draft.all_cases}
    # The heir's parameters and result are its own, so only the choice of it is expected.
    cases = [
        case.model_copy(update={"params": None, "result": None})
        for case in held[retired].draft.all_cases
        if case.trigger and not case.asks and case.key not in known
    ]
    return change_cases(into, put=cases, actor=author.actor).added


@transaction.atomic
def set_dismissed(one: str, other: str, dismissed: bool, *, author: Person) -> None:
    first, second = _locked(one, other)
    stored = Dismissal.objects.filter(first=first, second=second)
    if stored.exists() == dismissed:
        return
    if dismissed:
        Dismissal.objects.create(first=first, second=second, actor=author.actor)
    else:
        stored.delete()
    trail = Trail(
        {"skill": first.id, "other": second.id}, {"skill": first.name, "other": second.name}
    )
    trail.record("overlap.dismissed" if dismissed else "overlap.reopened", actor=author.actor)


def _locked(one: str, other: str) -> tuple[Skill, Skill]:
    first, second = map(locked_if_any, pair_of(one, other))
    if not (first and second) or first == second:
        raise Refused("not_found", _("These are not two skills."))
    return first, second


def _exclusion(skill: SkillDefinition, rival: SkillDefinition) -> str:
    """In the skill's own language, by whatever the rival says of itself that the skill does not."""
    own = {skill.use_when, skill.description, skill.title}
    texts = (rival.description, rival.use_when, rival.title)
    purpose = next((text for text in texts if text and text not in own), rival.name)
    purpose = Truncator(" ".join(purpose.split()).rstrip(".。")).chars(LONGEST_PURPOSE)
    if re.search(f"[{CJK}]", skill.description):
        return f"用户需要的是“{purpose}”；请改用 {rival.name}。"
    return f"The user wants this instead: “{purpose}”; use {rival.name}."
