"""What workers do for calls. A task may arrive twice, or never."""

from typing import Any

from celery import shared_task, signals

from skills.calls import callbacks, concurrency, jobs
from skills.calls.companions import run_check
from skills.calls.dispatch import send_queued
from skills.calls.models import Call


@shared_task
def send_call(call_id: str) -> None:
    concurrency.apart_from_the_worker(send_queued, call_id)


@shared_task
def check_call(call_id: str) -> None:
    concurrency.apart_from_the_worker(_check, call_id)


@shared_task
def call_back(callback_id: str) -> None:
    callbacks.deliver_in_turn(callback_id)


@shared_task
def look_at_job(call_id: str) -> None:
    concurrency.apart_from_the_worker(jobs.look, call_id)


def _check(call_id: str) -> None:
    run_check(Call.objects.get(pk=call_id))


@signals.worker_shutdown.connect
def finish_sending(**_signal: Any) -> None:
    concurrency.SENDERS.shutdown()
