"""How an HTTP action's request is made up: its query, body, headers and their spelling."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from skills.catalog.definitions.actions import FORM, JSON, MULTIPART, PLACEHOLDER
from skills.console.authoring.editor.brackets import Wording
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.parts import Data, Line, Part, Pick, Places, Row, Rows, look_up
from skills.console.authoring.editor.value_rows import (
    ValueRow,
    add_to,
    value_rows,
    values_in,
)

HTTP = ("action", "http")
MAPPINGS = {"automatic": _("Each under its own name"), "rows": _("Only as listed below")}
PLACES = {"query": _("Query"), "body": _("Body")}
CONTENT_TYPES = {
    JSON: "JSON",
    FORM: _("A web form"),
    MULTIPART: _("A web form with files"),
    "other": _("Another content type"),
}
REPLIES = {"json": "JSON", "text": _("Plain text")}
STYLES = {
    "comma": _("With commas: tag=a,b"),
    "space": _("With spaces: tag=a b"),
    "pipe": _("With bars: tag=a|b"),
    "deep": _("With brackets: page[size]=5"),
    "spread": _("Each field by itself: size=5"),
    "json": _("As JSON text"),
}


class MappingRow(ValueRow):
    place = Pick(_("In the"), PLACES)

    def __init__(
        self, posted: QueryDict | None, table: str, key: str, *, http: Data, wording: Wording
    ) -> None:
        mapped = _mapped(http)
        super().__init__(posted, table, key, stored=[it[1:] for it in mapped], wording=wording)
        usual = "query" if http.get("method", "GET") in ("GET", "HEAD", "DELETE") else "body"
        self.initial["place"] = (self.among(mapped) or (usual,))[0]

    def has_changed(self) -> bool:
        return self.changed("name", "shape", "value")


class StyleRow(Row):
    name = Line(_("Sent as"), spellcheck="false", autocapitalize="off")
    style = Pick(_("Spelling"), STYLES)

    def __init__(self, posted: QueryDict | None, table: str, key: str, *, stored: Data) -> None:
        super().__init__(posted, table, key)
        name, style = self.among(list(stored.items())) or ("", "comma")
        self.initial = {"name": name, "style": style}


class Request(Part):
    allow_separators = Line(
        _("Parameters that may hold slashes"),
        _(
            "Their names, with commas between them. Such a value can reach other addresses, so "
            "any other in the path is refused if it holds / \\ ; ? or #."
        ),
        spellcheck="false",
        autocapitalize="off",
    )
    mapping = Pick(_("Send the other parameters"), MAPPINGS)
    body_from = Pick(_("Parameter that is the whole body"))
    content_type = Pick(_("Send the body as"), CONTENT_TYPES)
    other_type = Line(_("Content type"), placeholder="text/csv", spellcheck="false")
    reply = Pick(_("Read the reply as"), REPLIES)

    def __init__(self, posted: QueryDict | None, base: Data, contract: ContractRows) -> None:
        super().__init__(posted)
        self.contract, http, wording = contract, look_up(base, HTTP) or {}, contract.wording()
        content_type = http.get("content_type", JSON)
        is_named = content_type in CONTENT_TYPES
        self.initial = {
            "allow_separators": ", ".join(http.get("allow_separators", ())),
            "mapping": "rows" if http.keys() & PLACES else "automatic",
            "content_type": content_type if is_named else "other",
            "other_type": "" if is_named else content_type,
            "reply": http.get("reply", "json"),
            "body_from": contract.key_of(http.get("body_from", "")),
        }
        self.offer("body_from", {it.key: it.title for it in contract.parameters}, none=_("None"))
        make = partial(MappingRow, http=http, wording=wording)
        self.rows = Rows(posted, "mapping", len(_mapped(http)), make)
        self.headers = value_rows(posted, "headers", http.get("headers"), wording)
        styles = http.get("styles", {})
        self.styles = Rows(posted, "styles", len(styles), partial(StyleRow, stored=styles))

    @property
    def is_unusual(self) -> bool:
        """Whether any of the rarer settings is in use."""
        usual = (JSON, "json", "", "")
        boxes = map(self.text, ("content_type", "reply", "body_from", "allow_separators"))
        return tuple(boxes) != usual or bool(self.styles.shown)

    def parts(self) -> Iterator[Part]:
        yield self
        yield from (part for row in (*self.rows, *self.headers) for part in row.parts())
        yield from self.styles

    def write(self, data: Data, places: Places) -> None:
        if (http := look_up(data, HTTP)) is None:
            return
        self._write_styles(http, places)
        self._write_mapping(http, places)
        http["headers"] = values_in(self.headers, http.get("headers"))
        places |= {(*HTTP, "headers", row.text("name")): row["name"] for row in self.headers}
        for name in ("allow_separators", "body_from", "content_type", "reply"):
            places[*HTTP, name] = self[name]
        if self.changed("allow_separators"):
            typed = re.findall(r"[^,，、\[\]【】［］]+", self.text("allow_separators"))
            http["allow_separators"] = [self.contract.name_of(it) for it in typed if it.strip()]
        if row := self.contract.parameter(self.text("body_from")):
            http["body_from"] = row.now
        elif not self.text("body_from"):
            http["body_from"] = None
        else:
            self.add_error("body_from", _("This is gone, or does not suit. Choose another."))
        if self.changed("reply"):
            http["reply"] = self.text("reply") or None
        box = "other_type" if self.text("content_type") == "other" else "content_type"
        places[*HTTP, "content_type"] = self[box]
        if self.changed("content_type", "other_type"):
            http["content_type"] = self.text(box).lower() if self.text("content_type") else None

    def _write_mapping(self, http: Data, places: Places) -> None:
        sent: dict[str, Data] = {place: {} for place in PLACES if place in http}
        explicit, stored = self.text("mapping") == "rows", [it[1:] for it in _mapped(http)]
        for row in self.rows if explicit else ():
            place = "body" if row.text("place") == "body" else "query"
            name, value = row.entry(stored)
            add_to(sent.setdefault(place, {}), row, name, value)
            places.setdefault((*HTTP, place), row["place"])
            places[*HTTP, place, name] = row["shape" if row.text("shape") else "value"]
        for place in PLACES:
            # An empty body that a file asks for stays. One that this edit emptied goes.
            kept = explicit and (sent.get(place) or http.get(place) == {})
            http[place] = sent[place] if kept else None
        if explicit and all(http[place] is None for place in PLACES):
            http["query"] = {}

    def _write_styles(self, http: Data, places: Places) -> None:
        """A style goes by the name that is sent, which may be a parameter's own."""
        listed = {name for _place, name, _value in _mapped(http)} | {*http.get("headers", ())}
        in_path = PLACEHOLDER.findall(http.get("path") or "")
        http["styles"] = styles = dict[str, Any]()
        for row in self.styles:
            name = row.text("name")
            own = self.contract.name_of(name, is_stored=not row.changed("name"))
            is_own = own in in_path or (self.text("mapping") != "rows" and name not in listed)
            add_to(styles, row, own if is_own else name, row.text("style"))
            places[*HTTP, "styles", own if is_own else name] = row["name"]


def _mapped(http: Data) -> list[tuple[str, str, Any]]:
    return [(at, name, value) for at in PLACES for name, value in (http.get(at) or {}).items()]
