"""A skill's page offers a standing approval for what people have long approved unchanged."""

from datetime import timedelta

import pytest
from django.utils import timezone

from skills.calls.models import Backtest, Call
from tests.support.authoring import save, skill_of
from tests.support.backtests import approved_for_long, run_queued
from tests.support.calls import propose
from tests.support.forms import Form, admin_url
from tests.support.library import ISSUE_REFUND, changed, define

SMALL_SUMS = [12, 25, 38, 45] * 9
OFFER = "Suggested standing approval"


def editor(cast):
    return Form(cast.author, admin_url("catalog_skill_change", skill_of(ISSUE_REFUND)))


def offered(cast):
    """The condition that the page offers, once a worker has looked."""
    editor(cast)
    run_queued()
    return Backtest.objects.get().terms["when"] if OFFER in editor(cast).text else None


def take(page, **typed):
    return page.submit(suggestion=Backtest.objects.get().id, **typed)


def reject(cast, **arguments):
    cast.reviewer.decide(propose(cast, **arguments), "reject", comment="No.")


def test_one_click_puts_it_in_the_draft_with_what_was_typed_and_switches_nothing_on(cast):
    approved_for_long(cast, [*SMALL_SUMS, 480])
    assert offered(cast) == "args.amount <= 50"
    page = editor(cast)
    assert "would have spared people 36 calls" in page.text

    after = take(page, title="Typed")

    skill = skill_of(ISSUE_REFUND)
    assert skill.draft.title == "Typed"
    assert [it.as_data() | {"spot_check": 0} for it in skill.draft.approval.standing] == [
        {
            "name": "routine",
            "when": "args.amount <= 50",
            "calls": 5,
            "sum": {"of": "args.amount", "at_most": 200},
            "per": "24h",
            "until": (timezone.localdate() + timedelta(days=90)).isoformat(),
            "spot_check": 0,
        }
    ]
    assert OFFER not in after.text
    assert propose(cast, amount=5)["status"] == "needs_confirmation"


def test_it_keeps_what_another_author_saved_meanwhile(cast):
    approved_for_long(cast, SMALL_SUMS)
    offered(cast)
    page = editor(cast)
    save(cast.author, changed(ISSUE_REFUND, title="Theirs"))

    assert "What was saved meanwhile" in take(page, title="Mine").text
    take(page), take(page)

    draft = skill_of(ISSUE_REFUND).draft
    assert (draft.title, [*draft.standing]) == ("Theirs", ["routine"])


def test_a_rejection_or_an_edit_narrows_the_class_and_ends_an_earlier_offer(cast):
    approved_for_long(cast, [15] * 31, reason="late")
    approved_for_long(cast, [90] * 31, reason="damaged")
    approved_for_long(cast, [95] * 10, reason="damaged")
    assert offered(cast) == "args.amount <= 100"
    page = editor(cast)

    cast.reviewer.decide(propose(cast, amount=70, reason="late"), arguments={"amount": 10})

    assert "out of date" in take(page).text
    assert offered(cast) == 'args.amount <= 100 && args.reason == "damaged"'
    reject(cast, amount=60, reason="damaged")
    assert offered(cast) == "args.amount <= 20"
    reject(cast, amount=1, reason="late")
    assert offered(cast) is None


@pytest.mark.parametrize("lack", ["calls", "days", "a plain amount"])
def test_nothing_is_offered_without_enough(cast, lack):
    if lack == "a plain amount":
        define(changed(ISSUE_REFUND, sensitive=["card", "amount"], approval={}))
    approved_for_long(cast, SMALL_SUMS[: 29 if lack == "calls" else None])
    if lack == "days":
        Call.objects.update(created_at=timezone.now() - timedelta(days=20))

    assert offered(cast) is None
    assert Backtest.objects.get().state == "finished"


def test_only_an_author_can_take_it(cast):
    approved_for_long(cast, SMALL_SUMS)
    offered(cast)
    page = editor(cast)

    assert OFFER not in cast.auditor.console.get(page.url).text
    sent = page.values | {"suggestion": Backtest.objects.get().id}
    assert cast.auditor.console.post(page.url, sent).status_code == 403
