"""What every request learns from the proxy, and what every page tells the browser."""

import re
from collections.abc import Callable

from csp.middleware import CSPMiddleware
from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase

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


class ContentSecurityPolicy(CSPMiddleware):
    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        # No browser runs JSON, and the gate's answers should not pay for a policy.
        if response.get("Content-Type") == "application/json":
            return response
        return super().process_response(request, response)
