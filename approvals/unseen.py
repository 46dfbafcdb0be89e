"""What went wrong after people approved it, kept for each of them until they have seen it."""

from collections.abc import Iterable

from django.db.models import QuerySet

from accounts.models import Person
from approvals.eligibility import visible_to
from approvals.models import UnseenOutcome, Vote


def tell_approvers(votes: QuerySet[Vote], *, about: str, but: str = "") -> None:
    """`but` is the id of someone who knows already. Two votes of one person make one entry."""
    approving = votes.filter(decision=Vote.Decision.APPROVE, dropped=False).exclude(person=but)
    UnseenOutcome.objects.bulk_create(
        UnseenOutcome(person_id=person, approval_id=approval, about=about)
        for person, approval in dict(approving.values_list("person", "approval")).items()
    )


def withdraw(about: str) -> None:
    UnseenOutcome.objects.filter(about=about).delete()


def unseen_by(person: Person) -> QuerySet[UnseenOutcome]:
    return UnseenOutcome.objects.filter(person=person, approval__in=visible_to(person))


def mark_seen(person: Person, **which: str | Iterable[object]) -> None:
    """A page calls this before it reads the outcome, so that one which comes between is kept."""
    UnseenOutcome.objects.filter(person=person, **which).delete()
