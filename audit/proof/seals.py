"""Adding committed events to the tree and signing it. Writers never wait for this."""

from collections.abc import Sequence

from django.db import connection, transaction

from audit.actors import Actor
from audit.log import Trail
from audit.models import Seal, Unsealed
from audit.proof import merkle, withdrawals, witness
from audit.proof.checkpoints import Altered, Checkpoint, sign
from audit.proof.tree import check_extends, frontier_at, newest_checkpoint
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _

BATCH = 10_000
TAKE = """
    WITH taken AS (
        DELETE FROM audit_unsealed WHERE event_id IN (
            SELECT event_id FROM audit_unsealed ORDER BY event_id LIMIT %s
        ) RETURNING event_id
    ), passed_on AS (
        INSERT INTO audit_pending SELECT event_id FROM taken
        WHERE NOT EXISTS (SELECT FROM audit_searchentry it WHERE it.event_id = taken.event_id)
        ON CONFLICT DO NOTHING
    )
    SELECT number, header, type FROM taken JOIN audit_event ON number = event_id
    WHERE NOT EXISTS (SELECT FROM audit_leaf leaf WHERE leaf.event_id = number) ORDER BY number
"""
COPY = "COPY audit_leaf (position, event_id, hashes) FROM STDIN"


def seal_pending() -> None:
    """The scheduler's sweep."""
    if Unsealed.objects.exists():
        _seal_batch()


def seal() -> Checkpoint:
    """Seal every event that has been committed by now, however many are waiting."""
    last = Unsealed.objects.order_by("pk").last()
    checkpoint = _seal_batch()
    while last and Unsealed.objects.filter(pk__lte=last.pk).exists():
        checkpoint = _seal_batch()
    return checkpoint


def trusted_frontier() -> merkle.Frontier:
    """Raises Altered for a tree that this instance did not sign, since signing would bless it."""
    seen = witness.witnessed()  # first, as another process may seal in between
    newest = newest_checkpoint()
    if seen:
        check_extends(newest, seen)
    return frontier_at(newest)


@transaction.atomic
def accept_restore(reason: str, *, actor: Actor) -> None:
    """Go on from a database that was restored from a backup, and log what was lost."""
    lock("audit.sealing")
    try:
        trusted_frontier()
    except Altered:
        lost, kept = witness.witnessed(), frontier_at(newest_checkpoint())
    else:
        raise Refused("conflict", _("The log has lost nothing, so there is nothing to accept."))
    assert lost
    facts = {"lost_checkpoint": lost.note, "had": lost.size, "has": kept.size}
    Trail().record("log.restored", actor=actor, reason=reason, **facts)
    # Sealed at once: with the file gone, nothing else would remember the loss.
    _append(kept, _take(None))
    witness.path().replace(witness.path().with_suffix(f".lost-{lost.size}"))


@transaction.atomic
def _seal_batch() -> Checkpoint:
    lock("audit.sealing")
    return _append(trusted_frontier(), _take(BATCH))


def _take(most: int | None) -> list[tuple[int, str]]:
    with connection.cursor() as cursor:
        cursor.execute(TAKE, [most])
        taken = cursor.fetchall()
    withdrawals.note([number for number, _header, kind in taken if kind in withdrawals.TYPES])
    return [(number, header) for number, header, _kind in taken]


def _append(frontier: merkle.Frontier, events: Sequence[tuple[int, str]]) -> Checkpoint:
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(COPY) as copy:
        for number, header in events:
            hashes = frontier.append(merkle.leaf_hash(header.encode()))
            copy.write_row((frontier.size - 1, number, b"".join(hashes)))
    checkpoint = sign(frontier.size, frontier.root)
    if events:
        Seal.objects.create(size=checkpoint.size, note=checkpoint.note)
    transaction.on_commit(lambda: witness.witness(checkpoint))
    return checkpoint
