"""One operation's request, put together a part at a time."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from skills.catalog.contracts import Schema
from skills.imports import naming
from skills.imports.items import Unfit, list_in
from skills.imports.pointers import resolved
from skills.imports.schemas import Converter

# What every model provider takes as the name of a parameter.
PARAMETER = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,63}")
CEL_WORDS = {"in", "true", "false", "null"}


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
        plain = sent_as if PARAMETER.fullmatch(sent_as) else naming.plain_name(sent_as)
        names = (plain, f"{place}_{plain}", naming.marked(f"{place}_{plain}", sent_as))
        name = next((it for it in names if PARAMETER.fullmatch(it) and it not in self._fields), "")
        if not name:
            raise Unfit(_("It declares %s twice.") % sent_as)
        self._fields[name] = schema if name == sent_as else {"title": sent_as[:200]} | schema
        self._required += [name] if required else []
        return name

    def spell(self, name: str, style: str | None) -> None:
        if style and self._styles.setdefault(name, style) != style:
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
            "styles": self._styles,
        }
        given = {key: it for key, it in optional.items() if it}
        where = {"connection": connection, "method": self.operation.method, "path": self.path}
        return where | query | given | self.options


def value_of(name: str) -> str:
    is_plain = name.isidentifier() and name not in CEL_WORDS
    return f"${{args.{name}}}" if is_plain else f"${{args['{name}']}}"
