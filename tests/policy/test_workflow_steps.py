"""A step's facts are read with the workflow unlocked, so other workers may take it up meanwhile."""

from functools import partial

import pytest

from skills.calls.dispatch import send_queued
from skills.calls.facts import FactsNeeded
from skills.calls.models import Call
from skills.workflows.engine import advance
from skills.workflows.tasks import advance_flow
from tests.support.calls import ending
from tests.support.cast import together
from tests.support.instance import wait_for
from tests.support.library import SUPPORT, changed, define
from tests.support.policy import READ, SENT, SMALL, Shop, with_policy
from tests.support.workflows import go_on, workflow


def refunding(cast, *amounts):
    """Call a workflow of these refunds of one order, which no worker has taken up yet."""
    steps = (
        {"id": f"pay_{it}", "skill": "issue_refund", "with": {"order_id": "A-1", "amount": it}}
        for it in amounts
    )
    define(workflow(*steps), changed(SUPPORT, skills=["flow"]))
    return cast.agent.call("flow", {}).json()


def test_a_step_is_not_judged_by_facts_from_before_the_step_that_it_follows(cast, shop, backend):
    in_order = {"require": "args.amount == facts.order.refunded + 1", "message": "Out of order."}
    with_policy(rules=[in_order], approval__standing=[SMALL])
    call, may_answer = refunding(cast, 1, 2), backend.hang(READ, Shop.USUAL)

    def overtake():
        wait_for(lambda: shop.reads)
        backend.on(READ, lambda request: dict(shop["A-1"]))
        advance(call["call_id"])
        send_queued(Call.objects.get(state="queued").id)
        with pytest.raises(FactsNeeded):  # as far as the second step
            advance(call["call_id"], reads_facts=False)
        may_answer.set()

    together(partial(advance, call["call_id"]), overtake)

    assert (ending(go_on(cast, call)), shop.payments) == (SENT, [1, 2])


def test_waking_a_workflow_whose_fact_hangs_does_not_read_it_again(cast, shop, backend):
    with_policy(approval__standing=[SMALL])
    call, may_answer = refunding(cast, 1), backend.hang(READ, Shop.USUAL)

    def wake_again():
        wait_for(lambda: shop.reads)
        advance_flow(call["call_id"])
        may_answer.set()

    together(partial(advance_flow, call["call_id"]), wake_again)

    assert shop.reads == 1
    assert (ending(go_on(cast, call)), shop.payments) == (SENT, [1])
