"""Erasing the conversations that the log has erased."""

from django.utils.translation import gettext as _

from audit.erasing import BATCH
from audit.models import Erasure
from skills.runs.models import ENDED, Run, Step


def open_runs() -> list[str]:
    return list(Run.objects.exclude(state__in=ENDED).values_list("pk", flat=True))


def erase_runs(erasure: Erasure) -> int:
    """What stays is who asked which agent, when, and the kinds and costs of its steps."""
    runs = Run.objects.filter(is_erased=False, state__in=ENDED, created_at__lt=erasure.before)
    if erasure.person_id:
        runs = runs.filter(requester=erasure.person_id)
    # Locked, so that a follow-up either comes first and spares the run, or finds it erased.
    runs = runs.exclude(steps__created_at__gte=erasure.before).select_for_update(no_key=True)
    ids = list(runs.values_list("pk", flat=True)[:BATCH])
    Step.objects.filter(run__in=ids).update(message={})
    erased = {"input": _("Erased"), "output": "", "message": _("Its conversation was erased.")}
    return int(Run.objects.filter(pk__in=ids).update(is_erased=True, **erased))
