"""An operation's body: its fields as parameters where it has plain ones, or else one parameter."""

from typing import Any

from countersign.messages import gettext as _
from skills.catalog.definitions.actions import FORM, JSON, MULTIPART, is_json
from skills.catalog.definitions.contracts import FILE_ID, Schema
from skills.imports import keywords
from skills.imports.items import Unfit, list_in, mapping_in, text_in
from skills.imports.openapi.parameters import Request, style_of, value_of

FILE = {"type": "string", "pattern": FILE_ID, "description": "The id of an uploaded file."}
# Any other keyword is a condition on the body as a whole, which its fields alone could not carry.
OF_PLAIN_FIELDS = {"type", "title", "description", "properties", "required", "deprecated"}
JSON_PATCH, MERGE_PATCH = "application/json-patch+json", "application/merge-patch+json"
CHANGE = {
    "type": "object",
    "properties": {
        "op": {"type": "string", "enum": ["add", "remove", "replace", "move", "copy", "test"]},
        "path": {"type": "string"},
        "from": {"type": "string"},
        "value": {},
    },
    "required": ["op", "path"],
}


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
    # Plain JSON is taken whatever the others say, so a fault in one of them rejects nothing.
    flats = {
        kind: request.schemas.flat(offered[kind].get("schema"))
        for kind in ([JSON] if JSON in offered else offered)
    }
    kind = min(flats, key=lambda it: _preference(it, flats[it]))
    media, flat = offered[kind], flats[kind]
    if objection := _objection(kind, flat):
        raise Unfit(objection)
    if kind == JSON_PATCH and operation.method == "PATCH":
        flat = _as_json_patch(request, flat)
    kind = _sent_as(kind, flat)
    schema = _schema(request, kind, flat, media)
    if mapping_in(flat, "properties") and kind in (FORM, MULTIPART) and "properties" not in schema:
        return  # its only field was the token
    request.options |= {} if kind == JSON else {"content_type": kind}
    request.schemas.allow(schema, operation.examples_of(media))
    if _has_plain_fields(schema):
        _add_fields(request, schema)
    else:
        schema |= {"description": it} if (it := text_in(body, "description", 1000)) else {}
        required = body.get("required") is True
        request.options["body_from"] = request.declare("body", "request", schema, required=required)


def _preference(kind: str, flat: dict[str, Any]) -> tuple[bool, ...]:
    """Documents list one schema under several types, of which some cannot carry it."""
    is_list = _is_list(flat)
    return (
        bool(_objection(kind, flat)),
        kind == (MERGE_PATCH if is_list else JSON_PATCH),
        kind != MERGE_PATCH,
        not is_json(kind),
        kind != FORM,
        kind != MULTIPART,
        kind != "*/*",
    )


def _objection(kind: str, flat: dict[str, Any]) -> str:
    """Why a skill cannot send this schema as this type, if it cannot."""
    if kind in (FORM, MULTIPART):
        types = keywords.types_in(keywords.plain_keywords({"type": flat.get("type")}, []))
        has_no_fields = _is_list(flat) or _is_file(flat) or (types and "object" not in types)
        message = _("Its body is a form (%s), but the document names no field to put the value in.")
        return message % kind if has_no_fields else ""
    is_structured = flat.get("type") == "object" or "properties" in flat or _is_list(flat)
    if is_structured and not (is_json(kind) or "*" in kind):
        return _("Its body is %s, and a skill builds only JSON and forms.") % kind
    return ""


def _sent_as(kind: str, flat: dict[str, Any]) -> str:
    if "*" not in kind:
        return kind
    return "application/octet-stream" if _is_file(flat) or not flat else JSON


def _as_json_patch(request: Request, flat: dict[str, Any]) -> dict[str, Any]:
    """A JSON Patch is a list of changes, though a document may describe one, or just an object."""
    if flat.get("type") != "object" and "properties" not in flat:
        return flat
    request.notes.append(_("A JSON Patch is a list of changes, so its body is taken as one."))
    is_one_change = mapping_in(flat, "properties").keys() >= {"op", "path"}
    return {"type": "array", "items": flat if is_one_change else CHANGE}


def _schema(request: Request, kind: str, flat: dict[str, Any], media: dict[str, Any]) -> Schema:
    if is_json(kind):
        return request.schemas.convert_flat(flat)
    if kind not in (FORM, MULTIPART):
        is_text = kind.startswith("text/") or flat.get("type") == "string"
        return {"type": "string"} if is_text and not _is_file(flat) else dict(FILE)
    schema: Schema = request.schemas.convert_flat(_without_token(request, flat))
    for name in schema.get("properties", {}):
        field = request.schemas.flat(mapping_in(flat, "properties").get(name))
        encoding = mapping_in(mapping_in(media, "encoding"), name)
        if kind == MULTIPART and _is_file(field):
            schema["properties"][name] = dict(FILE)
        elif kind == MULTIPART and _is_file(request.schemas.flat(field.get("items"))):
            schema["properties"][name] = {"type": "array", "items": dict(FILE)}
        elif encoding.keys() & {"style", "explode"}:
            style = style_of(request, encoding | {"schema": field})
            request.spell(name, style if kind == FORM or style not in ("deep", "spread") else None)
        elif is_json(text_in(encoding, "contentType")):
            request.spell(name, "json")
    return schema | {"type": "object"}


def _without_token(request: Request, flat: dict[str, Any]) -> dict[str, Any]:
    fields = mapping_in(flat, "properties")
    tokens = [
        name
        for name in fields
        if request.leaves_out_token(name, "body", text_in(mapping_in(fields, name), "description"))
    ]
    if not tokens:
        return flat
    kept = {name: it for name, it in fields.items() if name not in tokens}
    required = [name for name in list_in(flat, "required") if name not in tokens]
    return flat | {"properties": kept, "required": required}


def _is_list(flat: dict[str, Any]) -> bool:
    types = flat.get("type")
    return "items" in flat or "array" in (types if isinstance(types, list) else [types])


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
