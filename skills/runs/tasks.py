"""What workers do for runs. A task may arrive twice, or never."""

from celery import shared_task

from skills.runs.loop import advance


@shared_task
def advance_run(run_id: str) -> None:
    advance(run_id)
