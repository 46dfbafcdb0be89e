"""The ids of the run and the call at hand, for whatever the server logs meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
