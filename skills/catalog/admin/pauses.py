"""Pausing and resuming skills and agents, one at a time or from a list."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.console import reporting_refusals, require, viewer
from accounts.forms import FormAdmin
from accounts.roles import Role
from skills.catalog.models import Agent, Skill
from skills.catalog.pauses import set_paused


class PausableAdmin(FormAdmin):
    actions = ("pause", "resume")
    list_filter: tuple[Any, ...] = ("paused",)

    def get_urls(self) -> list[URLPattern]:
        switch = require_POST(self.switch)
        return [
            *super().get_urls(),
            self.route("<slug:id>/pause/", switch, "pause", paused=True),
            self.route("<slug:id>/resume/", switch, "resume", paused=False),
        ]

    def has_pause_permission(self, request: HttpRequest) -> bool:
        return viewer(request).has_role(Role.ADMIN) or self.has_change_permission(request)

    def render(self, request: HttpRequest, template: str, row: Any, **context: Any) -> HttpResponse:
        if row and self.has_pause_permission(request):
            context["switch_url"] = self.url("resume" if row.paused else "pause", row.pk)
        return super().render(request, template, row, **context)

    def switch(self, request: HttpRequest, id: str, paused: bool) -> HttpResponse:
        require(self.has_pause_permission(request))
        _set_all(request, [get_object_or_404(self.model, pk=id)], paused)
        return redirect(self.url("change", id))

    @admin.action(description=_("Pause"), permissions=["pause"])
    def pause(self, request: HttpRequest, rows: Iterable[Skill | Agent]) -> None:
        _set_all(request, rows, True)

    @admin.action(description=_("Resume"), permissions=["pause"])
    def resume(self, request: HttpRequest, rows: Iterable[Skill | Agent]) -> None:
        _set_all(request, rows, False)


def _set_all(request: HttpRequest, rows: Iterable[Skill | Agent], paused: bool) -> None:
    done = []
    for row in rows:
        with reporting_refusals(request):
            set_paused(row, paused, actor=viewer(request).actor)
            done.append(row.name)
    if done:
        message = _("Paused %s.") if paused else _("Resumed %s.")
        messages.success(request, message % ", ".join(done))
