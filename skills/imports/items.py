"""What every reader yields: one thing that a source offers, as a definition or a reason."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from audit import jsontext
from skills.catalog.definitions.actions import HttpAction, McpAction
from skills.catalog.definitions.setup import ConnectionDefinition

LONGEST_DESCRIPTION = 4000


class Unfit(Exception):
    """This item cannot become a skill. The others in its source still may."""


@dataclass(frozen=True)
class Item:
    source: str  # how a person finds it in what they gave
    called: str = ""  # its name there, which may not be a legal one
    key: str = ""  # by which a later import knows it again
    alias: str = ""  # the same, should its key change
    connection: str = ""
    data: dict[str, Any] = field(default_factory=dict)  # a skill's definition, less its name
    extras: dict[str, Any] = field(default_factory=dict)  # kept, but no part of the definition
    notes: list[str] = field(default_factory=list)  # what was changed or left out
    reason: str = ""  # why it cannot be imported


def filled(item: Item, convert: Callable[[list[str]], dict[str, Any]]) -> Item:
    """The item with the definition that `convert` makes, or the reason why it makes none."""
    notes: list[str] = []
    try:
        return replace(item, data=convert(notes), notes=list(dict.fromkeys(notes)))
    except Unfit as unfit:
        return replace(item, reason=str(unfit))
    except RecursionError:
        return replace(item, reason=_("It is nested too deeply."))


def risk_of(action: HttpAction | McpAction, connection: ConnectionDefinition) -> str:
    """Whatever a source says of itself, only the method and the administrator are believed."""
    return "low" if connection.only_reads(action) else "high"


def text_in(holder: dict[str, Any], key: str, longest: int = LONGEST_DESCRIPTION) -> str:
    value = holder.get(key)
    text = jsontext.as_text(value).strip() if isinstance(value, str | jsontext.Number) else ""
    return text if len(text) <= longest else Truncator(text).chars(longest, truncate="…")


def mapping_in(holder: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := holder.get(key), dict) else {}


def list_in(holder: dict[str, Any], key: str) -> list[Any]:
    return value if isinstance(value := holder.get(key), list) else []
