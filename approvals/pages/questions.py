"""Asking the requester, and answering. The forms are on other pages, and come here to be sent."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _

from accounts.console import page, posted, render_page, viewer
from approvals import questions
from approvals.eligibility import visible_to
from approvals.models import Approval, ReviewerQuestion
from approvals.pages.question_forms import TextForm, answer_form, question_form
from countersign.errors import Refused
from countersign.messages import retold


@page()
def ask(request: HttpRequest, id: str) -> HttpResponse:
    person = viewer(request)
    approval = get_object_or_404(visible_to(person), pk=id)
    if (form := question_form(posted(request))).is_valid():
        try:
            questions.ask(approval.id, form.cleaned_data["text"], person=person)
        except Refused as refusal:
            form.add_error("text", retold(refusal.message))
        else:
            messages.success(request, _("Your question is sent. The deadline stays as it was."))
            return _back(request, approval)
    return _again(request, approval, form, _("Ask the requester"))


@page()
def answer(request: HttpRequest, id: str) -> HttpResponse:
    person = viewer(request)
    question = get_object_or_404(ReviewerQuestion, pk=id, approval__in=visible_to(person))
    if (form := answer_form(question, posted(request))).is_valid():
        try:
            questions.answer(question, form.cleaned_data["text"], person=person)
        except Refused as refusal:
            form.add_error("text", retold(refusal.message))
        else:
            messages.success(request, _("Your answer is sent."))
            return _back(request, question.approval)
    return _again(request, question.approval, form, _("Answer a question"))


def _back(request: HttpRequest, approval: Approval) -> HttpResponse:
    address = request.POST.get("next", "")
    is_ours = address.startswith("/") and url_has_allowed_host_and_scheme(address, None)
    return redirect(address if is_ours else approval.get_absolute_url())


def _again(request: HttpRequest, approval: Approval, form: TextForm, title: str) -> HttpResponse:
    """What was typed, with why it was not sent."""
    if not form.is_bound:
        return redirect(approval)
    return render_page(
        request,
        "questions/again.html",
        title=title,
        status=409,
        approval=approval,
        thread=questions.thread_of(approval),
        form=form,
        next=request.POST.get("next", ""),
    )
