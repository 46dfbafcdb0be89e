"""What a draft's policy would have done to past calls."""

import random
from datetime import date, timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from skills.calls.erasure import EMPTIED
from skills.calls.models import Call
from skills.catalog.models import StandingApproval
from skills.catalog.releases.standing import revoke_as
from tests.support.backtests import backtest, changes, go_on
from tests.support.calls import PAY, deliver, pass_time, pay, propose, reconcile
from tests.support.library import ISSUE_REFUND, changed, define
from tests.support.policy import (
    CUSTOMER_DAY,
    DAILY_LIMIT,
    GET_ORDER,
    LEFT,
    ORDER,
    PHONE,
    SMALL,
    with_policy,
    with_standing,
)
from tests.support.servers import Answer

NOTHING = (0, [])


def rule(require):
    return {"require": require, "message": "No."}


def draft(**changes):
    with_policy(publish=False, **changes)


def reject(cast, call):
    assert cast.reviewer.decide(call, "reject", comment="No.").status_code == 200
    return call


def moved(before, after, *calls):
    return [(it["call_id"], before, after) for it in calls]


def parameter(name, **keywords):
    properties = ISSUE_REFUND["parameters"]["properties"]
    return {f"parameters__properties__{name}": properties[name] | keywords}


def test_it_lists_what_changes_and_neither_sends_nor_reads(cast, shop, backend):
    with_policy()
    small = reject(cast, propose(cast, order_id="A-1", amount=20))
    large = pay(cast, order_id="A-2", amount=400)
    shop["A-3"]["paid"] = 76
    too_much = propose(cast, order_id="A-3", amount=200)
    pay(cast, order_id="A-4", amount=100)
    assert propose(cast, amount=-1)["code"] == "invalid_arguments"
    draft(rules=[rule("args.amount <= 300")], approval__standing=[SMALL])
    requests, calls = shop.reads + len(shop.payments), Call.objects.count()

    assert backtest("--json") == {
        "calls": 4,
        "undecidable": 0,
        "changed": [
            {"call_id": small["call_id"], "before": "asked", "after": "standing"},
            {"call_id": large["call_id"], "before": "asked", "after": "refused"},
            {"call_id": too_much["call_id"], "before": "refused", "after": "asked"},
        ],
    }
    said = backtest()
    assert "1  Rejected by a person, and would now pass" in said
    assert "1: Breaks the rule: Amount is at most 300" in said
    assert (shop.reads + len(shop.payments), Call.objects.count()) == (requests, calls)
    assert backtest("--json", skill="get_order")["calls"] == 0


def test_a_call_is_judged_as_it_was_proposed(cast, shop):
    with_policy()
    call = propose(cast, amount=400)
    shop["A-1001"]["state"] = "shipped"
    cast.reviewer.decide(call, arguments={"amount": 100})
    assert deliver(cast, call)["status"] == "success"

    draft(rules=[rule("args.amount <= 300")])
    assert changes() == (0, moved("asked", "refused", call))
    draft(rules=[rule("facts.order.state == 'delivered'")])
    assert changes() == NOTHING


def test_totals_are_kept_as_the_draft_would_have_kept_them(cast, shop):
    with_policy()
    first = pay(cast, order_id="A-1", amount=500)
    pay(cast, order_id="A-2", amount=400)
    over = propose(cast, order_id="A-3", amount=300)
    assert over["code"] == "rule_violated"

    draft(rules=[DAILY_LIMIT, rule("args.amount < 500")])

    assert changes() == (0, moved("asked", "refused", first) + moved("refused", "asked", over))


def test_a_rejected_call_counts_while_it_waits_and_an_edited_one_as_it_stood(cast, shop):
    with_policy()
    waiting = propose(cast, order_id="A-1", amount=400)
    meanwhile = reject(cast, propose(cast, order_id="A-2", amount=300))
    reject(cast, waiting)
    edited = propose(cast, order_id="A-3", amount=450)
    before_the_edit = reject(cast, propose(cast, order_id="A-4", amount=300))
    cast.reviewer.decide(edited, arguments={"amount": 100})
    propose(cast, order_id="A-5", amount=300)

    draft(rules=[rule("totals.customer_day <= 500")])

    assert changes() == (0, moved("asked", "refused", meanwhile, before_the_edit))


def test_calls_before_since_fill_the_window_until_it_has_passed(cast, shop):
    with_policy()
    pay(cast, order_id="A-1", amount=400)
    go_on("20 hours")
    since = (timezone.now() - timedelta(hours=10)).isoformat()
    within = pay(cast, order_id="A-2", amount=300)
    go_on("5 hours")
    pay(cast, order_id="A-3", amount=301)

    draft(rules=[rule("totals.customer_day <= 500")])

    assert changes("--since", since) == (0, moved("asked", "refused", within))
    assert backtest("--json", "--since", since)["calls"] == 2
    assert backtest("--json", "--since", "2999-01-01")["calls"] == 0


