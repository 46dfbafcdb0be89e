"""Finding the runs that a worker or the broker lost, or that their user left."""

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from audit.actors import SYSTEM
from countersign.leases import overdue
from countersign.messages import gettext as _
from countersign.sweeps import each_unlocked
from countersign.workers import wake
from skills.calls.models import Mode
from skills.runs.models import Run, locked_run
from skills.runs.places import PLACES
from skills.runs.states import enqueue, log_conversation, stop
from skills.runs.transcript import Transcript

MOST_TAKEOVERS = 5


def sweep() -> None:
    in_line = Q(state=Run.State.QUEUED, mode=Mode.LIVE)
    each_unlocked(overdue(Run).exclude(in_line), _recover)
    # These are left as they are, so that they keep their turn. A woken worker takes all it can.
    for run_id in overdue(Run).filter(in_line).values_list("pk", flat=True)[:PLACES]:
        wake("skills.runs.tasks.advance_run", run_id)
    each_unlocked(_unanswered(), _log_unanswered)


def _unanswered() -> QuerySet[Run]:
    runs: QuerySet[Run] = Run.objects.filter(state=Run.State.WAITING_INPUT, lease_until__lt=Now())
    return runs


def _log_unanswered(run_id: str) -> None:
    """It may wait for ever, and what was said must not stay out of the log for as long."""
    run = locked_run(run_id)
    if _unanswered().filter(pk=run_id).update(lease_until=None):
        log_conversation(Transcript(run), "run.unanswered", actor=SYSTEM)


def _recover(run_id: str) -> None:
    run = locked_run(run_id)
    if not run.is_live:  # its evaluation starts the case afresh
        stop(Transcript(run), Run.State.CANCELLED)
        return
    if run.state == Run.State.RUNNING:
        run.takeovers += 1
        if run.takeovers > MOST_TAKEOVERS:
            message = _("Workers kept stopping at the same step. Their log says why.")
            stop(Transcript(run), Run.State.NEEDS_ATTENTION, message=message)
            return
        Transcript(run).trail.record("run.recovered", actor=SYSTEM)
    enqueue(run)
