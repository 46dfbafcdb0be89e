"""The agent loop: plan, act, observe, reflect.

Each step is stored before the next begins, so any worker can carry on from where another died.
"""

import time
from contextlib import suppress

from django.db import transaction

from countersign.leases import holding
from countersign.logs import about
from countersign.sql import update
from skills.runs.act import act
from skills.runs.limits import limit_reached
from skills.runs.models import Run, locked_run, longest_queued
from skills.runs.observe import observe
from skills.runs.plan import plan
from skills.runs.restores import hand_over, may_repeat_a_write
from skills.runs.states import LeaseLost, fenced, stop
from skills.runs.transcript import Transcript


def advance(run_id: str) -> None:
    """Take the run forward until it ends or must wait. A second delivery finds nothing to do."""
    started = time.monotonic()
    with transaction.atomic():
        run = locked_run(run_id)
        if run.state != Run.State.QUEUED:
            return
        _take(run)
    _carry_on(run, started)


def advance_longest_queued() -> bool:
    """The same, for whichever run has waited longest. Tells whether there was one."""
    started = time.monotonic()
    with transaction.atomic():
        if not (run := longest_queued()):
            return False
        _take(run)
    _carry_on(run, started)
    return True


def _take(run: Run) -> None:
    run.state = Run.State.RUNNING
    run.take_lease()
    update(run, "state", "lease", "lease_until")


def _carry_on(run: Run, started: float) -> None:
    with about(run.id), holding(run, since=started), suppress(LeaseLost):
        transcript = Transcript(run)
        while run.state == Run.State.RUNNING:
            take_step(transcript)


def take_step(transcript: Transcript) -> None:
    if transcript.unsubmitted and may_repeat_a_write(transcript):
        hand_over(transcript)
    elif transcript.unsubmitted:
        act(transcript)
    elif turn := transcript.open_turn:
        observe(transcript, turn)
    elif limit := limit_reached(transcript):
        with fenced(transcript.run):
            stop(transcript, Run.State.NEEDS_ATTENTION, message=limit)
    else:
        plan(transcript)
