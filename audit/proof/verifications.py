"""Verifying the live log, daily or on request, and keeping the result for the console."""

import heapq
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from operator import attrgetter

from django.db import DataError, IntegrityError, ProgrammingError, connection, transaction
from django.utils import timezone

from audit.actors import SYSTEM, Actor
from audit.log import Trail
from audit.models import Event, Seal, Verification
from audit.proof import witness
from audit.proof.checkpoints import Altered, Checkpoint, own_key
from audit.proof.seals import seal
from audit.proof.tree import copies_agree
from audit.proof.verifier import Entry, Tally, walk
from countersign.locks import alone, lock
from countersign.messages import gettext as _
from countersign.time_limits import long_job
from countersign.workers import wake

CHUNK = 500
ENTRIES = """
    SELECT position, hashes, header, salt, text, id, type,
        to_char(time AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
    FROM audit_leaf leaf
    JOIN audit_event ON number = leaf.event_id
    LEFT JOIN audit_payload payload ON number = payload.event_id
    ORDER BY position
"""

EVERY = timedelta(days=1)
TASK = "audit.tasks.verify_log"


@contextmanager
def snapshot() -> Iterator[None]:
    """A read-only transaction in which a concurrent erasure is seen whole or not at all."""
    with long_job(), transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def entries() -> Iterator[Entry]:
    with connection.chunked_cursor() as cursor:
        cursor.execute(ENTRIES)
        while rows := cursor.fetchmany(CHUNK):
            for row in rows:
                yield (entry := Entry(*row[:5]))
                if not copies_agree(json.loads(entry.header), row[5:]):
                    raise Altered(_("The id, time or type of event %s was changed.") % str(entry))


@long_job()
def verify(earlier: Sequence[Checkpoint] = ()) -> Tally:
    """Check every event against every checkpoint. Raises Altered, naming the first bad one."""
    with suppress(Altered):  # the walk will say more exactly what is wrong
        seal()
    size = attrgetter("size")
    outside = sorted([*earlier, *filter(None, [witness.witnessed()])], key=size)
    with snapshot():
        notes = Seal.objects.order_by("size").values_list("note", flat=True).iterator(CHUNK)
        tally = walk(entries, heapq.merge(map(own_key().open, notes), outside, key=size))
        _check_none_is_left_out()
    return tally


def _check_none_is_left_out() -> None:
    for event in Event.objects.filter(leaf=None, unsealed=None).order_by()[:1]:
        raise Altered(_("Event %s was kept out of the tree.") % event.id)
    for event in Event.objects.filter(searchentry=None, pending=None).order_by()[:1]:
        message = _("Event %s was hidden from search. `countersign audit reindex` puts it back.")
        raise Altered(message % event.id)


def last_verification() -> Verification | None:
    return Verification.objects.exclude(finished_at=None).order_by("finished_at").last()


def under_way() -> Verification | None:
    return Verification.objects.filter(finished_at=None).order_by("created_at").first()


@transaction.atomic
def request_verification(earlier: Checkpoint | None = None, *, actor: Actor) -> Verification:
    """Queue a verification. An identical request that is still waiting is reused."""
    lock("audit.verifications")
    verification, _is_new = Verification.objects.get_or_create(
        finished_at=None, earlier=earlier.note if earlier else "", defaults={"actor": actor}
    )
    wake(TASK, verification.id)
    return verification


def verify_requested(verification_id: str) -> None:
    with alone(verification_id) as is_alone:
        waiting = Verification.objects.filter(pk=verification_id, finished_at=None)
        if is_alone and (verification := waiting.first()):
            carry_out(verification)


def carry_out(verification: Verification) -> None:
    earlier = [own_key().open(verification.earlier)] if verification.earlier else []
    try:
        tally = verify(earlier)
        verification.events, verification.erased = tally.events, tally.erased
    except Altered as error:
        verification.problem = error.message
    except (IntegrityError, DataError, ProgrammingError, LookupError, ValueError) as error:
        # Only tampering puts the tables in such a state. Crashing would leave the last good result.
        verification.problem = _("Its tables cannot be read: %s") % str(error).partition("\n")[0]
    with transaction.atomic():
        verification.finished_at = timezone.now()
        verification.save()
        Trail({"verification": verification.id}).record(
            "log.verified",
            actor=verification.actor,
            outcome="failed" if verification.problem else "succeeded",
            events=verification.events,
            message=verification.problem,
            checkpoint=verification.earlier,
        )


def sweep() -> None:
    """Ask for the daily verification, and wake one that a worker or the broker lost."""
    yesterday = timezone.now() - EVERY
    oldest = Seal.objects.order_by("size").first()
    recent = Verification.objects.filter(finished_at__gt=yesterday)
    if waiting := under_way():
        wake(TASK, waiting.id)
    elif oldest and oldest.time < yesterday and not recent.exists():
        request_verification(actor=SYSTEM)
