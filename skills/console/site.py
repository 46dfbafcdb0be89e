"""The admin site, whose front page is the viewer's work for today."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from unfold.sites import UnfoldAdminSite


class ConsoleSite(UnfoldAdminSite):  # type: ignore[misc]
    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        from skills.console.home import home  # this module is loaded before any model

        return home(request)

    def app_index(self, request: HttpRequest, **_: Any) -> HttpResponse:
        return redirect("admin:index")
