"""What workers do for calls. A task may arrive twice, or never."""

from collections.abc import Callable
from typing import Any

from celery import current_task, shared_task, signals

from skills.calls import concurrency
from skills.calls.companions import run_check
from skills.calls.models import Call
from skills.calls.sender import send_queued


@shared_task
def send_call(call_id: str) -> None:
    _do(send_queued, call_id)


@shared_task
def check_call(call_id: str) -> None:
    _do(_check, call_id)


def _check(call_id: str) -> None:
    run_check(Call.objects.get(pk=call_id))


def _do(job: Callable[[str], None], call_id: str) -> None:
    """A worker's own threads never wait for a backend, or a few that hang would take them all."""
    request = current_task.request
    if request.called_directly or request.is_eager:
        job(call_id)
    else:
        concurrency.start(job, call_id)


@signals.worker_shutdown.connect
def finish_sending(**_signal: Any) -> None:
    concurrency.SENDERS.shutdown()
