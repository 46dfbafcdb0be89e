"""API keys for people and agents: issued, shown once, and revoked."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from accounts.console import viewer
from accounts.editing import EditForm, FormAdmin
from accounts.keys import issue_key, revoke_key
from accounts.models import Key, Person
from skills.catalog.models import Agent


class KeyForm(EditForm[Key]):
    holder = forms.ChoiceField(
        label=_("Holder"), help_text=_("The key can do whatever its holder can.")
    )

    def prepare(self) -> None:
        agents = [agent.actor for agent in Agent.objects.all()]
        people = [person.actor for person in Person.objects.filter(is_active=True)]
        self.holders = {holder.id: holder for holder in agents + people}
        choices = {
            "": _("Choose an agent or a person"),
            _("Agents"): {agent.id: agent.name for agent in agents},
            _("People"): {person.id: person.name for person in people},
        }
        self.offer("holder", choices)


class KeyAdmin(FormAdmin):
    actions = ("revoke",)
    list_display = ("holder_name", "kind", "hint", "created_at", "revoked_at")
    list_display_links = None
    ordering = ("-created_at",)
    search_fields = ("holder_name", "hint")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist"),
            self.route("add/", self.issue, "add"),
        ]

    def issue(self, request: HttpRequest) -> HttpResponse:
        form = KeyForm(request.POST if request.method == "POST" else None, None)
        if not form.is_valid():
            return self.render(request, "catalog/key_form.html", None, form=form, may_edit=True)
        holder = form.holders[form.cleaned_data["holder"]]
        # Shown in this response, since a redirect would have to keep the key somewhere.
        secret = issue_key(holder, actor=viewer(request).actor)
        return self.render(request, "catalog/key.html", None, holder=holder, secret=secret)

    @admin.action(description=_("Revoke"), permissions=["change"])
    def revoke(self, request: HttpRequest, keys: Iterable[Key]) -> None:
        for key in keys:
            revoke_key(key, actor=viewer(request).actor)
        messages.success(request, _("Revoked %s.") % ", ".join(map(str, keys)))

    @admin.display(description=_("kind"))
    def kind(self, key: Key) -> Any:
        return _("person") if key.person_id else _("agent")
