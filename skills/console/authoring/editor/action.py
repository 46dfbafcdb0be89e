"""The section that says what a skill does: a request, a prompt, instructions or a plug-in."""

import re
from typing import get_args

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from skills import expressions
from skills.catalog import plugins
from skills.catalog.admin.forms import TextBox, put
from skills.catalog.definitions.actions import IN_NEXT_PAGE, LINK, NEXT_PAGE
from skills.catalog.definitions.skill import HttpAction
from skills.catalog.models import Connection, LanguageModel
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.names import code_of
from skills.console.authoring.editor.parts import (
    Data,
    Line,
    Part,
    Pick,
    Places,
    look_up,
    named,
)
from skills.console.authoring.editor.reply_tests import FIELD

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
PAGE_SOURCES = {
    "": _("There is only one page"),
    "count": _("Page numbers, until a list in the reply is empty"),
    "value": _("A cursor or a number, worked out from the reply"),
    "address": _("A next address in the reply"),
    LINK: _("The Link header"),
}


class Action(Part):
    kind = Pick(_("Action"), KINDS, widget=forms.RadioSelect({"class": "cs-options"}))
    connection = Pick(_("Connection"), help_text=_("An administrator sets these up."))
    method = Pick(_("Method"), METHODS)
    path = Line(
        _("Path"), _("Such as /orders/[Order number]"), spellcheck="false", autocapitalize="off"
    )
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
        _("An optional parameter above: text for a cursor, or a whole number."),
        spellcheck="false",
        autocapitalize="off",
    )
    page_list = Line(_("List in the reply"), placeholder="items", spellcheck="false")
    page_expression = TextBox(
        label=_("Where the reply has it"),
        rows=1,
        code=True,
        example="next",
        help_text=_(
            "A field of the reply, such as next or paging.cursor, or else a CEL expression. "
            "It is null or empty on the last page."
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
        self.contract = contract
        self.load(base)
        http = look_up(base, ("action", "http")) or {}
        self.initial["kind"] = next(iter(base.get("action", KINDS)))
        self.initial["method"] = http.get("method", "GET")
        self.initial["model"] = self.initial["model"] or "default"
        paging = (
            look_up(base, ("action", self.initial["kind"], NEXT_PAGE))
            if self.initial["kind"] in ("http", "mcp")
            else None
        )
        self._load_paging(paging or {})
        contract.word_path(self, "path")
        self.use_brackets("template", contract.wording())
        self._offer_what_is_set_up()

    def _load_paging(self, paging: Data) -> None:
        source = next((it for it in ("value", "address") if it in paging), "")
        code, parameter = paging.get(source, ""), paging.get("parameter", "")
        self.initial |= {"page_source": source, "page_parameter": parameter}
        if paging.get("address") == LINK:
            self.initial["page_source"] = LINK
        elif source == "value" and (items := _counted_list(code, parameter)):
            self.initial |= {"page_source": "count", "page_list": items}
        else:
            field = code.removeprefix("result.")
            self.initial["page_expression"] = field if _code_for(field) == code else code

    def _write_paging(self, data: Data, at: tuple[str, ...], places: Places) -> None:
        """What was not retyped stays as it is in `data`, where it has followed any rename."""
        source, stored = self.text("page_source"), look_up(data, at) or {}
        box = "page_list" if source == "count" else "page_expression"
        places[at] = self["page_source"]
        places[(*at, "parameter")] = self["page_parameter"]
        places[(*at, "value")] = places[(*at, "address")] = self[box]
        if stored and not self.changed("page_source", "page_parameter", box):
            return
        is_stored = not self.changed("page_parameter")
        parameter = self.contract.name_of(self.text("page_parameter"), is_stored=is_stored)
        names = {row.title: row.now for row in self.contract.returned}
        names |= {row.was: row.now for row in self.contract.returned if row.was}
        code = _code_for(names.get(self.text(box), self.text(box)))
        if source not in ("", LINK) and not code:
            self.add_error(box, _("This is required."))
        if source == "count":
            self._check_first_page(parameter)
            source, code = "value", _counting(code, parameter)
        elif stored and code and not self.changed(box):
            code = stored.get("value") or stored["address"]
        found = {"address": LINK} if source == LINK else {source: code or "null"}
        put(data, at, {"parameter": parameter} | found if source else None)

    def _check_first_page(self, parameter: str) -> None:
        row = next((it for it in self.contract.parameters if it.now == parameter), None)
        if row and not (row.kind == "integer" and "default" in row.schema):
            message = _("To count pages, make it a whole number whose default is the first page.")
            self.add_error("page_parameter", message)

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


def _code_for(typed: str) -> str:
    """A bare field is one of the reply's."""
    is_field = re.fullmatch(FIELD, typed) and typed.partition(".")[0] not in (*IN_NEXT_PAGE, "null")
    return f"result.{typed}" if is_field else typed


def _counting(items: str, parameter: str) -> str:
    return f"size({items}) > 0 ? {code_of(('args', parameter))} + 1 : null"


def _counted_list(code: str, parameter: str) -> str:
    """The list that `_counting` was given, or "" if the code is any other."""
    tree = expressions.tree_of(code)
    first = next(expressions.references_in(tree), None)
    is_same = first and expressions.tree_of(_counting(str(first), parameter)) == tree
    field = str(first).removeprefix("result.")
    return field if is_same and _code_for(field) == str(first) else ""
