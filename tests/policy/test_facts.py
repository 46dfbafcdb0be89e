"""The gate reads the backend's state itself, and again before it sends."""

import pytest
from django.db import OperationalError, transaction

from approvals.models import Approval
from audit.actors import OPERATOR
from countersign.errors import Refused
from skills.calls.models import Call
from skills.calls.tasks import send_call
from skills.catalog.drafts import locked_skill
from skills.catalog.releases.publication import Plan, release
from tests.support.calls import (
    PAY,
    answer,
    approved,
    deliver,
    ending,
    pay,
    propose,
    story,
    whole_log,
)
from tests.support.cast import events, together
from tests.support.instance import wait_for
from tests.support.library import DRAFT_REPLY, REFUND, changed, connection, define, for_the_reviewer
from tests.support.policy import (
    GET_ORDER,
    LEFT,
    ORDER,
    PHONE,
    READ,
    REFUND_WITH_POLICY,
    with_policy,
)
from tests.support.servers import Answer, calls, says

GET_ITEM = changed(
    GET_ORDER,
    name="get_item",
    parameters={"properties": {"sku": {"type": "string"}}, "required": ["sku"]},
    returns={"properties": {"stock": {"type": "integer"}}},
    sensitive=[],
    action__http__path="/items/{sku}",
)
STOCK = {"each": "facts.order.lines", "skill": "get_item", "with": {"sku": "${item.sku}"}}
IN_STOCK = {"require": "facts.stock.all(it, it.stock > 0)", "message": "One is out of stock."}


def test_a_refund_above_its_order_is_refused_before_anyone_is_asked(cast, shop):
    with_policy()
    shop["A-1001"]["paid"] = 76

    refused = cast.agent.call("issue_refund", REFUND | {"amount": 200})

    assert answer(refused) == (422, "rule_violated")
    assert refused.json()["message"] == "Only 76 is left to refund."
    assert not Approval.objects.exists()
    [event] = events("call.refused")
    assert event["policy"]["facts"] == {"order": {"paid": 76, "refunded": 0, "customer": "C-1"}}


def test_each_read_is_a_logged_call_that_needs_no_grant_and_is_hidden_from_the_caller(cast, shop):
    with_policy()
    call = propose(cast)

    read = Call.objects.get(entrance="fact")
    assert (read.parent_id, read.skill_name) == (call["call_id"], "get_order")
    assert story({"call_id": read.id}) == ["call.accepted", "call.succeeded"]
    assert answer(cast.agent.call("get_order", {"order_id": "A-1001"})) == (403, "forbidden")
    assert cast.agent.get(f"calls/{read.id}").status_code == 404
    assert cast.requester.get(f"calls/{read.id}").status_code == 404
    assert cast.auditor.get(f"calls/{read.id}").status_code == 200


def test_nothing_is_read_for_a_call_that_is_refused_anyway_or_repeated(cast, shop):
    with_policy()
    assert ending(propose(cast, amount=-1)) == ("failed", "invalid_arguments")
    assert shop.reads == 0

    first = propose(cast, once="k")
    assert propose(cast, once="k")["call_id"] == propose(cast)["call_id"] == first["call_id"]
    assert shop.reads == 1


def test_facts_are_read_again_before_an_approved_call_is_sent(cast, shop):
    with_policy()
    call = approved(cast)
    shop["A-1001"]["refunded"] = 850

    result = deliver(cast, call)

    assert ending(result) == ("failed", "rule_violated")
    assert (shop.reads, shop.payments) == (2, [])
    assert events("call.failed")[0]["policy"]["facts"]["order"]["refunded"] == 850


def test_an_edit_is_judged_by_fresh_facts(cast, shop):
    with_policy()
    shop["B-2"]["paid"] = 10
    call = propose(cast)

    refused = cast.reviewer.decide(call, arguments={"order_id": "B-2"})
    assert answer(refused) == (422, "rule_violated")
    assert cast.reviewer.decide(call, arguments={"amount": 60}).json()["state"] == "approved"
    assert ending(deliver(cast, call)) == ("success", "ok")
    assert shop.payments == [60]


