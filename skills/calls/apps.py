"""Plugs calls into the approvals below them."""

from django.apps import AppConfig


class CallsConfig(AppConfig):
    name = "skills.calls"

    def ready(self) -> None:
        from approvals.handlers import HANDLERS
        from skills.calls.approving import CallApprovals

        HANDLERS["call"] = CallApprovals()
