"""Limits on failed attempts, by account and by address. allauth does the counting."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.cache import cache
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.models import CacheEntry, Person
from accounts.signing_in import allauth_internals
from accounts.signing_in.events import log_refusal
from countersign.errors import Refused
from countersign.sweeps import delete_unlocked


class Throttled(Refused):
    def __init__(self, seconds: int) -> None:
        super().__init__("throttled", _when_to_retry(seconds))
        self.seconds = seconds


@contextmanager
def attempt(
    request: HttpRequest, kind: str, *, account: str = "", person: Person | None = None
) -> Iterator[None]:
    """Let the block run if the limits for this kind allow. It counts as a failure if it raises."""
    key = salted_hmac("countersign", account, algorithm="sha256").hexdigest()
    # Looking first means that a flood writes nothing, and cannot make the wait longer.
    _refuse_at_a_limit(request, kind, key, person)
    # Counting first means that guesses sent together cannot all get in under the limit.
    if not (take_back := allauth_internals.count_failure(request, kind, key)):
        _refuse_at_a_limit(request, kind, key, person)
        raise Throttled(1)  # others held the counter's lock
    yield
    take_back()


def prune() -> None:
    delete_unlocked(CacheEntry.objects.filter(expires__lt=timezone.now()))


def _when_to_retry(seconds: int) -> str:
    minutes, hours = math.ceil(seconds / 60), math.ceil(seconds / 3600)
    if hours > 1:
        return _("Too many failed attempts. Try again in %(hours)d hours.") % {"hours": hours}
    return ngettext(
        "Too many failed attempts. Try again in %(minutes)d minute.",
        "Too many failed attempts. Try again in %(minutes)d minutes.",
        minutes,
    ) % {"minutes": minutes}


def _refuse_at_a_limit(request: HttpRequest, kind: str, key: str, person: Person | None) -> None:
    counters, now = allauth_internals.full_counters(request, kind, key), time.time()
    waits = {it: math.ceil(it.has_room_at - now) for it in counters if it.has_room_at > now}
    if not waits:
        return
    # An address at its limit comes first, or it could earn an event for every name that it tries.
    first, seconds = next(iter(waits)), max(waits.values())
    mark = f"{first.cache_key}:logged"
    if mark not in cache and cache.add(mark, True, timeout=waits[first]):
        log_refusal(
            "person.sign_in_throttled",
            request,
            None if first.is_by_address else person,
            code=f"{kind}_by_{'address' if first.is_by_address else 'account'}",
            wait_seconds=seconds,
        )
    raise Throttled(seconds)