def test_a_new_standing_approval_stops_at_its_caps_its_last_day_and_an_unknown_write(
    cast, shop, backend
):
    with_policy()
    backend.on(PAY, Answer({}, 503), shop.pay)
    assert pay(cast, order_id="lost", amount=60)["status"] == "unknown"
    propose(cast, order_id="lost", amount=10)
    calls = [reject(cast, propose(cast, order_id=f"A-{n}", amount=50)) for n in range(3)]

    draft(approval__standing=[SMALL])
    assert changes() == (0, moved("asked", "standing", *calls[:2]))
    draft(approval__standing=[SMALL | {"until": "2020-01-01"}])
    assert changes() == NOTHING


def test_a_revoked_standing_approval_passes_calls_again_only_on_new_terms(cast, shop):
    with_standing()
    propose(cast, order_id="A-1", amount=10)
    revoke_as(cast.reviewer.holder, StandingApproval.objects.get())
    later = pay(cast, order_id="A-2", amount=10)

    draft(approval__standing=[SMALL], rules=[LEFT])
    assert changes() == NOTHING
    draft(approval__standing=[SMALL | {"calls": 4}])
    assert changes() == (0, moved("asked", "standing", later))


def test_parameters_and_risk_count_and_a_rename_is_followed(cast):
    usual, large = propose(cast, amount=100), propose(cast, amount=400, reason="late")

    def with_changes(**keys):
        define(changed(ISSUE_REFUND, **keys), publish=False)
        return changes()

    assert with_changes(**parameter("amount", maximum=300)) == (0, moved("asked", "refused", large))
    by_default = parameter("reason", default="damaged") | {
        "rules": [rule("args.reason == 'other'")]
    }
    assert with_changes(**by_default) == (0, moved("asked", "refused", usual, large))
    undo = {"skill": "discard_draft", "with": {"id": 7}}
    medium = with_changes(risk="medium", undo=undo, approval={})
    assert medium == (0, moved("asked", "ran", usual, large))
    fields = dict(ISSUE_REFUND["parameters"]["properties"])
    fields["sum"] = fields.pop("amount")
    renamed = {"parameters": {"properties": fields, "required": ["order_id", "sum"]}}
    renamed |= {"approval": {}, "rules": [rule("args.sum <= 300")]}
    assert with_changes(**renamed) == (0, moved("asked", "refused", large))


def test_now_and_today_are_the_calls_own(cast):
    early = propose(cast, amount=1)
    go_on("72 hours")
    propose(cast, amount=2)
    yesterday = timezone.now() - timedelta(days=1)

    for require in (
        f"today >= '{yesterday.date()}'",
        f"now > timestamp('{yesterday.isoformat()}')",
    ):
        define(changed(ISSUE_REFUND, rules=[rule(require)]), publish=False)
        assert changes() == (0, moved("asked", "refused", early))


def test_a_missing_fact_and_an_erased_call_are_undecidable(cast, shop, backend):
    propose(cast, order_id="unread", amount=10)
    plainly_refused = propose(cast, order_id="unread", amount=400)
    with_policy()
    erased = reject(cast, propose(cast, order_id="erased", amount=400))
    Call.objects.filter(pk=erased["call_id"]).update(is_erased=True, **EMPTIED)
    backend.on("GET /order", Answer({}, 500))
    unavailable = propose(cast, order_id="down", amount=10)
    assert unavailable["code"] == "fact_unavailable"

    draft(rules=[LEFT, rule("args.amount <= 300")])
    assert changes() == (3, moved("asked", "refused", plainly_refused))
    define(ISSUE_REFUND, publish=False)
    assert changes() == (1, moved("refused", "asked", unavailable))


def test_a_list_that_has_changed_is_not_taken_for_the_drafts_doing(cast):
    blocked = {"kind": "list", "name": "blocked", "values": ["A-0"]}
    rules = [rule("!(args.order_id in lists.blocked)")]
    define(blocked, changed(ISSUE_REFUND, rules=rules))
    propose(cast, order_id="A-1")
    define(blocked | {"values": ["A-1"]})

    assert changes() == NOTHING
    define(changed(ISSUE_REFUND, rules=[*rules, rule("args.amount < 999")]), publish=False)
    assert changes() == (1, [])


def test_a_difference_from_an_earlier_version_is_explained(cast):
    early = propose(cast, amount=400)
    define(changed(ISSUE_REFUND, rules=[rule("args.amount <= 300")]))

    assert changes() == (0, moved("asked", "refused", early))
    assert "made under a version with another policy than the live one" in backtest()


