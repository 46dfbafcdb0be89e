"""A policy holds where it meets agent steps, rollouts, pins, renames, late answers and erasure."""

import json
from functools import partial

from django.db import transaction

from audit.actors import OPERATOR
from audit.erasure import request_erasure, sweep
from skills.calls import concurrency
from skills.calls.models import State, locked_call
from skills.calls.settlements import note_late_answer
from skills.calls.verdicts import Verdict
from skills.catalog.drafts import locked_skill
from skills.catalog.releases.publication import Plan, release
from tests.support import workflows
from tests.support.calls import (
    LOOK,
    PAID,
    alter,
    approved,
    deliver,
    ending,
    look,
    lose_answer,
    pass_time,
    pay,
    propose,
    reconcile,
)
from tests.support.cast import together
from tests.support.instance import wait_for
from tests.support.library import SUPPORT, changed, connection, define
from tests.support.policy import (
    REFUND_WITH_POLICY,
    SENT,
    SMALL,
    WAITS,
    given_by,
    small,
    with_policy,
    with_standing,
)
from tests.support.servers import calls, says

REFUSED = ("failed", "rule_violated")


def test_an_agent_step_is_refused_by_a_fact_and_then_covered(cast, shop, model):
    with_standing()
    shop["A-1"]["paid"] = 20
    tries = (calls(("issue_refund", {"order_id": "A-1", "amount": it})) for it in (30, 20))
    model.will(*tries, says("Paid."))
    step = {"id": "agent", "agent": {"goal": "Pay.", "skills": ["issue_refund"]}}

    result = workflows.start(cast, workflows.workflow(step))

    assert model.results[0]["message"] == "Only 20 is left to refund."
    assert (ending(result), shop.payments, len(result["changes"])) == (SENT, [20], 1)


def test_a_late_answer_puts_a_call_back_in_its_total_and_holds_its_order(cast, shop, backend):
    with_standing()
    call = lose_answer(cast, backend, order_id="A-1", amount=500)
    pass_time(call, "not_done_after")
    assert reconcile(cast.reviewer, call, "failed").status_code == 200

    with transaction.atomic():
        paid = Verdict(State.SUCCEEDED, "ok", data=PAID)
        note_late_answer(locked_call(call["call_id"]), paid, lease=1)

    assert ending(propose(cast, order_id="B-2", amount=501)) == REFUSED
    assert (ending(small(cast)), ending(small(cast, "B-2"))) == (WAITS, SENT)


def test_a_version_on_trial_shares_the_live_ones_caps(cast, shop):
    with_standing()
    small(cast, amount=1)
    with_policy(publish=False, approval__standing=[SMALL], description="Reworded.")
    with transaction.atomic():
        release(locked_skill("issue_refund"), Plan("Trial", percent=50), actor=OPERATOR)

    results = [small(cast, amount=it) for it in range(2, 8)]

    assert [*map(ending, results)] == [SENT] * 2 + [WAITS] * 4


def test_a_pinned_agent_loses_a_standing_approval_that_the_live_version_drops(cast, shop):
    with_standing()
    define(changed(SUPPORT, skills=[f"issue_refund@{small(cast)['version']}"]))

    with_policy()

    assert ending(small(cast, amount=2)) == WAITS


def test_a_waiting_call_counts_and_is_checked_after_its_parameter_is_renamed(cast, shop):
    with_policy()
    call = approved(cast, order_id="A-1", amount=500)

    define(json.loads(json.dumps(REFUND_WITH_POLICY).replace("amount", "value")))

    later = cast.agent.call("issue_refund", {"order_id": "B-2", "value": 501})
    assert ending(later.json()) == REFUSED
    shop["A-1"]["refunded"] = 401
    assert (ending(deliver(cast, call)), shop.payments) == (REFUSED, [])


def test_an_erasure_leaves_a_waiting_call_its_facts_and_its_total(cast, shop):
    with_policy()
    pay(cast, order_id="A-1", amount=400)
    call = approved(cast, order_id="B-2", amount=500)

    request_erasure(actor=OPERATOR, person_id=cast.requester.holder.id)
    sweep()

    assert ending(propose(cast, person="second", order_id="C-3", amount=101)) == REFUSED
    assert (ending(deliver(cast, call)), shop.payments) == (SENT, [400, 500])


def test_a_standing_approval_applies_again_once_its_giver_is_back(cast, shop):
    given_by(cast, cast.reviewer)
    alter(cast.reviewer, is_active=False)
    assert ending(small(cast)) == WAITS

    alter(cast.reviewer, is_active=True)

    assert ending(small(cast, amount=2)) == SENT


def while_full(cast, backend, action):
    """Do this while a lookup has the only place of the connection `shop`."""
    define(connection(backend, max_concurrent=1))
    may_answer = backend.hang(LOOK, {"count": 0})

    def meanwhile():
        wait_for(lambda: backend.got(LOOK))
        try:
            return action()
        finally:
            may_answer.set()

    return together(partial(look, cast), meanwhile)[1]


def test_an_approved_call_reads_its_facts_only_once_it_has_a_place(cast, shop, backend):
    with_policy()
    call = approved(cast)

    assert while_full(cast, backend, partial(deliver, cast, call))["status"] == "running"

    assert (ending(cast.agent.settled(call)), shop.reads) == (SENT, 2)


def test_an_approved_call_outwaits_a_full_connection_of_its_facts(cast, shop, backend, monkeypatch):
    monkeypatch.setattr(concurrency, "PATIENCE_OF_A_FACT", 0.05)
    define(connection(backend, name="payments"))
    with_policy(action__http__connection="payments")
    call = approved(cast)

    assert while_full(cast, backend, partial(deliver, cast, call))["status"] == "running"

    assert (ending(deliver(cast, call)), shop.payments) == (SENT, [100])
