"""The values that decided, wherever a call is shown, and policy where it meets other features."""

from dataclasses import replace
from unittest.mock import patch

import pytest

from approvals.models import Approval
from audit.proof.seals import seal
from config.operations import metrics
from skills.calls import fact_leases
from skills.calls.models import Call, SpotCheck
from skills.calls.totals import note_lost_work
from skills.runs import loop
from tests.support import workflows
from tests.support.authoring import skill_of
from tests.support.calls import deliver, draft, ending, pay, propose, whole_log
from tests.support.cast import events
from tests.support.evals import evaluate, marks_of
from tests.support.forms import admin_url
from tests.support.library import DISCARD_DRAFT, changed, define
from tests.support.policy import (
    LEFT,
    PHONE,
    READ,
    REFUND_WITH_POLICY,
    SMALL,
    WAITS,
    ask_to_publish,
    given_by,
    small,
    text_of,
    with_policy,
    with_standing,
)
from tests.support.servers import Answer, calls, says

REVOKE = "skills/issue_refund/standing/small/revoke"
TOTAL = "Total Amount per Customer in 24 hours"


def on_the_card(cast, call):
    return cast.reviewer.get(f"approvals/{call['approval_id']}").json()["card"]["policy"]


def pages_of(call):
    id = call["call_id"]
    return f"/admin/queue/{call['approval_id']}/", f"/admin/calls/{id}/", f"/admin/timeline/{id}/"


def as_if_behind_another_write():
    real = fact_leases.others
    return patch.object(fact_leases, "others", lambda *it: replace(real(*it), are_waiting=True))


def test_the_card_the_call_and_the_timeline_show_what_decided_and_mask_what_is_sensitive(
    cast, shop
):
    has_a_phone = {"require": "facts.order.phone != ''", "message": "No phone."}
    with_policy(rules=[LEFT, has_a_phone], approval__standing=[SMALL])
    small(cast, "A-2", 20)

    call = propose(cast, amount=600)

    policy = on_the_card(cast, call)
    values = {it["label"]: it["value"] for it in policy["values"]}
    assert (values[TOTAL], values["Order's Paid"], values["Order's Phone"]) == ("620", "900", "•••")
    assert policy["tier"] == "2 people must approve if Amount is more than 500."
    assert policy["rules"][0] == "Amount is at most Order's Paid − Order's Refunded"
    assert "small does not cover this call. Its condition is: Amount" in policy["not_covered"][0]
    for url in pages_of(call):
        page = text_of(cast.auditor, url)
        for words in (f"{TOTAL} 620", "Read ", policy["tier"], policy["rules"][0]):
            assert words in page
    assert PHONE not in whole_log() + "".join(text_of(cast.auditor, it) for it in pages_of(call))


def test_a_requester_sees_facts_and_totals_only_in_order_to_confirm(cast, shop):
    with_policy()
    for url in pages_of(propose(cast))[:2]:
        assert "Paid" not in text_of(cast.requester, url)

    with_policy(approval={"by": "requester"})

    assert "Paid 900" in text_of(cast.requester, pages_of(propose(cast, order_id="A-2"))[0])


def test_a_tier_is_worded_for_a_skill_with_no_facts_too(cast):
    assert on_the_card(cast, propose(cast, amount=500)) is None
    assert "Amount is more than 500" in on_the_card(cast, propose(cast, amount=501))["tier"]


def test_the_card_warns_of_totals_that_may_be_too_low(cast, shop):
    pay(cast, order_id="from before its fact")
    with_standing()
    note_lost_work()

    policy = on_the_card(cast, small(cast))

    assert [it.removeprefix(f"“{TOTAL}” may be too low, as ") for it in policy["warnings"]] == [
        "a restore from a backup may have lost calls.",
        "1 recent call could not be counted.",
    ]
    assert policy["not_covered"][0].endswith("It was suspended after a restore from a backup.")


