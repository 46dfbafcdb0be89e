"""What the project sets up once Django has loaded."""

from django.apps import AppConfig
from django.db.backends.signals import connection_created

from countersign.time_limits import limit_new_connection


class ProjectConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        connection_created.connect(limit_new_connection)