@pytest.mark.parametrize(
    "reply",
    [
        Answer({"message": "No such order"}, 404),
        Answer({"success": False, "paid": 900, "refunded": 0, "customer": "C-1"}),
        Answer({"code": 500, "msg": "busy"}),
        Answer({"paid": "plenty"}),
    ],
)
def test_a_fact_that_cannot_be_read_refuses_the_call_as_retryable(cast, shop, backend, reply):
    with_policy()
    waiting = approved(cast, amount=5)
    backend.on(READ, reply)

    refused = cast.agent.call("issue_refund", REFUND)

    assert answer(refused) == (424, "fact_unavailable")
    assert refused.json()["retryable"]
    result = deliver(cast, waiting)
    assert (result["code"], result["retryable"], shop.payments) == ("fact_unavailable", True, [])


def test_a_rule_that_needs_no_fact_is_named_even_if_the_facts_are_unavailable(cast, shop, backend):
    with_policy(rules=[LEFT, {"require": "args.reason != 'other'", "message": "Give a reason."}])
    backend.on(READ, Answer({}, 404))

    assert propose(cast)["message"] == "Give a reason."


def test_a_fact_can_go_through_a_list_and_reads_each_item_once(cast, shop, backend):
    define(GET_ITEM)
    with_policy(facts={"order": ORDER, "stock": STOCK}, rules=[IN_STOCK])
    shop["A-1001"]["lines"] = [{"sku": "a"}, {"sku": "b"}, {"sku": "a"}]
    backend.on("GET /items/a", {"stock": 1, "cost": 7})
    backend.on("GET /items/b", {"stock": 0})

    assert propose(cast)["message"] == "One is out of stock."
    assert len(backend.got("GET /items/a")) == 1
    stock = events("call.refused")[0]["policy"]["facts"]["stock"]
    assert stock == [{"stock": 1}, {"stock": 0}, {"stock": 1}]

    shop["A-1001"]["lines"] = [{"sku": "a"}] * 21
    assert "at most 20" in propose(cast)["message"]
    assert len(backend.got("GET /items/a")) == 1


@pytest.mark.parametrize(
    "rule",
    [
        {"require": "facts.order.phone == ''", "message": "Not for ${facts.order.phone}."},
        {"require": "false", "message": "${facts.order} ${int(facts.order.phone) + 1}"},
        {"require": "{'a': true}[facts.order.phone]", "message": "No."},
    ],
)
def test_no_refusal_or_event_holds_a_sensitive_fact(cast, shop, rule):
    with_policy(rules=[rule], approval__summary="For ${facts.order.phone}")

    refused = propose(cast)

    assert refused["code"] == "rule_violated"
    assert PHONE[:-1] not in f"{refused} {whole_log()} {Call.objects.get(parent=None).policy}"


def test_text_for_a_number_does_not_slip_past_a_rule(cast, shop):
    rule = {"require": "facts.order.frozen != 1", "message": "It is frozen."}
    define(changed(GET_ORDER, returns=None), changed(REFUND_WITH_POLICY, rules=[rule]))
    shop["A-1001"]["frozen"] = "1"

    assert ending(propose(cast)) == ("failed", "rule_violated")


def test_tiers_and_the_summary_read_facts_and_now(cast, shop):
    is_late = "now > timestamp('2020-01-01T00:00:00Z') && facts.order.state == 'shipped'"
    with_policy(
        approval__tiers=[{"when": is_late, "quorum": 2}],
        approval__summary="${args.amount} of ${facts.order.paid}, ${totals.customer_day} today",
    )
    shop["A-1001"]["state"] = "shipped"

    approval = Approval.objects.get(pk=propose(cast)["approval_id"])

    assert (approval.summary, approval.quorum) == ("100 of 900, 100 today", 2)


