"""Where Countersign differs from allauth's defaults."""

from datetime import timedelta
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme

from accounts import encryption
from accounts.models import Person
from accounts.signing_in.events import address_of, methods_used


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def get_login_stages(self) -> list[str]:
        return ["allauth.mfa.stages.AuthenticateStage"]

    def get_client_ip(self, request: HttpRequest) -> str:
        return address_of(request)

    def is_safe_url(self, url: str) -> bool:
        host, is_secure = self.request.get_host(), self.request.is_secure()
        return url_has_allowed_host_and_scheme(url, host, require_https=is_secure)

    def login(self, request: HttpRequest, user: Person) -> None:
        super().login(request, user)
        # Roles are read from the provider only at sign-in, so this bounds how stale they get.
        if settings.OIDC and "provider" in methods_used(request, user):
            request.session.set_expiry(timedelta(seconds=settings.OIDC.session_seconds))
        else:
            request.session.set_expiry(None)

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """The pages say what happened, in the console's own words."""


class MFAAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return encryption.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt(encrypted_text)

    def get_totp_label(self, user: Person) -> str:
        return f"{self.get_totp_issuer()}:{user.username}"
