"""Rules as rows. The common ones are written as CEL, and recognised again in it."""

import re
from functools import partial

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from countersign import jsontext
from skills import expressions
from skills.catalog.admin.forms import TextBox, put
from skills.catalog.definitions.problems import Path
from skills.catalog.definitions.skill import fields_of
from skills.catalog.models import ValueList
from skills.console.authoring.editor import notation
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.notation import NAME
from skills.console.authoring.editor.parts import Data, Line, Pick, Places, Row, Rows, named
from skills.console.authoring.editor.schema_rows import NUMBERS, FieldRow, type_of
from skills.expressions import Node

KINDS = {
    "at_most": _("Is at most"),
    "not_future": _("Is not in the future"),
    "on_list": _("Is on a list"),
    "over": _("Needs more approvers when over"),
    "cel": _("A condition must hold (CEL)"),
    "cel_tier": _("More approvers on a condition (CEL)"),
}
TIERS = ("over", "cel_tier")
SUITED_TYPES = {"at_most": NUMBERS, "over": NUMBERS, "not_future": ("date",)}

SHAPES = ("at_most", "not_future", "on_list", "over")


class RuleRow(Row):
    parameter = Pick(_("Parameter"))
    kind = Pick(_("Rule"), KINDS)
    limit = Line(_("Limit"), inputmode="decimal")
    list = Pick(_("List"))
    condition = TextBox(
        label=_("Condition"), rows=1, code=True, example="args.amount <= 2000 || args.urgent"
    )
    quorum = Line(_("Approvers"), inputmode="numeric")
    message = Line(_("Message if it is broken"))

    def __init__(
        self,
        posted: QueryDict | None,
        table: str,
        key: str,
        *,
        base: Data,
        contract: ContractRows,
        lists: dict[str, str],
    ) -> None:
        super().__init__(posted, table, key)
        self.contract = contract
        self.initial = {"kind": "at_most", "quorum": "2"}
        if stored := self.among(_stored(base)):
            self._load(stored, base)
        contract.word(self, "message")
        usable = {it.key: it.title for it in contract.parameters if re.fullmatch(NAME, it.now)}
        self.fields["parameter"] = Pick(_("Parameter"), {"": _("Choose one"), **usable})
        self.offer("list", lists, none=_("Choose a list"))
        self.fields["message"].widget.attrs["placeholder"] = self._usual_message_now()

    def _load(self, stored: Data, base: Data) -> None:
        is_tier = "when" in stored
        condition = stored["when" if is_tier else "require"]
        self.initial["kind"] = "cel_tier" if is_tier else "cel"
        self.initial |= {"condition": condition, "message": stored.get("message")}
        self.initial["quorum"] = str(stored.get("quorum", 2))
        parameters = fields_of(base.get("parameters"))
        if not (shape := _shape_of(condition)):
            return
        kind, name, limit, values_list = shape
        fits = is_tier == (kind in TIERS) and name in parameters and re.fullmatch(NAME, name)
        if fits and _suits(kind, type_of(parameters[name])):
            self.initial |= {"kind": kind, "limit": limit, "list": values_list}
            self.initial["parameter"] = self.contract.key_of(name)
            label = parameters[name].get("title") or name
            # Left empty, the usual message follows a later change of the limit.
            if stored.get("message") == _usual_message(kind, label, limit, values_list):
                self.initial["message"] = ""

    def _usual_message_now(self) -> str:
        parameter, kind = self.contract.parameter(self.text("parameter")), self.text("kind")
        if kind == "cel":
            return str(_("A business rule does not allow this."))
        if not parameter:
            return ""
        return _usual_message(kind, parameter.title, self.text("limit"), self.text("list"))

    def entry(self, stored: Data | None) -> Data:
        if stored and not self.has_changed():
            return stored
        condition = stored and (stored.get("when") or stored.get("require"))
        if not stored or self.changed("kind", "parameter", "limit", "list", "condition"):
            condition = self._condition()
        if self.text("kind") not in TIERS:
            message = self.stored_text("message") or self._usual_message_now()
            return {"require": condition, "message": message}
        with self.reporting_at("quorum"):
            return {"when": condition, "quorum": notation.whole_number(self.text("quorum"))}
        return {}

    def _condition(self) -> str:
        kind = self.text("kind")
        if kind not in SHAPES:
            return self.text("condition")
        with self.reporting_at("parameter"):
            argument = f"args.{self._parameter(kind).now}"
            # An argument that was left out breaks no rule and raises no quorum.
            guard = f"has({argument}) &&" if kind == "over" else f"!has({argument}) ||"
            return f"{guard} {argument} {self._comparison(kind)}"
        return ""

    def _parameter(self, kind: str) -> FieldRow:
        parameter = self.contract.parameter(self.text("parameter"))
        if not parameter:
            raise forms.ValidationError(_("Choose a parameter."))
        if not _suits(kind, parameter.kind):
            needs = _("a date") if kind == "not_future" else _("a number")
            raise forms.ValidationError(_("This rule needs %s. Change the type first.") % needs)
        return parameter

    def _comparison(self, kind: str) -> str:
        if kind == "not_future":
            return "<= today"
        if kind == "on_list":
            if not self.text("list"):
                self.add_error("list", _("Choose a list. An administrator sets these up."))
            return f"in lists['{self.text('list')}']"
        with self.reporting_at("limit"):
            limit = jsontext.dumps(notation.number(self.text("limit")))
            return f"> {limit}" if kind == "over" else f"<= {limit}"
        return ""

    def places(self, at: Path) -> Places:
        condition = self["parameter" if self.text("kind") in SHAPES else "condition"]
        return {at: condition, (*at, "message"): self["message"], (*at, "quorum"): self["quorum"]}


