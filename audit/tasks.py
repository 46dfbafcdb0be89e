"""What workers do for the log. A task may arrive twice, or never."""

from celery import shared_task

from audit.proof.verifications import verify_requested


@shared_task
def verify_log(verification_id: str) -> None:
    verify_requested(verification_id)
