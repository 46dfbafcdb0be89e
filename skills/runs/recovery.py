"""Finding the runs that a worker or the broker lost."""

from django.db import transaction
from django.utils.translation import gettext as _

from audit.actors import SYSTEM
from audit.batches import each_alone
from skills.calls.leases import overdue
from skills.runs.models import Run, locked_run
from skills.runs.states import enqueue, stop
from skills.runs.transcript import Transcript

MOST_TAKEOVERS = 5


def sweep() -> None:
    each_alone(overdue(Run), _recover)


@transaction.atomic
def _recover(run_id: str) -> None:
    run = locked_run(run_id)
    if not overdue(Run, pk=run_id):
        return
    if run.state == Run.State.RUNNING:
        run.takeovers += 1
        if run.takeovers > MOST_TAKEOVERS:
            message = _("Workers kept stopping at the same step. Their log says why.")
            stop(Transcript(run), Run.State.NEEDS_ATTENTION, message=message)
            return
        Transcript(run).trail.record("run.recovered", actor=SYSTEM)
    enqueue(run)
