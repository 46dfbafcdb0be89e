"""Agents: their instructions, their skills and whom they act for."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from accounts.editing import Checkboxes
from skills.catalog.admin.entries import EntryForm
from skills.catalog.admin.fields import Count, LinesBox, TextBox
from skills.catalog.admin.grants import grant_choices, grant_warnings
from skills.catalog.admin.pausing import PausableAdmin
from skills.catalog.definitions.setup import AgentDefinition, Limits
from skills.catalog.models import Agent, LanguageModel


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
        label=_("Who may start its runs"),
        required=False,
        help_text=_("With none ticked, anyone who can ask an agent may."),
    )
    acts_for = Checkboxes(
        label=_("Whom its key may act for"),
        required=False,
        help_text=_("With none ticked, any active person."),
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
        help_text=_("Waiting for people does not count."),
    )
    corrections = Count(Limits, "corrections", label=_("Unusable replies in a row"))
    repeats = Count(Limits, "repeats", label=_("Repeats of one call with the same result"))

    shape = AgentDefinition
    nested = {name: ("limits", name) for name in Limits.model_fields}
    sections = {
        _("What it is"): ["name", "title", "description", "suggestions"],
        _("How it thinks"): ["model", "instructions"],
        _("What it may do"): ["skills", "allowed_groups", "acts_for"],
        _("Limits for each message"): list(Limits.model_fields),
    }

    def prepare(self) -> None:
        super().prepare()
        models = LanguageModel.objects.values_list("name", flat=True)
        self.offer_names("model", models, none=_("None: it runs elsewhere, with a key"))
        self.offer("skills", grant_choices(self.initial.get("skills", [])))
        self.offer_groups("allowed_groups")
        self.offer_groups("acts_for")


class AgentAdmin(PausableAdmin):
    editor = AgentForm
    template = "catalog/agent.html"
    list_display = ("name", "title", "model_name", "grants", "state")
    search_fields = ("name", "data")

    def form_context(self, request: HttpRequest, form: AgentForm) -> dict[str, Any]:
        return {"warnings": list(grant_warnings(form.row)) if form.row else []}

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
