"""The section that says what a skill does: a request, a prompt, instructions or a plug-in."""

import re
from functools import partial
from typing import Any, get_args

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from countersign import jsontext
from skills.catalog import plugins
from skills.catalog.admin.forms import TextBox, guess, put
from skills.catalog.definitions.actions import LINK, NEXT_PAGE
from skills.catalog.definitions.skill import HttpAction
from skills.catalog.models import Connection, LanguageModel
from skills.console.authoring.editor import notation
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.parts import (
    Data,
    Line,
    Part,
    Pick,
    Places,
    Row,
    Rows,
    look_up,
    named,
)

KINDS = {
    "http": _("Call a system"),
    "prompt": _("Ask a model"),
    "instructions": _("Give instructions"),
    "python": _("Run a plug-in"),
    "mcp": _("Call an MCP tool"),
    "workflow": _("Run several steps"),
    "caller": _("Let the agent do it itself"),
}
METHODS = named(get_args(HttpAction.model_fields["method"].annotation)) | {
    "GET": _("GET (read)"),
    "POST": _("POST (create, send)"),
    "PUT": _("PUT (replace)"),
    "PATCH": _("PATCH (change)"),
    "DELETE": _("DELETE (remove)"),
}
MAPPINGS = {"automatic": _("Each under its own name"), "rows": _("Only as listed below")}
PLACES = {"query": _("Query"), "body": _("Body")}
PAGE_SOURCES = {
    "": _("There is only one page"),
    "value": _("A cursor or a number, worked out from the reply"),
    "address": _("A next address in the reply"),
    LINK: _("The Link header"),
}
SEPARATORS_AT = ("action", "http", "allow_separators")


class MappingRow(Row):
    place = Pick(_("In the"), PLACES)
    name = Line(_("Send as"), spellcheck="false", autocapitalize="off")
    value = Line(_("Value"))

    def __init__(
        self, posted: QueryDict | None, table: str, key: str, *, base: Data, contract: ContractRows
    ) -> None:
        super().__init__(posted, table, key)
        place, name, value = self.among(_mapped(base)) or ("query", "", "")
        shown = notation.spell_for_guessing(value) if name else ""
        self.initial = {"place": place, "name": name, "value": shown}
        contract.word(self, "value")
        if not isinstance(value, str | jsontext.Number):
            self.leave_to_yaml("value")

    def entry(self, stored: list[tuple[str, str, Any]]) -> tuple[str, str, Any]:
        _place, name, value = self.among(stored) or ("", "", "")
        if self.changed("name"):
            name = self.text("name")
        if self.changed("value"):
            value = guess(self.stored_text("value"))
        return "body" if self.text("place") == "body" else "query", name, value


