"""Plugs workflows into the calls, runs, approvals and log below them."""

from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "skills.workflows"

    def ready(self) -> None:
        from approvals.handlers import HANDLERS
        from audit.erasing import ERASERS
        from skills.calls import outcomes
        from skills.calls.actions.workflow import ENGINES
        from skills.runs import states
        from skills.workflows import engine, waking
        from skills.workflows.confirming import Confirmations
        from skills.workflows.erasing import erase_moves

        ENGINES.append(engine)
        HANDLERS["confirmation"] = Confirmations()
        outcomes.LISTENERS.append(waking.wake_for_call)
        states.LISTENERS.append(waking.wake_for_run)
        ERASERS.append(erase_moves)
