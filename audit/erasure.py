"""Erasing payloads, and their copies in higher layers. Headers stay, so the tree still verifies."""

from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from itertools import groupby

from django.db import OperationalError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.actors import SYSTEM, Actor
from audit.index import reindex, waiting
from audit.log import Trail
from audit.models import Erasure, Event, Leaf, Payload, Retention, SearchEntry
from audit.proof.seals import seal
from audit.proof.verifier import ERASURE
from audit.tokens import facet
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.time_limits import is_busy, long_job

BATCH = 200
BATCHES_PER_SWEEP = 10
BATCH_SECONDS = 3600  # finding a batch may mean reading the whole log
MOST_DAYS = 36_500
WORK = ("call", "run", "approval", "file")  # the subjects that one piece of work leads to
EVERY = timedelta(days=1)
REST = timedelta(hours=1)  # between two passes of an erasure by age, as each reads the whole log
# These account for what is missing, and hold nothing about a business or a customer.
NEVER_ERASED = (ERASURE, "log.erasure_requested", "log.retention_set", "log.restored")

# Higher layers add to these. An eraser empties up to BATCH rows that an erasure covers, and returns
# how many. A keeper returns the ids of open work, which must not be erased. A tracer is given a
# person's events before they are erased, and returns other people's events that repeat them.
ERASERS: list[Callable[[Erasure], int]] = []
KEEPERS: list[Callable[[], Iterable[str]]] = []
TRACERS: list[Callable[[Erasure, list[Event]], Iterable[Event]]] = []


def retention_days() -> int | None:
    return Retention.objects.values_list("days", flat=True).first()


@transaction.atomic
def set_retention(days: int | None, *, actor: Actor) -> None:
    """Keep payloads for this many days, or with None, for ever."""
    lock("audit.retention")
    if days == (before := retention_days()):
        return
    Retention.objects.all().delete()
    if days:
        Retention.objects.create(days=days)
    Trail().record("log.retention_set", actor=actor, days=days, days_before=before)


@transaction.atomic
def request_erasure(*, actor: Actor, days: int = 0, person_id: str = "") -> Erasure:
    """Erase what is older than `days`, or a person's, or both at once. The sweep carries it out."""
    assert days > 0 or person_id
    if person_id == actor.id:
        raise Refused("forbidden", _("Another administrator must erase your own records."))
    before = timezone.now() - timedelta(days=days)
    erasure = Erasure.objects.create(
        actor=actor, before=before, person_id=person_id, followed=[] if days else [*still_open()]
    )
    _trail(erasure).record("log.erasure_requested", actor=actor, until=before.isoformat())
    return erasure


def sweep() -> None:
    days = retention_days()
    daily = Erasure.objects.filter(actor=SYSTEM, created_at__gt=timezone.now() - EVERY)
    if days and not daily.exists():
        request_erasure(actor=SYSTEM, days=days)
    for erasure in Erasure.objects.filter(finished_at=None).order_by("created_at"):
        try:
            for _batch in range(BATCHES_PER_SWEEP):
                if erase_batch(erasure.id).finished_at:
                    break
            return
        except OperationalError as error:
            # An erasure may skip no row, so it retries a locked one later. Go on to the next
            # erasure.
            if not is_busy(error):
                raise


def unfinished_erasures() -> QuerySet[Erasure]:
    """The query form of `not is_done`."""
    return Erasure.objects.filter(Q(finished_at=None) | ~Q(awaited=[]))


def resume_spared() -> None:
    """Restart a finished erasure once some of the open work that it spared has ended."""
    resting = Erasure.objects.filter(finished_at__isnull=False).exclude(awaited=[])
    resting = resting.exclude(person_id="", finished_at__gt=timezone.now() - REST)
    open_ids = still_open() if resting.exists() else set()
    ready = [id for id, ids in resting.values_list("pk", "awaited") if not open_ids >= {*ids}]
    resting.filter(pk__in=ready).update(finished_at=None, reached=0, spared=0, awaited=[])