def test_fresh_facts_that_raise_the_quorum_send_the_call_back_to_people(cast, shop):
    with_policy(approval__tiers=[{"when": "facts.order.state == 'shipped'", "quorum": 2}])
    call = approved(cast)
    shop["A-1001"]["state"] = "shipped"

    assert ending(deliver(cast, call)) == ("needs_confirmation", "awaiting_approval")
    assert cast.reviewer.decide(call).json()["state"] == "pending"
    assert shop.payments == []
    assert cast.second.decide(call).json()["state"] == "approved"
    assert ending(deliver(cast, call)) == ("success", "ok")
    assert story(call).count("approval.reopened") == 1


def test_a_waiting_call_must_meet_a_fact_that_was_added_meanwhile(cast, shop):
    call = approved(cast)
    with_policy()
    shop["A-1001"]["paid"] = 76

    assert ending(deliver(cast, call)) == ("failed", "rule_violated")


def test_a_fact_keeps_to_its_major_version(cast, shop, backend):
    with_policy()
    needs_more = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
    gives_more = {"properties": {"total": {"type": "number"}}, "required": ["total"]}
    define(changed(GET_ORDER, parameters=needs_more, returns=gives_more, sensitive=["customer"]))

    assert ending(pay(cast)) == ("success", "ok")
    assert {it.version.number for it in Call.objects.filter(entrance="fact")} == {"1.0.0"}
    assert "C-1" not in whole_log()


def test_a_total_that_reads_its_own_skill_as_a_fact_comes_to_an_end(cast, shop):
    with_policy()
    by_itself = {"looks": {"by": "facts.order.customer", "per": "1h"}}
    define(changed(GET_ORDER, facts={"order": ORDER}, totals=by_itself), publish=False)
    with transaction.atomic():
        release(locked_skill("get_order"), Plan("On trial", percent=1), actor=OPERATOR, forced=True)

    assert propose(cast)["code"] == "awaiting_approval"
    assert shop.reads == 1


def test_writes_on_one_order_are_sent_one_at_a_time_each_after_reading_again(cast, shop, backend):
    with_policy()
    shop["A-1001"]["paid"] = 76
    first, second = approved(cast, amount=50), approved(cast, amount=51)
    other_order = approved(cast, order_id="B-2")
    may_answer = backend.hang(PAY, {"state": "paid"})

    def meanwhile():
        wait_for(lambda: shop.payments)
        reads, result = shop.reads, deliver(cast, second)
        assert (result["status"], shop.reads) == ("running", reads)
        backend.on(PAY, {"state": "paid"})
        assert deliver(cast, other_order)["status"] == "success"
        shop["A-1001"]["refunded"] = 50
        may_answer.set()

    together(lambda: send_call(first["call_id"]), meanwhile)

    assert ending(deliver(cast, second)) == ("failed", "rule_violated")
    assert shop.payments == [50, 100]


def test_a_rush_of_approved_refunds_never_pays_more_than_the_order(cast, shop, idle_worker):
    with_policy()
    shop["A-1001"]["paid"] = 76
    waiting = [approved(cast, amount=20 + number) for number in range(6)]

    idle_worker.thaw()

    codes = sorted(cast.agent.settled(it)["code"] for it in waiting)
    assert codes == ["ok"] * 3 + ["rule_violated"] * 3
    assert sum(shop.payments) <= 76


def test_a_write_that_needs_no_approval_reads_once_even_with_one_place(cast, shop, backend):
    fact = {"skill": "get_order", "with": {"order_id": "${args.text}"}}
    define(
        connection(backend, max_concurrent=1), GET_ORDER, changed(DRAFT_REPLY, facts={"it": fact})
    )

    assert answer(cast.agent.call("draft_reply", {"text": "A-1"})) == (200, "ok")
    assert shop.reads == 1


