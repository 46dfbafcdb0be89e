"""What workers do for runs. A task may arrive twice, or never."""

import threading

from celery import shared_task

from audit.waking import wake
from skills.runs.loop import advance
from skills.runs.models import Run

# Fewer than a worker has threads, so that slow models never hold up an approved call.
RUNS_AT_ONCE = 16

_places = threading.Semaphore(RUNS_AT_ONCE)


@shared_task
def advance_run(run_id: str) -> None:
    if not _places.acquire(blocking=False):
        return  # it stays queued, and is woken when a run here or on another worker pauses
    try:
        advance(run_id)
    finally:
        _places.release()
    queued = Run.objects.filter(state=Run.State.QUEUED).order_by("lease_until")
    for waiting in queued.values_list("pk", flat=True)[:1]:
        wake(advance_run.name, waiting)
