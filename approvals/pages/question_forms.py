"""The boxes for a question and for an answer, of which one page may show several."""

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from approvals.models import ReviewerQuestion
from approvals.questions import LONGEST


class TextForm(forms.Form):
    text = forms.CharField(widget=forms.Textarea({"rows": 2, "maxlength": LONGEST}))

    def __init__(self, data: QueryDict | None, name: str, label: str) -> None:
        super().__init__(data, auto_id=f"{name}_%s")
        self.fields["text"].label = label


def question_form(data: QueryDict | None = None) -> TextForm:
    return TextForm(data, "question", _("Your question"))


def answer_form(question: ReviewerQuestion, data: QueryDict | None = None) -> TextForm:
    return TextForm(data, question.id, _("Your answer"))
