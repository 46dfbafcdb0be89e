"""What workers do for workflows. A task may arrive twice, or never."""

from celery import shared_task

from skills.calls.concurrency import apart_from_the_worker
from skills.calls.facts import FactsNeeded
from skills.workflows.engine import advance


@shared_task
def advance_flow(call_id: str) -> None:
    try:
        advance(call_id, reads_facts=False)
    except FactsNeeded:
        apart_from_the_worker(advance, call_id)
