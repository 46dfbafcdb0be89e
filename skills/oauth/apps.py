"""Plugs connected clients into changes of people, and into erasure."""

from django.apps import AppConfig


class OAuthConfig(AppConfig):
    name = "skills.oauth"

    def ready(self) -> None:
        from accounts import people
        from audit.erasure import ERASERS
        from skills.catalog.grants import revoke_lapsed_clients
        from skills.oauth.tokens import erase_clients

        people.LISTENERS.append(revoke_lapsed_clients)
        ERASERS.append(erase_clients)
