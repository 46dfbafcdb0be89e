"""What a reviewer types: filters and decisions."""

from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.lists import holding
from approvals.models import Approval, Vote
from approvals.votes import LONGEST_COMMENT


class Filters(forms.Form):
    """The queue's filters, which are carried in the URL from card to card."""

    q = forms.CharField(required=False, max_length=200)
    topic = forms.CharField(required=False, max_length=200)

    @property
    def chosen(self) -> dict[str, str]:
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}

    @cached_property
    def query_string(self) -> str:
        return f"?{urlencode(self.chosen)}" if self.chosen else ""

    def narrow(self, approvals: QuerySet[Approval]) -> QuerySet[Approval]:
        if self.errors:
            return approvals.none()
        if topic := self.chosen.get("topic"):
            approvals = approvals.filter(topic=topic)
        for word in self.chosen.get("q", "").split():
            approvals = approvals.filter(holding("summary", word) | holding("asked_by", word))
        return approvals


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=Vote.Decision.choices)
    comment = forms.CharField(
        label=_("Reason"),
        required=False,
        max_length=LONGEST_COMMENT,
        help_text=_("The agent is told, and passes it on."),
        widget=forms.Textarea({"rows": 2}),
    )

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("decision") == Vote.Decision.REJECT and data.get("comment") == "":
            self.add_error("comment", _("Say why, so that the agent does not just ask again."))
        return data


class EditReasonForm(forms.Form):
    comment = forms.CharField(
        label=_("Why you changed it"),
        required=False,
        max_length=LONGEST_COMMENT,
        help_text=_("Optional. The requester and the other reviewers are told."),
        widget=forms.Textarea({"rows": 2}),
    )
