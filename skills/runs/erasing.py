"""Erasing the conversations that the log has erased, and a person's memories."""

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from audit.erasing import BATCH
from audit.log import Trail
from audit.models import Erasure
from skills.calls.models import UNSETTLED, Call
from skills.runs import memories
from skills.runs.models import ENDED, Memory, Run, Step

# One that only waits for its user may do so for ever, so it does not count.
BUSY = (Run.State.QUEUED, Run.State.RUNNING, Run.State.WAITING_WORKFLOW, Run.State.WAITING_APPROVAL)


def open_runs() -> list[str]:
    return list(_open().values_list("pk", flat=True))


def erase_runs(erasure: Erasure) -> int:
    """What stays is who asked which agent, when, and the kinds and costs of its steps."""
    runs = Run.objects.filter(is_erased=False, created_at__lt=erasure.before)
    if erasure.person_id:
        runs = runs.filter(requester=erasure.person_id)
    runs = runs.exclude(steps__created_at__gte=erasure.before).exclude(pk__in=_open())
    runs = runs.exclude(parent__in=Call.objects.filter(state__in=UNSETTLED))
    # Locked, so that a follow-up either comes first and spares the run, or finds it erased.
    idle = runs.exclude(state__in=BUSY).select_for_update(no_key=True)
    erased = Run.objects.filter(pk__in=list(idle.values_list("pk", flat=True)[:BATCH]))
    Step.objects.filter(run__in=erased).update(message=None, facts={})
    for run in erased.exclude(state__in=ENDED):
        Run.objects.filter(pk=run.pk).update(state=Run.State.CANCELLED)
        Trail({"run": run.id}, {"agent": run.actor.name}).record(
            "run.cancelled", actor=erasure.actor
        )
    said = {"input": _("Erased"), "output": "", "message": _("Its conversation was erased.")}
    return int(erased.update(is_erased=True, task={}, **said))


def erase_memories(erasure: Erasure) -> int:
    """Only a person's erasure reaches them, as each has an expiry of its own."""
    theirs = Memory.objects.filter(person=erasure.person_id, saved_at__lt=erasure.before)
    return memories.delete(theirs, actor=erasure.actor)


def _open() -> QuerySet[Run]:
    held_up = Q(state=Run.State.NEEDS_ATTENTION, steps__call__state__in=UNSETTLED)
    runs: QuerySet[Run] = Run.objects.filter(Q(state__in=BUSY) | held_up)
    return runs
