"""What the server's own log learns of the work: ids, codes and numbers, never anybody's words."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import transaction

logger = logging.getLogger(__name__)

ENDINGS = {
    *("call.succeeded", "call.failed", "call.refused", "call.unknown", "call.settled"),
    *("run.succeeded", "run.failed", "run.cancelled", "run.needs_attention"),
}
_at_hand: ContextVar[tuple[str | None, ...]] = ContextVar("at_hand", default=())


@contextmanager
def about(*ids: str | None) -> Iterator[None]:
    """Whatever is logged within this, or about an error that leaves it, carries these ids."""
    token = _at_hand.set((*_at_hand.get(), *ids))
    try:
        yield
    except Exception as error:
        vars(error).setdefault("_about", _at_hand.get())
        raise
    finally:
        _at_hand.reset(token)


def ids_at_hand(error: BaseException | None = None) -> dict[str, str]:
    """Such as {"run_id": "run_7k2m…"}."""
    ids = (*_at_hand.get(), *getattr(error, "_about", ()))
    return {
        f"{id.partition('_')[0]}_id": id for id in ids if id and id.startswith(("run_", "call_"))
    }


def note(event_type: str, subjects: Mapping[str, str | None], said: Mapping[str, Any]) -> None:
    """Write a line for an event once it is committed."""
    level = logging.INFO if event_type in ENDINGS else logging.DEBUG
    if not logger.isEnabledFor(level):
        return
    fields = {
        f"{kind}_id": id for kind in ("run", "call", "approval") if (id := subjects.get(kind))
    }
    # Without an id, a name is only what some caller typed.
    names = [*(kind for kind in ("skill", "agent") if subjects.get(kind)), "code", "duration_ms"]
    fields |= {name: said[name] for name in (*names, "tokens") if name in said}
    transaction.on_commit(lambda: logger.log(level, event_type, extra={"fields": fields}))
