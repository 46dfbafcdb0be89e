"""What workers do for calls. A task may arrive twice, or never."""

from celery import shared_task

from skills.calls.companions import run_check
from skills.calls.models import Call
from skills.calls.sender import send_queued


@shared_task
def send_call(call_id: str) -> None:
    send_queued(call_id)


@shared_task
def check_call(call_id: str) -> None:
    run_check(Call.objects.get(pk=call_id))
