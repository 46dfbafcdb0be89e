"""Swagger 2, respelled as OpenAPI 3 so that one importer reads both.

The document keeps its shape, so every $ref still leads where it did. Each operation is converted
when it is read, so a fault in one rejects only that one.
"""

import re
from dataclasses import replace
from typing import Any

from countersign.messages import gettext as _
from skills.catalog.definitions.actions import FORM, JSON, MULTIPART
from skills.imports.items import Unfit, list_in, mapping_in, text_in
from skills.imports.openapi.parameters import Operation, Parameter

PLACES = ("path", "query", "header", "body", "formData")
# A parameter's other keys are its schema.
NO_PART_OF_A_SCHEMA = {"name", "in", "required", "schema", "collectionFormat"}
STYLES = {"csv": "form", "ssv": "spaceDelimited", "pipes": "pipeDelimited", "multi": "form"}
SEPARATORS = {"csv": ",", "ssv": " ", "tsv": "\\t", "pipes": "|"}
# Slack declares an upload as a string, and says what it is only in words.
TELLS_OF_A_FILE = re.compile(r"file contents? via \W?multipart/form-data", re.IGNORECASE)


def is_swagger(document: dict[str, Any]) -> bool:
    return "openapi" not in document and text_in(document, "swagger").partition(".")[0] == "2"


def servers_of(document: dict[str, Any]) -> list[str]:
    """The addresses, with https first. With no host there is only the base path."""
    path = f"/{text_in(document, 'basePath').strip('/')}".rstrip("/")
    if not (host := text_in(document, "host").rstrip("/")):
        return [path]
    if "://" in host:
        return [host + path]
    given = [it.lower() for it in _texts(document.get("schemes"))]
    schemes = [it for it in ("https", "http") if it in given] or ["https"]
    return [f"{scheme}://{host}{path}" for scheme in schemes]


def converted(operation: Operation, notes: list[str]) -> Operation:
    declared = {}
    for node in (*list_in(operation.shared, "parameters"), *list_in(operation.node, "parameters")):
        parameter = operation.resolved(node)
        place, name = text_in(parameter, "in"), text_in(parameter, "name")
        if place not in PLACES or not (name or place == "body"):
            words = {"name": name or "?", "places": ", ".join(PLACES)}
            message = _("The parameter %(name)s needs a name, and to be in one of %(places)s.")
            raise Unfit(message % words)
        declared[place, name] = parameter
    bodies = [it for (place, _name), it in declared.items() if place == "body"]
    own = [operation.resolved(it) for it in list_in(operation.node, "parameters")]
    bodies = [it for it in bodies if it in own] or bodies  # its path's may go by another name
    others = [_parameter(it, notes) for (place, _name), it in declared.items() if place != "body"]
    if operation.method in ("GET", "HEAD"):  # these send a form in the query, as a browser does
        others = [it | {"in": "query"} if it["in"] == "formData" else it for it in others]
    fields = [it for it in others if it["in"] == "formData"]
    if len(bodies) + bool(fields) > 1:
        raise Unfit(_("It declares more than one body, and a request has only one."))
    kinds = _media_types(operation, "consumes")
    body = _body(bodies[0], kinds) if bodies else _form(fields, kinds) if fields else None
    node = {
        "parameters": [it for it in others if it["in"] != "formData"],
        "requestBody": body,
        "responses": _responses(operation),
    }
    return replace(
        operation, shared=operation.shared | {"parameters": []}, node=operation.node | node
    )


