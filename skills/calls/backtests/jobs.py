"""Backtests as background work: starting one, carrying it out, and finding the current one.

A backtest is found only by the digest of what it judged, so that of another draft is never shown.
"""

import logging
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from countersign import jsontext
from countersign.leases import holding, overdue, queue, take
from countersign.locks import lock
from countersign.sweeps import each_unlocked
from countersign.time_limits import long_job
from countersign.workers import wake
from skills.calls.backtests import classes
from skills.calls.backtests.replay import Replay, calls_to_judge, what_decides
from skills.calls.backtests.results import Summing
from skills.calls.history import BATCH
from skills.calls.models import Backtest
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Skill

logger = logging.getLogger(__name__)

State = Backtest.State
Purpose = Backtest.Purpose

TASK = "skills.calls.backtests.tasks.run_backtest"
MOST_CALLS = 100_000  # the latest
MOST_HOLDERS = 5


@dataclass(frozen=True)
class Current:
    """The backtests of one definition. A newer one may be under way beside one that has ended."""

    ended: Backtest | None = None
    under_way: Backtest | None = None


def current(skill: Skill, purpose: Purpose, definition: SkillDefinition) -> Current:
    rows = _of(skill, purpose).filter(digest=_digest_of(skill, definition)).defer("data")
    by_openness = {it.is_open: it for it in rows.order_by("created_at")}
    return Current(by_openness.get(False), by_openness.get(True))


def keep_current(
    skill: Skill, purpose: Purpose, definition: SkillDefinition, *, not_before: datetime
) -> Current:
    """Start a backtest, unless one is under way or was started late enough."""

    def will_do(found: Current) -> bool:
        return bool(found.under_way or (found.ended and found.ended.created_at >= not_before))

    if will_do(found := current(skill, purpose, definition)):
        return found
    with transaction.atomic():
        lock(f"backtest:{skill.id}")
        if will_do(found := current(skill, purpose, definition)):
            return found
        digest, data = _digest_of(skill, definition), definition.as_data()
        _of(skill, purpose).exclude(digest=digest).delete()  # which also stops their workers
        backtest = Backtest.objects.create(
            skill=skill,
            purpose=purpose,
            digest=digest,
            data={key: it for key, it in data.items() if key not in ("samples", "cases")},
        )
        _queue(backtest.id)
    return Current(found.ended, backtest)


def _of(skill: Skill, purpose: str) -> QuerySet[Backtest]:
    rows: QuerySet[Backtest] = Backtest.objects.filter(skill=skill.id, purpose=purpose)
    return rows


def _digest_of(skill: Skill, definition: SkillDefinition) -> str:
    revocations = skill.standing_approvals.exclude(revoked_at=None)
    revoked = [f"{it.name} {it.revoked_at}" for it in revocations]
    bound = [what_decides(definition), definition.sensitive, skill.live_id, revoked]
    return sha256(jsontext.canonical(bound).encode()).hexdigest()


def _queue(backtest_id: str) -> None:
    queue(Backtest.objects.filter(pk=backtest_id))
    wake(TASK, backtest_id)


def carry_out(backtest_id: str) -> None:
    """Run a queued backtest from its start. If the task arrives twice, the second does nothing."""
    started = time.monotonic()
    if not (backtest := take(Backtest.objects.filter(state=State.QUEUED), backtest_id)):
        return
    with holding(backtest, since=started), long_job(waits=False):
        try:
            _run(backtest)
        except (OperationalError, InterfaceError):
            raise  # its lease runs out, and another worker takes it
        except Exception:
            logger.exception("The backtest %s stopped", backtest.id)
            _end(backtest, State.FAILED)


def _run(backtest: Backtest) -> None:
    skill, definition = backtest.skill, SkillDefinition.model_validate(backtest.data)
    times = calls_to_judge(skill).order_by("-created_at").values_list("created_at", flat=True)
    too_early = times[MOST_CALLS : MOST_CALLS + 1].first()
    since, terms = too_early and too_early + timedelta(microseconds=1), None
    if backtest.purpose == Purpose.SUGGESTION:
        since = classes.evidence_begins(skill, since)
        if not (terms := classes.terms_to_suggest(skill, since)):
            _end(backtest, State.FINISHED)
            return
        definition = classes.with_standing(definition, terms)
    replay, summing = Replay(skill, definition, since, backtest.created_at), Summing()
    backtest.while_held().update(since=since, done=0, total=replay.calls.count())
    for done, finding in enumerate(replay.findings(), start=1):
        if finding:
            summing.add(finding)
        if done % BATCH == 0 and not backtest.while_held().update(done=done):
            return
    _end(backtest, State.FINISHED, result=summing.result(), terms=terms and terms.as_data())


@transaction.atomic
def _end(backtest: Backtest, state: State, **found: object) -> None:
    lock(f"backtest:{backtest.skill_id}")
    if backtest.while_held().update(state=state, finished_at=timezone.now(), **found):
        _of(backtest.skill, backtest.purpose).exclude(pk=backtest.pk).delete()


def sweep() -> None:
    each_unlocked(overdue(Backtest), _requeue)


def _requeue(backtest_id: str) -> None:
    backtest = Backtest.objects.get(pk=backtest_id)
    if backtest.state == State.RUNNING and backtest.lease >= MOST_HOLDERS:
        _end(backtest, State.FAILED)
    else:
        _queue(backtest_id)
