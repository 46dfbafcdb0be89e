"""Writing events to the server's log: only ids, codes and numbers, never anybody's words."""

import logging
from collections.abc import Mapping
from typing import Any

from django.db import transaction

logger = logging.getLogger(__name__)

ENDINGS = {
    *("call.succeeded", "call.failed", "call.refused", "call.unknown", "call.settled"),
    *("run.succeeded", "run.failed", "run.cancelled", "run.needs_attention"),
}


def note(event_type: str, subjects: Mapping[str, str | None], said: Mapping[str, Any]) -> None:
    """Write a line for an event once it is committed."""
    level = logging.INFO if event_type in ENDINGS else logging.DEBUG
    if not logger.isEnabledFor(level):
        return
    fields = {
        f"{kind}_id": id for kind in ("run", "call", "approval") if (id := subjects.get(kind))
    }
    # Log a name only with its id. Otherwise it is just text that a caller typed.
    names = [*(kind for kind in ("skill", "agent") if subjects.get(kind)), "code", "duration_ms"]
    fields |= {name: said[name] for name in (*names, "tokens") if name in said}
    transaction.on_commit(lambda: logger.log(level, event_type, extra={"fields": fields}))
