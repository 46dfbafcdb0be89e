"""Plugs runs into the calls below them."""

from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "skills.runs"

    def ready(self) -> None:
        from skills.calls.outcomes import LISTENERS
        from skills.runs.states import resume_runs_waiting_for

        LISTENERS.append(resume_runs_waiting_for)
