"""Registers the gate's check for changed MCP tools."""

from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "skills.imports"

    def ready(self) -> None:
        from skills.calls.decisions import SWITCHES
        from skills.imports.remote_tools import check_tool

        SWITCHES.append(check_tool)
