"""The form on which a reviewer says what became of an unknown write."""

from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from approvals.deciding import LONGEST_COMMENT
from audit import jsontext
from skills.calls.forms import ArgumentsForm
from skills.calls.models import Call
from skills.calls.settling import answered_success
from skills.catalog.definitions.skill import SkillDefinition, fields_of
from skills.workflows.needs import fields_needed_from, fields_read_by_its_undo


class SettlementForm(forms.Form):
    outcome = forms.ChoiceField(choices=[("done", "done"), ("not_done", "not_done")])
    comment = forms.CharField(
        label=_("What did you find?"),
        max_length=LONGEST_COMMENT,
        widget=forms.Textarea({"rows": 2}),
    )


class ReceiptForm(ArgumentsForm):
    """The fields of the backend's answer that a workflow must have, or that an undo could use."""

    def __init__(self, call: Call, data: QueryDict | None) -> None:
        skill = call.definition
        needed = fields_needed_from(call)
        wanted = [] if answered_success(call) else sorted(needed | fields_read_by_its_undo(call))
        self._declared = fields_of(skill.returns)
        schema = {
            "properties": {name: self._declared.get(name, {"type": "string"}) for name in wanted},
            "required": [name for name in wanted if name in needed],
        }
        # An answer that proved nothing, such as a 202, may still have held them.
        answered = call.data if isinstance(call.data, dict) else {}
        offered = {name: answered[name] for name in wanted if answered.get(name) is not None}
        super().__init__(
            SkillDefinition.model_validate(skill.as_data() | {"parameters": schema}), offered, data
        )

    @property
    def receipt(self) -> dict[str, Any] | None:
        return {name: self._typed_as(name, it) for name, it in self.cleaned_data.items()} or None

    def _typed_as(self, name: str, value: Any) -> Any:
        """With no type declared, 7 is a number and "7" is text, as in a definition file."""
        if name not in self._declared and value != self.current.get(name):
            with suppress(ValueError):
                return jsontext.loads(value)
        return value
