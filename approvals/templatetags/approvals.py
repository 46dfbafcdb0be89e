"""Questions, shortfalls and absences, as parts of other pages.

This is loaded while the admin is, so it must not import `accounts.console`.
"""

from itertools import groupby
from typing import Any

from django import template
from django.db.models import Q

from accounts.models import Person
from accounts.roles import Role
from approvals import questions, shortfalls
from approvals.absences import present_and_planned
from approvals.eligibility import objection, visible_to
from approvals.handlers import handler_of
from approvals.models import Approval, ReviewerQuestion, Shortfall
from approvals.pages.question_forms import answer_form, question_form

register = template.Library()

FEW = 10


@register.simple_tag
def thread_on_card(person: Person, approval: Approval) -> dict[str, Any]:
    shown: dict[str, Any] = {"lines": [_line(it, person) for it in questions.thread_of(approval)]}
    if approval.is_pending and not (approval.by_requester or objection(person, approval)):
        why_not = questions.why_not_ask(person, approval, handler_of(approval).addressee(approval))
        shown |= {"why_not": why_not} if why_not else {"form": question_form()}
    return shown


@register.simple_tag
def holding_up(person: Person, work_id: str) -> dict[str, Any]:
    """The questions and shortfalls of the approvals that a call or a run waits for."""
    about = Q(work__contains=[work_id], approval__in=visible_to(person))
    short = Shortfall.objects.filter(about, approval__state=Approval.State.PENDING)
    return {
        "lines": [_line(it, person) for it in questions.still_open().filter(about)],
        "short": short.values_list("pk", flat=True).first(),
    }


@register.simple_tag
def for_today(person: Person) -> dict[str, Any]:
    # One line for all that the same remedy would mend, leading to the most urgent.
    alike = ("topic", "group")
    short = shortfalls.needing_a_look(person).order_by(*alike, "expires_at")
    rows = short.values(*alike, "id", "expires_at")
    runs = [[*run] for _key, run in groupby(rows, lambda it: [it[name] for name in alike])]
    away = present_and_planned() if person.has_role(Role.REVIEWER) else []
    return {
        "questions": questions.unanswered().filter(requester=person)[:FEW],
        "shortfalls": [run[0] | {"count": len(run)} for run in runs],
        "away": [it for it in away if it.is_current],
    }


@register.filter
def has_open_question(approval: Approval) -> bool:
    return not all(it.is_answered for it in approval.questions.all())


def _line(question: ReviewerQuestion, person: Person) -> dict[str, Any]:
    is_theirs = question.requester_id == person.id and question.approval.is_pending
    may_answer = is_theirs and not question.answered_at
    return {"question": question, "form": may_answer and answer_form(question)}
