"""What workers do for runs. A task may arrive twice, or never."""

import threading

from celery import shared_task
from celery.worker import state as worker

from skills.runs.loop import advance, advance_longest_queued

# Fewer than a worker has threads, so that slow models never hold up an approved call.
RUNS_AT_ONCE = 16

_places = threading.Semaphore(RUNS_AT_ONCE)


@shared_task
def advance_run(run_id: str) -> None:
    if not _places.acquire(blocking=False):
        return  # it stays queued, and is taken when a run here or on another worker pauses
    try:
        advance(run_id)
        while worker.should_stop is None and advance_longest_queued():
            pass
    finally:
        _places.release()