@long_job(BATCH_SECONDS, waits=False)
@transaction.atomic
def erase_batch(erasure_id: str) -> Erasure:
    """Erase one batch. Progress is saved with it, so after a crash the erasure resumes here."""
    lock("audit.erasing")
    erasure = Erasure.objects.get(pk=erasure_id)
    if erasure.finished_at:
        return erasure
    if events := _next_events(erasure):
        erasure.reached = events[-1].number
        _erase_with_copies(erasure, _covered(erasure, events))
    # One eraser at a time, so that no transaction holds locks from two layers.
    elif copies := next(filter(None, (erase(erasure) for erase in ERASERS)), 0):
        erasure.copies += copies
    else:
        erasure.finished_at = timezone.now()
    erasure.save()
    return erasure


def still_open() -> set[str]:
    """The ids of open work. None of it is erased, as a person may still have to decide on it."""
    return {id for keeper in KEEPERS for id in keeper()}


def events_about(ids: Collection[str]) -> list[Event]:
    """The unerased events about these subjects, whether or not they are indexed yet."""
    if not (ids := set(ids)):
        return []
    numbers = waiting(2**31)  # first, as they may be indexed in between
    indexed = SearchEntry.objects.filter(facets__overlap=[facet("subject", id) for id in ids])
    numbers += indexed.values_list("pk", flat=True)
    events = Event.objects.filter(number__in=numbers, payload__isnull=False)
    return [it for it in events.select_related("payload") if ids & {*it.subjects.values()}]


def erase_payloads(erasure: Erasure, events: Iterable[Event]) -> None:
    if not (numbers := sorted({it.number for it in events if it.type not in NEVER_ERASED})):
        return
    seal()  # an erasure names events by their places in the tree
    for start in range(0, len(numbers), BATCH):  # so that no list of positions is cut
        batch = numbers[start : start + BATCH]
        positions = Leaf.objects.filter(event__in=batch).values_list("position", flat=True)
        _trail(erasure).record(
            ERASURE, actor=erasure.actor, count=len(batch), positions=_spans(sorted(positions))
        )
    Payload.objects.filter(event__in=numbers).delete()
    erasure.payloads += len(numbers)
    reindex(numbers)
    seal()  # so that no checkpoint covers the gaps without the event that explains them


def _next_events(erasure: Erasure) -> list[Event]:
    events = Event.objects.filter(number__gt=erasure.reached, payload__isnull=False)
    if not erasure.followed:
        events = events.filter(time__lt=erasure.before)
    if erasure.person_id:
        events = events.filter(_personal_to(erasure.person_id)).select_related("payload")
    return list(events.exclude(type__in=NEVER_ERASED).order_by("number")[:BATCH])


def _personal_to(person_id: str) -> Q:
    """Match a person's own events. Their changes to settings or to other people's access are the
    company's record, and are left out."""

    def names(field: str) -> Q:
        return Q(header__contains=f'"{field}":"{person_id}"')

    is_daily_work = Q(type__regex=r"^(call|approval|run)\.")
    return names("person") | names("requester") | (names("actor") & is_daily_work)


def _covered(erasure: Erasure, events: list[Event]) -> list[Event]:
    followed, covered = set(erasure.followed), []
    for event in events:
        if not followed.isdisjoint(event.subjects.values()):
            followed.update(event.subjects[kind] for kind in WORK if kind in event.subjects)
        elif event.time >= erasure.before:
            continue
        covered.append(event)
    erasure.followed = sorted(followed)
    return covered


def _erase_with_copies(erasure: Erasure, events: list[Event]) -> None:
    open_ids = still_open()
    ended = [it for it in events if open_ids.isdisjoint(it.subjects.values())]
    erasure.spared += len(events) - len(ended)
    if erasure.person_id or erasure.actor != SYSTEM:  # a daily one leaves it to the next
        spared = open_ids.intersection(id for it in events for id in it.subjects.values())
        erasure.awaited = sorted({*erasure.awaited, *spared})
    if erasure.person_id:
        ended += [copy for trace in TRACERS for copy in trace(erasure, ended)]
    erase_payloads(erasure, ended)


def _spans(positions: list[int]) -> list[list[int]]:
    """Compress sorted positions into ranges: 1, 2, 3, 7 becomes [1, 3], [7, 7]."""
    runs = (list(run) for _offset, run in groupby(enumerate(positions), lambda it: it[1] - it[0]))
    return [[run[0][1], run[-1][1]] for run in runs]


def _trail(erasure: Erasure) -> Trail:
    return Trail({"erasure": erasure.id, "person": erasure.person_id})
