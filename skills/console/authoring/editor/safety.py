"""The section that decides who must agree: the risk questions, the undo and the approval."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.forms import Checkboxes
from accounts.models import Group
from skills.catalog.admin.forms import TextBox, put
from skills.catalog.conditions.sentences import window
from skills.catalog.search.indexes import draft_labels
from skills.console.authoring.editor import typed_values
from skills.console.authoring.editor.companions import Companion
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.parts import (
    Data,
    Line,
    Part,
    Pick,
    Places,
    Tick,
    named,
)
from skills.console.authoring.editor.schema_rows import NUMBERS

DECIDERS = {"": _("A reviewer"), "requester": _("The requester confirms")}
AFFECTS = {"": _("Parameters whose names end in id"), "listed": _("Parameters that I choose")}
WAITS = ("expires_after", "remind_after")


def question(label: StrOrPromise) -> Pick:
    answers = {"yes": _("Yes"), "no": _("No")}
    return Pick(label, answers, widget=forms.RadioSelect({"class": "cs-options"}))


class Safety(Part):
    changes = question(_("Does it change anything?"))
    undoable = question(_("Can that be undone?"))
    weighty = question(_("Does it pay, delete, send outside or grant access?"))
    always_ask = Tick(_("Wait for approval all the same"))
    summary = TextBox(
        label=_("Approval summary"), rows=1, help_text=_("The one line that a person reads first.")
    )
    by = Pick(_("Who approves"), DECIDERS)
    reviewers = Pick(_("Reviewer group"))
    quorum = Line(_("Approvers needed"), inputmode="numeric", placeholder="1")
    expires_after = Line(_("Expires after"), _("Such as 30 minutes or 7 days."), placeholder="24h")
    remind_after = Line(_("Remind reviewers after"), placeholder=_("Such as 2 hours"))
    escalate_to = Pick(_("If nobody decides, also ask"))
    escalate_after = Line(_("Ask them after"), placeholder=_("Such as 2 hours"))
    console_only = Tick(_("Decide only in the console"), _("Not in chat, and not with a key."))
    affects = Pick(_("What a call acts on is named by"), AFFECTS)
    objects = Checkboxes(label=_("Parameters that name it"), required=False)
    calls = Line(_("Most calls"), inputmode="numeric")
    per = Line(_("In any"), placeholder=_("Such as 24 hours"))
    may_lower = Checkboxes(label=_("A reviewer may lower"), required=False)
    allowed_groups = Checkboxes(label=_("Only for people in these groups"), required=False)

    paths = {
        **{it: ("approval", it) for it in ("summary", "by", "reviewers", "quorum", *WAITS)},
        "console_only": ("approval", "console_only"),
        "escalate_to": ("approval", "escalate", "to"),
        "escalate_after": ("approval", "escalate", "after"),
        "calls": ("rate_limit", "calls"),
        "per": ("rate_limit", "per"),
        "allowed_groups": ("allowed_groups",),
    }

    def __init__(
        self, posted: QueryDict | None, base: Data, contract: ContractRows, *, only_reads: bool
    ) -> None:
        super().__init__(posted)
        self.contract = contract
        self.load(base)
        self.initial |= _answers(base, only_reads)
        for name in (*WAITS, "escalate_after", "per"):
            self.initial[name] = self.initial[name] and window(self.initial[name])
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
        self.offer("objects", {it.key: it.title for it in contract.parameters})
        self.offer("escalate_to", groups, none=_("Nobody"))
        terms = base.get("approval", {})
        for name in ("may_lower", "objects"):
            self.initial[name] = [contract.key_of(it) for it in terms.get(name, [])]
        self.initial["affects"] = "listed" if "objects" in terms else ""
        self.undo = Companion(
            posted,
            base,
            "undo",
            label=str(_("Skill that undoes it")),
            offered=draft_labels(),
            none=str(_("Choose a skill")),
            wording=contract.result_wording,
        )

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
        self.write_simple(data, places, ("summary", "by", "reviewers", "allowed_groups"))
        self._write_each(data, places, quorum=typed_values.count)
        self._write_each(data, places, **dict.fromkeys(WAITS, typed_values.length_of_time))
        self._write_pair(data, places, escalate_to=str, escalate_after=typed_values.length_of_time)
        self._write_pair(data, places, calls=typed_values.count, per=typed_values.length_of_time)
        data["risk"] = self.level
        places["risk",] = self["changes"]
        places["approval", "may_lower"] = self["may_lower"]
        places["approval", "objects"] = self["objects"]
        places["approval", "console_only"] = self["console_only"]
        if self.changed("console_only"):
            put(data, ("approval", "console_only"), bool(self["console_only"].value()) or None)
        if self.changed("may_lower"):
            put(data, ("approval", "may_lower"), self._ticked("may_lower"))
        if self.changed("affects", "objects"):
            names = self._ticked("objects") if self.text("affects") else None
            put(data, ("approval", "objects"), names)
        self._write_undo(data, places)

    def _ticked(self, name: str) -> list[str]:
        return [row.now for row in self.contract.parameters if row.key in self[name].value()]

    def _write_each(self, data: Data, places: Places, **readers: Callable[[str], Any]) -> None:
        for name, reader in readers.items():
            places[self.paths[name]] = self[name]
            if self.changed(name):
                put(data, self.paths[name], self.read(name, reader) if self.text(name) else None)

    def _write_pair(self, data: Data, places: Places, **readers: Callable[[str], Any]) -> None:
        """Two boxes that make one setting, which goes when both are empty."""
        first, second = readers
        places[at := self.paths[first][:-1]] = self[second]
        self._write_each(data, places, **readers)
        # With nobody to ask, the box for when is out of sight.
        if not self.text(first) and (first == "escalate_to" or not self.text(second)):
            put(data, at, None)

    def _write_undo(self, data: Data, places: Places) -> None:
        if self.level == "medium" and not self.undo.chosen:
            self.undo.add_error("undo", _("Choose the skill, or answer that it cannot be undone."))
        answered_no = "no" in (self.text("changes"), self.text("undoable"))
        if answered_no and self.changed("changes", "undoable"):
            data["undo"] = None
        else:
            self.undo.write(data, places)


def _answers(base: Data, only_reads: bool) -> dict[str, Any]:
    """The answers that lead to the stored level. Only the level itself is kept."""
    risk, undoable = base.get("risk"), "yes" if "undo" in base else "no"
    if not risk:
        return {}
    if risk == "low" or (risk == "high" and only_reads):
        return {"changes": "no", "undoable": undoable, "always_ask": risk == "high"}
    weighty = "no" if risk == "medium" else "yes" if "undo" in base else None
    return {"changes": "yes", "undoable": undoable, "weighty": weighty}
