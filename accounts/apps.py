"""Sets the app's menu name, and connects the signals that log sign-ins."""

from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class AccountsConfig(AppConfig):
    name = "accounts"
    verbose_name = _("Access")

    def ready(self) -> None:
        import_module("accounts.signing_in.events")
