"""Plugs approvals into the log below them."""

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = _("Approvals")

    def ready(self) -> None:
        from approvals.erasing import erase_comments, open_approvals
        from audit.erasing import ERASERS, KEEPERS

        ERASERS.append(erase_comments)
        KEEPERS.append(open_approvals)