def rule_rows(posted: QueryDict | None, base: Data, contract: ContractRows) -> Rows[RuleRow]:
    lists = named(ValueList.objects.values_list("name", flat=True))
    make = partial(RuleRow, base=base, contract=contract, lists=lists)
    return Rows(posted, "rules", len(_stored(base)), make)


def write_rules(rows: Rows[RuleRow], data: Data, places: Places) -> None:
    stored = _stored(data)
    for at, is_tier in ((("rules",), False), (("approval", "tiers"), True)):
        chosen = [row for row in rows if (row.text("kind") in TIERS) == is_tier]
        put(data, at, [row.entry(row.among(stored)) for row in chosen])
        for index, row in enumerate(chosen):
            places |= row.places((*at, index))


def _stored(data: Data) -> list[Data]:
    return [*data.get("rules", []), *data.get("approval", {}).get("tiers", [])]


def _shape_of(condition: str) -> tuple[str, str, str, str] | None:
    """The kind, parameter, limit and list of a condition that a row can show."""
    match tree := expressions.tree_of(condition):
        case Node("||", _, (Node("!", _, (Node("has", _, (tested,)),)), test)) if test.kind != ">":
            pass
        case Node("&&", _, (Node("has", _, (tested,)), Node(">") as test)):
            pass
        case Node(_, _, (tested, _)):
            test = tree
        case _:
            return None
    if len(test.parts) != 2 or test.parts[0] != tested:
        return None
    argument, other = map(expressions.path_of, test.parts)
    match argument, test.kind, other, expressions.constant_of(test.parts[1]):
        case ("args", str(name)), "<=", ("today",), _:
            return "not_future", name, "", ""
        case ("args", str(name)), "in", ("lists", str(values_list)), _:
            return "on_list", name, "", values_list
        case ("args", str(name)), "<=" | ">", _, limit if jsontext.is_number(limit):
            return "over" if test.kind == ">" else "at_most", name, jsontext.dumps(limit), ""
    return None


def _suits(kind: str, parameter_type: str) -> bool:
    return kind not in SUITED_TYPES or parameter_type in SUITED_TYPES[kind]


def _usual_message(kind: str, label: str, limit: str, values_list: str) -> str:
    messages = {
        "at_most": _("%(label)s must be at most %(limit)s."),
        "not_future": _("%(label)s must not be in the future."),
        "on_list": _("%(label)s must be on the list %(list)s."),
    }
    message = messages.get(kind, "") % {"label": label, "limit": limit, "list": values_list}
    return message.replace("${", "$ {")  # a label is text, never an expression
