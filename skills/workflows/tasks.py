"""What workers do for workflows. A task may arrive twice, or never."""

import threading

from celery import shared_task

from skills.calls.concurrency import apart_from_the_worker
from skills.calls.facts import FactsNeeded
from skills.workflows.engine import advance
from skills.workflows.wakeups import wake_flow

# The workflows whose facts a thread is reading, and whether each was woken again meanwhile.
_woken_again: dict[str, bool] = {}
_guard = threading.Lock()


@shared_task
def advance_flow(call_id: str) -> None:
    try:
        advance(call_id, reads_facts=False)
    except FactsNeeded:
        apart_from_the_worker(_advance_with_facts, call_id)


def _advance_with_facts(call_id: str) -> None:
    """One thread for each workflow, or every sweep would add a read to a backend that hangs."""
    with _guard:
        _woken_again[call_id] = is_taken = call_id in _woken_again
    if is_taken:
        return
    try:
        advance(call_id)
    finally:
        with _guard:
            was_woken = _woken_again.pop(call_id)
    if was_woken:
        wake_flow(call_id)
