"""Guarding a database that was put back by other means than `restore`, as from a disk snapshot."""

import logging

from django.contrib.sessions.models import Session
from django.db import transaction

from audit.actors import SYSTEM, Actor
from audit.locks import lock
from audit.log import Trail
from audit.models import Event, Unsealed
from audit.proof import withdrawals, witness
from audit.proof.errors import Altered
from audit.proof.sealing import accept_restore
from audit.proof.tree import newest_checkpoint
from config.backups.access import withdraw_again
from config.backups.doubting import doubt_open_work

logger = logging.getLogger(__name__)


@transaction.atomic
def guard_if_put_back() -> None:
    """Call this before a process takes up any work. Of several that start, the first does it."""
    if facts := _guard(SYSTEM):
        Trail().record("instance.put_back", actor=SYSTEM, **facts)
        logger.warning("The database lacks sealed events, so no open write is sent by itself.")


@transaction.atomic
def accept_put_back(reason: str, *, actor: Actor) -> None:
    """The operator may get here before any process has started."""
    if any((facts := _guard(actor)).values()):
        Trail().record("instance.put_back", actor=actor, **facts)
    accept_restore(reason, actor=actor)


def _guard(actor: Actor) -> dict[str, int]:
    lock("audit.sealing")
    # Nothing is sealed until the operator accepts the loss, so the event is still among these.
    unsealed = Event.objects.filter(number__in=Unsealed.objects.values("pk"))
    if not _events_lost() or unsealed.filter(type="instance.put_back").exists():
        return {}
    Session.objects.all().delete()  # one may have been ended since
    withdrawn = withdraw_again(withdrawals.path(), actor=actor)
    return {"withdrawn": withdrawn, **vars(doubt_open_work(actor=actor))}


def _events_lost() -> int:
    try:
        seen, newest = witness.witnessed(), newest_checkpoint()
    except Altered:  # signed with another key, which says nothing about a restore
        return 0
    return max((seen.size if seen else 0) - (newest.size if newest else 0), 0)
