"""Changing one's own password, in place of Django's page, which would leave no event."""

from functools import partial
from typing import Any

from django.contrib import admin
from django.contrib.auth.views import PasswordChangeView
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from unfold.forms import AdminOwnPasswordChangeForm

from accounts.console import page
from accounts.models import Person
from accounts.people import set_password
from accounts.signing_in.passwords import check_password
from countersign.errors import Refused


class OwnPasswordForm(AdminOwnPasswordChangeForm):  # type: ignore[misc]
    user: Person

    def __init__(self, *args: Any, request: HttpRequest, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.request = request

    def clean_old_password(self) -> str:
        """Throttled like signing in, or an unattended session could guess the password."""
        password: str = self.cleaned_data["old_password"]
        try:
            check_password(self.request, self.user.username, password)
        except Refused as refusal:
            is_wrong = refusal.code == "wrong_password"
            message = self.error_messages["password_incorrect"] if is_wrong else refusal.message
            raise ValidationError(message, refusal.code) from None
        return password

    def save(self) -> Person:
        set_password(self.user, self.cleaned_data["new_password1"], actor=self.user.actor)
        return self.user


@page()
def change_own_password(request: HttpRequest) -> HttpResponse:
    view = PasswordChangeView.as_view(
        form_class=partial(OwnPasswordForm, request=request),
        success_url=reverse("admin:password_change_done"),
        extra_context=admin.site.each_context(request),
    )
    response = view(request)
    assert isinstance(response, HttpResponse)
    return response
