"""From a call's arguments to the request that it sends."""

import re
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from audit import jsontext
from audit.errors import Refused
from skills.calls.actions.filling import filled_mapping
from skills.calls.actions.http.bodies import encode_fields, encode_segment, flat
from skills.catalog.definitions.actions import PLACEHOLDER, HttpAction

DOT_SEGMENT = re.compile(r"(^|[/\\])\.\.?($|[/\\;])")


@dataclass(frozen=True)
class Request:
    """It holds no secret, so it can be shown and logged."""

    method: str
    url: str
    body: Any
    headers: dict[str, str] = field(default_factory=dict)

    def as_data(self) -> dict[str, Any]:
        return {key: it for key, it in vars(self).items() if it or key != "headers"}


def build_request(action: HttpAction, base_url: str, arguments: dict[str, Any]) -> Request:
    path = _path(action, arguments)
    query, body = _query_and_body(action, arguments)
    _refuse_stray_names(action, query)
    if encoded := encode_fields(query, action.styles):
        path += ("&" if "?" in path else "?") + encoded
    return Request(action.method, base_url + path, body, _headers(action, arguments))


def _path(action: HttpAction, arguments: dict[str, Any]) -> str:
    _refuse(_path_problems(action, arguments))
    return PLACEHOLDER.sub(
        lambda name: encode_segment(arguments[name[1]], action.styles.get(name[1])), action.path
    )


def _query_and_body(action: HttpAction, arguments: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    whole = arguments.get(action.body_from) if action.body_from else None
    if action.query is not None or action.body is not None:
        body = whole if action.body is None else filled_mapping(action.body, arguments)
        return filled_mapping(action.query or {}, arguments), body
    rest = {name: arguments[name] for name in action.unplaced(arguments)}
    return (rest, whole) if action.usual_place == "query" else ({}, rest)


def _headers(action: HttpAction, arguments: dict[str, Any]) -> dict[str, str]:
    filled = filled_mapping(action.headers, arguments) if action.headers else {}
    headers = {
        name: jsontext.dumps(value) if action.styles.get(name) == "json" else ",".join(flat(value))
        for name, value in filled.items()
        if value is not None
    }
    message = _("the header %s must be one line of ASCII characters")
    _refuse([message % name for name, it in headers.items() if not re.fullmatch("[ -~]*", it)])
    return headers


def _path_problems(action: HttpAction, arguments: dict[str, Any]) -> list[str]:
    """Values that would lead to another address, even when escaped, once a server decodes them."""

    def text_of(name: str) -> str:
        value = arguments[name]
        return ",".join(flat(value)) if name in action.styles else jsontext.as_text(value)

    return [
        _("%s is part of an address, so it must not be empty or hold . or .. as a segment") % name
        for name in action.placeholders
        if arguments[name] is None or not text_of(name) or DOT_SEGMENT.search(text_of(name))
    ]


def _refuse_stray_names(action: HttpAction, query: dict[str, Any]) -> None:
    """A spread object's keys become the query's, and must not stand in for its other values."""
    taken = {*query, *(action.query or ()), *re.findall(r"[?&]([^=&]+)", action.path), "_method"}
    _refuse(
        [
            _("%(object)s must not hold a field named %(name)s") % {"object": name, "name": key}
            for name, value in query.items()
            if action.styles.get(name) == "spread" and isinstance(value, dict)
            for key in sorted(value.keys() & taken - {name})
        ]
    )


def _refuse(problems: list[str]) -> None:
    if problems:
        raise Refused("invalid_arguments", "; ".join(problems) + ".")
