"""The dashboard, the exceptions report and the filters behind them."""

from datetime import timedelta

import pytest
from django.db.models import F

from approvals import lifecycle
from approvals.models import Approval
from skills.runs import loop
from tests.support.calls import LOOK, alter, look, lose_answer, pass_time, pay, propose
from tests.support.library import DRAFT_REPLY, changed, define
from tests.support.log import days_ago
from tests.support.servers import Answer, says


def test_the_dashboard_counts_calls_failures_waits_and_tokens(cast, backend, model):
    with days_ago(10):
        look(cast)
    look(cast)
    pay(cast)
    lose_answer(cast, backend, order_id="A-2")
    cast.reviewer.decide(rejected := propose(cast, order_id="A-3"), "reject", comment="No")
    propose(cast, order_id="A-4")
    propose(cast, amount=-1)
    backend.on(LOOK, Answer({}, 400))
    look(cast), look(cast)
    earlier = F("created_at") - timedelta(hours=2)
    Approval.objects.filter(pk=rejected["approval_id"]).update(created_at=earlier)
    model.will(says("Hello"))
    loop.advance(cast.requester.ask("Hi")["id"])

    shown = cast.auditor.console.get("/admin/dashboard/").context
    assert [series.total for series in shown["calls"].series] == [2, 2, 1, 1, 1, 1]
    assert [(bar[:3], width) for bar, width in shown["failures"]] == [
        (("list_pending_refunds", 2, "(67%)"), "100.00%"),
        (("issue_refund", 1, "(50%)"), "50.00%"),
    ]
    assert [bar.value for bar, _width in shown["waits"]] == [2, 0, 0, 1, 0]
    assert [series.total for series in shown["tokens"].series] == [10, 0]
    longer = cast.admin.console.get("/admin/dashboard/?days=30").context["calls"]
    assert (len(longer.days), longer.series[0].total) == (30, 3)


def test_an_empty_dashboard_says_so(people):
    page = people.auditor.console.get("/admin/dashboard/?days=all")
    assert page.text.count("None in this period.") == 5
    assert people.reviewer.console.get("/admin/dashboard/").status_code == 403


def test_each_kind_of_exception_is_counted_and_leads_to_its_events(cast, backend, settings):
    settings.SOLO = True
    alter(cast.requester, roles=["requester", "reviewer"], groups=["finance"])
    pay(cast, order_id="ordinary")
    cast.requester.decide(propose(cast, order_id="own"))
    lose_answer(cast, backend, order_id="lost")
    pass_time(propose(cast, order_id="late"), "expires_at")
    lifecycle.sweep()
    define(changed(DRAFT_REPLY, risk="high"))
    define(DRAFT_REPLY)

    page = cast.auditor.console.get("/admin/exceptions/")
    assert {it.name: it.count for it in page.context["sections"]} == {
        **dict.fromkeys(["self_approval", "lowered_risk", "weakened"], 1),
        **dict.fromkeys(["unknown_outcome", "expiry"], 1),
        **dict.fromkeys(["own_access", "impersonation", "forced_standing", "wrong_spot_check"], 0),
        **{"forced_publish": 6, "override": 0, "erasure": 0, "failed_verification": 0},
    }
    assert "for order own" in page.text
    assert "ordinary" not in page.text
    (found,) = cast.auditor.get("audit/events", exception="expiry").json()["results"]
    assert found["payload"]["arguments"]["order_id"] == "late"


@pytest.mark.parametrize(
    ("filters", "types"),
    [
        ({"risk": "low", "type": "call"}, ["call.succeeded", "call.accepted"]),
        ({"risk": "high", "outcome": "succeeded"}, ["call.succeeded"]),
        ({"outcome": "refused"}, ["call.refused"]),
        ({"person": "reviewer", "type": "approval"}, ["approval.approved", "approval.voted"]),
        ({"person": "colleague", "type": "call"}, ["call.refused"]),
        ({"skill": "draft_reply", "version": "1.0.0"}, ["skill.published"]),
        ({"version": "2.0.0"}, []),
    ],
)
def test_filters_narrow_the_log(cast, filters, types):
    look(cast), pay(cast), propose(cast, person="colleague", amount=-1)
    found = cast.auditor.get("audit/events", **filters).json()["results"]
    assert [event["type"] for event in found] == types
