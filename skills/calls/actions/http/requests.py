"""From a call's arguments to the request that it sends."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from django.utils.translation import gettext as _

from audit import jsontext
from audit.errors import Refused
from audit.masking import MASK, Mask
from skills.calls.actions.filling import filled_mapping
from skills.calls.actions.http import separators
from skills.calls.actions.http.bodies import encode_fields, encode_segment, flat
from skills.catalog.definitions.actions import FORM, PLACEHOLDER, HttpAction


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
    _refuse(_field_problems(action, query, body))
    headers = _headers(action, arguments)
    return Request(action.method, base_url + _with_query(action, path, query), body, headers)


def build_masked(
    action: HttpAction, base_url: str, arguments: dict[str, Any], mask: Mask
) -> Request:
    """The request that `build_request` has accepted, masked before its values are encoded."""
    hidden = mask.hide(arguments)
    query, body = _query_and_body(action, arguments)
    if action.body_from in hidden and action.body is None:
        body = hidden[action.body_from]
    path = _with_query(action, _filled_path(action, hidden), mask.hide(query))
    headers = _as_headers(action, mask.hide(filled_mapping(action.headers, arguments)))
    return Request(action.method, base_url + path.replace(quote(MASK), MASK), body, headers)


def _with_query(action: HttpAction, path: str, query: dict[str, Any]) -> str:
    encoded = encode_fields(query, action.styles)
    return path + ("&" if "?" in path else "?") + encoded if encoded else path


def _path(action: HttpAction, arguments: dict[str, Any]) -> str:
    _refuse(separators.path_problems(action, arguments))
    return _filled_path(action, arguments)


def _filled_path(action: HttpAction, arguments: dict[str, Any]) -> str:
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
    headers = _as_headers(action, filled)
    message = _("the header %s must be one line of ASCII characters")
    _refuse([message % name for name, it in headers.items() if not re.fullmatch("[ -~]*", it)])
    joined = {name: value for name, value in filled.items() if action.styles.get(name) != "json"}
    _refuse(separators.list_problems(joined, dict.fromkeys(joined, "comma")))
    return headers


def _as_headers(action: HttpAction, filled: dict[str, Any]) -> dict[str, str]:
    return {
        name: jsontext.dumps(value) if action.styles.get(name) == "json" else ",".join(flat(value))
        for name, value in filled.items()
        if value is not None
    }


def _field_problems(action: HttpAction, query: dict[str, Any], body: Any) -> Iterator[str]:
    fixed = set(re.findall(r"[?&]([^=&]+)", action.path))
    form = body if action.content_type == FORM and isinstance(body, dict) else {}
    # Many servers read the query and a form as one set of names.
    taken = {*fixed, *query, *form, *(action.query or ()), *(action.body or ())}
    for fields in (query, form):
        yield from separators.list_problems(fields, action.styles)
        yield from separators.name_problems(fields, action.styles, taken)
    if action.body_from:
        yield from separators.body_problems(action.body_from, body)


def _refuse(problems: Iterable[str]) -> None:
    if said := "; ".join(problems):
        raise Refused("invalid_arguments", f"{said}.")