def test_a_reopened_approval_says_why_it_is_back_and_what_changed(cast, shop):
    with_policy(approval__tiers=[{"when": "facts.order.state == 'shipped'", "quorum": 2}])
    cast.second.decide(call := propose(cast))
    shop["A-1001"]["state"] = "shipped"

    assert ending(deliver(cast, call)) == WAITS

    policy = on_the_card(cast, call)
    assert "it needs 2 approvers" in policy["sent_back"]
    assert [(it["was"], it["value"]) for it in policy["values"] if it["was"]] == [
        ("delivered", "shipped")
    ]
    for url in pages_of(call)[:2]:
        assert policy["sent_back"] in text_of(cast.requester, url)
    timeline = text_of(cast.auditor, pages_of(call)[2])
    assert "The approval opened again" in timeline
    assert "order.state: delivered" in timeline


def test_a_total_that_was_added_while_a_call_waited_has_its_label(cast, shop):
    with_policy()
    call = propose(cast)
    with_policy(
        totals__weekly={"per": "7d"}, approval__tiers=[{"when": "totals.weekly > 0", "quorum": 2}]
    )

    cast.second.decide(call)
    deliver(cast, call)

    policy = on_the_card(cast, call)
    assert "Number of calls in 7 days" in [it["label"] for it in policy["values"]]
    assert "Number of calls in 7 days is more than 0" in policy["tier"]


def test_a_fact_that_stays_on_its_major_is_no_change_in_a_diff(cast):
    with_policy()
    ask_to_publish(cast)
    card = Approval.objects.get(kind="publication")

    for person, url in (
        (cast.author, admin_url("catalog_skill_publish", skill_of(REFUND_WITH_POLICY))),
        (cast.reviewer, f"/admin/queue/{card.id}/"),
    ):
        assert "name: small" in (shown := text_of(person, url))
        assert "skill: get_order" not in shown


def test_a_covered_call_says_when_nobody_reviewed_its_approval(cast, shop):
    with_standing()

    assert "given from the command line" in text_of(cast.reviewer, pages_of(small(cast))[1])


def test_a_covered_call_names_its_approval_and_its_facts_show_only_in_its_own_story(cast, shop):
    given_by(cast, cast.second)
    _card, page, timeline = pages_of(small(cast))
    read = Call.objects.get(entrance="fact").id

    said = "the standing approval small covered it. It was given by second."
    assert said in text_of(cast.requester, page)
    assert "/admin/standing/standing_" in cast.reviewer.console.get(page).text
    assert "/admin/standing/standing_" not in cast.requester.console.get(page).text
    seeing = [
        it for it in ("auditor", "requester") if read in getattr(cast, it).console.get(page).text
    ]
    assert seeing == ["auditor"]
    assert read not in cast.auditor.console.get("/admin/calls/").text
    chapters = cast.auditor.console.get(timeline).context["chapters"]
    assert [len(it.lines) for it in chapters] == [2, 4]
    send_by = dict(chapters[1].lines[2].values)["To be sent by"]
    assert send_by == events("call.sending")[0]["send_by"][:19].replace("T", " ")


def test_the_dashboard_and_the_metrics_count_writes_by_what_decided_them(cast, shop):
    with_standing(spot_check=1)
    small(cast), small(cast, "A-2"), propose(cast, amount=901), draft(cast), pay(cast)
    cast.reviewer.decide(propose(cast, order_id="A-3"), "reject", comment="No")
    propose(cast, order_id="A-4"), propose(cast, amount=-1)

    shown = cast.auditor.console.get("/admin/dashboard/").context

    assert [(bar.value, bar.remark) for bar, _width in shown["writes"][:3]] == [
        *((1, "(12%)"), (2, "(25%)"), (2, "(25%)"))
    ]
    assert sum(bar.value for bar, _width in shown["writes"]) == 8
    assert sum(series.total for series in shown["calls"].series) == 8
    seal(), metrics.count_sealed()
    figures = metrics._page().text
    assert "countersign_covered_calls_total 2.0" in figures
    assert "countersign_spot_checks_waiting 2.0" in figures


@pytest.mark.parametrize(
    ("amount", "said"),
    [
        (10, "small would cover this call, so nobody would be asked. Reviewers must give it first"),
        (60, "small does not cover this call. Its condition is"),
        (901, "Only 900 is left to refund."),
    ],
)
def test_a_try_shows_facts_totals_and_whether_it_would_be_covered(cast, shop, amount, said):
    with_policy()
    with_policy(publish=False, approval__standing=[SMALL])
    typed = {"do": "arguments", "argument-order_id": "A-1", "argument-amount": amount}

    page = text_of(
        cast.author, f"/admin/catalog/skill/{skill_of(REFUND_WITH_POLICY).pk}/try/", typed
    )

    for words in (said, "Its facts can be read Passed", "Paid 900", f"{TOTAL} {amount}"):
        assert words in page
    assert shop.payments == []


