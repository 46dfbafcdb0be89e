"""Plugs calls into the approvals and the log below them."""

from django.apps import AppConfig
from django.db.models import Q


class CallsConfig(AppConfig):
    name = "skills.calls"

    def ready(self) -> None:
        from approvals.handlers import HANDLERS
        from approvals.lifecycle import UNSPENT
        from audit.erasing import ERASERS, KEEPERS
        from skills.calls.approving import CallApprovals
        from skills.calls.erasing import erase_calls, erase_reasons, open_calls

        HANDLERS["call"] = CallApprovals()
        UNSPENT.append(Q(call__state="queued"))
        ERASERS.extend([erase_calls, erase_reasons])
        KEEPERS.append(open_calls)
