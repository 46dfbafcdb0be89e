"""Function definitions, as model providers, MCP servers and data sets spell them."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

from countersign.messages import gettext as _
from skills.catalog.definitions.actions import HttpAction, McpAction
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.schemas import walk
from skills.catalog.definitions.setup import ConnectionDefinition
from skills.catalog.definitions.validator import COMBINATIONS
from skills.catalog.idle import unfilled_defaults
from skills.imports import keywords
from skills.imports.items import LEGAL, Item, Unfit, filled, list_in, mapping_in, risk_of, text_in
from skills.imports.schemas import Converter, describe_default

WRAPPERS = ("tools", "functions", "function_declarations", "functionDeclarations")
PARAMETERS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "arguments")
SECRET = re.compile(r"(.*[_.-])?(password|passwd|secret|api[_-]?key|cvc|cvv)|.*Password|密码")


def holds_functions(document: Any) -> bool:
    keys = {*WRAPPERS, *PARAMETERS, "function"}
    return isinstance(document, list) or (
        isinstance(document, dict) and bool(document.keys() & keys)
    )


def function_items(document: Any, connection: ConnectionDefinition) -> Iterator[Item]:
    """An item for each function, which POSTs its arguments to /NAME."""
    for number, function in enumerate(_functions(document), 1):
        name = text_in(function, "name", 200)
        item = Item(name or f"#{number}", name, f"function {name}", connection=connection.name)
        yield filled(item, partial(_http_definition, function, connection))


def tool_item(tool: dict[str, Any], connection: ConnectionDefinition) -> Item:
    name = text_in(tool, "name", 200)
    item = Item(name, name, f"mcp {name}", connection=connection.name, extras={"tool": tool})
    return filled(item, partial(_mcp_definition, tool, connection))


def _functions(document: Any) -> Iterator[dict[str, Any]]:
    if isinstance(document, list):
        yield from (function for entry in document for function in _functions(entry))
    elif not isinstance(document, dict):
        yield {}
    elif "name" not in document and (
        key := next((it for it in (*WRAPPERS, "function") if it in document), "")
    ):
        yield from _functions(document[key])
    else:
        yield document


def _http_definition(
    function: dict[str, Any], connection: ConnectionDefinition, notes: list[str]
) -> dict[str, Any]:
    if not (name := text_in(function, "name", 200)):
        raise Unfit(_("It has no name."))
    path = f"/{quote(name, safe='', errors='replace')}"
    action = HttpAction(connection=connection.name, method="POST", path=path)
    return _described(function, notes, keeps_defaults=True) | {
        "risk": risk_of(action, connection),
        "action": {"http": action.as_data()},
    }


def _mcp_definition(
    tool: dict[str, Any], connection: ConnectionDefinition, notes: list[str]
) -> dict[str, Any]:
    if not 0 < len(name := text_in(tool, "name", 200)) <= 128:
        raise Unfit(_("A tool's name has 1 to 128 characters."))
    action = McpAction.model_construct(connection=connection.name, tool=name)
    risk = risk_of(action, connection)
    if risk == "high" and mapping_in(tool, "annotations").get("readOnlyHint"):
        message = _(
            "Its server says that it only reads. If that is true, an administrator can list %s "
            "under the connection's reads."
        )
        notes.append(message % name)
    return _described(tool, notes) | {"risk": risk, "action": {"mcp": action.as_data()}}


def _described(
    function: dict[str, Any], notes: list[str], *, keeps_defaults: bool = False
) -> dict[str, Any]:
    name = text_in(function, "name", 200)
    if not (description := text_in(function, "description")):
        notes.append(_("It has no description, so write one."))
    parameters = _parameters(function, notes, keeps_defaults)
    for _path, node in unfilled_defaults(parameters):
        describe_default(node, node.pop("default"))
    return {
        "title": text_in(function, "title", 200) or ("" if LEGAL.fullmatch(name) else name),
        "description": description or name,
        "parameters": parameters,
        "sensitive": sensitive_in(parameters),
    }


def sensitive_in(parameters: Schema) -> list[str]:
    """The fields, at any depth, that are plainly secret."""
    return list(
        dict.fromkeys(
            name
            for _path, node in walk(parameters)
            for name, field in node.get("properties", {}).items()
            if field.get("type") != "boolean"
            if SECRET.fullmatch(name) or field.get("format") == "password"
        )
    )


def _parameters(function: dict[str, Any], notes: list[str], keeps_defaults: bool) -> Schema:
    given: Any = next((function[key] for key in PARAMETERS if function.get(key)), {})
    if not isinstance(given, dict | list):
        raise Unfit(_("Its parameters are neither a schema nor a list."))
    root = _as_schema(given, list_in(function, "required"))
    converter = Converter(root, [root], notes, keeps_defaults=keeps_defaults)
    flat = converter.flat(root)
    if keywords.schema_of(flat.get("type") or "object") not in ({}, {"type": "object"}):
        raise Unfit(_("Parameters must be of type object."))
    choices = [converter.flat(it) for key in COMBINATIONS for it in list_in(flat, key)]
    schema = converter.convert_flat(flat | {"type": "object"})
    # The gate reads only top-level properties, so add those of each alternative there too.
    fields = schema.setdefault("properties", {})
    for choice in choices:
        for name, field in mapping_in(choice, "properties").items():
            wording = text_in(converter.flat(field), "description", 1000)
            fields.setdefault(name, {"description": wording} if wording else {})
    fields |= {name: {} for name in schema.get("required", []) if name not in fields}
    if schema.get("additionalProperties") or "patternProperties" in schema:
        notes.append(_("It also takes parameters that it does not name. Those are refused."))
    for key in ("title", "description", "default", "additionalProperties", "patternProperties"):
        schema.pop(key, None)
    return schema | converter.definitions()


def _as_schema(given: dict[str, Any] | list[Any], required: list[Any]) -> dict[str, Any]:
    """Parameters as a schema. Some sources give only a list of them, or a map by name."""
    if isinstance(given, list):
        if not all(isinstance(it, dict) and text_in(it, "name") for it in given):
            raise Unfit(_("One of its parameters has no name."))
        given = {text_in(it, "name"): it for it in given}
    elif _is_schema(given):
        return {"required": required} | given
    if any(keywords.is_optional(mapping_in(given, it).get("type")) for it in given):
        fields = {name: mapping_in(given, name) for name in given}
        optional = {
            n for n, it in fields.items() if keywords.is_optional(it.get("type")) or "default" in it
        }
        required = [name for name in given if name not in optional]
    return {"properties": given, "required": required}


def _is_schema(given: dict[str, Any]) -> bool:
    if isinstance(given.get("type"), str | list):
        return "properties" in given or keywords.schema_of(given["type"]) != {"type": "string"}
    return not given.keys().isdisjoint({"properties", "$ref", "$schema", *COMBINATIONS})
