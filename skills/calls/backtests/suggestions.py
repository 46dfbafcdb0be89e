"""Offering a standing approval on a skill's page, and putting it in the draft.

A worker finds the terms and backtests them, so the page reads one row however many calls there are.
"""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from accounts.models import Person
from approvals.models import Approval
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english
from skills.calls.backtests import classes, jobs
from skills.calls.backtests.results import Kind
from skills.calls.models import Backtest, Call
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.policy import MOST_STANDING, StandingTerms
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import locked_skill, save_draft
from skills.catalog.models import Skill
from skills.catalog.releases.renames import former_names
from skills.expressions import renamed, tree_of

FRESH_FOR = timedelta(hours=6)
SUGGESTION = Backtest.Purpose.SUGGESTION


@dataclass(frozen=True)
class Suggestion:
    terms: StandingTerms  # in the live version's parameter names
    backtest: Backtest  # of the live version with these terms added

    @property
    def covered(self) -> int:
        """How many calls it would have spared people."""
        return self._covered_among(Kind.LET_THROUGH)

    @property
    def is_borne_out(self) -> bool:
        objected = self._covered_among(Kind.REJECTED) + self._covered_among(Kind.EDITED)
        return bool(self.covered and not objected)

    def _covered_among(self, kind: Kind) -> int:
        causes = self.backtest.result["changed"].get(kind, {})
        return int(causes.get(f"standing:{self.terms.name}", 0))


def look_for(skill: Skill) -> Suggestion | Backtest | None:
    """The suggestion, or the search for one while that is under way."""
    if not _may_have_one(skill):
        return None
    not_before = timezone.now() - FRESH_FOR
    ended = jobs.current(skill, SUGGESTION, skill.in_force).ended
    if ended and ended.terms and ended.created_at >= not_before and _is_objected_to(ended):
        not_before = timezone.now()
    found = jobs.keep_current(skill, SUGGESTION, skill.in_force, not_before=not_before)
    if found.under_way or not (found.ended and found.ended.terms):
        return found.under_way
    suggestion = Suggestion(StandingTerms.model_validate(found.ended.terms), found.ended)
    is_new = not _is_in_the_draft(skill, _for_the_draft(skill, suggestion.terms))
    return suggestion if suggestion.is_borne_out and is_new else None


def _may_have_one(skill: Skill) -> bool:
    definitions = (skill.in_force, skill.draft)
    if not skill.live or not all(map(_has_room_for_one, definitions)):
        return False
    long_ago = timezone.now() - timedelta(days=classes.FEWEST_DAYS - 2)
    return bool(Call.objects.filter(skill=skill.id, created_at__lt=long_ago).exists())


def _has_room_for_one(skill: SkillDefinition) -> bool:
    is_reviewed = skill.risk == "high" and skill.approval.by == "reviewer"
    return is_reviewed and len(skill.standing) < MOST_STANDING


def _is_objected_to(backtest: Backtest) -> bool:
    """Whether a person has rejected or edited one of the skill's calls since it was made."""
    closed = Approval.objects.exclude(state=Approval.State.PENDING).filter(
        closed_at__gte=backtest.created_at, topic=backtest.skill.name
    )
    return bool(Call.objects.filter(classes.OBJECTED, approval__in=closed).exists())


@in_english()
@transaction.atomic
def put_in_the_draft(name: str, backtest_id: str, *, author: Person) -> None:
    """Add it to the draft as that stands now. Doing so twice adds it once."""
    skill = locked_skill(name)
    ended = jobs.current(skill, SUGGESTION, skill.in_force).ended
    if not (ended and ended.id == backtest_id and ended.terms) or _is_objected_to(ended):
        raise Refused("conflict", _("That suggestion is out of date, so it was not added."))
    terms = _for_the_draft(skill, StandingTerms.model_validate(ended.terms))
    if _is_in_the_draft(skill, terms):
        return
    approval = skill.data.get("approval", {})
    approval = approval | {"standing": [*approval.get("standing", ()), terms.as_data()]}
    draft = parse(SkillDefinition, skill.data | {"approval": approval})
    save_draft(draft, actor=author.actor, revision=skill.revision)


def _for_the_draft(skill: Skill, terms: StandingTerms) -> StandingTerms:
    """Following any parameter that the draft has renamed."""
    former = former_names(skill.in_force.parameters, skill.draft.parameters)
    names, data = {("args", was): now for now, was in former.items()}, terms.as_data()
    data["when"] = renamed(terms.when, names)
    if terms.sum:
        data["sum"]["of"] = renamed(terms.sum.of, names)
    return StandingTerms.model_validate(data)


def _is_in_the_draft(skill: Skill, terms: StandingTerms) -> bool:
    conditions = [tree_of(it.when) for it in skill.draft.approval.standing]
    return terms.name in skill.draft.standing or tree_of(terms.when) in conditions
