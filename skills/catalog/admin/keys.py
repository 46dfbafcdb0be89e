"""API keys for people and agents: issued, shown once, and revoked."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from accounts.console import posted, viewer
from accounts.editing import FormAdmin
from accounts.keys import revoke_key
from accounts.models import Key
from skills.catalog.admin.key_forms import KeyForm


class KeyAdmin(FormAdmin):
    actions = ("revoke",)
    list_display = ("holder_name", "kind", "label", "hint", "scope", "created_at", "state")
    list_display_links = None
    ordering = ("-created_at",)
    search_fields = ("holder_name", "label", "hint")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist"),
            self.route("add/", self.issue, "add"),
        ]

    def issue(self, request: HttpRequest) -> HttpResponse:
        form = KeyForm(posted(request), None)
        if not (form.is_bound and (key := form.submit(viewer(request).actor))):
            return self.render(request, "catalog/key_form.html", None, form=form, may_edit=True)
        # Shown in this response, since a redirect would have to keep the key somewhere.
        return self.render(request, "catalog/key.html", None, key=key, secret=form.secret)

    @admin.action(description=_("Revoke"), permissions=["change"])
    def revoke(self, request: HttpRequest, keys: Iterable[Key]) -> None:
        revoke_all(request, keys)

    @admin.display(description=_("kind"))
    def kind(self, key: Key) -> Any:
        return _("person") if key.person_id else _("agent")

    @admin.display(description=_("scope"))
    def scope(self, key: Key) -> str:
        return render_to_string("catalog/key_scope.html", {"key": key})

    @admin.display(description=_("state"), ordering="expires_at")
    def state(self, key: Key) -> str:
        return render_to_string("catalog/key_state.html", {"key": key})


def revoke_all(request: HttpRequest, keys: Iterable[Key]) -> None:
    for key in keys:
        revoke_key(key, actor=viewer(request).actor)
    messages.success(request, _("Revoked %s.") % ", ".join(map(str, keys)))
