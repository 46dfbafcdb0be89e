"""Plugs runs into the calls and the log below them."""

from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "skills.runs"

    def ready(self) -> None:
        from audit.erasure import ERASERS, KEEPERS, TRACERS
        from skills.calls.duplicates import GUARDS
        from skills.calls.outcomes import LISTENERS
        from skills.runs.erasure import erase_memories, erase_runs, open_runs, trace_runs
        from skills.runs.repeats import check_is_no_repeat
        from skills.runs.states import resume_runs_waiting_for

        GUARDS.append(check_is_no_repeat)
        LISTENERS.append(resume_runs_waiting_for)
        ERASERS.extend([erase_runs, erase_memories])
        KEEPERS.append(open_runs)
        TRACERS.append(trace_runs)
