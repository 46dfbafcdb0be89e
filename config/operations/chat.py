"""Tells `up` which chat services have an app. Its launcher may open no database session."""

from pathlib import Path

from django.apps import apps
from django.conf import settings

PREFIX = "chat-wanted-"


def note_wanted() -> None:
    """The scheduler's job."""
    enabled = apps.get_model("chat.ChatApp").objects.filter(channel__enabled=True)
    for service in enabled.values_list("service", flat=True):
        Path(settings.DATA_DIR, PREFIX + service).touch()


def wanted() -> list[str]:
    return [it.name.removeprefix(PREFIX) for it in _notes()]


def forget_wanted() -> None:
    for note in _notes():
        note.unlink()


def command_for(service: str) -> tuple[str, str]:
    return "chat", f"--service={service}"


def _notes() -> list[Path]:
    return sorted(Path(settings.DATA_DIR).glob(f"{PREFIX}*"))
