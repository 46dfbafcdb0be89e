"""Finding skills that compete for the same requests, and what an author can do about a pair."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils.text import Truncator

from accounts.models import Person
from audit.log import Trail
from audit.tokens import CJK
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.sql import execute
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import locked_if_any, save_draft
from skills.catalog.models import Skill
from skills.catalog.releases.rollout import retire_skill
from skills.catalog.search.indexes import live_cards
from skills.catalog.teams import check_is_open_to, is_open_to
from skills.evals.cases import change_cases
from skills.evals.models import Dismissal, Evaluation, Overlap, OverlapReport, Side, Trial
from skills.evals.texts import (
    are_separated,
    names_other,
    trigger_wording,
    when_wording,
    whole_wording,
)

# Any write to a row gives it a new xmin.
STAMP_OF_SKILLS = "SELECT count(*), sum(xmin::text::bigint) FROM catalog_skill"
MOST_FOR_A_SKILL = 5  # so that a hundred copies of one skill are not five thousand pairs
# The likeness that counts as an overlap. Shorter texts share more by chance, so they need more.
WORDINGS = {whole_wording: 0.55, trigger_wording: 0.7, when_wording: 0.85}
WITH_THE_DRAFT = (Side.DRAFT, Side.NEIGHBOUR)
LONGEST_PURPOSE = 120  # characters; a model reads it on every turn

Pair = tuple[str, str]  # of names, in order
Confusions = dict[Pair, list[dict[str, str]]]


class Library:
    """The live skills, ready to be compared."""

    def __init__(self, skills: Sequence[SkillDefinition]) -> None:
        from skills.evals.similarity import Likeness  # numpy, which few processes need

        self.skills = skills
        self._indexes: list[Likeness] = [Likeness([*map(it, skills)]) for it in WORDINGS]

    def alike(self, row: int) -> dict[Pair, float]:
        import numpy as np

        each = np.array([index.to_row(row) for index in self._indexes])
        likeness = (each * ([*WORDINGS.values()] <= each.T).T).max(axis=0)
        likeness[row] = 0
        others = sorted(np.flatnonzero(likeness).tolist(), key=lambda it: -likeness[it])
        name = self.skills[row].name
        return {
            pair_of(name, self.skills[it].name): min(float(likeness[it]), 1)
            for it in others[:MOST_FOR_A_SKILL]
        }


def pair_of(one: str, other: str) -> Pair:
    return (one, other) if one < other else (other, one)


def refresh() -> None:
    """Make the report again, if the library or an evaluation has changed since the last."""
    last = Evaluation.objects.aggregate(last=Max("finished_at"))["last"]
    stamp = repr((*execute(STAMP_OF_SKILLS), last))
    if OverlapReport.objects.filter(stamp=stamp).exists():
        return
    library = Library([card.skill for card in live_cards()])
    alike = {
        pair: it for row in range(len(library.skills)) for pair, it in library.alike(row).items()
    }
    overlaps = list(_overlaps(library, alike, _confusions(_trials_of_live_versions())))
    with transaction.atomic():
        lock("evals.overlaps")
        Overlap.objects.all().delete()
        OverlapReport.objects.all().delete()
        Overlap.objects.bulk_create(overlaps)
        OverlapReport.objects.create(stamp=stamp, skills=len(library.skills))


def reported(*, is_open: bool) -> QuerySet[Overlap]:
    """The overlaps that need a decision, or else the rest, annotated with `is_dismissed`."""
    dismissals = Dismissal.objects.filter(first=OuterRef("first"), second=OuterRef("second"))
    overlaps = Overlap.objects.filter(first__paused=False, second__paused=False)
    wants_one = (Q(is_separated=False) | Q(is_confused=True)) & Q(is_dismissed=False)
    overlaps = overlaps.annotate(is_dismissed=Exists(dismissals))
    return overlaps.filter(wants_one if is_open else ~wants_one).select_related(
        "first__live", "second__live"
    )


def overlaps_of_draft(skill: Skill) -> list[Overlap]:
    """The open overlaps that this skill would have if its draft were live."""
    others = [card.skill for card in live_cards() if card.skill.name != skill.name]
    library = Library([*others, skill.draft])
    newest = skill.evaluations.filter(state=Evaluation.State.FINISHED, revision=skill.revision)
    trials = Trial.objects.filter(evaluation__in=newest.values("pk")[:1]).filter(
        side__in=WITH_THE_DRAFT
    )
    confusions = {pair: it for pair, it in _confusions(trials).items() if skill.name in pair}
    dismissals = Dismissal.objects.filter(Q(first=skill) | Q(second=skill))
    dismissed = set(dismissals.values_list("first", "second"))
    return [
        overlap
        for overlap in _overlaps(library, library.alike(len(others)), confusions)
        if (overlap.first_id, overlap.second_id) not in dismissed
        if overlap.is_confused or not overlap.is_separated
    ]


def _overlaps(
    library: Library, alike: dict[Pair, float], confusions: Confusions
) -> Iterator[Overlap]:
    named = {skill.name: skill for skill in library.skills}
    pairs = [pair for pair in alike | confusions if set(pair) <= named.keys()]
    rows = Skill.objects.filter(name__in={name for pair in pairs for name in pair})
    ids = dict(rows.values_list("name", "pk"))
    for pair in pairs:
        first, second = pair
        yield Overlap(
            first_id=ids[first],
            second_id=ids[second],
            likeness=alike.get(pair, 0),
            confusions=confusions.get(pair, []),
            is_confused=pair in confusions,
            is_separated=are_separated(named[first], named[second]),
        )


def _trials_of_live_versions() -> QuerySet[Trial]:
    """The trials of each skill's newest evaluation, where they apply to its live version."""
    finished = Evaluation.objects.filter(state=Evaluation.State.FINISHED, skill__live__isnull=False)
    newest = finished.order_by("skill_id", "-created_at").distinct("skill_id")
    as_draft, as_live = [], []
    for it in newest.select_related("live", "skill__live"):
        is_baseline = it.live_id == it.skill.live_id
        assert it.skill.live
        if it.revision == it.skill.live.revision or (is_baseline and it.only_cases_differ):
            as_draft.append(it.id)
        elif is_baseline:
            as_live.append(it.id)
    of_draft = Q(evaluation__in=as_draft, side__in=WITH_THE_DRAFT)
    return Trial.objects.filter(of_draft | Q(evaluation__in=as_live, side=Side.LIVE))


