"""Makes Countersign's admin site the default one, and has Today hear of outcomes."""

from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class ConsoleConfig(AppConfig):
    name = "skills.console"
    default = True

    def ready(self) -> None:
        from skills.calls import outcomes
        from skills.console import unseen

        outcomes.LISTENERS.append(unseen.note_outcome)


class ConsoleAdminConfig(admin_apps.AdminConfig):
    default_site = "skills.console.site.ConsoleSite"
    default = False