def _parameter(given: Parameter, notes: list[str]) -> Parameter:
    inline = {key: it for key, it in given.items() if key not in NO_PART_OF_A_SCHEMA}
    schema = mapping_in(given, "schema") | inline  # some documents give a schema, as for a body
    if schema.keys().isdisjoint({"type", "$ref"}):
        schema["type"] = "array" if "items" in schema else "string"
    parameter = given | {"in": text_in(given, "in"), "schema": schema}
    if schema.get("type") != "array":
        return parameter
    spelling, inner = text_in(given, "collectionFormat") or "csv", mapping_in(schema, "items")
    if inner.get("type") == "file":
        return parameter
    if spelling not in {*STYLES, *SEPARATORS}:
        words = {"name": text_in(given, "name"), "format": spelling[:80]}
        raise Unfit(_("%(name)s has the collectionFormat %(format)s, which is unknown.") % words)
    if inner.get("type") == "array":
        schema["items"] = _joined(inner, text_in(given, "name"), notes)
    if spelling == "tsv" or (parameter["in"] == "header" and spelling in ("ssv", "pipes")):
        text = _joined(given, text_in(given, "name"), notes)
        return parameter | {"schema": text, "description": text["description"]}
    is_repeated = spelling == "multi" and parameter["in"] in ("query", "formData")
    return parameter | {"style": STYLES[spelling], "explode": is_repeated}


def _joined(listed: dict[str, Any], name: str, notes: list[str]) -> dict[str, str]:
    """The schema of a list that no style spells, as text that its caller has already joined."""
    mark = SEPARATORS.get(text_in(listed, "collectionFormat"), ",")
    notes.append(_("A list in %s is taken as one text, with its separators written out.") % name)
    told = f'{text_in(listed, "description", 900)} Separate the items with "{mark}".'
    return {"type": "string", "description": told.strip()}


def _body(parameter: Parameter, kinds: list[str]) -> dict[str, Any]:
    media = {"schema": parameter.get("schema", {"type": parameter.get("type")})}
    examples = mapping_in(parameter, "x-examples")
    media["examples"] = {name: {"value": it} for name, it in examples.items()}
    return parameter | {"content": dict.fromkeys(kinds or [JSON], media)}


def _form(fields: list[Parameter], kinds: list[str]) -> dict[str, Any]:
    schemas = {text_in(it, "name"): it["schema"] for it in fields}
    files = {name: file for name, it in schemas.items() if (file := _as_files(it))}
    required = [text_in(it, "name") for it in fields if it.get("required") is True]
    media = {
        "schema": {"type": "object", "properties": schemas | files, "required": required},
        "encoding": {
            text_in(it, "name"): {"style": it["style"], "explode": it["explode"]}
            for it in fields
            if it.keys() >= {"style", "explode"}
        },
    }
    # Fields are a form whatever `consumes` says, which is often just the document's JSON.
    kind = MULTIPART if files or (MULTIPART in kinds and FORM not in kinds) else FORM
    return {"required": bool(required), "content": {kind: media}}


def _as_files(schema: dict[str, Any]) -> dict[str, Any] | None:
    """The schema of a field that is a file or a list of them, if it is."""
    is_declared = schema.get("type") == "file" or schema.get("format") == "binary"
    if is_declared or TELLS_OF_A_FILE.match(text_in(schema, "description")):
        return {"type": "string", "format": "binary"}
    inner = _as_files(schema["items"]) if mapping_in(schema, "items") else None
    return {"type": "array", "items": inner} if inner else None


def _responses(operation: Operation) -> dict[str, Any]:
    kinds = _media_types(operation, "produces") or ["*/*"]
    responses = {}
    for status, node in mapping_in(operation.node, "responses").items():
        media = {"schema": operation.resolved_if_possible(node).get("schema")}
        responses[status] = {} if status == "204" else {"content": dict.fromkeys(kinds, media)}
    return responses


def _media_types(operation: Operation, key: str) -> list[str]:
    """An operation's own list replaces the document's, even if it is empty."""
    given = operation.node.get(key, operation.document.get(key))
    return [it.partition(";")[0].strip().lower() for it in _texts(given)]


def _texts(value: Any) -> list[str]:
    return [it for it in (value if isinstance(value, list) else [value]) if isinstance(it, str)]
