"""Carrying an evaluation out. Each trial is stored as it ends, so another worker can go on."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial

from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone

from accounts.models import Person
from audit.actors import SYSTEM
from countersign.errors import Refused
from countersign.leases import holding, overdue, queue, take
from countersign.messages import gettext as _
from countersign.pools import aside, sharing
from countersign.sweeps import each_unlocked
from countersign.workers import wake
from skills.catalog.definitions.skill import Case, SkillDefinition
from skills.catalog.models import LanguageModel
from skills.catalog.search.embeddings import Embedder
from skills.catalog.search.indexes import live_cards
from skills.evals.grades import Conduct, grade
from skills.evals.models import Evaluation, Side, Trial
from skills.evals.scores import Marks, score_of
from skills.evals.trials import Setting, rehearse

logger = logging.getLogger(__name__)

State = Evaluation.State

TRIALS_AT_ONCE = 3
MOST_HOLDERS = 5


def carry_out(evaluation_id: str) -> None:
    """Run a queued evaluation. If the task arrives twice, the second does nothing."""
    started = time.monotonic()
    if not (evaluation := take(Evaluation.objects.filter(state=State.QUEUED), evaluation_id)):
        return
    pool = ThreadPoolExecutor(TRIALS_AT_ONCE, "trial")
    with holding(evaluation, since=started):
        try:
            run = sharing(partial(_run_in_thread, _setting(evaluation)))
            endings = pool.map(run, evaluation.trials.filter(outcome__isnull=True))
            with aside():
                list(endings)
        except Refused as refusal:
            _close(evaluation, State.FAILED, message=refusal.message)
        except (OperationalError, InterfaceError):
            raise  # its lease runs out, and another worker goes on from the trials that are stored
        except Exception:
            logger.exception("The evaluation %s stopped", evaluation.id)
            _close(evaluation, State.FAILED, message=_("It stopped. The server's log says why."))
        else:
            _close(evaluation, State.FINISHED)
        finally:
            with aside():
                pool.shutdown(cancel_futures=True)


def sweep() -> None:
    each_unlocked(overdue(Evaluation), _requeue)


def _setting(evaluation: Evaluation) -> Setting:
    return Setting(
        evaluation,
        others=[card for card in live_cards() if card.skill.name != evaluation.draft.name],
        embedder=Embedder.of(LanguageModel.objects.get(name=evaluation.model)),
        author=Person.objects.filter(pk=evaluation.actor.id).first(),
    )


def _run_in_thread(setting: Setting, trial: Trial) -> None:
    if setting.evaluation.while_held().exists():
        _run(setting, trial)
        with transaction.atomic():
            if setting.evaluation.lock_if_held():
                trial.save(update_fields=["outcome", "taken_by", "is_stolen"])


def _run(setting: Setting, trial: Trial) -> None:
    evaluation, case = setting.evaluation, trial.case
    live = evaluation.live.definition if evaluation.live else None
    subject = live if trial.side in (Side.LIVE, Side.DROPPED_LIVE) else evaluation.draft
    owner = _owner(setting, trial) if trial.side == Side.NEIGHBOUR else subject
    assert owner
    conduct = rehearse(setting, subject, case, owner.name)
    marks = grade(owner, case, conduct)
    if trial.side == Side.LIVE and not marks.passed:
        marks = _by_its_own_case(owner, case, conduct) or marks
    trial.outcome = asdict(marks)
    if not (case.trigger and marks.trigger is False):
        return
    trial.taken_by = _skill_chosen(conduct)
    if trial.side == Side.NEIGHBOUR and _is_neighbour_chosen(setting, live, trial):
        # Unless the draft plainly took it, one miss may be chance.
        is_plain = evaluation.draft.name in marks.called or not conduct.was_shown
        trial.is_stolen = is_plain or not _is_neighbour_chosen(setting, evaluation.draft, trial)
        trial.taken_by = evaluation.draft.name if trial.is_stolen else trial.taken_by


def _by_its_own_case(live: SkillDefinition, case: Case, conduct: Conduct) -> Marks | None:
    """The live version's marks, if it did what its own copy of this case expects. So it loses
    nothing by a value that the draft has edited, or by a rename that could not be followed."""
    for own in live.all_cases:
        if (own.key, own.trigger, own.asks) == (case.key, case.trigger, case.asks):
            marks = grade(live, own, conduct)
            return marks if marks.passed else None
    return None


def _is_neighbour_chosen(setting: Setting, subject: SkillDefinition | None, trial: Trial) -> bool:
    """Whether the neighbour is chosen for its own case, with `subject` in the library."""
    calls = rehearse(setting, subject, trial.case, trial.owner).calls
    return any(call.skill_name == trial.owner for call in calls)


def _owner(setting: Setting, trial: Trial) -> SkillDefinition:
    for card in setting.others:
        if card.skill.name == trial.owner:
            return card.skill
    raise Refused("conflict", _("%s was paused meanwhile. Evaluate again.") % trial.owner)


def _skill_chosen(conduct: Conduct) -> str:
    return next((it.skill_name for it in reversed(conduct.calls) if it.has_definition), "")


@transaction.atomic
def _close(evaluation: Evaluation, state: Evaluation.State, *, message: str = "") -> None:
    if not evaluation.lock_if_held():
        return
    scores = _scores(evaluation) if state == State.FINISHED else {}
    evaluation.while_held().update(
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


def _requeue(evaluation_id: str) -> None:
    evaluation = Evaluation.objects.get(pk=evaluation_id)
    if evaluation.state == State.RUNNING and evaluation.lease >= MOST_HOLDERS:
        _close(evaluation, State.FAILED, message=_("Workers kept stopping. Their log says why."))
        return
    queue(Evaluation.objects.filter(pk=evaluation_id))
    wake("skills.evals.tasks.run_evaluation", evaluation.id)
