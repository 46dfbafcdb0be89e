"""Erasing the conversations that the log has erased, and a person's memories."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from audit.erasure import BATCH, erase_payloads, events_about, still_open
from audit.log import Trail
from audit.models import Erasure, Event
from countersign.messages import gettext as _
from skills.calls.erasure import claim_files, needed_by
from skills.calls.models import UNSETTLED, Call
from skills.calls.proposals import erased_key
from skills.files import storage
from skills.runs import memories
from skills.runs.models import ENDED, Memory, Run, Step

# One that only waits for its user may do so for ever, so it does not count.
BUSY = (Run.State.QUEUED, Run.State.RUNNING, Run.State.WAITING_WORKFLOW, Run.State.WAITING_APPROVAL)


def open_runs() -> set[str]:
    """With the votes and the files that they may yet need."""
    ids = set(_open().values_list("pk", flat=True))
    calls = Call.objects.filter(pk__in=Step.objects.filter(run__in=ids).values("call"))
    return ids | needed_by(calls) | _files_given_to(ids)


def trace_runs(erasure: Erasure, events: list[Event]) -> list[Event]:
    theirs = (it.subjects for it in events if it.subjects.get("requester") == erasure.person_id)
    return claim_files(erasure, _files_given_to({it["run"] for it in theirs if "run" in it}))


def erase_runs(erasure: Erasure) -> int:
    """What stays is who asked which agent, when, and the kinds and costs of its steps."""
    runs = Run.objects.filter(erasure.covers("created_at"), is_erased=False)
    if erasure.person_id:
        runs = runs.filter(requester=erasure.person_id)
    later = Step.objects.filter(run=OuterRef("pk"), created_at__gte=erasure.before)
    waiting = still_open()
    runs = runs.filter(~Exists(later) | Q(pk__in=erasure.followed))
    runs = runs.exclude(Q(pk__in=waiting) | Q(parent__in=waiting))
    # Locked, so that a follow-up either comes first and spares the run, or finds it erased.
    idle = runs.exclude(state__in=BUSY).select_for_update(no_key=True)
    erased = Run.objects.filter(pk__in=list(idle.values_list("pk", flat=True)[:BATCH]))
    Step.objects.filter(run__in=erased).update(message=None, facts={})
    if erasure.person_id:
        # A run that only waited is not followed, yet logs its words if it is withdrawn meanwhile.
        since = events_about(erased.values_list("pk", flat=True))
        erase_payloads(erasure, (it for it in since if it.type.startswith("run.")))
    for run in erased.exclude(state__in=ENDED):
        Run.objects.filter(pk=run.pk).update(state=Run.State.CANCELLED)
        Trail({"run": run.id}, {"agent": run.actor.name}).record(
            "run.cancelled", actor=erasure.actor
        )
    for id, owner, key in erased.exclude(idempotency_key="").values_list(
        "pk", "started_by", "idempotency_key"
    ):
        Run.objects.filter(pk=id).update(idempotency_key=erased_key(owner, key))
    said = {"input": _("Erased"), "output": "", "message": _("Its conversation was erased.")}
    return int(erased.update(is_erased=True, task={}, **said))


def erase_memories(erasure: Erasure) -> int:
    """Only a person's erasure reaches them, as each has an expiry of its own."""
    theirs = Memory.objects.filter(erasure.covers("saved_at", "run"), person=erasure.person_id)
    return memories.delete(theirs, actor=erasure.actor)


def _files_given_to(run_ids: set[str]) -> set[str]:
    said = Step.objects.filter(run__in=run_ids, kind=Step.Kind.USER, message__contains="file_")
    return storage.mentioned_in(*said.values_list("message", flat=True))


def _open() -> QuerySet[Run]:
    held_up = Q(state=Run.State.NEEDS_ATTENTION, steps__call__state__in=UNSETTLED)
    runs: QuerySet[Run] = Run.objects.filter(Q(state__in=BUSY) | held_up)
    return runs
