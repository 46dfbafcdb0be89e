"""The section that decides who must agree: the risk questions, the undo and the approval."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.forms import Checkboxes
from accounts.models import Group
from countersign import typed_numbers
from skills.catalog.admin.forms import TextBox, put
from skills.catalog.models import Skill
from skills.catalog.search.indexes import draft_labels
from skills.console.authoring.editor import notation
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.parts import (
    Data,
    Line,
    LongSelect,
    Part,
    Pick,
    Places,
    Tick,
    named,
)
from skills.console.authoring.editor.schema_rows import NUMBERS

DECIDERS = {"": _("A reviewer"), "requester": _("The requester confirms")}


def question(label: StrOrPromise) -> Pick:
    answers = {"yes": _("Yes"), "no": _("No")}
    return Pick(label, answers, widget=forms.RadioSelect({"class": "cs-options"}))


class Safety(Part):
    changes = question(_("Does it change anything?"))
    undoable = question(_("Can that be undone?"))
    weighty = question(_("Does it pay, delete, send outside or grant access?"))
    always_ask = Tick(_("Wait for approval all the same"))
    undo = Pick(_("Skill that undoes it"), widget=LongSelect)
    summary = TextBox(
        label=_("Approval summary"), rows=1, help_text=_("The one line that a person reads first.")
    )
    by = Pick(_("Who approves"), DECIDERS)
    reviewers = Pick(_("Reviewer group"))
    quorum = Line(_("Approvers needed"), inputmode="numeric", placeholder="1")
    expires_after = Line(_("Expires after"), _("Such as 30m, 24h or 7d."), placeholder="24h")
    may_lower = Checkboxes(label=_("A reviewer may lower"), required=False)
    allowed_groups = Checkboxes(label=_("Only for people in these groups"), required=False)

    paths = {
        **{
            it: ("approval", it) for it in ("summary", "by", "reviewers", "quorum", "expires_after")
        },
        "allowed_groups": ("allowed_groups",),
    }

    def __init__(
        self, posted: QueryDict | None, base: Data, contract: ContractRows, *, only_reads: bool
    ) -> None:
        super().__init__(posted)
        self.contract = contract
        self.load(base)
        self.initial |= _answers(base, only_reads)
        groups = named(Group.objects.values_list("name", flat=True))
        self.offer(
            "reviewers",
            groups,
            none=_("Any reviewer in its team") if base.get("team") else _("Any reviewer"),
        )
        self.offer("allowed_groups", groups)
        self.offer(
            "may_lower", {it.key: it.title for it in contract.parameters if it.kind in NUMBERS}
        )
        lowered = base.get("approval", {}).get("may_lower", [])
        self.initial["may_lower"] = [contract.key_of(name) for name in lowered]
        self._load_undo(base.get("undo", {}))

    def _load_undo(self, stored: Data) -> None:
        self.initial["undo"] = stored.get("skill")
        labels, chosen = draft_labels(), self.text("undo")
        self.offer("undo", labels, none=_("Choose a skill"))
        other = Skill.objects.filter(name=chosen).first() if chosen in labels else None
        inputs = other.in_force.inputs if other else {}
        given = stored.get("with", {}) if self.text("undo") == stored.get("skill") else {}
        self.undo_inputs: Data = inputs | {name: {} for name in given if name not in inputs}
        for name, schema in self.undo_inputs.items():
            field = self._undo_field(name)
            self.fields[field] = Line(schema.get("title") or name)
            self.initial[field] = notation.spell(given.get(name, ""))
            self.contract.word(self, field, with_result=True)
            if not notation.fits_a_box(given.get(name, "")):
                self.leave_to_yaml(field)

    def _undo_field(self, name: str) -> str:
        return f"undo-{self.text('undo')}-{name}"

    @property
    def undo_fields(self) -> list[forms.BoundField]:
        return [self[self._undo_field(name)] for name in self.undo_inputs]

    @property
    def has_mistakes(self) -> bool:
        return any(field.errors for field in self)

    @property
    def level(self) -> str | None:
        """The risk level that the answers give. A missing answer counts as the riskier one."""
        if not self.text("changes"):
            return None
        if self.text("changes") == "no":
            return "high" if self["always_ask"].value() else "low"
        return (
            "medium" if (self.text("undoable"), self.text("weighty")) == ("yes", "no") else "high"
        )

    def write(self, data: Data, places: Places) -> None:
        self.write_simple(data, places, self.paths)
        if self.changed("quorum") and self.text("quorum"):
            with self.reporting_at("quorum"):
                put(data, self.paths["quorum"], typed_numbers.whole_number(self.text("quorum")))
        data["risk"] = self.level
        places["risk",] = self["changes"]
        if self.level == "medium" and not self.text("undo"):
            self.add_error("undo", _("Choose the skill, or answer that it cannot be undone."))
        places["approval", "may_lower"] = self["may_lower"]
        if self.changed("may_lower"):
            ticked = self["may_lower"].value()
            names = [row.now for row in self.contract.parameters if row.key in ticked]
            put(data, ("approval", "may_lower"), names)
        self._write_undo(data, places)

    def _write_undo(self, data: Data, places: Places) -> None:
        answered_no = "no" in (self.text("changes"), self.text("undoable"))
        if not self.text("undo") or (answered_no and self.changed("changes", "undoable")):
            data["undo"] = None
            return
        arguments = {} if self.changed("undo") else data["undo"].get("with", {})
        data["undo"] = {"skill": self.text("undo"), "with": arguments}
        places["undo",] = self["undo"]
        for name, schema in self.undo_inputs.items():
            field = self._undo_field(name)
            places["undo", "with", name] = self[field]
            if self.changed(field) and not self.text(field):
                arguments.pop(name, None)
            elif self.changed(field):
                with self.reporting_at(field):
                    text = self.stored_text(field)
                    arguments[name] = text if "${" in text else notation.read(text, schema)


def _answers(base: Data, only_reads: bool) -> dict[str, Any]:
    """The answers that lead to the stored level. Only the level itself is kept."""
    risk, undoable = base.get("risk"), "yes" if "undo" in base else "no"
    if not risk:
        return {}
    if risk == "low" or (risk == "high" and only_reads):
        return {"changes": "no", "undoable": undoable, "always_ask": risk == "high"}
    weighty = "no" if risk == "medium" else "yes" if "undo" in base else None
    return {"changes": "yes", "undoable": undoable, "weighty": weighty}
