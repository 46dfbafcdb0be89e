"""Plugs workflows into the calls, runs, approvals and log below them."""

from django.apps import AppConfig
from django.db.models import Q


class WorkflowsConfig(AppConfig):
    name = "skills.workflows"

    def ready(self) -> None:
        from approvals.handlers import HANDLERS
        from approvals.lifecycle import UNSPENT
        from audit.erasure import ERASERS, KEEPERS, TRACERS
        from skills.calls import outcomes
        from skills.calls.actions.workflow import ENGINES
        from skills.runs import states
        from skills.workflows import engine, wakeups
        from skills.workflows.confirmations import Confirmations
        from skills.workflows.erasure import erase_moves, open_confirmations, trace_comments

        ENGINES.append(engine)
        HANDLERS["confirmation"] = Confirmations()
        UNSPENT.append(Q(move__state="open"))
        outcomes.LISTENERS.append(wakeups.wake_for_call)
        states.LISTENERS.append(wakeups.wake_for_run)
        ERASERS.append(erase_moves)
        KEEPERS.append(open_confirmations)
        TRACERS.append(trace_comments)
