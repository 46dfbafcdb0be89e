"""Plugs the watch for changed MCP tools into the gate, the sender and publishing."""

from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "skills.imports"

    def ready(self) -> None:
        from skills.calls.actions.mcp import BASELINES
        from skills.calls.decisions import SWITCHES
        from skills.catalog.releases import publication
        from skills.imports import remote_tools

        SWITCHES.append(remote_tools.check_tool)
        BASELINES.append(remote_tools.WriteBaseline)
        publication.LISTENERS.append(remote_tools.watch_published)
