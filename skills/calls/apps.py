"""Plugs calls into the approvals and the log below them."""

from django.apps import AppConfig
from django.db.models import Q


class CallsConfig(AppConfig):
    name = "skills.calls"

    def ready(self) -> None:
        from approvals.handlers import HANDLERS
        from approvals.lifecycle import UNSPENT
        from audit.erasing import ERASERS, KEEPERS, TRACERS
        from skills.calls import erasing
        from skills.calls.approving import CallApprovals

        HANDLERS["call"] = CallApprovals()
        UNSPENT.append(Q(call__state="queued"))
        ERASERS.extend(
            [
                erasing.erase_older_refusals,
                erasing.erase_calls,
                erasing.erase_keys,
                erasing.erase_reasons,
            ]
        )
        KEEPERS.append(erasing.open_calls)
        TRACERS.append(erasing.trace_calls)
