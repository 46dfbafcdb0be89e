"""The routes for signing in. They come before the admin's own, two of which they replace."""

from django.urls import path

from accounts.admin import passwords
from accounts.pages import entrance, security

urlpatterns = [
    path("login/", entrance.sign_in),
    path("login/code/", entrance.ask_for_code, name="mfa_authenticate"),  # allauth's name for it
    path("login/oidc/", entrance.go_to_provider, name="provider"),
    path("login/oidc/callback/", entrance.return_from_provider, name="provider_callback"),
    path("password_change/", passwords.change_own_password),
    path("security/", security.overview, name="security"),
    path("security/second-factor/", security.add_second_factor, name="add_second_factor"),
    path("security/second-factor/remove/", security.remove_second_factor, name="remove_factor"),
    path("security/recovery-codes/", security.renew_recovery_codes, name="renew_codes"),
]
