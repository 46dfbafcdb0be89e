"""The COUNTERSIGN_ variables that the settings read, and the database's address."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict
from pydantic import AfterValidator, BeforeValidator, DirectoryPath, Field
from pydantic_settings import SettingsConfigDict

from accounts.roles import Role
from countersign.errors import CannotStart
from countersign.variables import AS_WORDS, Flag, Seconds, Variables

IN_ANY_CASE = BeforeValidator(str.lower)


def _origin(text: str) -> str:
    url = urlsplit(text)
    extras = url.path.strip("/") or url.query or url.fragment or url.username or url.port == 0
    if url.scheme not in ("http", "https") or not url.hostname or extras:
        raise ValueError
    return text.rstrip("/").lower()


def _language(text: str) -> str:
    """Any variant of it will do, such as zh_CN."""
    return text.lower().replace("_", "-").partition("-")[0]


def _roles(words: list[str]) -> list[str]:
    named = Role.values if words == ["everybody"] else words
    return sorted({Role(it).value for it in named})


def _storage(text: str) -> str:
    if text.startswith("{") and "BACKEND" not in json.loads(text):
        raise ValueError
    return text


class Environment(Variables):
    model_config = SettingsConfigDict(env_prefix="COUNTERSIGN_")

    url: Annotated[str, AfterValidator(_origin)] = Field(
        "http://127.0.0.1:8000", description="an address with no path, such as https://example.com"
    )
    hosts: Annotated[list[str], AS_WORDS] = []
    proxies: int = Field(0, ge=0, le=9, description="a number of proxies from 0 to 9")
    solo: Flag = False
    oidc_only: Flag = False
    client_documents: Flag = True
    second_factor: Annotated[list[str], AS_WORDS, AfterValidator(_roles)] = Field(
        [], description=f"everybody, or some of {', '.join(Role.values)}"
    )
    lease_seconds: Seconds = 30
    language: Annotated[Literal["en", "zh"], BeforeValidator(_language)] = Field(
        "en", description="en or zh"
    )
    time_zone: ZoneInfo = Field(ZoneInfo("UTC"), description="a time zone, such as Asia/Shanghai")
    log_format: Annotated[Literal["text", "json"], IN_ANY_CASE] = Field(
        "text", description="text or json"
    )
    log_level: Annotated[Literal["", "error", "warning", "info", "debug"], IN_ANY_CASE] = Field(
        "", description="error, warning, info or debug"
    )
    metrics_key: str = Field(
        "", pattern="^(.{32,})?$", repr=False, description="at least 32 characters long"
    )
    # Not created: an empty folder in place of a volume that failed to mount would hide the loss.
    witness_dir: DirectoryPath | None = Field(None, description="a folder that exists")
    storage: Annotated[str, AfterValidator(_storage)] = Field(
        "", repr=False, description='a folder, or JSON such as {"BACKEND": "…"}'
    )

    @property
    def host_names(self) -> list[str]:
        """Those that the server answers to: loopback, its public one and those listed."""
        public = as_in_url(urlsplit(self.url).hostname or "")
        return ["127.0.0.1", "localhost", "[::1]", public, *self.hosts]

    def storage_or(self, folder: Path) -> dict[str, Any]:
        """An entry for Django's STORAGES."""
        if self.storage.startswith("{"):
            return dict(json.loads(self.storage))
        options = {
            "location": self.storage or str(folder),
            "file_permissions_mode": 0o600,
            "directory_permissions_mode": 0o700,
        }
        return {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": options}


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
        "ENGINE": "countersign.postgresql",
        "NAME": options.pop("dbname"),
        "USER": options.pop("user", ""),
        "PASSWORD": options.pop("password", ""),
        "HOST": options.pop("host", ""),
        "PORT": options.pop("port", ""),
        "OPTIONS": {"connect_timeout": 5, **options},
    }
