"""Carrying an evaluation out. Each trial is stored as it ends, so another worker can go on."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Person
from audit.actors import SYSTEM
from countersign.errors import Refused
from countersign.leases import holding, one_lease_from_now, overdue
from countersign.workers import each_alone, wake
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import LanguageModel
from skills.catalog.search.embeddings import Embedder
from skills.catalog.search.indexes import live_cards
from skills.evals.grades import Conduct, grade
from skills.evals.models import Evaluation, Side, Trial
from skills.evals.scores import score_of
from skills.evals.trials import Setting, rehearse

logger = logging.getLogger(__name__)

State = Evaluation.State

TRIALS_AT_ONCE = 3
MOST_HOLDERS = 5


def carry_out(evaluation_id: str) -> None:
    """A second delivery finds nothing to do."""
    started = time.monotonic()
    if not (evaluation := _take(evaluation_id)):
        return
    pool = ThreadPoolExecutor(TRIALS_AT_ONCE, "trial")
    with holding(evaluation, since=started):
        try:
            run = partial(_run_alone, _setting(evaluation))
            list(pool.map(run, evaluation.trials.filter(outcome__isnull=True)))
        except Refused as refusal:
            _close(evaluation, State.FAILED, message=refusal.message)
        except Exception:
            logger.exception("The evaluation %s stopped", evaluation.id)
            _close(evaluation, State.FAILED, message=_("It stopped. The server's log says why."))
        else:
            _close(evaluation, State.FINISHED)
        finally:
            pool.shutdown(cancel_futures=True)


def sweep() -> None:
    each_alone(overdue(Evaluation), _requeue)


@transaction.atomic
def _take(evaluation_id: str) -> Evaluation | None:
    queued = Evaluation.objects.select_for_update(of=["self"], no_key=True).select_related("live")
    evaluation: Evaluation | None = queued.filter(pk=evaluation_id, state=State.QUEUED).first()
    if evaluation:
        evaluation.state = State.RUNNING
        evaluation.take_lease()
        evaluation.save(update_fields=["state", "lease", "lease_until"])
    return evaluation


def _held(evaluation: Evaluation) -> QuerySet[Evaluation]:
    """Empty once it was cancelled, or handed to another worker."""
    held: QuerySet[Evaluation] = Evaluation.objects.filter(
        pk=evaluation.pk, state=State.RUNNING, lease=evaluation.lease
    )
    return held


def _setting(evaluation: Evaluation) -> Setting:
    return Setting(
        evaluation,
        others=[card for card in live_cards() if card.skill.name != evaluation.draft.name],
        embedder=Embedder.of(LanguageModel.objects.get(name=evaluation.model)),
        author=Person.objects.filter(pk=evaluation.actor.id).first(),
    )


def _run_alone(setting: Setting, trial: Trial) -> None:
    try:
        if _held(setting.evaluation).exists():
            _run(setting, trial)
            with transaction.atomic():
                if list(_held(setting.evaluation).select_for_update(no_key=True).only("pk")):
                    trial.save(update_fields=["outcome", "taken_by", "is_stolen"])
    finally:
        connection.close()


def _run(setting: Setting, trial: Trial) -> None:
    evaluation, case = setting.evaluation, trial.case
    live = evaluation.live.definition if evaluation.live else None
    subject = live if trial.side == Side.LIVE else evaluation.draft
    owner = _owner(setting, trial) if trial.side == Side.NEIGHBOUR else subject
    assert owner
    conduct = rehearse(setting, subject, case, owner.name)
    marks = grade(owner, case, conduct)
    trial.outcome = asdict(marks)
    if not (case.trigger and marks.trigger is False):
        return
    trial.taken_by = _taker(conduct)
    if trial.side == Side.NEIGHBOUR and _gets_it(setting, live, trial):
        # Unless the draft plainly took it, one miss may be chance.
        is_plain = evaluation.draft.name in marks.called or not conduct.was_shown
        trial.is_stolen = is_plain or not _gets_it(setting, evaluation.draft, trial)
        trial.taken_by = evaluation.draft.name if trial.is_stolen else trial.taken_by


def _gets_it(setting: Setting, subject: SkillDefinition | None, trial: Trial) -> bool:
    """Whether the neighbour gets its request, with this beside it in the library."""
    calls = rehearse(setting, subject, trial.case, trial.owner).calls
    return any(call.skill_name == trial.owner for call in calls)


def _owner(setting: Setting, trial: Trial) -> SkillDefinition:
    for card in setting.others:
        if card.skill.name == trial.owner:
            return card.skill
    raise Refused("conflict", _("%s was paused meanwhile. Evaluate again.") % trial.owner)


def _taker(conduct: Conduct) -> str:
    return next((it.skill_name for it in reversed(conduct.calls) if it.has_definition), "")


@transaction.atomic
def _close(evaluation: Evaluation, state: Evaluation.State, *, message: str = "") -> None:
    if not list(_held(evaluation).select_for_update(no_key=True).only("pk")):
        return
    scores = _scores(evaluation) if state == State.FINISHED else {}
    _held(evaluation).update(
        state=state, message=message, scores=scores, finished_at=timezone.now()
    )
    stolen = evaluation.trials.filter(is_stolen=True).count()
    facts = {"score": scores.get(Side.DRAFT), "live_score": scores.get(Side.LIVE), "stolen": stolen}
    evaluation.trail.record(f"evaluation.{state}", actor=SYSTEM, message=message, **facts)


def _scores(evaluation: Evaluation) -> dict[str, dict[str, float | None]]:
    def of(side: Side) -> dict[str, float | None]:
        return score_of((it.case, it.marks) for it in evaluation.trials.filter(side=side)).as_data()

    live = Side.DRAFT if evaluation.only_cases_differ else Side.LIVE
    return {Side.DRAFT: of(Side.DRAFT), Side.LIVE: of(live)}


@transaction.atomic
def _requeue(evaluation_id: str) -> None:
    evaluation = Evaluation.objects.select_for_update(no_key=True).get(pk=evaluation_id)
    if not overdue(Evaluation, pk=evaluation_id):
        return
    if evaluation.state == State.RUNNING and evaluation.lease >= MOST_HOLDERS:
        _close(evaluation, State.FAILED, message=_("Workers kept stopping. Their log says why."))
        return
    evaluation.state, evaluation.lease_until = State.QUEUED, one_lease_from_now()
    evaluation.save(update_fields=["state", "lease_until"])
    wake("skills.evals.tasks.run_evaluation", evaluation.id)
