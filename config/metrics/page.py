"""GET /metrics."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import generate_latest
from rest_framework.request import Request
from rest_framework.views import APIView

from accounts.api import AnyAccept, with_role
from accounts.models import Role
from config.metrics.figures import Figures


class ForPeople(APIView):
    content_negotiation_class = AnyAccept
    permission_classes = [with_role(Role.ADMIN, Role.AUDITOR)]

    def get(self, request: Request) -> HttpResponse:
        return _page()


@never_cache
def metrics(request: HttpRequest) -> HttpResponseBase:
    """A scraper has a key that opens nothing else, where an auditor's opens the whole log."""
    given = request.headers.get("Authorization", "")
    if settings.METRICS_KEY and constant_time_compare(given, f"Bearer {settings.METRICS_KEY}"):
        return _page()
    return ForPeople.as_view()(request)


def _page() -> HttpResponse:
    kind = "text/plain; version=0.0.4; charset=utf-8"
    return HttpResponse(generate_latest(Figures()), content_type=kind)
