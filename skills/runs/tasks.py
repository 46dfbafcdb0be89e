"""What workers do for runs. A task may arrive twice, or never."""

import logging
from functools import partial

from celery import shared_task
from celery.worker import state as worker

from countersign.logs import about
from countersign.workers import wake
from skills.runs import places
from skills.runs.loop import advance

logger = logging.getLogger(__name__)


@shared_task
def advance_run(run_id: str) -> None:
    """The message only says that some run waits. One that gets no place now stays queued."""
    failed: set[str] = set()
    claim = places.take()
    while claim:
        with about(claim.run_id):
            try:
                advance(claim.run_id, gives_way=partial(places.is_wanted, claim))
            except Exception:
                logger.exception("%s failed", advance_run.name)
                failed.add(claim.run_id)
            finally:
                places.give_back(claim)
        claim = places.take(but=failed) if worker.should_stop is None else None
        if claim and places.could_take_more():
            wake(advance_run.name, claim.run_id)  # for one that was turned away when it came
