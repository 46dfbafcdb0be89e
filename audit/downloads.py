"""Noting that someone has taken a copy of part of the log."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction

from audit.actors import Actor
from audit.log import Trail


@transaction.atomic
def record_download(format: str, *, actor: Actor, about: Iterable[str] = (), **facts: Any) -> None:
    """`about` has the ids of the people, at most two, whom its filters name. They become subjects,
    so that erasing either of them erases those filters."""
    subjects = dict(zip(("person", "requester"), dict.fromkeys(about), strict=False))
    Trail(subjects).record("log.exported", actor=actor, format=format, **facts)
