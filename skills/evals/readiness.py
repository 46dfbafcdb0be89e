"""Whether a draft's evaluation lets it be published, and an administrator's override."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from accounts.models import Person
from accounts.roles import Role
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english, joined, ngettext
from skills.catalog.definitions.skill import Case
from skills.catalog.drafts import locked_skill
from skills.catalog.models import LanguageModel, Skill
from skills.catalog.releases.publication import Findings
from skills.evals.evaluations import is_tested
from skills.evals.models import Evaluation, Override, Side, Trial
from skills.evals.scores import on_common_ground


@dataclass(frozen=True)
class Dropped:
    """A case that last failed, and that the draft no longer has as it was."""

    case: Case
    is_deleted: bool  # otherwise it expects something else now

    def __str__(self) -> str:
        deleted = _("A failing case was deleted: “%s”")
        changed = _("A failing case now expects something else: “%s”")
        return (deleted if self.is_deleted else changed) % self.case.user_input[:200]


@dataclass(frozen=True)
class Readiness:
    results: list[Evaluation]  # of this very draft: the newest on each model
    objections: list[str]
    unevaluated: str  # why it needs no result, if it has none
    dropped: list[Dropped]
    override: Override | None

    @property
    def is_blocked(self) -> bool:
        return bool(self.objections) and not self.override


def readiness_of(skill: Skill) -> Readiness:
    finished = skill.evaluations.filter(state=Evaluation.State.FINISHED)
    newest = list(
        finished.filter(live=skill.live).order_by("model", "-created_at").distinct("model")
    )
    results = [it for it in newest if it.revision == skill.revision]
    objections = [said for evaluation in results for said in objections_to(evaluation)]
    unevaluated = "" if results else _why_unevaluated(skill)
    if results:
        objections += _failures_not_retested([it for it in newest if it not in results])
    elif not unevaluated:
        stale = _("The draft, or the live version, has changed since the last evaluation.")
        objections = [stale if finished.exists() else _("The draft has not been evaluated.")]
    overrides = Override.objects.filter(skill=skill, revision=skill.revision, live=skill.live)
    if results:  # an administrator answers only for what there was to see
        overrides = overrides.filter(
            created_at__gt=max(it.finished_at or it.created_at for it in results)
        )
    return Readiness(results, objections, unevaluated, _dropped(skill), overrides.first())


def _failures_not_retested(earlier: list[Evaluation]) -> Iterator[str]:
    """Require a new evaluation on each model that an earlier draft failed on. Otherwise a trivial
    edit and a model that fails both sides equally would clear any block."""
    for evaluation in earlier:
        if (
            any(objections_to(evaluation))
            and LanguageModel.objects.filter(name=evaluation.model).exists()
        ):
            yield (
                _("An earlier draft failed on %s, so evaluate this one on it too.")
                % evaluation.model
            )


def objections_to(evaluation: Evaluation) -> Iterator[str]:
    draft, live = (
        [(it.case, it.marks) for it in evaluation.trials.filter(side=side)]
        for side in (Side.DRAFT, Side.LIVE)
    )
    comparisons = {
        _("The draft scores %(draft)g, below the live version's %(live)g, on %(model)s."): (
            evaluation.score,
            evaluation.live_score,
        ),
        _(
            "On what both measure, it scores %(draft)g and the live version %(live)g, on %(model)s."
        ): on_common_ground(draft if live else [], live),
    }
    for sentence, (ours, theirs) in comparisons.items():
        if ours.is_below(theirs):
            yield sentence % {"draft": ours.score, "live": theirs.score, "model": evaluation.model}
            break
    worked = {case.key for case, marks in live if marks.passed}
    if any(marks.is_broken and case.key in worked for case, marks in draft):
        yield _("A call that works on the live version fails, or is refused, on the draft.")
    stolen = evaluation.trials.filter(is_stolen=True).values_list("owner", flat=True)
    for owner, count in Counter(stolen).items():
        yield ngettext(
            "With the draft, %(owner)s loses %(count)d request that it gets today.",
            "With the draft, %(owner)s loses %(count)d requests that it gets today.",
            count,
        ) % {"owner": owner, "count": count}


def findings_on(skill: Skill) -> Findings:
    readiness = readiness_of(skill)
    if readiness.is_blocked:
        return Findings(obstacles=readiness.objections)
    notes = [readiness.unevaluated, *map(_summary, readiness.results), *readiness.objections]
    if readiness.objections and (leave := readiness.override):
        words = {"name": leave.actor.name, "reason": leave.reason}
        notes.append(_("%(name)s overrode this: %(reason)s") % words)
    return Findings(notes=[*filter(None, notes), *map(str, readiness.dropped)])


@in_english()
@transaction.atomic
def override(name: str, reason: str, *, revision: int, admin: Person) -> None:
    """Let this revision of the draft be published despite its evaluation. Review still applies."""
    if not admin.has_role(Role.ADMIN):
        raise Refused("forbidden", _("Only an administrator can override an evaluation."))
    if not reason.strip():
        raise Refused("invalid", _("Give a reason."))
    skill = locked_skill(name)
    if revision != skill.revision:
        raise Refused("conflict", _("The draft has changed since you opened this page."))
    if not (readiness := readiness_of(skill)).is_blocked:
        raise Refused("conflict", _("The evaluation does not stand in this draft's way."))
    Override.objects.create(
        skill=skill, revision=revision, live=skill.live, reason=reason, actor=admin.actor
    )
    facts = {"reason": reason, "revision": revision, "objections": readiness.objections}
    skill.trail.record("evaluation.overridden", actor=admin.actor, **facts)


def _why_unevaluated(skill: Skill) -> str:
    if not is_tested(skill):
        return _("This skill is unevaluated: it has no samples or cases.")
    if not LanguageModel.objects.exists():
        return _("This skill is unevaluated: no model is set up.")
    return ""


def _summary(evaluation: Evaluation) -> str:
    draft, live = evaluation.score.score, evaluation.live_score.score
    if draft is None:
        return _("It has no cases left to score.")
    words = {"score": draft, "model": evaluation.model, "cases": len(evaluation.draft.all_cases)}
    said = _("It scores %(score)g on %(model)s. Cases: %(cases)d.") % words
    return said if live is None else joined(said, _("The live version scores %g.") % live)


def _dropped(skill: Skill) -> list[Dropped]:
    """The failing cases that were deleted or changed since the live version's draft."""
    since = skill.live.revision if skill.live else 0
    trials = Trial.objects.filter(
        Q(side=Side.DRAFT) | Q(side=Side.DROPPED, evaluation__live=skill.live),
        evaluation__skill=skill,
        evaluation__revision__range=(since, skill.revision),
        outcome__isnull=False,
    )
    last_run = {trial.case.fingerprint: trial.evaluation_id for trial in trials}
    failing = {
        it.case.fingerprint: it.case
        for it in trials
        if not it.marks.passed and last_run[it.case.fingerprint] == it.evaluation_id
    }
    kept = {case.key: case.fingerprint for case in skill.draft.all_cases}
    return [
        Dropped(case, is_deleted=case.key not in kept)
        for fingerprint, case in failing.items()
        if kept.get(case.key) != fingerprint
    ]
