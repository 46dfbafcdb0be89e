"""Moving a locked run from one state to the next."""

from django.utils.translation import gettext as _

from audit.actors import SYSTEM, Actor
from audit.waking import wake
from skills.calls.leases import one_lease_from_now
from skills.calls.models import Call, State
from skills.runs.models import Run, Step, locked_run
from skills.runs.transcript import Transcript

PARKED = (Run.State.WAITING_APPROVAL, Run.State.NEEDS_ATTENTION)


def enqueue(run: Run) -> None:
    run.state, run.message, run.lease_until = Run.State.QUEUED, "", one_lease_from_now()
    run.save()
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
    run.state, run.output, run.message = state, output, message
    run.save()
    transcript.trail.record(
        f"run.{state}",
        actor=actor,
        input=transcript.words,
        output=output,
        message=message,
        tokens=run.tokens,
    )


def park(run: Run, calls: list[Call]) -> None:
    """Wait for calls that are not settled. A waiting run is a row: it holds no worker."""
    run.state, run.message = Run.State.WAITING_APPROVAL, ""
    if any(call.state == State.UNKNOWN for call in calls):
        run.state = Run.State.NEEDS_ATTENTION
        run.message = _("A call's outcome is unknown. The run goes on once a reviewer settles it.")
    run.save(update_fields=["state", "message"])


def resume_runs_waiting_for(call: Call) -> None:
    # A write may be awaited by runs other than its own, which proposed the same one.
    if not (call.run_id or call.is_write):
        return
    steps = Step.objects.filter(call=call, run__state__in=PARKED).order_by("run_id")
    for run_id in steps.values_list("run_id", flat=True).distinct():
        # Under the run's lock, the later of two calls that end together sees the earlier.
        run = locked_run(run_id)
        awaited = [step.call for step in Transcript(run).unanswered if step.call]
        if run.state not in PARKED or not awaited:
            continue
        if all(it.is_settled for it in awaited):
            enqueue(run)
        else:
            park(run, awaited)
