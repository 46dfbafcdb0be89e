"""Whether a draft's evaluation lets it be published, and an administrator's override."""

from collections import Counter, defaultdict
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
from skills.evals.scores import Marked, on_common_ground
from skills.evals.translations import Translation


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
        # A model that shows nothing is no pass, but takes nothing away from one that does.
        empty = [why_it_measures_nothing(it) for it in results]
        objections += dict.fromkeys(empty) if all(empty) else []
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


def why_it_measures_nothing(evaluation: Evaluation) -> str:
    """Empty if the draft was called for some case that expects it, and that call was no error."""
    trials = evaluation.trials.filter(side=Side.DRAFT)
    expected = [it.marks for it in trials if it.case.trigger and not it.case.asks]
    if not expected:
        return _("The evaluation measured nothing: no case expects this skill to be called.")
    if not (called := [it for it in expected if it.trigger]):
        return _("The evaluation measured nothing: %s never called this skill.") % evaluation.model
    if all(it.is_error for it in called):
        message = _("The evaluation measured nothing: on %s, every call failed or was refused.")
        return message % evaluation.model
    return ""


def objections_to(evaluation: Evaluation) -> Iterator[str]:
    sides: dict[str, list[Marked]] = {side: [] for side in Side}
    for trial in evaluation.trials.all():
        sides[trial.side].append((trial.case, trial.marks))
    draft, live = sides[Side.DRAFT], sides[Side.LIVE]
    own_draft, own_live = _on_the_live_versions_cases(evaluation, sides)
    # A draft that takes new values is not sent before its review, so its score lacks a part.
    is_withheld = any(marks.is_withheld for _case, marks in draft)
    comparisons = {
        _("The draft scores %(draft)g, below the live version's %(live)g, on %(model)s."): (
            on_common_ground(draft, live)
            if is_withheld and live
            else (evaluation.score, evaluation.live_score)
        ),
        _(
            "On what both measure, it scores %(draft)g and the live version %(live)g, on %(model)s."
        ): on_common_ground(draft if live else [], live),
        _(
            "On the live version's own cases, the draft scores %(draft)g and the live version "
            "%(live)g, on %(model)s."
        ): on_common_ground(own_draft, own_live),
    }
    for sentence, (ours, theirs) in comparisons.items():
        if ours.is_below(theirs):
            yield sentence % {"draft": ours.score, "live": theirs.score, "model": evaluation.model}
            break
    worked = {case.key for case, marks in live + own_live if marks.passed and case.trigger}
    if any(marks.is_broken and case.key in worked for case, marks in draft + own_draft):
        yield _("A call that works on the live version fails, or is refused, on the draft.")
    stolen = evaluation.trials.filter(is_stolen=True).values_list("owner", flat=True)
    for owner, count in Counter(stolen).items():
        yield ngettext(
            "With the draft, %(owner)s loses %(count)d request that it gets today.",
            "With the draft, %(owner)s loses %(count)d requests that it gets today.",
            count,
        ) % {"owner": owner, "count": count}


def _on_the_live_versions_cases(
    evaluation: Evaluation, sides: dict[str, list[Marked]]
) -> tuple[list[Marked], list[Marked]]:
    """The draft's trials and the live version's, in step, on cases the draft did not choose."""
    if not evaluation.live or evaluation.only_cases_differ:
        return [], []
    lost = {case.key for case, _marks in sides[Side.DROPPED]}
    kept = {case.key for case in evaluation.live.definition.all_cases} - lost
    draft, live = ([it for it in sides[s] if it[0].key in kept] for s in (Side.DRAFT, Side.LIVE))
    on_live = sides[Side.DROPPED_LIVE]
    return draft + sides[Side.DROPPED][: len(on_live)], live + on_live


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
    said = said if live is None else joined(said, _("The live version scores %g.") % live)
    if withheld := sum(it.marks.is_withheld for it in evaluation.trials.filter(side=Side.DRAFT)):
        said = joined(said, _("Calls whose result could not be checked: %d.") % withheld)
    return said


def _dropped(skill: Skill) -> list[Dropped]:
    """The failing cases that were deleted or changed since the live version's draft."""
    since = skill.live.revision if skill.live else 0
    trials = Trial.objects.filter(
        Q(side=Side.DRAFT) | Q(side=Side.DROPPED, evaluation__live=skill.live),
        evaluation__skill=skill,
        evaluation__revision__range=(since, skill.revision),
        outcome__isnull=False,
    )
    by_evaluation: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        by_evaluation[trial.evaluation_id].append(trial)
    failing: dict[str, Case] = {}
    for its in by_evaluation.values():  # oldest first, so that a case's last run counts
        forward = Translation.between(its[0].evaluation.draft, skill.draft)
        lost = forward.lost([it.case for it in its if not it.marks.passed], skill.draft.all_cases)
        for trial in its:
            failing.pop(forward.of(trial.case).fingerprint, None)
        failing |= {forward.of(case).fingerprint: case for case in lost}
    kept = {case.key for case in skill.draft.all_cases}
    return [Dropped(case, is_deleted=case.key not in kept) for case in failing.values()]