def guesses(first):
    """Drafts that each ask whether something sensitive starts with this digit."""
    test = f"startsWith('{first}')"
    by_card = {"sum": f"args.card.{test} ? 2000 : 0", "per": "24h"}
    chosen = {"order_id": f"${{args.card.{test} ? args.order_id : 'none'}}"}
    return [
        {"rules": [rule(f"args.card.{test}")]},
        {"rules": [rule(f"args.card.{test}")], "sensitive": []},
        {"rules": [rule(f"facts.order.phone.{test}")]},
        {"rules": [rule(f"facts.order.exists(it, string(facts.order[it]).{test})")]},
        {"rules": [rule(f"args.order_id.startsWith('A/{first}')")]},
        {"approval__standing": [SMALL | {"when": f"args.card.{test}"}]},
        {"totals": {"customer_day": by_card}},
        {"facts": {"order": ORDER | {"with": chosen}}},
        {"facts": {"order": ORDER | {"with": {"order_id": f"A/{first}234567890"}}}},
        parameter("card", pattern=f"^{first}"),
    ]


def test_no_draft_can_probe_a_sensitive_value(cast, shop):
    with_policy()
    assert PHONE.startswith("1")
    propose(cast, order_id="A/1234567890", amount=10, card="1234567890")

    for guess in (*guesses(1), *guesses(7)):
        draft(**guess)
        assert changes() == (1, []), guess


def test_a_sensitive_rule_that_stays_as_it_was_hides_nothing_but_a_new_limit_on_it_does(cast, shop):
    kept = {"totals": {"customer_day": CUSTOMER_DAY | {"by": "facts.order.phone"}}}
    rules = [DAILY_LIMIT, rule("args.card.startsWith('6')")]
    with_policy(**kept, rules=rules)
    call = propose(cast, amount=400, card="6222000011112222")

    draft(**kept, rules=[*rules, rule("totals.customer_day <= 300")])
    assert changes() == (0, moved("asked", "refused", call))
    secret_amount = {"sensitive": ["card", "amount"], "approval": {}}
    draft(**kept, **secret_amount, rules=[*rules, rule("totals.customer_day <= 300")])
    assert changes() == (1, [])


def test_bad_input_is_named():
    define(GET_ORDER | {"action": {"instructions": "Look."}, "returns": None, "sensitive": []})
    with pytest.raises(CommandError, match=r"There is no skill get_ordr.*get_order"):
        backtest(skill="get_ordr")
    with pytest.raises(CommandError, match="write a date"):
        backtest("--since", "yesterday")


@pytest.mark.parametrize("seed", [1, 2])
def test_a_draft_that_decides_alike_changes_nothing_in_any_history(
    cast, shop, backend, monkeypatch, seed
):
    chance, waiting, unknown = random.Random(seed), [], []
    last_day = (timezone.localdate() - timedelta(days=1)).isoformat()
    lapsed = SMALL | {"name": "lapsed", "when": "args.amount <= 100", "until": last_day}
    terms = {"approval__standing": [lapsed, SMALL], "approval__tiers": []}
    with_policy(**terms)
    # The first calls are moved three days back afterwards, so the gate must see that day.
    monkeypatch.setattr(timezone, "localdate", lambda *_: date.fromisoformat("2020-01-01"))

    def send(act):
        is_lost = chance.random() < 0.25
        backend.on(PAY, Answer({}, 503) if is_lost else shop.pay)
        call = act()
        {"unknown": unknown, "needs_confirmation": waiting}.get(call["status"], []).append(call)

    def decide(call):
        amount = Call.objects.get(pk=call["call_id"]).arguments["amount"]
        if (what := chance.choice(["approve", "edit", "reject"])) == "reject":
            reject(cast, call)
            return
        edit = {"arguments": {"amount": amount // 2}} if what == "edit" else {}
        if cast.reviewer.decide(call, **edit).status_code == 200:
            send(lambda: deliver(cast, call))

    for step in range(60):
        order, amount = chance.randrange(5), chance.choice([20, 45, 45, 80, 300, 450]) + step % 5
        shop[f"A-{order}"]["customer"] = f"C-{order % 2}"
        if step == 48:
            revoke_as(cast.reviewer.holder, StandingApproval.objects.get(name="small"))
        elif step == 30:
            monkeypatch.undo()
            go_on("72 hours")
        elif waiting and chance.random() < 0.3:
            decide(waiting.pop(chance.randrange(len(waiting))))
        elif unknown and chance.random() < 0.3:
            pass_time(call := unknown.pop(), "not_done_after")
            reconcile(cast.reviewer, call, chance.choice(["success", "failed"]))
        else:
            send(lambda: propose(cast, order_id=f"A-{order}", amount=amount))  # noqa: B023
    calls = Call.objects.filter(skill_name="issue_refund")
    assert {"ok", "rejected", "rule_violated"} <= {it.code for it in calls}
    assert all(calls.exclude(**{it: None}) for it in ("unedited", "standing", "not_done_after"))

    assert changes()[1] == []
    # Spelt otherwise, the draft gets no credit for being the same: each call must replay exactly.
    draft(**terms, rules=[LEFT, DAILY_LIMIT, rule("true")])
    assert changes() == NOTHING
