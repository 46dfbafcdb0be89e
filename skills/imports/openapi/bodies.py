"""An operation's body: its fields as parameters where it has plain ones, or else one parameter."""

from typing import Any

from countersign.messages import gettext as _
from skills.catalog.definitions.actions import FORM, JSON, MULTIPART, is_json
from skills.catalog.definitions.contracts import FILE_ID, Schema
from skills.imports.items import Unfit, mapping_in, text_in
from skills.imports.openapi.parameters import Request, style_of, value_of

FILE = {"type": "string", "pattern": FILE_ID, "description": "The id of an uploaded file."}
# Any other keyword is a condition on the body as a whole, which its fields alone could not carry.
OF_PLAIN_FIELDS = {"type", "title", "description", "properties", "required", "deprecated"}


def add_body(request: Request) -> None:
    operation = request.operation
    body = operation.resolved(operation.node.get("requestBody"))
    content = mapping_in(body, "content")
    offered = {
        kind.partition(";")[0].strip().lower(): mapping_in(content, kind) for kind in content
    }
    if not offered:
        return
    if operation.method in ("GET", "HEAD"):
        if body.get("required") is True:
            raise Unfit(_("It needs a body, and %s sends none.") % operation.method)
        request.notes.append(
            _("Its optional body is left out, as %s sends none.") % operation.method
        )
        return
    kind = min(offered, key=_preference)
    media, flat = offered[kind], request.schemas.flat(offered[kind].get("schema"))
    kind = _sendable(kind, flat)
    request.options |= {} if kind == JSON else {"content_type": kind}
    schema = _schema(request, kind, flat, media)
    if _has_plain_fields(schema):
        _add_fields(request, schema)
    else:
        schema |= {"description": it} if (it := text_in(body, "description", 1000)) else {}
        required = body.get("required") is True
        request.options["body_from"] = request.declare("body", "request", schema, required=required)


def _preference(kind: str) -> tuple[bool, ...]:
    return kind != JSON, not is_json(kind), kind != FORM, kind != MULTIPART, kind != "*/*"


def _sendable(kind: str, flat: dict[str, Any]) -> str:
    if "*" in kind:
        return "application/octet-stream" if _is_file(flat) or not flat else JSON
    is_structured = flat.get("type") in ("object", "array") or "properties" in flat
    if is_structured and not (is_json(kind) or kind in (FORM, MULTIPART)):
        raise Unfit(_("Its body is %s, and a skill builds only JSON and forms.") % kind)
    return kind


def _schema(request: Request, kind: str, flat: dict[str, Any], media: dict[str, Any]) -> Schema:
    if is_json(kind):
        return request.schemas.convert_flat(flat)
    if kind not in (FORM, MULTIPART):
        is_text = kind.startswith("text/") or flat.get("type") == "string"
        return {"type": "string"} if is_text and not _is_file(flat) else dict(FILE)
    schema: Schema = request.schemas.convert_flat(flat) | {"type": "object"}
    for name in schema.get("properties", {}):
        field = request.schemas.flat(mapping_in(flat, "properties").get(name))
        encoding = mapping_in(mapping_in(media, "encoding"), name)
        if kind == MULTIPART and _is_file(field):
            schema["properties"][name] = dict(FILE)
        elif kind == MULTIPART and _is_file(request.schemas.flat(field.get("items"))):
            schema["properties"][name] = {"type": "array", "items": dict(FILE)}
        elif encoding.keys() & {"style", "explode"} and kind == FORM:
            request.spell(name, style_of(request, encoding | {"schema": field}))
        elif is_json(text_in(encoding, "contentType")):
            request.spell(name, "json")
    return schema


def _is_file(flat: dict[str, Any]) -> bool:
    is_bytes = "contentMediaType" in flat and "contentEncoding" not in flat
    return flat.get("format") == "binary" or flat.get("type") == "file" or is_bytes


def _has_plain_fields(schema: Schema) -> bool:
    conditions = {key for key, it in schema.items() if (key, it) != ("additionalProperties", False)}
    return "properties" in schema and conditions <= OF_PLAIN_FIELDS


def _add_fields(request: Request, schema: Schema) -> None:
    required = schema.get("required", [])
    request.options["body"] = {
        name: value_of(request.declare(name, "body", field, required=name in required))
        for name, field in schema["properties"].items()
    }
