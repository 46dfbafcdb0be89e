"""What workers do for backtests, on the background queue. A task may arrive twice, or never."""

import threading

from celery import shared_task

from countersign.workers import wake
from skills.calls.backtests.jobs import carry_out
from skills.calls.models import Backtest

# A backtest is all computation, so a second one at the same time would only slow the process.
_turn = threading.Lock()


@shared_task
def run_backtest(backtest_id: str) -> None:
    if not _turn.acquire(blocking=False):
        return  # it stays queued, and is woken when the other ends
    try:
        carry_out(backtest_id)
    finally:
        _turn.release()
    queued = Backtest.objects.filter(state=Backtest.State.QUEUED).order_by("created_at")
    for waiting in queued.values_list("pk", flat=True)[:1]:
        wake(run_backtest.name, waiting)
