"""The queue of approvals that wait, and an approval's line in any list."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from accounts.console import page, render_page, viewer
from accounts.lists import page_of
from accounts.models import Person
from approvals.cards import Outcome
from approvals.eligibility import objection, visible_to, waits_for
from approvals.handlers import handler_of, prefetch_subjects, prefetch_votes
from approvals.history import counts
from approvals.models import Approval, Vote
from approvals.pages.forms import Filters

RECENT = 5
FILTERS = (*Filters.base_fields, "page")


@dataclass(frozen=True)
class Line:
    approval: Approval
    votes: list[Vote]  # those that count
    is_mine: bool  # it waits for the viewer's vote

    @property
    def voters(self) -> list[Person]:
        return [vote.person for vote in self.votes]

    @cached_property
    def outcome(self) -> Outcome:
        return handler_of(self.approval).outcome(self.approval)


@page(filters=FILTERS)
def waiting(request: HttpRequest) -> HttpResponse:
    person, filters = viewer(request), Filters(request.GET)
    pending = visible_to(person).filter(state=Approval.State.PENDING)
    mine_first = Case(When(waits_for(person), then=0), default=1)
    shown = page_of(request, filters.narrow(pending.order_by(mine_first, "created_at")))
    listed = lines(shown, person)
    return render_page(
        request,
        "approvals/queue.html",
        title=_("Approvals"),
        filters=filters,
        topics=topics_of(pending),
        shown=shown,
        lines=listed,
        can_batch=sum(line.is_mine for line in listed) > 1,
        recent=lines(recently_approved_by(person), person),
    )


def topics_of(approvals: QuerySet[Approval]) -> list[str]:
    return sorted(approvals.order_by().values_list("topic", flat=True).distinct())


def lines(approvals: Iterable[Approval], person: Person) -> list[Line]:
    prefetch_votes(approvals := list(approvals))
    prefetch_subjects([it for it in approvals if not it.is_pending])
    return [line_of(approval, person) for approval in approvals]


def line_of(approval: Approval, person: Person) -> Line:
    votes = [vote for vote in approval.votes.all() if counts(vote, approval)]
    has_voted = any(vote.person_id == person.id for vote in votes)
    is_mine = approval.is_pending and not has_voted and not objection(person, approval)
    return Line(approval, votes, is_mine)


def recently_approved_by(person: Person) -> list[Approval]:
    """The person's latest approvals, so that they can see how those calls ended."""
    votes = Vote.objects.filter(person=person, decision=Vote.Decision.APPROVE, dropped=False)
    latest = votes.select_related("approval").order_by("-pk")[:RECENT]
    prefetch_subjects(approvals := [vote.approval for vote in latest])  # those that wait too
    return approvals
