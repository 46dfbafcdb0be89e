"""What workers do for approvals. A task may arrive twice, or never."""

from celery import shared_task

from approvals.notifications.deliveries import deliver


@shared_task
def deliver_notifications(channel_id: str) -> None:
    deliver(channel_id)
