"""Models: the OpenAI-compatible endpoints that agents think with."""

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.forms import FormAdmin
from countersign.typed_numbers import SecondsField
from skills.catalog.admin.forms import Count, SecretEntryForm, TextBox, secret_state
from skills.catalog.definitions.setup import ModelDefinition
from skills.catalog.models import LanguageModel
from skills.llm.probes import probe


class LanguageModelForm(SecretEntryForm[LanguageModel]):
    base_url = forms.CharField(
        label=_("Address"),
        help_text=_("Any OpenAI-compatible endpoint, such as https://api.openai.com/v1."),
    )
    model = forms.CharField(label=_("Model"), help_text=_("As the provider names it."))
    api = forms.ChoiceField(
        label=_("API"),
        choices={"": "Chat Completions", "responses": "Responses"},
        required=False,
        help_text=_("OpenAI's newer models need Responses to reason and call tools together."),
    )
    stream = forms.BooleanField(
        label=_("Stream its replies"),
        required=False,
        help_text=_(
            "For an endpoint that only streams. A reply is still used only once it is whole."
        ),
    )
    timeout_seconds = SecondsField(
        label=_("Timeout in seconds"),
        required=False,
        initial=ModelDefinition.model_fields["timeout_seconds"].default,
    )
    notice = TextBox(
        label=_("Notice"), help_text=_("Shown to people who ask an agent that uses this model.")
    )
    context_tokens = Count(
        ModelDefinition,
        "context_tokens",
        label=_("Context in tokens"),
        help_text=_("How much the model can read at once. Longer conversations are trimmed."),
    )
    fallback = forms.ChoiceField(
        label=_("Fallback"),
        required=False,
        help_text=_("Takes over, and is sent the conversation, when this model keeps failing."),
    )
    embedding_model = forms.CharField(
        label=_("Embedding model"),
        required=False,
        help_text=_("Optional, at the same address. It helps to find skills in a large library."),
    )

    shape = ModelDefinition
    sections = {
        _("Endpoint"): ["name", "base_url", "model", "api", "stream", "timeout_seconds", "notice"],
        _("API key"): ["secret", "remove_secret"],
        _("In a run"): ["context_tokens", "fallback", "embedding_model"],
    }

    def prepare(self) -> None:
        super().prepare()
        others = LanguageModel.objects.exclude(name=self.initial.get("name"))
        self.offer_names("fallback", others.values_list("name", flat=True), none=_("None"))


class LanguageModelAdmin(FormAdmin):
    editor = LanguageModelForm
    list_display = ("name", "provider_name", "address", "has_secret", "updated_at")
    search_fields = ("name",)
    template = "catalog/model.html"

    def get_urls(self) -> list[URLPattern]:
        return [*super().get_urls(), self.route("<slug:id>/test/", require_POST(self.test), "test")]

    def test(self, request: HttpRequest, id: str) -> HttpResponse:
        for works, sentence in probe(get_object_or_404(LanguageModel, pk=id)):
            (messages.success if works else messages.error)(request, sentence)
        return redirect(self.url("change", id))

    @admin.display(description=_("model"))
    def provider_name(self, model: LanguageModel) -> str:
        return model.definition.model

    @admin.display(description=_("address"))
    def address(self, model: LanguageModel) -> str:
        return model.definition.base_url

    @admin.display(description=_("API key"))
    def has_secret(self, model: LanguageModel) -> str:
        return secret_state(model)
