"""From a call's arguments to the request that it sends."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from django.utils.translation import gettext as _

from audit import jsontext
from audit.errors import Refused
from skills.calls.actions.filling import filled_mapping
from skills.catalog.definitions.skill import PLACEHOLDER, HttpAction

METHODS_WITHOUT_A_BODY = {"GET", "HEAD", "DELETE"}
DOT_SEGMENT = re.compile(r"(^|[/\\])\.\.?($|[/\\;])")


@dataclass(frozen=True)
class Request:
    """It holds no secret, so it can be shown and logged."""

    method: str
    url: str
    body: dict[str, Any] | None


def build_request(action: HttpAction, base_url: str, arguments: dict[str, Any]) -> Request:
    path = _path(action, arguments)
    query, body = _query_and_body(action, arguments)
    if encoded := urlencode(_pairs(query)):
        path += ("&" if "?" in path else "?") + encoded
    return Request(action.method, base_url + path, body)


def _path(action: HttpAction, arguments: dict[str, Any]) -> str:
    if problems := _path_problems(action, arguments):
        raise Refused("invalid_arguments", "; ".join(problems) + ".")
    return PLACEHOLDER.sub(
        lambda name: quote(jsontext.as_text(arguments[name[1]]), safe=""), action.path
    )


def _query_and_body(
    action: HttpAction, arguments: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    if action.query is not None or action.body is not None:
        body = None if action.body is None else filled_mapping(action.body, arguments)
        return filled_mapping(action.query or {}, arguments), body
    rest = {name: value for name, value in arguments.items() if name not in action.placeholders}
    return (rest, None) if action.method in METHODS_WITHOUT_A_BODY else ({}, rest)


def _path_problems(action: HttpAction, arguments: dict[str, Any]) -> list[str]:
    """Values that would lead to another address, even when escaped, once a server decodes them."""
    return [
        _("%s is part of an address, so it must not be empty or hold . or .. as a segment") % name
        for name in action.placeholders
        if arguments[name] in (None, "") or DOT_SEGMENT.search(jsontext.as_text(arguments[name]))
    ]


def _pairs(arguments: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, jsontext.as_text(item))
        for name, value in arguments.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