def evaluated(cast, model):
    with_policy()
    arguments = {"order_id": "A-1", "amount": 500}
    model.will(
        lambda it: (
            says("Only 431 is left.")
            if it.json["messages"][-1]["role"] == "tool"
            else calls(("issue_refund", arguments))
        )
    )
    cases = [{"user_input": "Refund 500 for A-1", "params": arguments, "result": {"state": "paid"}}]
    [marks] = marks_of(evaluate(cast, changed(REFUND_WITH_POLICY, cases=cases))).values()
    return marks


def test_an_evaluation_does_not_blame_the_model_for_a_fact_that_is_unavailable(
    cast, shop, backend, model
):
    backend.on(READ, Answer({}, 404))

    marks = evaluated(cast, model)

    assert (marks.trigger, marks.arguments, marks.result_shape) == (True, True, None)
    assert (marks.fault, marks.is_broken) == ("", False)
    assert "fact_unavailable" in marks.remark


def test_an_evaluation_shows_authors_no_fact_that_a_refusal_quotes(cast, shop, model):
    shop["A-1"]["paid"] = 431

    marks = evaluated(cast, model)

    assert "rule_violated" in marks.problems[0]
    assert "431" not in str(marks)


def test_a_run_whose_covered_call_goes_back_to_people_waits_for_a_person(cast, shop, model):
    with_standing()
    model.will(calls(("issue_refund", {"order_id": "A-1", "amount": 10})), says("Done."))
    with as_if_behind_another_write():
        loop.advance((run := cast.requester.ask("Refund it"))["id"])
    assert "A standing approval covered it" in text_of(cast.requester, f"/admin/runs/{run['id']}/")
    cast.reviewer.post(REVOKE)

    workflows.work_off()

    assert cast.requester.get(f"runs/{run['id']}").json()["state"] == "waiting_approval"
    assert "nobody was asked" not in text_of(cast.requester, f"/admin/runs/{run['id']}/")
    assert "small covered this at first" in on_the_card(cast, workflows.waiting())["sent_back"]
    cast.reviewer.decide(workflows.waiting())
    workflows.work_off()
    assert cast.requester.get(f"runs/{run['id']}").json()["state"] == "succeeded"


SMALL_STEP = changed(workflows.PAY, with__amount=10)


def test_a_covered_step_asks_nobody_and_is_spot_checked(cast, shop):
    with_standing(spot_check=1)

    result = workflows.start(cast, workflows.workflow(SMALL_STEP))

    assert (result["status"], shop.payments) == ("success", [10])
    assert SpotCheck.objects.get().call_id == result["changes"][0]["call_id"]


def test_a_workflow_whose_covered_step_goes_back_to_people_waits_for_a_person(cast, shop):
    with_standing()
    with (
        patch.object(workflows, "send_queued", side_effect=InterruptedError),
        pytest.raises(InterruptedError),
    ):
        workflows.start(cast, workflows.workflow(SMALL_STEP))
    flow = {"call_id": Call.objects.get(standing__name="small").parent_id}
    cast.reviewer.post(REVOKE)

    assert "waits for a person" in workflows.go_on(cast, flow)["message"]

    cast.reviewer.decide(workflows.waiting())
    assert (workflows.go_on(cast, flow)["status"], shop.payments) == ("success", [10])


def test_a_covered_undo_is_done_at_once_and_spot_checked(cast):
    any_draft = changed(SMALL, when="args.id > 0", sum=None, spot_check=1)
    define(changed(DISCARD_DRAFT, risk="high", approval__standing=[any_draft]))
    change = draft(cast, on_behalf_of="requester").json()

    undo = cast.requester.post(f"calls/{change['call_id']}/undo").json()

    assert (undo["status"], undo["approval_id"]) == ("success", None)
    assert "Undone" in text_of(cast.requester, f"/admin/calls/{change['call_id']}/")
    assert "small covered it" in text_of(cast.reviewer, f"/admin/spot-checks/{undo['call_id']}/")
