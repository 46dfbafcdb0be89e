"""API keys for people and agents: issued, shown once, and revoked."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from accounts.console import posted, viewer
from accounts.forms import Checkboxes, EditForm, FormAdmin
from accounts.keys import LONGEST_LABEL, find_key, revoke_key
from accounts.models import Key, Person
from accounts.scopes import Scope
from accounts.submissions import note_done
from audit.actors import Actor
from skills.catalog.admin.grants import with_its_risk
from skills.catalog.grants import granted_versions, issue_key_to
from skills.catalog.models import Agent

USUAL_DAYS, NEVER = "90", "never"
DAYS = {
    "1": _("1 day"),
    "30": _("30 days"),
    USUAL_DAYS: _("90 days"),
    "365": _("1 year"),
    NEVER: _("Never"),
}


class KeyTermsForm(EditForm[Key]):
    """Issues a key with a label, scope and lifetime. After saving, `secret` is the new key."""

    label = forms.CharField(
        label=_("Label"),
        required=False,
        max_length=LONGEST_LABEL,
        help_text=_("Where it will be used, so that you know what revoking it stops."),
    )
    reach = forms.ChoiceField(
        label=_("Scope"),
        choices={
            "all": _("Everything that its holder may do"),
            "reads": _("Reads only"),
            "chosen": _("Only some skills"),
        },
        initial="all",
        required=False,
        widget=forms.RadioSelect({"class": "cs-choices"}),
    )
    days = forms.ChoiceField(
        label=_("Expires after"), choices=DAYS, initial=USUAL_DAYS, required=False
    )

    secret = ""

    def holder_of_key(self) -> Agent | Person:
        raise NotImplementedError

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        # An empty choice must never come to mean every skill.
        if data.get("reach") == "chosen" and not data.get("skills") and "skills" not in self.errors:
            self.add_error("skills", _("Choose at least one skill."))
        return data

    def save(self, actor: Actor) -> Key:
        data, holder = self.cleaned_data, self.holder_of_key()
        skills = data["skills"] if data["reach"] == "chosen" else ()
        scope = Scope(frozenset(skills), reads_only=data["reach"] == "reads")
        lifetime = (
            None if data["days"] == NEVER else timedelta(days=int(data["days"] or USUAL_DAYS))
        )
        self.secret = issue_key_to(
            holder, actor=actor, label=data["label"], scope=scope, lifetime=lifetime
        )
        key = find_key(self.secret)
        assert key
        return key

    def issue(self, request: HttpRequest) -> Key | None:
        """Submit, so that a reload or a double click issues no second key."""
        if not (self.is_bound and (key := self.submit(viewer(request).actor))):
            return None
        message = _(
            "This page has issued a key already, which ends with %s. It cannot be shown "
            "again. If you did not copy it, revoke it and issue another."
        )
        note_done(request, message % key.hint)
        return key


class KeyForm(KeyTermsForm):
    holder = forms.ChoiceField(label=_("Holder"))
    skills = forms.CharField(
        label=_("Skills"),
        required=False,
        help_text=_("For an agent's key: their names, with spaces or commas between them."),
    )

    sections = {"": ["holder", "label", "reach", "skills", "days"]}

    def prepare(self) -> None:
        agents, people = Agent.objects.all(), Person.objects.filter(is_active=True)
        self._holders: dict[str, Agent | Person] = {it.pk: it for it in (*agents, *people)}
        choices = {
            "": _("Choose an agent or a person"),
            _("Agents"): {agent.pk: agent.name for agent in agents},
            _("People"): {person.pk: person.actor.name for person in people},
        }
        self.offer("holder", choices)

    def clean_skills(self) -> list[str]:
        return str(self.cleaned_data["skills"]).replace(",", " ").split()

    def holder_of_key(self) -> Agent | Person:
        return self._holders[self.cleaned_data["holder"]]


class AgentKeyForm(KeyTermsForm):
    skills = Checkboxes(label=_("Skills"), required=False)

    field_order = ["label", "reach", "skills", "days"]

    def __init__(self, data: QueryDict | None, agent: Agent) -> None:
        self._agent = agent
        super().__init__(data, None)

    def prepare(self) -> None:
        skills = [version.definition for version in granted_versions(self._agent)]
        self.offer("skills", {it.name: with_its_risk(it) for it in skills})

    def holder_of_key(self) -> Agent:
        return self._agent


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

    def get_queryset(self, request: HttpRequest) -> QuerySet[Key]:
        return Key.objects.filter(requester=None)  # connected clients have their own page

    def issue(self, request: HttpRequest) -> HttpResponse:
        form = KeyForm(posted(request), None)
        if not (key := form.issue(request)):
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
