"""OpenAPI 3 and Swagger 2: a skill for each operation."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, get_args
from urllib.parse import urlsplit

from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.definitions.actions import HttpAction
from skills.catalog.definitions.setup import ConnectionDefinition
from skills.imports.functions import sensitive_in
from skills.imports.items import (
    Item,
    Unfit,
    filled,
    list_in,
    mapping_in,
    resolved,
    risk_of,
    text_in,
)
from skills.imports.openapi import replies, swagger
from skills.imports.openapi.bodies import add_body
from skills.imports.openapi.parameters import Operation, Request, add_parameters, schemes_of

METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace", "query")
SENDABLE = get_args(HttpAction.model_fields["method"].annotation)
# As Slack's GET /auth.revoke, or GET /deleteUser.
CHANGES_SOMETHING = re.compile(
    r"[/.](create|delete|remove|revoke|uninstall|update|publish|send|cancel)([A-Z_-]\w*)?$"
)


def is_openapi(document: Any) -> bool:
    return isinstance(document, dict) and not document.keys().isdisjoint({"openapi", "swagger"})


def title_of(document: dict[str, Any]) -> str:
    return text_in(mapping_in(document, "info"), "title", 200)


def servers_of(holder: dict[str, Any]) -> list[str]:
    """The servers' addresses, with each variable at its default."""
    if swagger.is_swagger(holder):
        return swagger.servers_of(holder)

    def address(server: dict[str, Any]) -> str:
        variables = mapping_in(server, "variables")
        url = text_in(server, "url")
        filled_in = re.sub(
            r"\{(.*?)\}", lambda it: text_in(mapping_in(variables, it[1]), "default"), url
        )
        return filled_in.rstrip("/")

    return [address(it) for it in list_in(holder, "servers") if isinstance(it, dict)]


def check_version(document: dict[str, Any]) -> None:
    if not (text_in(document, "openapi").startswith("3") or swagger.is_swagger(document)):
        message = _("This is neither OpenAPI 3 nor Swagger 2.")
        raise Refused("invalid_definition", message)


def operation_items(document: dict[str, Any], connection: ConnectionDefinition) -> Iterator[Item]:
    for path, node in mapping_in(document, "paths").items():
        if path.startswith("x-"):
            continue
        try:
            shared = resolved(node, document)
        except Unfit as unfit:
            yield Item(path, reason=str(unfit))
            continue
        for method in (it for it in shared if it.lower() in METHODS):
            operation = Operation(
                document, method.upper(), path, shared, mapping_in(shared, method)
            )
            yield filled(_item(operation, connection), partial(_definition, operation, connection))
    for name in mapping_in(document, "webhooks"):
        reason = _("It is a webhook, which the backend sends and nobody calls.")
        yield Item(name, name, f"webhook {name}", reason=reason)


def doubts_about(document: dict[str, Any], connection: ConnectionDefinition) -> Iterator[str]:
    """Warnings about a connection that would make every imported skill fail."""
    paths = [re.sub(r"^([\w+.-]+:)?//[^/]*", "", server) for server in servers_of(document)]
    if all(paths) and paths and not urlsplit(connection.base_url).path:
        message = _(
            "The document's paths start below %(path)s. If the backend's do too, the address of "
            "%(name)s must end with that."
        )
        yield message % {"path": paths[0], "name": connection.name}
    if schemes_of(document) and not connection.auth:
        yield _("The document asks callers to sign in, and %s has no secret.") % connection.name
    if (key := key_in_query(document)) and key != connection.key_in_query:
        message = _("The document takes its key in the query, as %(key)s. %(name)s does not.")
        yield message % {"key": key, "name": connection.name}


def key_in_query(document: dict[str, Any]) -> str:
    """The name of the key in the query, if the document offers no other way to sign in."""
    schemes = schemes_of(document)
    paths = mapping_in(document, "paths")
    operations = (mapping_in(mapping_in(paths, path), it) for path in paths for it in METHODS)
    choices = [it for holder in (document, *operations) for it in list_in(holder, "security")]
    names = set()
    for choice in choices:
        if not (isinstance(choice, dict) and len(choice) == 1):
            return ""
        scheme = mapping_in(schemes, next(iter(choice)))
        is_in_query = (scheme.get("type"), scheme.get("in")) == ("apiKey", "query")
        names.add(text_in(scheme, "name", 200) if is_in_query else "")
    return names.pop() if len(names) == 1 else ""


def _item(operation: Operation, connection: ConnectionDefinition) -> Item:
    place, own_id = f"{operation.method} {operation.path}", text_in(operation.node, "operationId")
    called = own_id or f"{operation.method.lower()} {operation.path}"
    item = Item(
        place, called, f"openapi {place}", connection=connection.name, tags=_tags(operation)
    )
    return replace(item, alias=f"{title_of(operation.document)} {own_id}") if own_id else item


def _tags(operation: Operation) -> list[str]:
    tags = (text_in({"tag": it}, "tag", 200) for it in list_in(operation.node, "tags"))
    return list(dict.fromkeys(filter(None, tags)))


def _definition(
    operation: Operation, connection: ConnectionDefinition, notes: list[str]
) -> dict[str, Any]:
    if operation.method not in SENDABLE:
        raise Unfit(_("A skill cannot send %s.") % operation.method)
    own_servers = servers_of(operation.node) or servers_of(operation.shared)
    if own_servers and {connection.base_url, *servers_of(operation.document)}.isdisjoint(
        own_servers
    ):
        message = _("It is served at %s. Import it with a connection to that address.")
        raise Unfit(message % own_servers[0])
    if swagger.is_swagger(operation.document):
        operation = swagger.converted(operation, notes)
    request = Request(operation, notes)
    add_parameters(request, connection)
    add_body(request)
    replies.expect_reply(request)
    if connection.fixed_header("Accept"):
        request.headers.pop("Accept", None)
    answers = mapping_in(operation.node, "responses").keys()
    if operation.method not in ("GET", "HEAD") and {"202", "207"} & answers:
        notes.append(
            _("It may answer 202 or 207, which is unknown until a success_when counts it as done.")
        )
    if operation.node.get("deprecated") is True:
        notes.append(_("The document marks it as deprecated."))
    if operation.method == "GET" and CHANGES_SOMETHING.search(operation.path):
        notes.append(_("It is a GET, but is named like a change. If it is one, raise its risk."))
    risk = risk_of(HttpAction.model_construct(**request.action(connection.name)), connection)
    if risk != "low" and not connection.success_when:
        replies.expect_refusals(request)
    action, parameters = request.action(connection.name), request.parameters()
    return _wording(operation, notes) | {
        "risk": risk,
        "parameters": parameters,
        "sensitive": sensitive_in(parameters),
        "action": {"http": action},
    }


def _wording(operation: Operation, notes: list[str]) -> dict[str, str]:
    told = operation.shared | operation.node
    summary, details = text_in(told, "summary"), text_in(told, "description")
    if not (summary or details):
        notes.append(_("It has no description, so write one."))
    parts = [details] if details.startswith(summary.rstrip(".。")) else [summary, details]
    return {
        "title": " ".join(text_in(told, "summary", 80).split()).rstrip(".。"),
        "domain": next(iter(_tags(operation)), ""),
        "description": "\n".join(filter(None, parts)) or f"{operation.method} {operation.path}",
    }
