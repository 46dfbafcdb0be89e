"""Erasing the copies that calls, and their approvals, hold of what the log has erased."""

from django.db.models import Q
from django.utils.translation import gettext as _

from approvals.models import Approval, Vote
from audit.erasing import BATCH, still_open
from audit.models import Erasure
from skills.calls.models import UNSETTLED, Call, Review

EMPTIED: dict[str, object] = {
    **dict.fromkeys(("words", "logged_words", "note", "summary", "usage_notes"), ""),
    **dict.fromkeys(("fingerprint", "salt"), ""),
    **dict.fromkeys(("unedited", "late_answer", "checks", "logged_arguments"), None),
    **{name: {} for name in ("arguments", "data")},
    **{name: [] for name in ("defaulted", "hidden", "affects")},
}


def open_calls() -> list[str]:
    return list(Call.objects.filter(state__in=UNSETTLED).values_list("pk", flat=True))


def erase_calls(erasure: Erasure) -> int:
    """What stays is who called which version, when, and how it ended."""
    calls = Call.objects.filter(is_erased=False, finished_at__lt=erasure.before)
    if erasure.person_id:
        calls = calls.filter(requester=erasure.person_id)
    waiting = still_open()
    calls = calls.exclude(Q(pk__in=waiting) | Q(run_id__in=waiting) | Q(parent__in=waiting))
    ids = list(calls.values_list("pk", flat=True)[:BATCH])
    Approval.objects.filter(call__in=ids).update(summary=_("Erased"), amounts={})
    Vote.objects.filter(approval__call__in=ids).update(comment="")
    # Its undo would be worked out from what is now gone.
    Call.objects.filter(pk__in=ids, review=Review.OPEN).update(review="")
    # A late answer may have reopened one since it was picked.
    settled = Call.objects.filter(pk__in=ids).exclude(state__in=UNSETTLED)
    return int(settled.update(is_erased=True, message=_("Its details were erased."), **EMPTIED))


def erase_reasons(erasure: Erasure) -> int:
    """A call that someone rejected or settled repeats their comment, whoever it was for."""
    if not erasure.person_id:
        return 0
    message = _("The reason was erased.")
    calls = Call.objects.filter(
        closed_by=erasure.person_id, finished_at__lt=erasure.before, is_erased=False
    )
    return int(calls.exclude(message=message).exclude(pk__in=still_open()).update(message=message))
