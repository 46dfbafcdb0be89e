"""Starting and cancelling an evaluation, and the score that each version keeps."""

from collections.abc import Iterator

from django.db import transaction
from django.utils import timezone

from accounts.models import Person
from audit.actors import Actor
from countersign.errors import Refused
from countersign.leases import one_lease_from_now
from countersign.messages import gettext as _
from countersign.messages import in_english
from countersign.workers import wake
from skills.catalog.definitions.problems import suggesting
from skills.catalog.definitions.skill import Case
from skills.catalog.drafts import check_may_author, locked_if_any
from skills.catalog.models import LanguageModel, Skill, Version
from skills.catalog.references import DEFAULT_MODEL
from skills.catalog.teams import check_is_open_to
from skills.evals.models import OPEN, Evaluation, Side, Trial, only_cases_differ
from skills.evals.translations import Translation

MOST_REPEATS = 5
CASES_OF_A_NEIGHBOUR = 20


def models_for(skill: Skill) -> list[str]:
    """The models' names: the one last used for this skill first, then the default."""
    last = skill.evaluations.values_list("model", flat=True).first()
    names = LanguageModel.objects.values_list("name", flat=True)
    return sorted(names, key=lambda name: (name != last, name != DEFAULT_MODEL))


def is_tested(skill: Skill) -> bool:
    """Whether a draft must be evaluated. Deleting all cases with a change does not avoid it."""
    had_cases = skill.live is not None and bool(skill.live.definition.all_cases)
    return bool(skill.draft.all_cases) or (
        had_cases and not only_cases_differ(skill.live, skill.data)
    )


@in_english()
@transaction.atomic
def start(
    name: str, *, actor: Actor, model: str = "", repeats: int = 1, here: bool = False
) -> Evaluation:
    """Start an evaluation, cancelling any under way. With `here`, the caller must run it."""
    if not (skill := locked_if_any(name)):
        known = Skill.objects.values_list("name", flat=True)
        raise Refused("not_found", suggesting(_("There is no skill %s.") % name, name, known))
    if not 1 <= repeats <= MOST_REPEATS:
        raise Refused("invalid", _("Repeat each case from 1 to %d times.") % MOST_REPEATS)
    if actor.kind == "person":
        check_is_open_to(author := Person.objects.get(pk=actor.id), skill)
        check_may_author(author, skill.draft)
    evaluation = Evaluation(
        skill=skill,
        revision=skill.revision,
        data=skill.data,
        live=skill.live,
        model=_model(skill, model),
        repeats=repeats,
        actor=actor,
        lease_until=one_lease_from_now(),
    )
    if not is_tested(skill):
        raise Refused("conflict", _("%s has no samples or cases to evaluate.") % name)
    trials = list(_trials(evaluation))
    for earlier in skill.evaluations.filter(state__in=OPEN):
        cancel(earlier, actor=actor)
    evaluation.save()
    Trial.objects.bulk_create(trials)
    facts = {"revision": skill.revision, "trials": len(trials)}
    evaluation.trail.record("evaluation.started", actor=actor, **facts)
    if not here:
        wake("skills.evals.tasks.run_evaluation", evaluation.id)
    return evaluation


@in_english()
@transaction.atomic
def cancel(evaluation: Evaluation, *, actor: Actor) -> None:
    still_open = Evaluation.objects.filter(pk=evaluation.pk, state__in=OPEN)
    if still_open.update(state=Evaluation.State.CANCELLED, finished_at=timezone.now()):
        evaluation.trail.record("evaluation.cancelled", actor=actor)


def _model(skill: Skill, asked: str) -> str:
    if not (known := models_for(skill)):
        raise Refused("no_model", _("No model is set up, so nothing can be evaluated."))
    if asked and asked not in known:
        raise Refused(
            "no_model", suggesting(_("There is no model named %s.") % asked, asked, known)
        )
    return asked or (DEFAULT_MODEL if DEFAULT_MODEL in known else known[0])


def _trials(evaluation: Evaluation) -> Iterator[Trial]:
    from skills.evals.similarity import neighbours_of  # numpy, which few processes need

    def trial(side: Side, owner: str, case: Case) -> Trial:
        return Trial(evaluation=evaluation, side=side, owner=owner, data=case.as_data())

    draft, is_same = evaluation.draft, evaluation.only_cases_differ
    live = evaluation.live.definition if evaluation.live else draft
    is_compared = evaluation.live and not is_same
    forward = Translation.between(live, draft)
    back = forward.reversed
    for case in draft.all_cases * evaluation.repeats:
        yield trial(Side.DRAFT, draft.name, case)
        yield from [trial(Side.LIVE, draft.name, back.of(case))] if is_compared else []
    for case in forward.lost(live.all_cases, draft.all_cases) * evaluation.repeats:
        yield trial(Side.DROPPED, draft.name, forward.of(case))
        yield from [trial(Side.DROPPED_LIVE, draft.name, case)] if is_compared else []
    for neighbour, cases in [] if is_same else neighbours_of(draft):
        yield from (trial(Side.NEIGHBOUR, neighbour, it) for it in cases[:CASES_OF_A_NEIGHBOUR])


def evaluations_by_version(skill: Skill) -> dict[Version, Evaluation]:
    """Each version's evaluation, oldest version first: the last one before it was published or,
    failing that, the first one after."""
    finished = list(skill.evaluations.filter(state=Evaluation.State.FINISHED).defer("data"))
    kept = {}
    for version in skill.versions.order_by("published_at").defer("data"):
        its = [it for it in finished if it.revision == version.revision]
        before = [it for it in its if it.finished_at and it.finished_at <= version.published_at]
        if (found := before[:1] or its[-1:]) and found[0].score.score is not None:
            kept[version] = found[0]
    return kept
