"""The `http` action: from a call's arguments to the request that it sends."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from django.utils.translation import gettext as _

from audit import jsontext
from skills.catalog.definitions.setup import ConnectionDefinition
from skills.catalog.definitions.skill import PLACEHOLDER, SkillDefinition

METHODS_WITHOUT_A_BODY = {"GET", "HEAD", "DELETE"}
DOT_SEGMENT = re.compile(r"(^|[/\\])\.\.?($|[/\\;])")


@dataclass(frozen=True)
class Request:
    """It holds no secret, so it can be shown and logged."""

    method: str
    url: str
    body: dict[str, Any] | None


def build_request(
    skill: SkillDefinition, connection: ConnectionDefinition, arguments: dict[str, Any]
) -> Request:
    action = skill.action.http
    path = PLACEHOLDER.sub(
        lambda name: quote(jsontext.as_text(arguments[name[1]]), safe=""), action.path
    )
    url = connection.base_url + path
    rest = {name: value for name, value in arguments.items() if name not in action.placeholders}
    if action.method not in METHODS_WITHOUT_A_BODY:
        return Request(action.method, url, rest)
    if query := urlencode(_pairs(rest)):
        url += ("&" if "?" in path else "?") + query
    return Request(action.method, url, None)


def path_problems(skill: SkillDefinition, arguments: dict[str, Any]) -> list[str]:
    """Values that would lead to another address, even when escaped, once a server decodes them."""
    return [
        _("%s is part of an address, so it must not be empty or hold . or .. as a segment") % name
        for name in skill.action.http.placeholders
        if arguments[name] in (None, "") or DOT_SEGMENT.search(jsontext.as_text(arguments[name]))
    ]


def _pairs(arguments: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, jsontext.as_text(item))
        for name, value in arguments.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
