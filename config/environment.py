"""Reads settings from the environment, and says in one line what is wrong with a bad one."""

import json
import math
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from countersign.errors import CannotStart

YES = {"1", "true", "yes", "on"}
NO = {"0", "false", "no", "off"}


def flag(name: str) -> bool:
    text = os.environ.get(name) or "false"
    if text.lower() not in YES | NO:
        raise CannotStart(f"{name} must be true or false, not {text!r}.")
    return text.lower() in YES


def seconds(name: str, default: float) -> float:
    text = os.environ.get(name) or str(default)
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value <= 86400:
        raise CannotStart(f"{name} must be a number of seconds above 0, up to a day, not {text!r}.")
    return value


def choice(name: str, choices: list[str], default: str) -> str:
    text = os.environ.get(name) or default
    if text.lower() not in choices:
        raise CannotStart(f"{name} must be one of {', '.join(choices)}, not {text!r}.")
    return text.lower()


def key(name: str) -> str:
    text = os.environ.get(name, "").strip()
    if 0 < len(text) < 32:
        raise CannotStart(f"{name} must be at least 32 characters long.")
    return text


def folder(name: str) -> Path | None:
    if not (text := os.environ.get(name)):
        return None
    # Not created: an empty folder in place of a volume that failed to mount would hide the loss.
    if not Path(text).is_dir():
        raise CannotStart(f"{name} must be a folder that exists, not {text!r}.")
    return Path(text).resolve()


def time_zone(name: str) -> str:
    text = os.environ.get(name) or "UTC"
    try:
        return ZoneInfo(text).key
    except (KeyError, OSError, ValueError):
        raise CannotStart(
            f"{name} must name a time zone, such as Asia/Shanghai, not {text!r}."
        ) from None


def origin(name: str, default: str) -> str:
    text = os.environ.get(name) or default
    if not _is_origin(text):
        raise CannotStart(
            f"{name} must be an address with no path, such as https://example.com, not {text!r}."
        )
    return text.rstrip("/").lower()


def _is_origin(text: str) -> bool:
    try:
        url = urlsplit(text)
        extras = url.path.strip("/") or url.query or url.fragment or url.username or url.port == 0
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.hostname) and not extras


def storage(name: str, default: Path) -> dict[str, Any]:
    """A folder, or in JSON any entry that Django's STORAGES takes."""
    text = os.environ.get(name, "").strip() or str(default)
    if not text.startswith("{"):
        options = {
            "location": text,
            "file_permissions_mode": 0o600,
            "directory_permissions_mode": 0o700,
        }
        return {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": options}
    try:
        entry: dict[str, Any] = json.loads(text)
        entry["BACKEND"]
    except (ValueError, KeyError):
        raise CannotStart(f'{name} must be a folder, or JSON such as {{"BACKEND": "…"}}.') from None
    return entry


def host_names(name: str, public_url: str) -> list[str]:
    """Return the names that the server answers to: loopback, its public one and those listed."""
    public = urlsplit(public_url).hostname or ""
    listed = os.environ.get(name, "").replace(",", " ").split()
    return ["127.0.0.1", "localhost", "[::1]", as_in_url(public), *listed]


def as_in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def database(url: str) -> dict[str, Any]:
    """Parse with libpq itself, so that whatever works for psql works here."""
    try:
        options = conninfo_to_dict(url)
    except ProgrammingError:
        # libpq's own message would repeat the password.
        options = {}
    if not options.get("dbname"):
        raise CannotStart("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/NAME.")
    return {
        "ENGINE": "countersign.prepared",
        "NAME": options.pop("dbname"),
        "USER": options.pop("user", ""),
        "PASSWORD": options.pop("password", ""),
        "HOST": options.pop("host", ""),
        "PORT": options.pop("port", ""),
        "OPTIONS": {"connect_timeout": 5, **options},
    }
