"""Connections: where a backend is, and how to sign in to it."""

from typing import Any

from django import forms
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from accounts.forms import Checkboxes, FormAdmin, SecretField
from countersign import tls
from countersign.typed_numbers import SecondsField, WholeNumberField
from skills.catalog.admin.forms import LinesBox, SecretEntryForm, TextBox, secret_state
from skills.catalog.admin.teams import TeamFilter
from skills.catalog.certificates import KEY
from skills.catalog.definitions.problems import Invalid, Problem
from skills.catalog.definitions.setup import ConnectionDefinition
from skills.catalog.models import Connection

AUTH_TYPES = {
    "": _("None"),
    "bearer": _("Bearer token"),
    "header": _("Secret in a header"),
    "query": _("Secret in the query"),
    "basic": _("Username and password"),
    "oauth2": _("OAuth 2 client credentials"),
}
AUTH_DETAILS = ["header", "parameter", "username", "token_url", "client_id", "scope", "audience"]


class HeadersBox(LinesBox):
    """Name: value, on each line."""

    def write(self, value: Any) -> str:
        return super().write(f"{name}: {it}" for name, it in value.items())

    def read(self, text: str) -> Any:
        headers = {}
        for name, colon, value in (line.partition(":") for line in super().read(text)):
            if not colon:
                raise forms.ValidationError(_("Write each line as Name: value."))
            if name.strip() in headers:
                raise forms.ValidationError(_("The header %s is given twice.") % name)
            headers[name.strip()] = value.strip()
        return headers


class CertificatesBox(TextBox):
    def __init__(self, **options: Any) -> None:
        super().__init__(example="-----BEGIN CERTIFICATE-----", code=True, **options)
        self.widget.attrs["class"] += " cs-pem"

    def describe(self, pem: str) -> None:
        """Say whose the stored one is and when it ends, which nobody can read from PEM."""
        first = tls.certificates_in(pem)[0]
        words = {"name": first.subject.rfc4514_string(), "date": first.not_valid_after_utc.date()}
        said = _("The saved one is for %(name)s, until %(date)s.") % words
        self.help_text = f"{self.help_text} {said}"


