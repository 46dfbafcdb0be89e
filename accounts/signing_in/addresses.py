"""Where a request came from. The throttle counts by this address, and the log records it."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest


def address_of(request: HttpRequest | None) -> str:
    if request is None:
        return ""
    # Each proxy appends the address that it was reached from. Anything earlier is the client's say.
    hops = request.headers.get("X-Forwarded-For", "").split(",")
    if 0 < settings.TRUSTED_PROXIES <= len(hops):
        with suppress(ValueError):
            return _without_port(hops[-settings.TRUSTED_PROXIES].strip())
    return str(request.META.get("REMOTE_ADDR", ""))


def _without_port(hop: str) -> str:
    has_port = hop.startswith("[") or hop.count(":") == 1
    return str(ip_address((urlsplit(f"//{hop}").hostname or "") if has_port else hop))
