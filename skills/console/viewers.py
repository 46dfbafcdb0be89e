"""Activating the viewer's language and time zone for console pages only."""

from collections.abc import Callable
from functools import cache
from urllib.parse import unquote
from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone, translation
from django.utils.cache import patch_vary_headers
from django.utils.translation.trans_real import parse_accept_lang_header

FOR_PROGRAMS = ("/api/", "/mcp", "/oauth/", "/.well-known/", "/healthz", "/metrics")
ZONE_COOKIE = "time_zone"  # console.js sets it

Responder = Callable[[HttpRequest], HttpResponseBase]


def middleware(respond: Responder) -> Responder:
    def as_the_viewer(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith(FOR_PROGRAMS):
            return respond(request)
        # Both overrides end with the view: before a streamed export is written, and before this
        # thread serves somebody else.
        language = request.LANGUAGE_CODE = language_of(request)
        with translation.override(language, deactivate=True), timezone.override(zone_of(request)):
            response = respond(request)
        response.headers.setdefault("Content-Language", language)
        patch_vary_headers(response, ["Accept-Language", "Cookie"])
        return response

    return as_the_viewer


def language_of(request: HttpRequest) -> str:
    """The language chosen with the switch, or else the browser's first one that is available."""
    ours = {code.partition("-")[0]: code for code, _label in settings.LANGUAGES}
    asked = parse_accept_lang_header(request.headers.get("Accept-Language", ""))
    chosen = request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME, "")
    for code in (chosen, *(code for code, weight in asked if weight)):
        if language := ours.get(code.partition("-")[0]):
            return language
    return settings.INSTANCE_LANGUAGE


def zone_of(request: HttpRequest) -> ZoneInfo | None:
    name = unquote(request.COOKIES.get(ZONE_COOKIE, ""))
    return ZoneInfo(name) if name and name != settings.TIME_ZONE and name in known_zones() else None


@cache
def known_zones() -> set[str]:
    """The time zones that both Python and PostgreSQL know, as PostgreSQL groups calls by day."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT name FROM pg_timezone_names")
        both = available_timezones() & {name for (name,) in cursor.fetchall()}
    return both - {"localtime", "Factory"}
