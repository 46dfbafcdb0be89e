"""Makes Countersign's admin site the default one."""

from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class ConsoleConfig(AppConfig):
    name = "skills.console"
    default = True


class ConsoleAdminConfig(admin_apps.AdminConfig):
    default_site = "skills.console.site.ConsoleSite"
    default = False
