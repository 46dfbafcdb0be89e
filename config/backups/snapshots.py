"""Guarding a database that was put back by other means than `restore`, as from a disk snapshot."""

import logging

from django.contrib.sessions.models import Session
from django.db import transaction

from audit.actors import SYSTEM
from audit.locks import lock
from audit.log import Trail
from audit.models import Event, Unsealed
from audit.proof import withdrawals, witness
from audit.proof.errors import Altered
from audit.proof.tree import newest_checkpoint
from config.backups.access import withdraw_again
from config.backups.doubting import doubt_open_work

logger = logging.getLogger(__name__)


@transaction.atomic
def guard_if_put_back() -> None:
    """Call this before a process takes up any work. Of several that start, the first does it."""
    lock("audit.sealing")
    if not (lost := _events_lost()):
        return
    # Nothing is sealed until the operator accepts the loss, so the event is still among these.
    unsealed = Event.objects.filter(number__in=Unsealed.objects.values("pk"))
    if unsealed.filter(type="instance.put_back").exists():
        return
    withdrawn = withdraw_again(withdrawals.path(), actor=SYSTEM)
    doubted = doubt_open_work(actor=SYSTEM)
    Session.objects.all().delete()  # one may have been ended since
    Trail().record("instance.put_back", actor=SYSTEM, withdrawn=withdrawn, **vars(doubted))
    logger.warning("The database lacks %d sealed events, so no open write is sent by itself.", lost)


def _events_lost() -> int:
    try:
        seen, newest = witness.witnessed(), newest_checkpoint()
    except Altered:  # signed with another key, which says nothing about a restore
        return 0
    return max((seen.size if seen else 0) - (newest.size if newest else 0), 0)
