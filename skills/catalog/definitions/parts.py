"""The building blocks of every definition."""

import re
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    model_validator,
)

from countersign import jsontext
from countersign.messages import gettext as _

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
LONGEST_SPAN = timedelta(days=3650)


def span(duration: str) -> timedelta:
    return timedelta(seconds=int(duration[:-1]) * SECONDS[duration[-1]])


def checked_duration(text: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]{0,5}[smhd]", text):
        raise ValueError(_("Write a number and a unit, such as 90s, 15m, 24h or 7d."))
    if span(text) > LONGEST_SPAN:
        raise ValueError(_("It must be at most %dd.") % LONGEST_SPAN.days)
    return text


def _name(text: str) -> str:
    # Model providers allow nothing else in a tool's name.
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", text):
        raise ValueError(_("Use 1 to 64 of the letters a to z, digits, _ and -."))
    return text


def _is_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        whole = url.scheme in {"http", "https"} and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return whole and text.isprintable() and not re.search(r"[ \\{}]", text)


def _endpoint(text: str) -> str:
    if not _is_address(text):
        raise ValueError(_("Write a full address, such as https://api.example.com."))
    if urlsplit(text).username is not None or {"?", "#"} & set(text):
        raise ValueError(_("The address must not hold a user name, a password, ? or #."))
    return text


def _address(text: str) -> str:
    return _endpoint(text).rstrip("/")


def _exact_text(value: Any) -> Any:
    # Read as a number, 12e45 has lost its spelling, and True its capital.
    if isinstance(value, bool | float | Decimal):
        raise ValueError(_("Expected text. Put it in quotes."))
    return value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(_("Expected a number."))
    return value


TEXT, NUMBER = BeforeValidator(_exact_text), BeforeValidator(_not_boolean)

Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200), TEXT]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000), TEXT]
FilledLine = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), TEXT
]
Filled = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000), TEXT
]
Name = Annotated[Line, AfterValidator(_name)]
Duration = Annotated[Line, AfterValidator(checked_duration)]
Address = Annotated[Text, AfterValidator(_address)]  # that paths are added to
Endpoint = Annotated[Text, AfterValidator(_endpoint)]  # that is used as it is


class Part(BaseModel):
    """Only the shape is checked here, so that what a release stored always opens again."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _skip_empty_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = cls.keys_allowed()
        return {key: value for key, value in data.items() if value is not None or key not in known}

    @classmethod
    def keys_allowed(cls) -> dict[str, Any]:
        return {field.alias or name: field.annotation for name, field in cls.model_fields.items()}

    def as_data(self) -> dict[str, Any]:
        """As it is stored and exported: without the keys that hold their default."""
        # pydantic's JSON mode would turn each Decimal into text.
        return dict(jsontext.exact(self.model_dump(by_alias=True, exclude_defaults=True)))
