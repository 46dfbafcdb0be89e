"""What workers do for imported skills. A task may arrive twice, or never."""

from celery import shared_task

from skills.imports.remote_tools import check_quietly


@shared_task
def check_server(connection: str) -> None:
    check_quietly(connection)
