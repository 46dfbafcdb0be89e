"""Sums and counts over a window."""

import json
from decimal import Decimal
from functools import partial

import pytest
from django.db import connection, transaction

from audit.actors import OPERATOR
from audit.erasure import request_erasure, sweep
from config.operations.backups.guards import doubt_open_work
from skills.calls import totals
from skills.calls.models import Call, Tally, TallyEntry
from skills.catalog.models import Skill
from skills.catalog.releases.rollout import retire
from tests.support.calls import (
    EAST,
    PAY,
    answer,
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
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, SUPPORT, changed, define
from tests.support.policy import (
    CUSTOMER_DAY,
    DAILY_LIMIT,
    GET_ORDER,
    REFUND_WITH_POLICY,
    age_totals,
    with_policy,
)

WAITS, REFUSED = ("needs_confirmation", "awaiting_approval"), ("failed", "rule_violated")


def total_of(call):
    [total] = Call.objects.get(pk=call["call_id"]).policy["totals"].values()
    return total


def by_arguments(**total):
    """Publish issue_refund with a total that needs no fact."""
    day = {"sum": "args.amount", "per": "24h"} | total
    return define(changed(ISSUE_REFUND, totals={"customer_day": day}, rules=[DAILY_LIMIT]))


def test_small_refunds_cannot_slip_under_a_limit_one_by_one(cast, shop):
    with_policy()
    shop["other"]["customer"] = "C-2"

    endings = [ending(propose(cast, order_id=f"A-{it}", amount=499)) for it in range(3)]

    assert endings == [WAITS, WAITS, REFUSED]
    assert ending(propose(cast, order_id="A-9", amount=2)) == WAITS
    assert ending(propose(cast, order_id="other", amount=499)) == WAITS


def test_sums_are_exact(cast):
    by_arguments()
    amounts = ("0.1", "0.2", "999.7000000000000000000000000000001", "999.7")
    bodies = (f'{{"order_id": "A", "amount": {it}}}' for it in amounts)

    calls = [
        cast.agent.post("calls", f'{{"skill": "issue_refund", "arguments": {it}}}').json()
        for it in bodies
    ]

    assert [*map(ending, calls)] == [WAITS, WAITS, REFUSED, WAITS]
    assert total_of(calls[1]) == Decimal("0.3")


def test_a_rush_cannot_pass_a_limit_that_only_some_fit(cast, shop):
    with_policy()
    rush = [partial(propose, cast, order_id=f"A-{it}", amount=300) for it in range(8)]
    cast.agent  # noqa: B018

    assert sorted(map(ending, together(*rush))) == [REFUSED] * 5 + [WAITS] * 3


def test_a_repeat_of_a_waiting_call_is_not_counted_against_itself(cast):
    by_arguments()

    assert propose(cast, amount=600)["call_id"] == propose(cast, amount=600)["call_id"]


def test_a_call_that_came_to_nothing_stops_counting(cast):
    by_arguments()
    cast.reviewer.decide(propose(cast, amount=500), "reject")

    assert total_of(propose(cast, amount=1)) == 1


def test_a_success_counts_for_its_window_but_a_waiting_or_unknown_call_always(cast, backend):
    by_arguments()
    pay(cast, amount=100)
    propose(cast, amount=20)
    lose_answer(cast, backend, amount=3)

    age_totals(hours=23)
    assert total_of(probe := propose(cast, amount=5000)) == 5123
    age_totals(hours=1)
    assert total_of(propose(cast, amount=5000)) == 5023
    totals.take_out_expired()
    assert total_of(propose(cast, amount=5000)) == 5023
    assert (ending(probe), TallyEntry.objects.count()) == (REFUSED, 2)


def test_an_unknown_call_that_is_settled_as_not_done_stops_counting(cast, backend):
    by_arguments()
    call = lose_answer(cast, backend, amount=300)
    pass_time(call, "not_done_after")
    reconcile(cast.reviewer, call, "failed")
    totals.take_out_expired()

    assert not Tally.objects.exists()
    assert total_of(propose(cast, amount=1)) == 1


def test_an_edit_moves_the_call_to_its_new_amount_and_group(cast):
    by_arguments(by="args.order_id")
    propose(cast, order_id="B", amount=800)
    call = propose(cast, order_id="A", amount=300)

    assert answer(cast.reviewer.decide(call, arguments={"order_id": "B"})) == (422, "rule_violated")
    cast.reviewer.decide(call, arguments={"order_id": "B", "amount": 200})

    assert total_of(propose(cast, order_id="A", amount=1)) == 1
    assert total_of(propose(cast, order_id="B", amount=1)) == 1001


def test_spellings_of_one_id_are_one_group(cast):
    by_arguments(by="args.order_id")

    calls = [propose(cast, order_id=it, amount=1) for it in ("a-1", "A-1", " Ａ－１ ")]

    assert [*map(total_of, calls)] == [1, 2, 3]


@pytest.mark.parametrize(
    "total",
    [{"sum": "0 - args.amount"}, {"by": "args.card"}, {"by": "caller.user"}, {"sum": "dyn('1')"}],
)
def test_a_call_that_cannot_be_counted_is_refused(cast, total):
    by_arguments(**total)

    refused = propose(cast, person="")

    assert ending(refused) == REFUSED
    assert "cannot be counted toward the total customer_day" in refused["message"]


def test_a_total_with_no_sum_counts_reads_too(cast):
    rule = {"require": "totals.looks <= 2", "message": "Enough."}
    define(changed(LIST_REFUNDS, totals={"looks": {"per": "1h"}}, rules=[rule]))

    assert [look(cast).status_code for _time in range(3)] == [200, 200, 422]
    age_totals(hours=1)
    assert cast.agent.call("list_pending_refunds", EAST).status_code == 200


def test_a_new_total_is_built_from_past_calls_whatever_their_parameters_were_called(cast):
    pay(cast, amount=400)
    waiting = propose(cast, amount=300)
    cast.reviewer.decide(propose(cast, amount=7), "reject")
    renamed = json.loads(json.dumps(ISSUE_REFUND).replace("amount", "yuan"))
    day = {"sum": "args.yuan", "per": "24h"}

    define(changed(renamed, totals={"customer_day": day}, rules=[DAILY_LIMIT]))

    def ask(yuan):
        return cast.agent.call("issue_refund", {"order_id": "B", "yuan": yuan}).json()

    assert total_of(ask(301)) == 1001
    cast.reviewer.decide(waiting, "reject")
    assert total_of(ask(301)) == 701


def test_publishing_says_how_many_past_calls_could_not_be_counted(cast, shop):
    pay(cast, amount=400)

    said = with_policy()

    assert "1 recent call could not be counted toward customer_day." in said[-1]
    assert Call.objects.get(pk=propose(cast)["call_id"]).policy["uncounted"] == {"customer_day": 1}


def test_a_changed_total_is_rebuilt_from_the_facts_that_were_read(cast, shop):
    with_policy()
    pay(cast, amount=400)

    said = with_policy(totals={"customer_day": CUSTOMER_DAY | {"by": "facts.order.state"}})

    assert "could not be counted" not in said[-1]
    assert total_of(propose(cast, amount=1)) == 401


def test_a_total_carries_on_when_its_fact_moves_to_another_major_version(cast, shop):
    with_policy()
    pay(cast, amount=400)
    by_id = {"properties": {"id": {"type": "string"}}, "required": ["id"]}
    read = changed(GET_ORDER, parameters=by_id, action__http__query={"order_id": "${args.id}"})

    said = define(read, changed(REFUND_WITH_POLICY, facts__order__with={"id": "${args.order_id}"}))

    assert "Published get_order 2.0.0" in said
    assert "could not be counted" not in said[-1]
    assert total_of(propose(cast, amount=1)) == 401


def test_a_dropped_totals_fact_is_read_until_its_version_is_retired(cast, shop):
    with_policy()
    with_totals = Skill.objects.get(name="issue_refund").live
    define(ISSUE_REFUND)
    propose(cast, amount=400)
    assert shop.reads == 1

    retire(with_totals, author=cast.author.holder)
    propose(cast, amount=50)

    assert shop.reads == 1
    assert "1 recent call could not be counted" in with_policy()[-1]
    assert total_of(propose(cast, amount=1)) == 401


def test_calls_of_a_pinned_older_version_count_too(cast, shop):
    with_policy()
    define(changed(SUPPORT, skills=["issue_refund@1.0.0"]))
    assert pay(cast, amount=400)["version"] == "1.0.0"
    define(SUPPORT)

    assert total_of(propose(cast, amount=1)) == 401


def test_a_call_that_is_accepted_while_a_total_is_being_published_is_counted(cast):
    cast.agent  # noqa: B018
    with transaction.atomic():
        by_arguments()
        [missed] = together(partial(propose, cast, amount=400))

    assert missed["version"] == "1.0.0"
    assert total_of(propose(cast, amount=1)) == 401


def test_a_call_that_ends_while_a_total_is_being_published_stops_counting(cast):
    call = propose(cast, amount=400)
    with transaction.atomic():
        by_arguments()
        together(partial(cast.reviewer.decide, call, "reject"))

    assert total_of(propose(cast, amount=1)) == 1


def test_an_erasure_keeps_the_amount_but_not_whose_it_was(cast, shop):
    with_policy()
    shop["A-1001"]["customer"] = "Customer Nine"
    call = pay(cast, amount=400)

    request_erasure(actor=OPERATOR, person_id=cast.requester.holder.id)
    sweep()

    assert Call.objects.get(pk=call["call_id"]).policy is None
    assert not Call.objects.filter(is_erased=False).exists()
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT it::text FROM calls_call it UNION SELECT it::text FROM calls_tally it"
        )
        assert "customer nine" not in str(cursor.fetchall()).lower()
    assert total_of(propose(cast, person="colleague", amount=1)) == 401


