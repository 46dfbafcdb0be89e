"""Settings, entry points and the launcher. Importing Celery's app here binds every shared_task."""

from config.celery import app as celery_app

__all__ = ["celery_app"]
