"""Moving a locked run from one state to the next."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction

from audit.actors import SYSTEM, Actor
from countersign.leases import from_now, one_lease_from_now
from countersign.messages import gettext as _
from countersign.sql import execute, insert, update
from countersign.workers import wake
from skills.calls.models import Call
from skills.catalog.snapshot import MARKER
from skills.runs import spans
from skills.runs.changes import message_of
from skills.runs.models import Run, Step, locked_run
from skills.runs.transcript import Transcript, of_kind

PARKED = (Run.State.WAITING_WORKFLOW, Run.State.WAITING_APPROVAL, Run.State.NEEDS_ATTENTION)
UNANSWERED_AFTER = timedelta(minutes=10)
STILL_HELD = "WHERE id = $1 AND lease = $2 AND state = 'running'"
FENCE = f"SELECT {MARKER} FROM runs_run {STILL_HELD} FOR NO KEY UPDATE"
FENCE_AND_COUNT = (
    f"UPDATE runs_run SET takeovers = 0, tokens = tokens + $3 {STILL_HELD} RETURNING {MARKER}"
)
PARKED_ON = f"""
    SELECT DISTINCT run_id FROM runs_step WHERE call_id = $1
    AND (SELECT state FROM runs_run WHERE id = run_id) IN {tuple(it.value for it in PARKED)}
    ORDER BY run_id
"""

# Higher layers add to this. A listener runs in the transaction that stops or parks a run.
LISTENERS: list[Callable[[Run], None]] = []


class LeaseLost(Exception):
    """The run was cancelled, or handed to another worker."""


@contextmanager
def fenced(run: Run, *, tokens: int = 0) -> Iterator[None]:
    """A transaction that only the run's present holder can enter. It counts `tokens` as spent."""
    with transaction.atomic(savepoint=False):
        if tokens or run.takeovers:
            held = execute(FENCE_AND_COUNT, run.pk, run.lease, tokens)
        else:
            held = execute(FENCE, run.pk, run.lease)
        if held:
            [(run.marker,)] = held
            run.takeovers, run.tokens = 0, run.tokens + tokens
            yield
            return
    raise LeaseLost  # out here, so that a transaction around this one can still commit


def enqueue(run: Run) -> None:
    run.state, run.message, run.lease_until = Run.State.QUEUED, "", one_lease_from_now()
    if run._state.adding:
        insert(run)
    else:
        update(run, "state", "message", "lease_until", "output", "takeovers", "key", "trace")
    wake("skills.runs.tasks.advance_run", run.id)


def stop(
    transcript: Transcript,
    state: Run.State,
    *,
    output: str = "",
    message: str = "",
    actor: Actor = SYSTEM,
) -> None:
    """End the run, or hand it to a person.

    Its words are logged only now: until its calls are known, nobody can tell what is sensitive.
    """
    run = transcript.run
    if run.parent_id and state == Run.State.NEEDS_ATTENTION:
        state = Run.State.FAILED  # its workflow says what follows
    run.state, run.output, run.message = state, output, message
    spans.end(transcript)
    update(run, "state", "output", "message", "trace")
    log_conversation(transcript, f"run.{state}", actor=actor)
    _tell_listeners(run)


def await_reply(transcript: Transcript, *, output: str = "", message: str = "") -> None:
    """Wait for the user to answer the last step. If they do not, the sweep logs the words."""
    run = transcript.run
    run.state, run.output, run.message = Run.State.WAITING_INPUT, output, message
    run.lease_until = from_now(UNANSWERED_AFTER)
    spans.end(transcript)
    update(run, "state", "output", "message", "lease_until", "trace")
    transcript.trail.record("run.waiting_input", actor=SYSTEM, tokens=run.tokens)


def log_conversation(transcript: Transcript, event: str, *, actor: Actor) -> None:
    run = transcript.run
    offered = {name for step in transcript.steps for name in step.facts.get("offered", [])}
    trail = transcript.trail
    trail.record(
        event,
        actor=actor,
        input=transcript.logged_words(trail.mask),
        questions=[step.text for step in of_kind(Step.Kind.QUESTION, transcript.steps)],
        output=run.output,
        message=message_of(transcript),
        tokens=run.tokens,
        offered=sorted(offered),
        memories=transcript.memories_used,
    )


def park(run: Run, calls: list[Call]) -> None:
    """Wait for calls that are not settled. A waiting run is a row: it holds no worker."""
    open_calls = [call for call in calls if not call.is_settled]
    is_working = all(
        call.waits_for_backend or (call.is_workflow and not call.waits_for) for call in open_calls
    )
    run.state = Run.State.WAITING_WORKFLOW if is_working else Run.State.WAITING_APPROVAL
    run.message = ""
    if any(call.waits_for == "outcome_unknown" for call in calls):
        run.state = Run.State.NEEDS_ATTENTION
        run.message = _("A call's outcome is unknown. The run goes on once a reviewer settles it.")
    update(run, "state", "message")
    _tell_listeners(run)


def _tell_listeners(run: Run) -> None:
    for listener in LISTENERS:
        listener(run)


def resume_runs_waiting_for(call: Call) -> None:
    # A write may be awaited by runs other than its own, which proposed the same one.
    if not (call.run_id or call.is_write):
        return
    for (run_id,) in execute(PARKED_ON, call.id):
        # Under the run's lock, the later of two calls that end together sees the earlier.
        run = locked_run(run_id)
        awaited = Transcript(run).awaited
        if run.state not in PARKED or not awaited:
            continue
        if all(it.is_settled for it in awaited):
            enqueue(run)
        else:
            park(run, awaited)
