"""Plugs the ledger into erasure."""

from django.apps import AppConfig


class LedgerConfig(AppConfig):
    name = "skills.ledger"

    def ready(self) -> None:
        from audit.erasure import ERASERS
        from skills.ledger import entries, saved_views

        ERASERS.extend([saved_views.erase_views, entries.follow_erasure])