def test_totals_survive_a_new_django_key(cast, shop, settings):
    with_policy()
    pay(cast, amount=400)

    settings.SECRET_KEY = "another key, which is also long enough"
    totals.rebuild_all()

    assert total_of(propose(cast, amount=1)) == 401


def test_a_restore_marks_totals_as_incomplete(cast, shop):
    with_policy()
    with transaction.atomic():
        doubt_open_work(actor=OPERATOR)

    record = Call.objects.get(pk=propose(cast)["call_id"]).policy

    assert record["incomplete"] == {"customer_day": True}


def test_a_total_of_a_sensitive_amount_is_masked(cast, shop, backend):
    rule = {"require": "totals.customer_day < 0", "message": "It is ${totals.customer_day}."}
    day = {"sum": "facts.order.paid + 11", "per": "1h"}
    with_policy(totals={"customer_day": day}, rules=[rule])
    define(changed(GET_ORDER, sensitive=["paid", "phone"]))

    assert propose(cast)["message"] == "It is •••."
    assert not backend.got(PAY)


def test_a_limit_that_was_lowered_meanwhile_stops_an_approved_call(cast):
    by_arguments()
    call = propose(cast, amount=400)
    cast.reviewer.decide(call)
    lower = DAILY_LIMIT | {"require": "totals.day <= 300"}
    define(
        changed(ISSUE_REFUND, totals={"day": {"sum": "args.amount", "per": "1h"}}, rules=[lower])
    )

    assert ending(deliver(cast, call)) == REFUSED
