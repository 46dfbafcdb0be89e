"""One operation's request, and its path, query, header and cookie parameters."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from countersign.messages import gettext as _
from skills.catalog.definitions.actions import PLACEHOLDER, is_json
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.headers import is_own_header
from skills.catalog.definitions.setup import ConnectionDefinition
from skills.imports import examples, items, keywords
from skills.imports.items import Unfit, list_in, mapping_in, resolved, text_in
from skills.imports.schemas import Converter, accepts

# What every model provider takes as the name of a parameter.
PARAMETER = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,63}")
CEL_WORDS = {"in", "true", "false", "null"}

Parameter = dict[str, Any]

PLACES = ("path", "query", "header", "cookie")
DELIMITED = {"spaceDelimited": "space", "pipeDelimited": "pipe"}
# How OpenAPI 3.2, GitHub and Azure say that a path parameter may hold slashes.
SPANS_SEGMENTS = ("allowReserved", "x-multi-segment", "x-ms-skip-url-encoding")
# OpenAPI says to ignore the first three, and Countersign sends the others by itself.
SENT_ANYWAY = {
    "accept",
    "content-type",
    "authorization",
    "idempotency-key",
    "content-length",
    "host",
}
TOKENS = {"token", "access_token"}
TELLS_OF_SIGNING_IN = re.compile(r"auth(entication|orization)? token\b(?! to )", re.IGNORECASE)
ADDED_TO_A_DESCRIPTION = re.compile(r" (Format|Example|Default): .*", re.DOTALL)


@dataclass(frozen=True)
class Operation:
    document: dict[str, Any]
    method: str
    path: str
    shared: dict[str, Any]  # what its path says of all its operations
    node: dict[str, Any]

    def resolved(self, node: Any) -> dict[str, Any]:
        return resolved(node, self.document)

    def resolved_if_possible(self, node: Any) -> dict[str, Any]:
        with suppress(Unfit):
            return self.resolved(node)
        return {}

    def examples_of(self, holder: dict[str, Any]) -> list[Any]:
        """Those of a parameter, or of a body in one media type."""
        named = map(self.resolved_if_possible, mapping_in(holder, "examples").values())
        return examples.examples_in(holder) + [it["value"] for it in named if "value" in it]

    @property
    def takes_a_bearer_token(self) -> bool:
        holder = self.node if "security" in self.node else self.document
        names = (name for it in list_in(holder, "security") if isinstance(it, dict) for name in it)
        schemes = (mapping_in(schemes_of(self.document), name) for name in names)
        return any(
            it.get("type") == "oauth2" or text_in(it, "scheme").lower() == "bearer"
            for it in schemes
        )


def schemes_of(document: dict[str, Any]) -> dict[str, Any]:
    """The ways to sign in, by name."""
    in_swagger = mapping_in(document, "securityDefinitions")
    return mapping_in(mapping_in(document, "components"), "securitySchemes") or in_swagger


class Request:
    def __init__(self, operation: Operation, notes: list[str]) -> None:
        self.operation, self.notes, self.path = operation, notes, operation.path
        self.query: dict[str, str] = {}
        self.headers: dict[str, str] = {}
        self.allow_separators: list[str] = []
        self.options: dict[str, Any] = {}
        self._styles: dict[str, str] = {}
        self._fields: dict[str, Schema] = {}
        self._required: list[str] = []
        tops = [list_in(it, "parameters") for it in (operation.shared, operation.node)]
        self.schemas = Converter(
            operation.document, [tops, operation.node.get("requestBody")], notes
        )

    def declare(self, sent_as: str, place: str, schema: Schema, *, required: bool) -> str:
        """Add a parameter of the skill, and return the name that it got."""
        plain = sent_as if PARAMETER.fullmatch(sent_as) else items.plain_name(sent_as)
        names = (plain, f"{place}_{plain}", items.marked(f"{place}_{plain}", sent_as))
        name = next((it for it in names if PARAMETER.fullmatch(it) and it not in self._fields), "")
        if not name:
            raise Unfit(_("It declares %s twice.") % sent_as)
        self._fields[name] = schema if name == sent_as else {"title": sent_as[:200]} | schema
        self._required += [name] if required else []
        return name

    def leaves_out_token(self, name: str, place: str, description: str) -> bool:
        """Leave out, with a note, a parameter that only repeats how the caller signs in.

        Slack declares one on every operation. A model must never be asked for that secret.
        """
        if name.lower() not in TOKENS or place == "path":
            return False
        is_bare_header = place == "header" and not description
        if TELLS_OF_SIGNING_IN.match(description) or (
            is_bare_header and self.operation.takes_a_bearer_token
        ):
            self.notes.append(_("The connection signs in, so %s is left out.") % name)
            return True
        return False

    def spell(self, name: str, style: str | None) -> None:
        if style is not None and self._styles.setdefault(name, style) != style:
            raise Unfit(_("It sends two values named %s in different styles.") % name)

    def parameters(self) -> Schema:
        required = {"required": self._required} if self._required else {}
        return (
            {"type": "object", "properties": self._fields} | required | self.schemas.definitions()
        )

    def action(self, connection: str) -> dict[str, Any]:
        # An empty query is spelled out, or the arguments would be mapped automatically.
        query = {} if "body" in self.options and not self.query else {"query": self.query}
        optional = {
            "allow_separators": self.allow_separators,
            "headers": self.headers,
            "styles": {name: it for name, it in self._styles.items() if it},
        }
        given = {key: it for key, it in optional.items() if it}
        where = {"connection": connection, "method": self.operation.method, "path": self.path}
        return where | query | given | self.options


def value_of(name: str) -> str:
    is_plain = name.isidentifier() and name not in CEL_WORDS
    return f"${{args.{name}}}" if is_plain else f"${{args['{name}']}}"


def add_parameters(request: Request, connection: ConnectionDefinition) -> None:
    declared = _declared(request)
    _add_path(request, {name: it for (place, name), it in declared.items() if place == "path"})
    signs_in = connection.auth.header.lower() if connection.auth else ""
    for (place, name), parameter in sorted(declared.items(), key=lambda it: PLACES.index(it[0][0])):
        if _is_the_connections(place, name, connection):
            continue
        if request.leaves_out_token(name, place, text_in(parameter, "description")):
            continue
        if place == "query":
            request.query[name] = value_of(_declare(request, parameter))
            request.spell(name, _json_style(parameter) or style_of(request, parameter))
        elif place == "path" or (place == "header" and name.lower() in {*SENT_ANYWAY, signs_in}):
            continue
        elif place == "header" and not is_own_header(name):
            request.headers[name] = value_of(_declare(request, parameter))
            request.spell(name, _json_style(parameter))
        elif parameter.get("required") is True:
            message = _("It needs the cookie or header %s, which a skill cannot send.")
            raise Unfit(message % name)
        else:
            request.notes.append(_("The optional cookie or header %s is left out.") % name)


def _is_the_connections(place: str, name: str, connection: ConnectionDefinition) -> bool:
    if place == "query":
        return name.lower() == connection.key_in_query.lower()
    return place == "header" and connection.fixed_header(name) is not None


def style_of(request: Request, parameter: Parameter) -> str | None:
    """How a list or an object is spelled in a query or a form: "" if a list repeats its name."""
    style = text_in(parameter, "style") or "form"
    explodes = parameter.get("explode", style == "form")
    if style == "deepObject":
        return "deep"
    if not (shapes := _shapes(request, parameter.get("schema"))):
        return None
    if not explodes:
        return DELIMITED.get(style, "comma")
    return "spread" if "object" in shapes else ""


def _shapes(request: Request, schema: Any) -> set[str]:
    """Which of "array" and "object" a value of this schema may be."""
    flat = request.schemas.flat(schema)
    choices = [request.schemas.flat(it) for key in ("oneOf", "anyOf") for it in list_in(flat, key)]
    types = [keywords.plain_keywords(it, []).get("type", "") for it in (flat, *choices)]
    return {shape for shape in ("array", "object") if any(shape in it for it in types)}


def _declared(request: Request) -> dict[tuple[str, str], Parameter]:
    """The parameters by place and name. The operation's own override those of its path."""
    operation, declared = request.operation, {}
    for node in (*list_in(operation.shared, "parameters"), *list_in(operation.node, "parameters")):
        parameter = operation.resolved(node)
        place, name = text_in(parameter, "in"), text_in(parameter, "name")
        if place not in PLACES or not name:
            words = {"name": name or "?", "places": ", ".join(PLACES)}
            raise Unfit(
                _("The parameter %(name)s needs a name, and to be in one of %(places)s.") % words
            )
        declared[place, name] = parameter
    return declared


