"""From a call's arguments to the request that it sends."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from audit.masking import MASK, Mask
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls.actions.http.bodies import SEPARATORS, encode_fields, encode_segment, flat
from skills.calls.actions.templates import filled_mapping
from skills.catalog.definitions.actions import FORM, MULTIPART, PLACEHOLDER, HttpAction, Style
from skills.catalog.definitions.setup import ConnectionDefinition

SEPARATOR = re.compile(r"[/\\;?#]")
CONTROL = re.compile(r"[\x00-\x1f\x7f]")
DOT_SEGMENT = re.compile(r"(^|[/\\])\s*\.\.?\s*($|[/\\;?#])")
# Escapes that only lenient servers decode: %u002f, and UTF-8 with more bytes than it needs.
ODD_ESCAPE = re.compile(r"%(u[0-9a-f]{4}|c[01]%|e0%[89]|f0%8)", re.IGNORECASE)
LOOK_ALIKES = str.maketrans("／∕⁄＼．％", "///\\.%")  # as Windows maps them to a code page
MOST_DECODINGS = 4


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


def check_against(connection: ConnectionDefinition, request: Request) -> None:
    """Refuse a request that would stand in for the connection's key or one of its headers."""
    taken = [
        name
        for name, value in request.headers.items()
        if connection.fixed_header(name) not in (None, value)
    ]
    if key := connection.key_in_query:
        pairs = parse_qsl(request.url.partition("?")[2], keep_blank_values=True)
        taken += [name for name, _value in pairs if _as_read(name) == _as_read(key)]
    _refuse(_("the connection sets %s itself") % name for name in taken)


def _with_query(action: HttpAction, path: str, query: dict[str, Any]) -> str:
    encoded = encode_fields(query, action.styles)
    return path + ("&" if "?" in path else "?") + encoded if encoded else path


def _path(action: HttpAction, arguments: dict[str, Any]) -> str:
    _refuse(path_problems(action, arguments))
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
    _refuse(list_problems(joined, dict.fromkeys(joined, "comma")))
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
        yield from list_problems(fields, action.styles)
        yield from name_problems(fields, action.styles, taken)
    if action.content_type == MULTIPART and isinstance(body, dict):
        yield from list_problems(body, action.styles)
    if action.body_from:
        yield from body_problems(action.body_from, body)


def _refuse(problems: Iterable[str]) -> None:
    if found := list(problems):
        raise Refused("invalid_arguments", _("%s.") % _("; ").join(found))


# Arguments that a server would read as more than one value, however well they are escaped.
#
# Many servers decode a path before they route it, some proxies decode it once more, and every
# server decodes a list before it splits it.


def path_problems(action: HttpAction, arguments: dict[str, Any]) -> Iterator[str]:
    in_route = PLACEHOLDER.findall(action.path.partition("?")[0])
    for name in dict.fromkeys(action.placeholders):
        value, style = arguments[name], action.styles.get(name)
        text = ",".join(flat(value)) if style in SEPARATORS else jsontext.as_text(value)
        if value is None or not text.strip():
            yield _("%s is part of an address, so it must not be empty") % name
        elif name in in_route and (problem := _problem_in_route(text, name, action)):
            yield problem % name
        elif name not in action.allow_separators:
            yield from list_problems({name: value}, action.styles)


def is_plain_route(path: str) -> bool:
    """Whether no server would read it as leading out of its own beginning."""
    plain = _decoded(path)
    return plain is not None and not (CONTROL.search(plain) or DOT_SEGMENT.search(plain))


def _problem_in_route(text: str, name: str, action: HttpAction) -> str:
    plain = _decoded(text)
    if plain is None or CONTROL.search(plain):
        return _("%s is part of an address, so it must not hold a control character or odd escape")
    if DOT_SEGMENT.search(plain) or not SEPARATOR.sub("", plain).strip():
        return _("%s is part of an address, so it must not be empty or hold . or .. as a segment")
    if SEPARATOR.search(plain) and name not in action.allow_separators:
        return _(
            "%s is part of an address, so it must not hold / \\ ; ? or #, escaped or not, unless "
            "the skill lists it under allow_separators"
        )
    return ""


def _decoded(text: str) -> str | None:
    """What is left once every server on the way has decoded it, if that can be told."""
    for _round in range(MOST_DECODINGS):
        text = text.translate(LOOK_ALIKES)
        if ODD_ESCAPE.search(text):
            return None
        if (decoded := unquote(text)) == text:
            return text
        text = decoded
    return None


def list_problems(fields: Mapping[str, Any], styles: Mapping[str, Style]) -> Iterator[str]:
    """One item must not arrive as two, past what the schema and the rules allowed of each."""
    for name, value in fields.items():
        style = styles.get(name)
        if style in SEPARATORS and isinstance(value, list | dict):
            mark = unquote(SEPARATORS[style or ""])
            if any(mark in item for item in flat(value)):
                message = _('no item of %(name)s may hold "%(mark)s", which separates them')
                yield message % {"name": name, "mark": mark}
        elif style == "deep" and any(re.search(r"[\[\]]|^$", key) for key in _keys_in(value)):
            yield _("the fields of %s must have names, without [ or ]") % name


def _keys_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _keys_in(item)


def name_problems(
    fields: Mapping[str, Any], styles: Mapping[str, Style], taken: set[str]
) -> Iterator[str]:
    """A spread object's keys become names of their own, and must not stand in for any other."""
    owners = {_as_read(name): name for name in (*fields, *taken, "_method")}
    for name, value in fields.items():
        if styles.get(name) == "spread" and isinstance(value, dict):
            for key in value:
                if owners.setdefault(_as_read(key), name) != name:
                    yield _stray(name, key)


def body_problems(name: str, body: Any) -> Iterator[str]:
    """An argument that is the whole body must not turn the request into another."""
    if isinstance(body, dict) and "_method" in map(_as_read, body):
        yield _stray(name, "_method")


def _stray(name: str, key: str) -> str:
    return _("%(object)s must not hold a field named %(name)s") % {"object": name, "name": key}


def _as_read(name: str) -> str:
    """ASP.NET ignores case, PHP reads . and a space as _, and many read a[b] as part of a."""
    return re.sub(r"[. ]", "_", re.split(r"[\[\]\x00]", name.lstrip(" ["))[0]).casefold()
