"""Changing one's own password, in place of Django's page, which would leave no event."""

from django.contrib import admin
from django.contrib.auth.views import PasswordChangeView
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from unfold.forms import AdminOwnPasswordChangeForm

from accounts.console import page
from accounts.models import Person
from accounts.people import set_password


class OwnPasswordForm(AdminOwnPasswordChangeForm):  # type: ignore[misc]
    user: Person

    def save(self) -> Person:
        set_password(self.user, self.cleaned_data["new_password1"], actor=self.user.actor)
        return self.user


@page()
def change_own_password(request: HttpRequest) -> HttpResponse:
    view = PasswordChangeView.as_view(
        form_class=OwnPasswordForm,
        success_url=reverse("admin:password_change_done"),
        extra_context=admin.site.each_context(request),
    )
    response = view(request)
    assert isinstance(response, HttpResponse)
    return response
