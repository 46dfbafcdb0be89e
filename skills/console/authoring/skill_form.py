"""The editor of a skill's draft."""

from typing import Any, get_args

from django import forms
from django.utils.translation import gettext_lazy as _

from audit.actors import Actor
from skills.catalog.admin.fields import TextBox, YamlBox
from skills.catalog.admin.forms import DefinitionForm, put, take
from skills.catalog.definitions.parsing import parse
from skills.catalog.definitions.problems import Problem
from skills.catalog.definitions.skill import HttpAction, SkillDefinition
from skills.catalog.drafting import save_draft
from skills.catalog.models import Connection, Skill

RISKS = {
    "": _("Choose a level"),
    "low": _("Low: only reads, and runs at once"),
    "medium": _("Medium: runs at once, and can be undone"),
    "high": _("High: waits for approval"),
}
METHODS = get_args(HttpAction.model_fields["method"].annotation)

PARAMETERS = """\
type: object
properties:
  order_id: {type: string, title: Order}
  amount: {type: number, exclusiveMinimum: 0, maximum: 5000}
  reason: {type: string, enum: [damaged, late, other], default: other}
required: [order_id, amount]"""
RETURNS = """\
type: object
properties:
  state: {type: string}
required: [state]"""
OTHER = """\
rules:
  - require: args.reason != 'other' || args.amount <= 2000
    message: Above 2000 a reason is needed.
approval:
  tiers: [{when: args.amount > 500, quorum: 2}]
  may_lower: [amount]
rate_limit: {calls: 100, per: 1h}
errors: {already_refunded: The order was refunded before.}
samples:
  - user_input: Order A-1001 arrived broken. Refund 129.50.
    params: {order_id: A-1001, amount: 129.5, reason: damaged}"""


class SkillForm(DefinitionForm[Skill]):
    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=0)  # where the edit began
    replace = forms.IntegerField(required=False, min_value=1)  # a later save, knowingly replaced
    title = forms.CharField(label=_("Title"), required=False, help_text=_("What people call it."))
    domain = forms.CharField(
        label=_("Domain"), required=False, help_text=_("The area it belongs to, such as refunds.")
    )
    description = TextBox(
        label=_("Description"), required=True, help_text=_("What it does, and what it does not.")
    )
    use_when = TextBox(label=_("Use when"))
    avoid_when = TextBox(label=_("Do not use when"))
    parameters = YamlBox(
        label=_("Parameters"),
        example=PARAMETERS,
        help_text=_("What the agent must supply, as JSON Schema in YAML."),
    )
    connection = forms.ChoiceField(
        label=_("Connection"), help_text=_("An administrator sets these up.")
    )
    method = forms.ChoiceField(label=_("Method"), choices=[(it, it) for it in METHODS])
    path = forms.CharField(
        label=_("Path"),
        help_text=_("Such as /orders/{order_id}. Other parameters go in the query or the body."),
    )
    returns = YamlBox(
        label=_("Returns"),
        example=RETURNS,
        help_text=_("What a good reply looks like. Leave empty to accept any."),
    )
    success_when = TextBox(
        label=_("Success when"),
        rows=1,
        code=True,
        help_text=_("A condition on the reply, such as result.state == 'paid'."),
    )
    usage_notes = TextBox(
        label=_("Usage notes"),
        help_text=_("Given to the agent with the result, such as: It is now ${result.state}."),
    )
    risk = forms.ChoiceField(label=_("Risk"), choices=RISKS)
    summary = TextBox(
        label=_("Approval summary"),
        rows=1,
        help_text=_("What a reviewer reads first, such as: Refund order ${args.order_id}"),
    )
    reviewers = forms.ChoiceField(label=_("Reviewer group"), required=False)
    other = YamlBox(
        label=_("Other settings"),
        example=OTHER,
        help_text=_("Any other key of a skill: rules, sensitive, undo, samples and so on."),
    )

    apart = ("revision", "replace", "other")
    nested = {
        "connection": ("action", "http", "connection"),
        "method": ("action", "http", "method"),
        "path": ("action", "http", "path"),
        "success_when": ("action", "http", "success_when"),
        "summary": ("approval", "summary"),
        "reviewers": ("approval", "reviewers"),
    }
    sections = {
        _("What it is for"): ["name", "title", "domain", "description", "use_when", "avoid_when"],
        _("The request"): ["connection", "method", "path", "parameters"],
        _("The result"): ["returns", "success_when", "usage_notes"],
        _("Who must agree"): ["risk", "summary", "reviewers"],
        _("Advanced"): ["other"],
    }

    def prepare(self) -> None:
        super().prepare()
        other = self.stored
        for path in self.paths.values():
            take(other, path)
        self.initial.update(other=other, revision=self.row.revision if self.row else 0)
        connections = Connection.objects.values_list("name", flat=True)
        self.offer_names("connection", connections, none=_("Choose a connection"))
        self.offer_groups("reviewers", none=_("Any reviewer"))

    def clean_other(self) -> dict[str, Any]:
        other: dict[str, Any] = self.cleaned_data["other"] or {}
        for name, path in self.paths.items():
            if take(other, path) is not None:
                words = {"key": ".".join(path), "label": self.fields[name].label}
                raise forms.ValidationError(_("Set %(key)s in the field “%(label)s”.") % words)
        return other

    def definition_data(self) -> dict[str, Any]:
        fielded, data = super().definition_data(), self.cleaned_data["other"]
        for path in self.paths.values():
            put(data, path, take(fielded, path))
        return dict(data)

    def place(self, problem: Problem) -> tuple[str | None, str]:
        field, message = super().place(problem)
        return field or "other", message

    def save(self, actor: Actor) -> Skill:
        draft = parse(SkillDefinition, self.definition_data())
        revision = self.cleaned_data["replace"] or self.cleaned_data["revision"]
        return save_draft(draft, actor=actor, revision=revision)