class PrivateKeyBox(SecretField):
    """A secret of several lines, whose value is never rendered."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        attrs = {"rows": 2, "class": "cs-box cs-code", "spellcheck": "false", "autocomplete": "off"}
        self.widget = forms.Textarea(attrs | {"data-unkept": True})

    def prepare_value(self, value: Any) -> str:
        return ""

    def clean(self, value: Any) -> str:
        return "\n".join(super().clean(value).splitlines())


class ConnectionForm(SecretEntryForm[Connection]):
    base_url = forms.CharField(
        label=_("Address"), help_text=_("Such as https://api.example.com. Authors do not see it.")
    )
    timeout_seconds = SecondsField(
        label=_("Timeout in seconds"),
        required=False,
        initial=ConnectionDefinition.model_fields["timeout_seconds"].default,
    )
    max_concurrent = WholeNumberField(
        label=_("Most calls at once"),
        required=False,
        initial=ConnectionDefinition.model_fields["max_concurrent"].default,
        help_text=_(
            "Past this, a direct call waits up to 2 seconds and is then refused as busy. "
            "Approved calls, runs and workflows wait their turn."
        ),
    )
    auth_type = forms.ChoiceField(label=_("Sign-in method"), choices=AUTH_TYPES, required=False)
    header = forms.CharField(
        label=_("Header name"), required=False, help_text=_("Only for a secret in a header.")
    )
    parameter = forms.CharField(
        label=_("Name in the query"),
        required=False,
        help_text=_("Only for a secret in the query. The backend may keep it in its logs."),
    )
    username = forms.CharField(
        label=_("Username"), required=False, help_text=_("Only for a username and password.")
    )
    token_url = forms.CharField(
        label=_("Token address"), required=False, help_text=_("Only for OAuth 2.")
    )
    client_id = forms.CharField(
        label=_("Client id"), required=False, help_text=_("Only for OAuth 2.")
    )
    scope = forms.CharField(label=_("Scope"), required=False, help_text=_("Only for OAuth 2."))
    audience = forms.CharField(
        label=_("Audience"), required=False, help_text=_("Only for OAuth 2.")
    )
    headers = HeadersBox(
        label=_("Fixed headers"),
        example="X-Api-Version: 2",
        code=True,
        help_text=_("Sent with every request. They are shown and exported, so put no secret here."),
    )
    ca = CertificatesBox(
        label=_("Private CA"),
        help_text=_("In PEM. The backend's certificate must then come from it."),
    )
    certificate = CertificatesBox(
        label=_("Client certificate"),
        help_text=_("In PEM, followed by any intermediates. Emptying this removes its key too."),
    )
    private_key = PrivateKeyBox(label=_("Private key"))
    idempotent = forms.BooleanField(
        label=_("The backend honours Idempotency-Key"),
        required=False,
        help_text=_("Writes are then retried. If this is not true, a retry can pay twice."),
    )
    success_when = TextBox(
        label=_("Success condition"),
        rows=1,
        code=True,
        example="result.code == 0",
        help_text=_(
            "For each of its skills that has none of its own. A reply that does not meet it is a "
            "failure, so it must be false only when nothing was done."
        ),
    )
    reads = LinesBox(
        label=_("Operations that only read"),
        example="POST /search",
        code=True,
        help_text=_("One on each line; for an MCP server, a tool's name. GET and HEAD always are."),
    )
    team = forms.ChoiceField(
        label=_("Team"), required=False, help_text=_("The group that owns it.")
    )
    author_groups = Checkboxes(
        label=_("Who may write skills for it"),
        required=False,
        help_text=_("With none ticked, the authors in its team may, or any if it has no team."),
    )

    shape = ConnectionDefinition
    nested = {
        "auth_type": ("auth", "type"),
        **{name: ("auth", name) for name in AUTH_DETAILS},
        **{name: ("tls", name) for name in ("ca", "certificate")},
    }
    sections = {
        _("Backend"): ["name", "base_url", "timeout_seconds", "max_concurrent", "headers"],
        _("Signing in"): ["auth_type", "secret", "remove_secret", *AUTH_DETAILS],
        _("Certificates"): ["ca", "certificate", "private_key"],
        _("Safety"): ["idempotent", "success_when", "reads", "team", "author_groups"],
    }

    def prepare(self) -> None:
        super().prepare()
        self.offer_groups("team", none=_("No team"))
        self.offer_groups("author_groups")
        for name, field in self.fields.items():
            if isinstance(field, CertificatesBox) and name in self.initial:
                field.describe(self.initial[name])
        self.fields["private_key"].help_text = (
            _("Set, and never shown. Leave empty to keep it.")
            if self.row and self.row.private_key
            else _("Not set. It is stored encrypted and never shown.")
        )

    def new_private_key(self) -> str | None:
        return self.cleaned_data["private_key"] or None

    def definition_data(self) -> dict[str, Any]:
        data = super().definition_data()
        if not self.cleaned_data["certificate"]:
            data.get("tls", {}).pop("key_env", None)
            if self.cleaned_data["private_key"]:
                message = str(_("A private key needs its certificate."))
                raise Invalid([Problem(("tls", "certificate"), message)])
        if self.cleaned_data["auth_type"]:
            return data
        if self.cleaned_data["secret"]:
            raise Invalid([Problem(("auth",), str(_("Choose how the secret is sent.")))])
        return {**data, "auth": None}

    def place(self, problem: Problem) -> tuple[str | None, str]:
        if problem.path == ("auth",):
            return "auth_type", problem.message
        if problem.path == KEY:
            return "private_key", problem.message
        return super().place(problem)


class ConnectionAdmin(FormAdmin):
    editor = ConnectionForm
    list_display = ("name", "owner", "address", "sign_in", "has_secret", "updated_at")
    list_filter = (TeamFilter,)
    search_fields = ("name",)
    template = "catalog/connection.html"

    @admin.display(description=_("team"))
    def owner(self, connection: Connection) -> str:
        return connection.team

    @admin.display(description=_("address"))
    def address(self, connection: Connection) -> str:
        return connection.definition.base_url

    @admin.display(description=_("sign-in method"))
    def sign_in(self, connection: Connection) -> str:
        auth = connection.definition.auth
        return str(AUTH_TYPES[auth.type if auth else ""])

    @admin.display(description=_("secret"))
    def has_secret(self, connection: Connection) -> str:
        return secret_state(connection)