def _add_path(request: Request, declared: dict[str, Parameter]) -> None:
    # Text and placeholders take turns. Some documents add #anything to repeat a path.
    parts = PLACEHOLDER.split(request.path.partition("#")[0])
    written = {name: _placeholder(request, name, declared) for name in dict.fromkeys(parts[1::2])}
    parts[::2] = [quote(it, safe="/?=&%:@!$'()*+,;~", errors="replace") for it in parts[::2]]
    parts[1::2] = [written[name] for name in parts[1::2]]
    request.path = "/" + "".join(parts).removeprefix("/").replace("${", "%24{")


def _placeholder(request: Request, name: str, declared: dict[str, Parameter]) -> str:
    parameter = declared.get(name, {"name": name, "in": "path", "schema": {"type": "string"}})
    style, shapes = text_in(parameter, "style"), _shapes(request, parameter.get("schema"))
    if parameter.get("explode") and (
        "object" in shapes or (shapes and style in ("label", "matrix"))
    ):
        raise Unfit(_("A skill cannot spell %s in a path as the document asks.") % name)
    own = _declare(request, parameter | {"required": True})
    request.spell(own, DELIMITED.get(style, "comma") if shapes else None)
    if any(parameter.get(key) is True for key in SPANS_SEGMENTS):
        request.allow_separators.append(own)
        message = _("The document lets %s hold slashes, so it can reach addresses below this one.")
        request.notes.append(message % name)
    elif name.lower().endswith("path"):
        message = _("%s may hold no slash. If it needs one, list it under allow_separators.")
        request.notes.append(message % own)
    before = {"label": ".", "matrix": f";{quote(name, errors='replace')}="}.get(style, "")
    return f"{before}{{{own}}}"


def _declare(request: Request, parameter: Parameter) -> str:
    media: Any = next(iter(mapping_in(parameter, "content").values()), None)
    given = (media if isinstance(media, dict) else parameter).get("schema")
    schema = request.schemas.convert(given or {"type": parameter.get("type", "string")})
    if description := text_in(parameter, "description", 1000):
        schema["description"] = description + _added_to(schema)
    for holder in (parameter, media) if isinstance(media, dict) else (parameter,):
        request.schemas.allow(schema, request.operation.examples_of(holder))
    required = parameter.get("required") is True
    if required and "default" in (flat := request.schemas.flat(given)):
        default = keywords.fitting(schema, flat["default"])
        schema |= {"default": default} if accepts(schema, default) else {}
    return request.declare(text_in(parameter, "name"), parameter["in"], schema, required=required)


def _added_to(schema: Schema) -> str:
    """What converting it has told in its description."""
    added = ADDED_TO_A_DESCRIPTION.search(f" {schema.get('description', '')}")
    return added[0] if added else ""


def _json_style(parameter: Parameter) -> str | None:
    return "json" if any(map(is_json, mapping_in(parameter, "content"))) else None
