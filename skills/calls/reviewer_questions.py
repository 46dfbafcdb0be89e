"""Reviewers' questions, as an agent that runs elsewhere meets them.

`result_of` knows nothing of them, so a run's model never sees one and cannot answer for its person.
"""

from dataclasses import replace

from accounts.models import Key, Person
from accounts.signing_in.second_factor import check_may_use_a_key
from approvals import questions
from approvals.eligibility import visible_to
from approvals.handlers import Addressee
from approvals.models import Approval, ReviewerQuestion, Shortfall
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.calls.access import visible_with
from skills.calls.models import Call, workflows_around
from skills.calls.results import Result, result_of


def addressee_of(call: Call) -> Addressee:
    calls = [call, *workflows_around(call)][::-1]
    agent = calls[0].agent if calls[0].is_from_outside else None
    work = [*(it.id for it in calls), *{it.run_id for it in calls if it.run_id}]
    return Addressee(call.requester, agent.name if agent else "", work)


def result_for_outside(call: Call) -> Result:
    """With whatever holds its approval up. A call that is new in this request costs no query."""
    result = result_of(call)
    if call.is_answered_in_request or call.waits_for != "awaiting_approval":
        return result
    asked = [
        {"id": it.id, "asked_by": it.asker.username, "text": it.text}
        for it in questions.unanswered().filter(work__contains=[call.id])
    ]
    said = [result.message]
    if asked:
        said.append(_("A reviewer has a question. Ask the person, and do not guess the answer."))
    short = Shortfall.objects.filter(approval__state=Approval.State.PENDING)
    if short.filter(work__contains=[call.id]).exists():
        said.append(_("Too few reviewers can vote on it now. Administrators have been told."))
    return replace(result, message=joined(*said), questions=asked or None)


def is_asked(key: Key) -> bool:
    """Whether a question waits that this key's agent could answer."""
    work = questions.unanswered().filter(agent=key.holder_name).values_list("work", flat=True)
    return visible_with(key).filter(pk__in=[ids[0] for ids in work]).exists()


def answer_with(
    key: Key, question_id: str, text: str, *, only_for: Person | None = None
) -> ReviewerQuestion:
    """`only_for` is the one person whom the agent serves in this request."""
    found = ReviewerQuestion.objects.filter(pk=jsontext.storable(question_id))
    if key.person:
        if question := found.filter(approval__in=visible_to(key.person)).first():
            check_may_use_a_key(key.person)
            return questions.answer(question, text, person=key.person)
    elif question := found.first():
        calls = visible_with(key).filter(pk__in=question.work[:1])
        if call := (calls.filter(requester=only_for) if only_for else calls).first():
            if not key.scope.covers(call.skill_name, is_write=True):
                raise Refused("forbidden", _("This key may not answer for that call."))
            return questions.relay(question, text, agent=key.holder)
    raise Refused("not_found", _("There is no such question, or it is not yours to see."))
