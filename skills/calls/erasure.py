"""Erasing the copies that calls, and their approvals, hold of what the log has erased."""

from collections.abc import Collection, Iterable, Iterator

from django.db.models import Q, QuerySet

from accounts.models import Person
from approvals.erasure import erase_summaries
from audit.erasure import BATCH, erase_payloads, events_about, still_open
from audit.models import Erasure, Event
from countersign.messages import gettext as _
from skills.calls import proposals
from skills.calls.models import UNSETTLED, Call, IdempotencyKey, Review
from skills.catalog.models import File
from skills.files import storage

EMPTIED: dict[str, object] = {
    **dict.fromkeys(("words", "logged_words", "note", "summary", "usage_notes"), ""),
    **dict.fromkeys(("fingerprint", "uncollected", "salt"), ""),
    **dict.fromkeys(("unedited", "late_answer", "checks", "logged_arguments", "policy"), None),
    "origins": None,
    **{name: {} for name in ("arguments", "data")},
    **{name: [] for name in ("defaulted", "hidden", "hidden_names", "affects")},
}
# In older refusals, only this sentence links the event to a person who was switched off.
NAMED_IN_A_MESSAGE = "on_behalf_of names no active person: %s."


def open_calls() -> set[str]:
    """The ids of unsettled calls and all that they may need: related calls, approvals and files."""
    unsettled = Call.objects.filter(state__in=UNSETTLED).values_list("pk", flat=True)
    family = family_of(unsettled)
    return family | needed_by(Call.objects.filter(pk__in=family))


def needed_by(calls: QuerySet[Call]) -> set[str]:
    return {*calls.exclude(approval=None).values_list("approval", flat=True), *_files_of(calls)}


def family_of(ids: Iterable[str]) -> set[str]:
    """The ids of these calls, their ancestors, and all descendants of those."""
    found = new = set(ids)
    while new:
        parents = Call.objects.filter(pk__in=new).exclude(parent=None)
        new = {*parents.values_list("parent", flat=True)} - found
        found = found | new
    return found | _below(found)


def trace_calls(erasure: Erasure, events: list[Event]) -> Iterator[Event]:
    """Events that repeat data from a person's calls without naming the person."""
    ids = {it.subjects["call"] for it in events if "call" in it.subjects}
    theirs = Call.objects.filter(pk__in=ids, requester=erasure.person_id)
    own = set(theirs.values_list("pk", flat=True))
    undos = Call.objects.filter(pk__in=_below(own)).exclude(requester=erasure.person_id)
    yield from events_about(undos.values_list("pk", flat=True))
    yield from claim_files(erasure, _files_of(theirs))
    about = {
        *own,
        *(it.subjects.get("approval") for it in events if it.subjects.get("call") in own),
    }
    abandoned = events_about([it for it in about if it])
    yield from (it for it in abandoned if it.type == "notification.abandoned")
    commented = family_of(it.subjects.get("call", "") for it in events if it.facts.get("comment"))
    yield from _cards_that_repeat(Call.objects.filter(pk__in=own | commented))


def claim_files(erasure: Erasure, ids: Collection[str]) -> list[Event]:
    """Assign to the person the files that an agent used only for them, and return their events."""
    uploads = File.objects.filter(pk__in=ids, person=None).values_list("pk", flat=True)
    for_others = Call.objects.filter(requester__isnull=False, is_erased=False).exclude(
        Q(requester=erasure.person_id) | Q(state="refused")
    )
    theirs = [id for id in uploads if not for_others.filter(arguments__contains=id).exists()]
    File.objects.filter(pk__in=theirs).update(person=erasure.person_id)
    return events_about(theirs)


def erase_older_refusals(erasure: Erasure) -> int:
    if not (person := Person.objects.filter(pk=erasure.person_id).first()):
        return 0
    message = NAMED_IN_A_MESSAGE % person.username
    refusals = Event.objects.filter(
        type__in=["call.refused", "run.refused"],
        time__lt=erasure.before,
        payload__text__contains=message,
    )
    events = [it for it in refusals.select_related("payload") if it.facts.get("message") == message]
    calls = Call.objects.filter(pk__in=[it.subjects.get("call") for it in events])
    calls.filter(requester=None).update(requester=person)
    erase_payloads(erasure, events)
    return len(events)


def erase_calls(erasure: Erasure) -> int:
    """Empty a batch of calls. Who called which version, when, and how it ended are kept."""
    calls = Call.objects.filter(erasure.covers("finished_at"), is_erased=False)
    if erasure.person_id:
        calls = calls.filter(requester=erasure.person_id)
    waiting = still_open()
    calls = calls.exclude(Q(pk__in=waiting) | Q(run_id__in=waiting))
    ids = set(calls.values_list("pk", flat=True)[:BATCH])
    if erasure.person_id:
        ids |= _below(ids)  # an undo repeats what it undoes, whoever asked for it
    # A late answer may have reopened one since it was picked.
    settled = Call.objects.filter(pk__in=ids, is_erased=False).exclude(state__in=UNSETTLED)
    erase_summaries([it for pair in settled.values_list("pk", "approval") for it in pair if it])
    # The call can no longer be undone, as its undo would need the erased data.
    settled.filter(review=Review.OPEN).update(review="")
    settled.filter(skill=None).update(skill_name="")  # whatever its caller typed
    return int(settled.update(is_erased=True, message=_("Its details were erased."), **EMPTIED))


def erase_keys(erasure: Erasure) -> int:
    """Hash erased calls' Idempotency-Keys, which are callers' text. Repeats still match."""
    keys = IdempotencyKey.objects.filter(call__is_erased=True)
    batch = list(keys.exclude(key__startswith=proposals.ERASED)[:BATCH])
    for it in batch:
        IdempotencyKey.objects.filter(owner=it.owner, key=it.key).update(
            key=proposals.erased_key(it.owner, it.key),
            request_hash=proposals.keyed(it.request_hash),
        )
    return len(batch)


def erase_reasons(erasure: Erasure) -> int:
    """Erase a person's comments from the calls that they rejected or settled, whoever asked."""
    if not erasure.person_id:
        return 0
    message, waiting = _("The reason was erased."), still_open()
    calls = Call.objects.filter(
        erasure.covers("finished_at"), closed_by=erasure.person_id, is_erased=False
    )
    ended = calls.exclude(Q(pk__in=waiting) | Q(run_id__in=waiting))
    return int(ended.exclude(message=message).update(message=message))


def _below(ids: set[str]) -> set[str]:
    found, new = set[str](), ids
    while new:
        new = {*Call.objects.filter(parent__in=new).values_list("pk", flat=True)} - found - ids
        found |= new
    return found


def _files_of(calls: QuerySet[Call]) -> set[str]:
    naming = calls.filter(Q(arguments__contains="file_") | Q(data__contains="file_"))
    return storage.mentioned_in(*naming.values_list("arguments", "data"))


def _cards_that_repeat(calls: QuerySet[Call]) -> Iterator[Event]:
    """Card views that show these calls. In older logs, a card holds the summary and outcome of
    earlier calls, with a link to each."""
    writes = list(calls.filter(is_write=True).only("affects"))
    objects = list({it for call in writes for it in call.affects})
    later = Call.objects.filter(is_write=True, affects__overlap=objects).exclude(approval=None)
    links = {call.get_absolute_url() for call in writes}
    for event in events_about(later.values_list("approval", flat=True)):
        shown = str(event.facts.get("card")) if event.type == "approval.viewed" else ""
        if shown and any(link in shown for link in links):
            yield event
