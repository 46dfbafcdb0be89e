"""Deciding several approvals at once. Each vote is still bound to its own digest."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from urllib.parse import urlencode

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_GET, require_POST

from accounts.console import page, render_page, viewer
from accounts.lists import PAGE_SIZE
from accounts.models import Person
from approvals.cards import Card
from approvals.eligibility import visible_to, waiting_for
from approvals.handlers import handler_of, prefetch_subjects, trail_of
from approvals.models import Approval
from approvals.pages.forms import DecisionForm
from approvals.pages.queue import Line, lines
from approvals.votes import Ballot, decide
from countersign import amounts, jsontext
from countersign.errors import Refused
from countersign.messages import in_english, is_english, retold


@dataclass(frozen=True)
class Total:
    title: str
    count: int
    amounts: dict[str, str]
    first: Approval  # whose subject can translate the labels


@page()
@require_GET
def review(request: HttpRequest) -> HttpResponse:
    ids = [jsontext.storable(id) for id in request.GET.getlist("approval")]
    return _review_page(request, ids, DecisionForm())


@page()
@require_POST
def decide_all(request: HttpRequest) -> HttpResponse:
    person, form = viewer(request), DecisionForm(request.POST)
    items = [jsontext.storable(item) for item in request.POST.getlist("item")[:PAGE_SIZE]]
    digests = dict(item.partition(":")[::2] for item in items)
    if not form.is_valid():
        return _review_page(request, list(digests), form)
    decision, comment = form.cleaned_data["decision"], form.cleaned_data["comment"]
    states: Counter[str] = Counter()
    busy = []
    for approval in visible_to(person).filter(pk__in=digests).order_by("created_at"):
        try:
            ballot = Ballot(decision, digests[approval.id], "batch", comment)
            states[decide(approval.id, ballot, person=person).state] += 1
        except Refused as refusal:
            words = {"summary": retold(approval.summary), "why": retold(refusal.message)}
            messages.warning(request, _("Left as it was: %(summary)s. %(why)s") % words)
            busy += [approval.id] if refusal.code == "busy" else []
    if states:
        messages.success(request, _tally(states))
    return _review_page(request, busy, form) if busy else redirect("approvals")


def _review_page(request: HttpRequest, ids: list[str], form: DecisionForm) -> HttpResponse:
    person = viewer(request)
    if not ids:
        messages.warning(request, _("Tick at least one approval that is still waiting for you."))
        return redirect("approvals")
    approvals = [*waiting_for(person).filter(pk__in=ids).order_by("created_at")[:PAGE_SIZE]]
    prefetch_subjects(approvals)
    items = [(line, _shown_card(line.approval, person)) for line in lines(approvals, person)]
    return render_page(
        request,
        "approvals/batch.html",
        title=_("Decide several at once"),
        items=items,
        totals=_totals(items),
        gone=len(set(ids)) - len(items),
        form=form,
        address=f"{reverse('batch')}?{urlencode({'approval': ids}, doseq=True)}",
    )


def _shown_card(approval: Approval, person: Person) -> Card:
    """Build the short card that a batch shows, and log that this is what the person saw."""
    with in_english():
        if (card := _short_card(approval, person)).diff:
            handler_of(approval).refresh_facts(approval)  # which starts a definition's backtest
            card = _short_card(approval, person)
    facts = {"digest": approval.digest, "card": card.for_the_log(), "via": "batch"}
    with transaction.atomic():
        trail_of(approval).record("approval.viewed", actor=person.actor, **facts)
    return card if is_english() else _short_card(approval, person)


def _short_card(approval: Approval, person: Person) -> Card:
    return replace(
        handler_of(approval).card(approval, person),
        words="",
        note="",
        facts=[],
        facts_with_tables=[],
        facts_time=None,
        facts_problem="",
    )


def _totals(items: list[tuple[Line, Card]]) -> list[Total]:
    by_topic: dict[str, list[tuple[Approval, Card]]] = defaultdict(list)
    for line, card in items:
        by_topic[line.approval.topic].append((line.approval, card))
    totals = []
    for same in by_topic.values():
        sums: dict[str, Decimal] = defaultdict(Decimal)
        for approval, _card in same:
            for label, amount in approval.amounts.items():
                sums[label] = amounts.total(sums[label], amount)
        written = {label: amounts.written(total) for label, total in sums.items()}
        totals.append(Total(same[0][1].title, len(same), written, same[0][0]))
    return totals


def _tally(states: Counter[str]) -> str:
    approved, rejected = states[Approval.State.APPROVED], states[Approval.State.REJECTED]
    pending = states[Approval.State.PENDING]
    sentences = [
        approved and _("%d approved.") % approved,
        rejected and _("%d rejected.") % rejected,
        pending and ngettext("%d needs another vote.", "%d need another vote.", pending) % pending,
    ]
    return " ".join(str(sentence) for sentence in sentences if sentence)