def _confusions(trials: QuerySet[Trial]) -> Confusions:
    found: Confusions = defaultdict(list)
    taken: Iterable[Trial] = trials.exclude(taken_by="")
    for trial in taken:
        said: dict[str, Any] = {"said": str(trial)[:200], "for": trial.owner, "to": trial.taken_by}
        if said not in (its := found[pair_of(trial.owner, trial.taken_by)]):
            its.append(said)
    return dict(found)


@transaction.atomic
def draft_exclusions(one: str, other: str, *, author: Person) -> list[Skill]:
    """Add a line to each draft's "do not use when" that points to the other. Nothing goes live.

    Another team's draft is left to that team. Returns the skills that are not.
    """
    first, second = _locked(one, other)
    theirs = _open_to(author, first, second)
    for skill, rival in ((first, second), (second, first)):
        if skill in theirs and not names_other(skill.draft, rival.name):
            lines = filter(None, [skill.draft.avoid_when, _exclusion(skill.draft, rival.draft)])
            data = skill.data | {"avoid_when": "\n".join(lines)}
            save_draft(parse(SkillDefinition, data), actor=author.actor)
    return theirs


@transaction.atomic
def merge(retired: str, *, into: str, author: Person) -> int:
    """Retire a skill and add its cases to the other's draft. Returns the number added."""
    held = {skill.name: skill for skill in _locked(retired, into)}
    retire_skill(retired, successor=into, author=author)
    known = {case.key for case in held[into].draft.all_cases}
    # The successor has its own parameters and result, so expect only that it is chosen.
    cases = [
        case.model_copy(update={"params": None, "result": None})
        for case in held[retired].draft.all_cases
        if case.trigger and not case.asks and case.key not in known
    ]
    return change_cases(into, put=cases, actor=author.actor).added


@transaction.atomic
def set_dismissed(one: str, other: str, dismissed: bool, *, author: Person) -> None:
    first, second = _locked(one, other)
    _open_to(author, first, second)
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


def _open_to(author: Person, *pair: Skill) -> list[Skill]:
    """Refuses if both are other teams'."""
    if not (theirs := [it for it in pair if is_open_to(author, it.team)]):
        check_is_open_to(author, pair[0])
    return theirs


def _exclusion(skill: SkillDefinition, rival: SkillDefinition) -> str:
    """A "do not use when" line in the skill's language, quoting what sets the rival apart."""
    own = {skill.use_when, skill.description, skill.title}
    texts = (rival.description, rival.use_when, rival.title)
    purpose = next((text for text in texts if text and text not in own), rival.name)
    purpose = Truncator(" ".join(purpose.split()).rstrip(".。")).chars(LONGEST_PURPOSE)
    if re.search(f"[{CJK}]", skill.description):
        return f"用户需要的是“{purpose}”；请改用 {rival.name}。"
    return f"The user wants this instead: “{purpose}”; use {rival.name}."
