"""The one module that uses allauth's `internal` packages, which any of its releases may change.

allauth offers these jobs only through its own pages, and the console has other pages.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from allauth.account.internal import stagekit
from allauth.account.internal.flows.login import record_authentication
from allauth.core.internal import ratelimit
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal import auth as totp
from allauth.socialaccount.internal import statekit
from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest

from accounts.models import Person

APP = "countersign"
STATE_SECONDS: int = statekit.STATE_TTL


class FullCounter(NamedTuple):
    cache_key: str
    is_by_address: bool
    has_room_at: float  # by time.time()


def forget_unfinished_sign_in(request: HttpRequest) -> None:
    stagekit.clear_login(request)


def note_proof(request: HttpRequest, person: Person, method: str) -> None:
    record_authentication(request, person, method)


def keep_state(request: HttpRequest, state: dict[str, Any]) -> str:
    """In the session, while the person is at the provider. Returns its id."""
    return str(statekit.stash_state(request, provider_id="oidc", state=state))


def take_state(request: HttpRequest, id: str) -> dict[str, Any] | None:
    """Once only, and None if it is too old."""
    state: dict[str, Any] | None = statekit.unstash_state(request, provider_id="oidc", state_id=id)
    return state


def new_app_secret() -> str:
    return str(totp.generate_totp_secret())


def is_code_of(secret: str, code: str) -> bool:
    return bool(totp.validate_totp_code(secret, code))


def add_app(person: Person, secret: str, first_code: str) -> None:
    totp.TOTP.activate(person, secret).validate_code(first_code)  # which uses that code up


def add_recovery_codes(person: Person) -> list[str]:
    return list(RecoveryCodes.activate(person).get_unused_codes())


def count_failure(request: HttpRequest, kind: str, key: str) -> Callable[[], None] | None:
    """Returns what takes it back, or None if it could not be counted."""
    usage = ratelimit.consume(
        request, app=APP, action=kind, config=settings.SIGN_IN_LIMITS, key=key, limit_get=True
    )
    return None if usage is None else usage.rollback


def full_counters(request: HttpRequest, kind: str, key: str) -> list[FullCounter]:
    """In the order of SIGN_IN_LIMITS. It writes nothing."""
    rates = {
        ratelimit.get_cache_key(request, app=APP, action=kind, rate=rate, key=key): rate
        for rate in ratelimit.get_rates(app=APP, action=kind, config=settings.SIGN_IN_LIMITS)
    }
    times = cache.get_many(rates)  # of each counter's failures, newest first
    return [
        FullCounter(name, rate.per == "ip", times[name][rate.amount - 1] + rate.duration)
        for name, rate in rates.items()
        if len(times.get(name, ())) >= rate.amount
    ]
