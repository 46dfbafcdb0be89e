"""What workers do for evaluations. A task may arrive twice, or never."""

import threading

from celery import shared_task

from countersign.workers import wake
from skills.evals.models import Evaluation
from skills.evals.runner import carry_out

AT_ONCE = 2  # so that testing never takes the threads that approved calls need

_places = threading.Semaphore(AT_ONCE)


@shared_task
def run_evaluation(evaluation_id: str) -> None:
    if not _places.acquire(blocking=False):
        return  # it stays queued, and is woken when another ends
    try:
        carry_out(evaluation_id)
    finally:
        _places.release()
    queued = Evaluation.objects.filter(state=Evaluation.State.QUEUED).order_by("created_at")
    for waiting in queued.values_list("pk", flat=True)[:1]:
        wake(run_evaluation.name, waiting)
