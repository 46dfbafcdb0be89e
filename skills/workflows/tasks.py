"""What workers do for workflows. A task may arrive twice, or never."""

from celery import shared_task

from skills.workflows.engine import advance


@shared_task
def advance_flow(call_id: str) -> None:
    advance(call_id)
