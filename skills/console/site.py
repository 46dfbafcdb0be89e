"""The admin site, whose front page is the viewer's work for today."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, URLResolver
from unfold.sites import UnfoldAdminSite


class ConsoleSite(UnfoldAdminSite):  # type: ignore[misc]
    logout_template = "signing_in/signed_out.html"

    def get_urls(self) -> list[URLPattern | URLResolver]:
        # Django's shortcut tells anyone whether any row exists, and where its page is.
        return [it for it in super().get_urls() if getattr(it, "name", "") != "view_on_site"]

    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        from skills.console.home import home  # this module is loaded before any model

        return home(request)

    def app_index(self, request: HttpRequest, **_: Any) -> HttpResponse:
        return redirect("admin:index")
