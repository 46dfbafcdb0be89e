"""Registers this app's erasure and vote-dropping hooks."""

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = _("Approvals")

    def ready(self) -> None:
        from accounts.people import LAPSED_VOTE_DROPPERS, VOTE_DROPPERS
        from approvals.erasure import (
            erase_absences,
            erase_comments,
            erase_questions,
            open_approvals,
        )
        from approvals.lifecycle import drop_lapsed_votes_of, drop_votes_of
        from audit.erasure import ERASERS, KEEPERS

        ERASERS.extend([erase_comments, erase_questions, erase_absences])
        KEEPERS.append(open_approvals)
        VOTE_DROPPERS.append(drop_votes_of)
        LAPSED_VOTE_DROPPERS.append(drop_lapsed_votes_of)
