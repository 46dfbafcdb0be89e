"""The sealed log in the database, read as it stood at one moment."""

import heapq
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import attrgetter

from django.db import connection, transaction
from django.utils.translation import gettext as _

from audit.models import Event, Seal
from audit.proof import witness
from audit.proof.checkpoints import Altered, Checkpoint, own_key
from audit.proof.seals import seal
from audit.proof.tree import copies_agree
from audit.proof.verifier import Entry, Tally, walk
from countersign.time_limits import long_job

CHUNK = 500
ENTRIES = """
    SELECT position, hashes, header, salt, text, id, type,
        to_char(time AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
    FROM audit_leaf leaf
    JOIN audit_event ON number = leaf.event_id
    LEFT JOIN audit_payload payload ON number = payload.event_id
    ORDER BY position
"""


@contextmanager
def snapshot() -> Iterator[None]:
    """Within it, an erasure that runs at the same time is seen whole or not at all."""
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
