"""What a run has changed, and what Countersign itself says of it beside the model's answer."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from countersign.messages import gettext as _
from countersign.messages import joined
from skills.calls.changes import (
    Change,
    ChangeState,
    account_of,
    changes_of,
    full_account_of,
    naming,
)
from skills.calls.models import Call, State
from skills.runs.models import Run, Step
from skills.runs.transcript import Transcript, of_kind

STOPPED = (Run.State.CANCELLED, Run.State.FAILED, Run.State.NEEDS_ATTENTION)


def changes_in(steps: Iterable[Step]) -> list[Change]:
    return changes_of(step.call for step in steps if step.call)


def wanted_by_others(run: Run) -> QuerySet[Call]:
    """An identical write is one call, which another run or a direct caller may still want."""
    others = Step.objects.filter(call=OuterRef("pk")).exclude(run=run)
    wanted = Q(run_id="") | Q(Exists(others.exclude(run__state=Run.State.CANCELLED)))
    calls: QuerySet[Call] = Call.objects.filter(wanted, pk__in=run.steps.values("call"))
    return calls


def message_of(transcript: Transcript) -> str:
    """Why the run stopped, and what its answer rests on, as things stand now."""
    if transcript.run.is_erased:
        return transcript.run.message
    return joined(_corrections(transcript), _account(transcript))


def _account(transcript: Transcript) -> str:
    run, steps = transcript.run, _latest_request(transcript)
    if run.state == Run.State.SUCCEEDED or (run.state == Run.State.WAITING_INPUT and run.message):
        return caveat(steps)
    if run.state not in STOPPED:
        return run.message
    changes = changes_in(steps)
    # Cancelling withdraws every approval that nobody else wants, a workflow's in a moment.
    kept = changes_of(wanted_by_others(run)) if run.state == Run.State.CANCELLED else changes
    waiting = [it for it in kept if it.call.state == State.WAITING]
    still_wait = naming(_("These still wait for approval: %s."), waiting)
    lost = "" if run.state == Run.State.NEEDS_ATTENTION else _lost_in_a_restore(steps)
    return joined(run.message, account_of(changes), still_wait, lost)


def _corrections(transcript: Transcript) -> str:
    """A late answer may contradict what the model was told, however long ago it replied."""
    if not of_kind(Step.Kind.ANSWER, transcript.steps) and not transcript.question:
        return ""
    changes = changes_in(transcript.steps)
    found = [it for it in changes if it.call.was_overturned and it.state != ChangeState.NOT_DONE]
    denied = [it for it in changes if it.state == ChangeState.DONE and _failed_late(it.call)]
    said = joined(
        naming(
            _("These were reported as not done, and then found to be done: %s."),
            [it for it in found if it.call.state == State.SUCCEEDED],
        ),
        naming(
            _("These were reported as not done, and that is in doubt again: %s."),
            [it for it in found if it.call.state != State.SUCCEEDED],
        ),
        naming(
            _("These were reported as done, and then the backend said that they failed: %s."),
            denied,
        ),
    )
    return said and joined(_("The agent's answer may be out of date."), said)


def _failed_late(call: Call) -> bool:
    return bool(call.late_answer) and call.late_answer["outcome"] == State.FAILED


def caveat(steps: list[Step]) -> str:
    """A model may claim what it never did, so its answer is followed by whatever differs."""
    changes = changes_in(steps)
    if lost := _lost_in_a_restore(steps):
        return joined(full_account_of(changes), lost)
    if any(it.state != ChangeState.NOT_DONE for it in changes):
        return full_account_of(changes)
    if any("memory" in step.facts for step in steps):
        return _("A memory was saved, and nothing else was changed for this answer.")
    if not any(step.call for step in steps):
        return _("No skill was called for this answer: nothing was looked up or changed.")
    return _("Nothing was changed for this answer.")


def _lost_in_a_restore(steps: list[Step]) -> str:
    if not any("restored" in step.facts for step in steps):
        return ""
    return _("This run was restored from a backup, and may have made changes that are not listed.")


def _latest_request(transcript: Transcript) -> list[Step]:
    answers = of_kind(Step.Kind.ANSWER, transcript.steps[:-1])
    return transcript.steps[answers[-1].number :] if answers else transcript.steps