class Action(Part):
    kind = Pick(_("Action"), KINDS, widget=forms.RadioSelect({"class": "cs-options"}))
    connection = Pick(_("Connection"), help_text=_("An administrator sets these up."))
    method = Pick(_("Method"), METHODS)
    path = Line(
        _("Path"), _("Such as /orders/[order_id]"), spellcheck="false", autocapitalize="off"
    )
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
    model = Pick(_("Model"))
    template = TextBox(label=_("Prompt"), rows=4)
    post = TextBox(
        label=_("Post-processing"),
        rows=1,
        code=True,
        help_text=_("Optional. A CEL expression over args and result that reshapes the answer."),
    )
    instructions = TextBox(
        label=_("Instructions"), rows=6, help_text=_("The agent receives this text as the result.")
    )
    python = Pick(_("Plug-in"), help_text=_("An engineer installs these."))
    server = Pick(_("MCP server"), help_text=_("An administrator sets it up as a connection."))
    tool = Line(_("Tool"), _("Its name on the server"), spellcheck="false", autocapitalize="off")
    page_source = Pick(_("The next page comes from"), PAGE_SOURCES)
    page_parameter = Line(
        _("Parameter that asks for a page"),
        _("The name of an optional parameter above: text for a cursor, or a whole number."),
        spellcheck="false",
        autocapitalize="off",
    )
    page_expression = TextBox(
        label=_("Where the reply has it"),
        rows=1,
        code=True,
        example="result.next",
        help_text=_(
            "A CEL expression that is null or empty on the last page. To count pages: "
            "size(result.items) > 0 ? args.page + 1 : null"
        ),
    )
    report_within = Line(
        _("The agent reports within"),
        _("Such as 90s or 2h. After that, the outcome is unknown. Left empty, it is 10m."),
    )

    paths = {
        **{name: ("action", "http", name) for name in ("connection", "method", "path")},
        **{name: ("action", "prompt", name) for name in ("model", "template", "post")},
        **{name: ("action", name) for name in ("instructions", "python")},
        "server": ("action", "mcp", "connection"),
        "tool": ("action", "mcp", "tool"),
        "report_within": ("action", "caller", "report_within"),
    }

    def __init__(self, posted: QueryDict | None, base: Data, contract: ContractRows) -> None:
        super().__init__(posted)
        self.load(base)
        http = look_up(base, ("action", "http")) or {}
        self.initial["kind"] = next(iter(base.get("action", KINDS)))
        self.initial["mapping"] = "rows" if http.keys() & PLACES else "automatic"
        self.initial["method"] = http.get("method", "GET")
        self.initial["allow_separators"] = ", ".join(http.get("allow_separators", ()))
        self.initial["model"] = self.initial["model"] or "default"
        paging = (
            look_up(base, ("action", self.initial["kind"], NEXT_PAGE))
            if self.initial["kind"] in ("http", "mcp")
            else None
        )
        self._load_paging(paging or {})
        contract.word_path(self, "path")
        contract.word(self, "template")
        self._offer_what_is_set_up()
        make = partial(MappingRow, base=base, contract=contract)
        self.rows = Rows(posted, "mapping", len(_mapped(base)), make)

    def _load_paging(self, paging: Data) -> None:
        source = next((it for it in ("value", "address") if it in paging), "")
        is_link = paging.get("address") == LINK
        self.initial["page_source"] = LINK if is_link else source
        self.initial["page_parameter"] = paging.get("parameter", "")
        self.initial["page_expression"] = "" if is_link else paging.get(source, "")

    def _write_paging(self, data: Data, at: tuple[str, ...], places: Places) -> None:
        """What was not retyped stays as it is in `data`, where it has followed any rename."""
        source, stored = self.text("page_source"), look_up(data, at) or {}
        places[at] = self["page_source"]
        places[(*at, "parameter")] = self["page_parameter"]
        places[(*at, "value")] = places[(*at, "address")] = self["page_expression"]
        parameter, expression = self.text("page_parameter"), self.text("page_expression")
        if stored and not self.changed("page_parameter"):
            parameter = stored["parameter"]
        if stored and expression and not self.changed("page_expression"):
            expression = stored.get("value") or stored["address"]
        if source in ("value", "address") and not expression:
            self.add_error("page_expression", _("This is required."))
        found = {"address": LINK} if source == LINK else {source: expression or "null"}
        put(data, at, {"parameter": parameter} | found if source else None)

    def _offer_what_is_set_up(self) -> None:
        connections = named(Connection.objects.values_list("name", flat=True))
        none = None if len(connections) == 1 else _("Choose a connection")
        self.offer("connection", connections, none=none)
        self.offer("server", connections, none=none)
        self.offer("model", named(LanguageModel.objects.values_list("name", flat=True)))
        installed = {name: f"{name}: {it.description}" for name, it in plugins.registered().items()}
        none = _("Choose a plug-in") if installed else _("None is installed")
        self.offer("python", installed, none=none)

    def write(self, data: Data, places: Places) -> None:
        kind = self.text("kind")
        data["action"] = {kind: look_up(data, ("action", kind))}
        if kind in ("workflow", "caller"):
            data["action"][kind] = data["action"][kind] or {}
        places["action",] = self["kind"]
        for name, path in self.paths.items():
            if path[1] == kind:
                places[path] = self[name]
                if self.changed(name) or look_up(data, path) is None:
                    put(data, path, self.stored_text(name) or None)
        if kind in ("instructions", "python") and not data["action"][kind]:
            self.add_error(kind, _("This is required."))
        if kind in ("http", "mcp"):
            self._write_paging(data, ("action", kind, NEXT_PAGE), places)
        if kind == "http":
            self._write_mapping(data["action"]["http"], _mapped(data), places)
            places[SEPARATORS_AT] = self["allow_separators"]
            if self.changed("allow_separators"):
                names = re.findall(r"[^\s,，、\[\]]+", self.text("allow_separators"))
                put(data, SEPARATORS_AT, names or None)

    def _write_mapping(
        self, http: Data, stored: list[tuple[str, str, Any]], places: Places
    ) -> None:
        sent: dict[str, Data] = {place: {} for place in PLACES if place in http}
        explicit = self.text("mapping") == "rows"
        for row in self.rows if explicit else ():
            place, name, value = row.entry(stored)
            if not name:
                row.add_error("name", _("This is required."))
            elif name in sent.get(place, ()):
                row.add_error("name", _("Another row has this name."))
            sent.setdefault(place, {})[name] = value
            places.setdefault(("action", "http", place), row["value"])
            places["action", "http", place, name] = row["value"]
        for place in PLACES:
            # An empty body that a file asks for stays. One that this edit emptied goes.
            kept = explicit and (sent.get(place) or http.get(place) == {})
            http[place] = sent[place] if kept else None
        if explicit and all(http[place] is None for place in PLACES):
            http["query"] = {}


def _mapped(data: Data) -> list[tuple[str, str, Any]]:
    http = look_up(data, ("action", "http")) or {}
    return [(at, name, value) for at in PLACES for name, value in (http.get(at) or {}).items()]
