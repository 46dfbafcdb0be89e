"""What every request learns from the proxy, and what every page tells the browser."""

import logging
import re
from collections.abc import Callable

from csp.middleware import CSPMiddleware
from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from countersign import traces

logger = logging.getLogger(__name__)

Handler = Callable[[HttpRequest], HttpResponseBase]


def assume_tls(get_response: Handler) -> Handler:
    """Behind an https address, a proxy that does not name the scheme is taken to have ended TLS.

    Redirecting its requests would loop. Only a program that calls this process by another name
    is known to speak plain HTTP, and the links that it is given must do so too.
    """
    if not settings.SECURE_SSL_REDIRECT:
        raise MiddlewareNotUsed
    for_programs = re.compile("|".join(settings.SECURE_REDIRECT_EXEMPT))

    def middleware(request: HttpRequest) -> HttpResponseBase:
        is_public = request.META.get("HTTP_HOST") == settings.SECURE_SSL_HOST
        if is_public or not for_programs.match(request.path.lstrip("/")):
            request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        return get_response(request)

    return middleware


def join_trace(get_response: Handler) -> Handler:
    if not traces.is_on():
        raise MiddlewareNotUsed

    def middleware(request: HttpRequest) -> HttpResponseBase:
        with traces.within(traces.of_caller(request.META.get("HTTP_TRACEPARENT"))):
            return get_response(request)

    return middleware


class Busy(MiddlewareMixin):
    """In place of a server error, a page that sends the same request again when it is reloaded.

    The browser keeps what was typed, so the page need not hold it, secrets and files included.
    """

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        logger.warning("A page cannot use the database: %s", str(error).partition("\n")[0])
        # Without the request, whose context would need the database.
        page = render_to_string("503.html", {"was_posted": request.method == "POST"})
        return HttpResponse(page, status=503)


class ContentSecurityPolicy(CSPMiddleware):
    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        # No browser runs JSON, and the gate's answers should not pay for a policy.
        if response.get("Content-Type") == "application/json":
            return response
        return super().process_response(request, response)
