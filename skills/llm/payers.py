"""Whom a model's tokens are counted against. Each request asks first, and is charged at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Payer(Protocol):
    def check(self) -> None:
        """Raises TooSoon if no request may be made now."""

    def charge(self, tokens: int) -> None: ...


_payer: ContextVar[Payer | None] = ContextVar("payer", default=None)


@contextmanager
def paid_by(payer: Payer) -> Iterator[None]:
    token = _payer.set(payer)
    try:
        yield
    finally:
        _payer.reset(token)


def check() -> None:
    if payer := _payer.get():
        payer.check()


def charge(tokens: int) -> None:
    if tokens and (payer := _payer.get()):
        payer.charge(tokens)
