"""The agent loop: plan, act, observe, reflect.

Each step is stored before the next begins, so any worker can carry on from where another died.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from django.db import transaction

from countersign import traces
from countersign.leases import holding
from countersign.logs import about
from countersign.sql import update
from skills.runs import spans
from skills.runs.act import act
from skills.runs.limits import limit_reached
from skills.runs.models import Run, locked_run
from skills.runs.observe import observe
from skills.runs.plan import plan
from skills.runs.restores import hand_over, may_repeat_a_write
from skills.runs.states import LeaseLost, enqueue, fenced, stop
from skills.runs.transcript import Transcript


def advance(run_id: str, *, gives_way: Callable[[], bool] = lambda: False) -> None:
    """Take the run forward until it ends, must wait or, between two turns, gives way to another.

    A second delivery finds nothing to do.
    """
    started = time.monotonic()
    with transaction.atomic():
        run = locked_run(run_id)
        if run.state != Run.State.QUEUED:
            return
        run.state = Run.State.RUNNING
        run.take_lease()
        update(run, "state", "lease", "lease_until")
    in_its_trace = traces.within(traces.load(run.trace))
    with about(run.id), holding(run, since=started), in_its_trace, suppress(LeaseLost):
        transcript = Transcript(run)
        while run.state == Run.State.RUNNING:
            take_step(transcript)
            if _is_between_turns(transcript) and gives_way():
                with fenced(run):
                    enqueue(run)


def _is_between_turns(transcript: Transcript) -> bool:
    is_running = transcript.run.state == Run.State.RUNNING
    return is_running and not (transcript.unsubmitted or transcript.open_turn)


def take_step(transcript: Transcript) -> None:
    if transcript.unsubmitted and may_repeat_a_write(transcript):
        hand_over(transcript)
    elif transcript.unsubmitted:
        before = len(transcript.steps)
        act(transcript)
        spans.note_own_tools(transcript.steps[before:])
    elif turn := transcript.open_turn:
        observe(transcript, turn)
    elif limit := limit_reached(transcript):
        with fenced(transcript.run):
            stop(transcript, Run.State.NEEDS_ATTENTION, message=limit)
    else:
        plan(transcript)
