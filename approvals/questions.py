"""A reviewer's question to the requester, and its answer.

They are only words beside the approval: its digest, votes and deadlines stay as they are.
"""

from collections.abc import Callable
from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Person
from approvals.eligibility import objection
from approvals.handlers import Addressee, handler_of, trail_of
from approvals.lifecycle import locked
from approvals.models import Approval, Occasion, ReviewerQuestion
from approvals.notifications.outbox import Recipient, announce, notice_of, passed_on
from audit.actors import Actor
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english
from countersign.time_limits import refusing_when_busy

LONGEST = 2000  # characters, of a question or an answer
MOST = 20  # questions about one approval

# Higher layers add to this. Each is given a new question, in its transaction.
LISTENERS: list[Callable[[ReviewerQuestion], None]] = []


def unanswered() -> QuerySet[ReviewerQuestion]:
    return still_open().filter(answered_at=None, relayed_at=None)


def still_open() -> QuerySet[ReviewerQuestion]:
    questions = ReviewerQuestion.objects.filter(approval__state=Approval.State.PENDING)
    return questions.select_related("approval", "asker", "requester")


def thread_of(approval: Approval) -> QuerySet[ReviewerQuestion]:
    return approval.questions.select_related("asker", "requester")


def why_not_ask(person: Person, approval: Approval, addressee: Addressee) -> str:
    """For someone who may decide it."""
    if approval.by_requester or addressee.person == person:
        return _("This is your own request, so there is nobody to ask.")
    if not (addressee.agent or (addressee.person and addressee.person.has_access)):
        return _("Nobody who could answer a question is behind this request.")
    return ""


@in_english()
def ask(approval_id: str, text: str, *, person: Person) -> ReviewerQuestion:
    """Asking again in the same words, while that is unanswered, gives the same question."""
    text = _tidied(text)
    with refusing_when_busy(), transaction.atomic():
        approval = locked(approval_id)
        if reason := objection(person, approval):
            raise Refused("forbidden", reason)
        _check_open(approval)
        addressee = handler_of(approval).addressee(approval)
        if reason := why_not_ask(person, approval, addressee):
            raise Refused("conflict", reason)
        if same := unanswered().filter(approval=approval, asker=person, text=text).first():
            return same
        if approval.questions.count() >= MOST:
            raise Refused("conflict", _("One request takes at most %d questions.") % MOST)
        question = approval.questions.create(
            asker=person,
            text=text,
            requester=addressee.person,
            agent=addressee.agent,
            work=addressee.work,
        )
        trail_of(approval).record(
            "approval.asked", actor=person.actor, question_id=question.id, question=text
        )
        to = [Recipient(addressee.person)] if addressee.person else []
        _announce(question, Occasion.ASKED, _("%(name)s asks: %(text)s"), str(person), text, to)
        for listener in LISTENERS:
            listener(question)
        return question


@in_english()
def answer(question: ReviewerQuestion, text: str, *, person: Person) -> ReviewerQuestion:
    """The requester's own answer."""
    if question.requester_id != person.id:
        raise Refused("forbidden", _("Only the person who asked for this can answer."))
    text = _tidied(text)
    with refusing_when_busy(), transaction.atomic():
        if (question := _locked(question)).answer != text:
            _check_open(question.approval, question.answer)
            question.answer, question.answered_at = text, timezone.now()
            _note_answer(question, text, person.actor, str(person))
        return question


@in_english()
def relay(question: ReviewerQuestion, text: str, *, agent: Actor) -> ReviewerQuestion:
    """An outside agent's answer, which may be its person's or its model's: nobody can tell."""
    if not question.agent:
        raise Refused("forbidden", _("Only the person who asked for this can answer."))
    text = _tidied(text)
    with refusing_when_busy(), transaction.atomic():
        if (question := _locked(question)).relayed != text:
            _check_open(question.approval, question.answer or question.relayed)
            question.relayed, question.relayed_at = text, timezone.now()
            _note_answer(question, text, agent, agent.name)
        return question


def _note_answer(question: ReviewerQuestion, text: str, actor: Actor, name: str) -> None:
    question.save()
    approval, is_relayed = question.approval, actor.kind == "agent"
    facts = {"question_id": question.id, "answer": text, "unverified": is_relayed}
    trail_of(approval).record("approval.answered", actor=actor, **facts)
    to = []
    if not objection(question.asker, approval):
        to = passed_on(notice_of(approval, Occasion.ANSWERED), [question.asker])
    said = _("%(name)s answers: %(text)s")
    if is_relayed:
        said = _("The agent %(name)s answers, unverified: %(text)s")
    _announce(question, Occasion.ANSWERED, said, name, text, to)


def _announce(
    question: ReviewerQuestion,
    occasion: Occasion,
    said: str,
    name: str,
    text: str,
    to: list[Recipient],
) -> None:
    approval = question.approval
    masked = trail_of(approval).mask.learning([text]).hide_text(text)
    notice = notice_of(approval, occasion)
    notice = replace(
        notice,
        summary=_("%(said)s (%(summary)s)")
        % {"said": said % {"name": name, "text": masked}, "summary": approval.summary},
        asked_by="",
        personal=True,
        details=notice.details | {"question_id": question.id},
        to=to,
    )
    announce(notice)


def _locked(question: ReviewerQuestion) -> ReviewerQuestion:
    """As it stands, under its approval's lock."""
    return locked(question.approval_id).questions.get(pk=question.pk)


def _check_open(approval: Approval, earlier_answer: str = "") -> None:
    if not approval.is_pending or approval.expires_at <= timezone.now():
        raise Refused("closed", _("This is no longer waiting, so its questions are closed."))
    if earlier_answer:
        raise Refused("conflict", _("This question has been answered already."))


def _tidied(text: str) -> str:
    text = jsontext.storable(text).replace("\r\n", "\n").strip()
    if not 0 < len(text) <= LONGEST:
        raise Refused("invalid_request", _("Write between 1 and %d characters.") % LONGEST)
    return text
