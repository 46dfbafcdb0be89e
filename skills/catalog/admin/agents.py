"""Agents: their instructions, their skills, whom they act for, and connecting them."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.console import own_address, posted
from accounts.forms import Checkboxes, SecretField
from accounts.models import Group, Key
from countersign.messages import retold
from countersign.typed_numbers import SECONDS, WholeNumberField
from skills.catalog.admin.forms import Count, EntryForm, LinesBox, TextBox
from skills.catalog.admin.grants import grant_choices, grant_warnings
from skills.catalog.admin.keys import AgentKeyForm, revoke_all
from skills.catalog.admin.pauses import PausableAdmin
from skills.catalog.budgets import usage_of
from skills.catalog.definitions.problems import Invalid, Problem
from skills.catalog.definitions.setup import ANYONE, AgentDefinition, Budget, Limits
from skills.catalog.grants import granted_versions, scope_of
from skills.catalog.models import Agent, LanguageModel
from skills.catalog.search import index_for
from skills.catalog.snippets import snippets_for


class AgentForm(EntryForm[Agent]):
    title = forms.CharField(label=_("Title"), required=False)
    description = TextBox(label=_("Description"), help_text=_("Shown to the people who ask it."))
    model = forms.ChoiceField(label=_("Model"), required=False)
    instructions = TextBox(label=_("Instructions"), rows=5)
    suggestions = LinesBox(label=_("Suggested requests"), help_text=_("One on each line."))
    skills = Checkboxes(
        label=_("Skills"),
        required=False,
        help_text=_("A skill that changes something is granted only when ticked by name."),
    )
    allowed_groups = Checkboxes(
        label=_("Who may start its runs or connect a client"),
        required=False,
        help_text=_("With none ticked, anyone who can ask an agent may."),
    )
    acts_for = Checkboxes(
        label=_("Whom its key may act for"),
        required=False,
        help_text=_("With none ticked, it may name nobody."),
    )
    oauth = forms.BooleanField(
        label=_("People may connect their own MCP clients"),
        required=False,
        help_text=_("They sign in from the client and need no key. Each call is for that person."),
    )
    steps = Count(
        Limits,
        "steps",
        label=_("Turns of the model"),
        help_text=_("Past any of these limits, the run stops and waits for a person."),
    )
    tokens = Count(Limits, "tokens", label=_("Tokens"))
    seconds = Count(
        Limits,
        "seconds",
        label=_("Seconds of work"),
        units=SECONDS,
        help_text=_("Waiting for people does not count."),
    )
    corrections = Count(Limits, "corrections", label=_("Unusable replies in a row"))
    repeats = Count(Limits, "repeats", label=_("Repeats of one call with the same result"))
    budget_tokens = WholeNumberField(
        label=_("Budget in tokens"),
        required=False,
        help_text=_("For all its work together. Past it, its runs wait for a person."),
    )
    budget_per = forms.CharField(
        label=_("Within any period of"), required=False, help_text=_("Such as 24h or 30d.")
    )
    callback_url = forms.CharField(
        label=_("Callback address"),
        required=False,
        help_text=_("Optional. It is sent the result of each call that the agent had to wait for."),
    )
    secret = SecretField(label=_("Signing secret"))

    shape = AgentDefinition
    nested = {name: ("limits", name) for name in Limits.model_fields}
    nested |= {f"budget_{name}": ("budget", name) for name in Budget.model_fields}
    nested["callback_url"] = ("callback", "url")
    sections = {
        _("What it is"): ["name", "title", "description", "suggestions"],
        _("How it thinks"): ["model", "instructions"],
        _("What it may do"): ["skills", "allowed_groups", "oauth", "acts_for"],
        _("Limits for each message"): list(Limits.model_fields),
        _("Budget"): ["budget_tokens", "budget_per"],
        _("If it runs elsewhere"): ["callback_url", "secret"],
    }

    def prepare(self) -> None:
        super().prepare()
        models = LanguageModel.objects.values_list("name", flat=True)
        self.offer_names("model", models, none=_("None: it runs elsewhere, with a key"))
        self.offer("skills", grant_choices(self.initial.get("skills", [])))
        self.offer_groups("allowed_groups")
        groups = {*Group.objects.values_list("name", flat=True), *self.initial.get("acts_for", [])}
        named = {name: name for name in sorted(groups - {ANYONE})}
        self.offer("acts_for", {ANYONE: _("Anyone (*)"), **named})
        self.fields["secret"].help_text = (
            _("Set, and never shown. Leave empty to keep it.")
            if self.row and self.row.secret
            else _("whsec_ and then base64, as in Standard Webhooks. It is never shown again.")
        )

    def definition_data(self) -> dict[str, Any]:
        data = super().definition_data()
        if self.cleaned_data["budget_tokens"] is None and not self.cleaned_data["budget_per"]:
            data["budget"] = None
        if self.cleaned_data["secret"] and not self.cleaned_data["callback_url"]:
            raise Invalid([Problem(("callback", "url"), str(_("This is required.")))])
        return data if self.cleaned_data["callback_url"] else data | {"callback": None}

    def new_secret(self) -> str | None:
        return self.cleaned_data["secret"] or None

    def place(self, problem: Problem) -> tuple[str | None, str]:
        if problem.path == ("callback", "secret_env"):
            return "secret", problem.message
        return super().place(problem)


class AgentAdmin(PausableAdmin):
    editor = AgentForm
    template = "catalog/agent.html"
    list_display = ("name", "title", "model_name", "grants", "state")
    search_fields = ("name", "data")

    def get_urls(self) -> list[URLPattern]:
        revoke = require_POST(self.revoke_key)
        return [
            *super().get_urls(),
            self.route("<slug:id>/connect/", self.connect, "connect"),
            self.route("<slug:id>/keys/<slug:key_id>/revoke/", revoke, "revoke_key"),
        ]

    def connect(self, request: HttpRequest, id: str) -> HttpResponse:
        agent = get_object_or_404(Agent, pk=id)
        form = AgentKeyForm(posted(request), agent)
        # A new key is shown in this response, since a redirect would have to keep it somewhere.
        issued = form.issue(request)
        keys = Key.objects.filter(agent_id=agent.id, requester=None)
        return self.render(
            request,
            "catalog/connect.html",
            agent,
            form=form,
            issued=issued,
            address=own_address(request),
            names_anyone=ANYONE in agent.definition.acts_for,
            has_skills=bool(granted_versions(agent)),
            snippets=snippets_for(
                index_for(agent, None, scope=scope_of(issued)), own_address(request)
            ),
            keys=keys.order_by(F("revoked_at").desc(nulls_first=True), "-created_at"),
        )

    def revoke_key(self, request: HttpRequest, id: str, key_id: str) -> HttpResponse:
        revoke_all(request, [get_object_or_404(Key, pk=key_id, agent_id=id, requester=None)])
        return redirect(self.url("connect", id))

    def form_context(self, request: HttpRequest, form: AgentForm) -> dict[str, Any]:
        agent = form.row
        warnings = [*grant_warnings(agent), *_callback_warnings(agent)] if agent else []
        return {"warnings": warnings, "usage": usage_of(agent)}

    @admin.display(description=_("title"))
    def title(self, agent: Agent) -> str:
        return agent.definition.title

    @admin.display(description=_("model"))
    def model_name(self, agent: Agent) -> str:
        return agent.definition.model or str(_("runs elsewhere"))

    @admin.display(description=_("skills"))
    def grants(self, agent: Agent) -> str:
        return Truncator(", ".join(agent.definition.skills)).chars(60)

    @admin.display(description=_("state"), ordering="paused")
    def state(self, agent: Agent) -> str:
        return render_to_string("catalog/badges.html", {"row": agent})


def _callback_warnings(agent: Agent) -> Iterator[str]:
    failing = agent.callbacks.exclude(problem="")
    if latest := failing.order_by("-created_at").first():
        message = _("Its callback has not taken some messages (%(count)d). %(problem)s")
        yield message % {"count": failing.count(), "problem": retold(latest.problem)}
