"""What these pages ask for, and how they show a refusal."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib.auth.forms import UsernameField
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.console import posted, render_page
from accounts.signing_in.throttle import Throttled
from countersign.errors import Refused


class ProofForm(forms.Form):
    """A form for a password or a code, which may be refused or throttled."""

    refusal: Refused | None = None

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(posted(request))
        self.request = request

    @contextmanager
    def showing_refusals(self, field: str | None = None) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self.refusal = refusal
            self.add_error(field, forms.ValidationError(refusal.message, refusal.code))

    def page(self, template: str, *, title: StrOrPromise, **context: Any) -> HttpResponse:
        response = render_page(self.request, template, title=title, form=self, **context)
        return saying_when_to_retry(response, self.refusal)


class PasswordForm(ProofForm):
    username = UsernameField(
        label=_("Username"), max_length=150, widget=forms.TextInput({"autofocus": True})
    )
    password = forms.CharField(
        label=_("Password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )


class CodeForm(ProofForm):
    code = forms.CharField(
        label=_("Code"),
        max_length=40,
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
    )

    def clean_code(self) -> str:
        # A Chinese keyboard may type full-width digits.
        return unicodedata.normalize("NFKC", self.cleaned_data["code"])


def saying_when_to_retry(response: HttpResponse, refusal: Refused | None) -> HttpResponse:
    if isinstance(refusal, Throttled):
        response.status_code = 429
        response["Retry-After"] = refusal.seconds
    return response
