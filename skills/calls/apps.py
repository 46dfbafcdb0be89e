"""Plugs calls into the approvals and the log below them."""

from django.apps import AppConfig


class CallsConfig(AppConfig):
    name = "skills.calls"

    def ready(self) -> None:
        from approvals.handlers import HANDLERS
        from audit.erasing import ERASERS, KEEPERS
        from skills.calls.approving import CallApprovals
        from skills.calls.erasing import erase_calls, erase_reasons, open_calls

        HANDLERS["call"] = CallApprovals()
        ERASERS.extend([erase_calls, erase_reasons])
        KEEPERS.append(open_calls)