def test_a_run_is_told_which_rule_failed_and_can_correct_itself(cast, shop, model, worker):
    with_policy()
    shop["A-1001"]["paid"] = 76
    again = calls(("issue_refund", REFUND | {"amount": 76}))
    model.will(calls(("issue_refund", REFUND)), again, says("Paid."))

    run = cast.requester.run_when(cast.requester.ask("Refund it"), "waiting_approval")
    cast.reviewer.decide(run["steps"][-1]["result"])

    assert cast.requester.run_when(run, "succeeded")["output"] == "Paid."
    assert model.results[0]["message"] == "Only 76 is left to refund."
    assert shop.payments == [76]
    assert PHONE not in str(model.prompts)


def test_a_stored_outcome_is_answered_although_the_next_in_line_cannot_be_woken(
    cast, shop, monkeypatch
):
    def lose_the_database(subjects):
        raise OperationalError

    with_policy()
    call = approved(cast)
    monkeypatch.setattr("skills.calls.fact_leases._wake_first_in_line", lose_the_database)

    assert ending(deliver(cast, call)) == ("success", "ok")


def test_a_step_and_its_workflow_can_share_a_fact(cast, shop, worker):
    step = {"id": "pay", "skill": "issue_refund", "with": REFUND}
    flow = {
        **{key: REFUND_WITH_POLICY[key] for key in ("kind", "description", "facts")},
        "name": "settle",
        "risk": "low",
        "parameters": for_the_reviewer(GET_ORDER, "order_id")["parameters"],
        "action": {"workflow": {"steps": [step]}},
    }
    with_policy()
    define(flow, {"kind": "agent", "name": "support", "skills": ["settle"]})

    call = cast.agent.call("settle", {"order_id": "A-1001"}).json()
    approval = wait_for(lambda: Approval.objects.first())
    cast.reviewer.decide({"approval_id": approval.id})

    assert ending(cast.agent.settled(call)) == ("success", "ok")
    assert shop.payments == [100]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"facts__order__skill": "draft_reply"}, "draft_reply must be a low-risk read."),
        ({"facts__order__skill": "get_ordr"}, "Did you mean get_order?"),
        ({"facts__order__with": {}}, "get_order needs order_id."),
        ({"facts__order__whith": {}}, "facts.order.whith: Unknown key. Did you mean with?"),
        ({"facts__order__with": {"order_id": "${args.order}"}}, "no parameter named order."),
        ({"facts__order__with": {"order_id": "${facts.order.state}"}}, "does not come before"),
        ({"facts__order__with": {"order_id": "${item}"}}, "it reads item"),
        ({"facts__order__each": "args.amount"}, "where a list is needed"),
        ({"facts__2nd": ORDER}, "facts.2nd: Use the letters"),
        ({"rules": [LEFT | {"require": "facts.ordr.paid > 0"}]}, "Did you mean order?"),
        ({"rules": [LEFT | {"require": "!has(facts.order.payd)"}]}, "Did you mean paid?"),
        ({"rules": [LEFT | {"require": "facts.order.state != 'shiped'"}]}, "is never “shiped”"),
        ({"rules": [LEFT | {"require": "facts.order.lines.all(l, l.ski != '')"}]}, "mean sku?"),
        ({"rules": [LEFT | {"require": "totals.day < 1"}]}, "There is no total named day."),
        ({"totals__customer_day__sum": "args.order_id"}, "where a number is needed"),
        ({"totals__customer_day__per": "1 day"}, "Write a number and a unit"),
    ],
)
def test_a_policy_that_could_not_work_is_not_published(cast, changes, complaint):
    with pytest.raises(Refused) as refusal:
        with_policy(**changes)

    assert complaint in refusal.value.message


def test_a_model_cannot_supply_a_fact(cast):
    guess = changed(GET_ORDER, action={"prompt": {"template": "Guess ${args.order_id}"}})

    with pytest.raises(Refused, match="a model cannot supply a fact"):
        define(guess, REFUND_WITH_POLICY)
