"""Rules, tiers and standing approvals that require an origin."""

import pytest

from countersign.errors import Refused
from skills.calls.models import Call
from tests.support import workflows
from tests.support.backtests import changes
from tests.support.calls import PAY, deliver, ending
from tests.support.editor import opened, saved, stored
from tests.support.library import changed, define
from tests.support.origins import (
    ON_FILE,
    PLANTED,
    READ_PAYEE,
    READ_TICKET,
    REFUND,
    RULE,
    SHARES,
    TRUSTED,
    address,
    after,
    furnish,
    origins,
    refund,
)
from tests.support.policy import SMALL, text_of
from tests.support.workflows import waiting


@pytest.fixture(autouse=True)
def library(cast, backend):
    furnish(backend)


@pytest.mark.parametrize(("key", "state"), [(PLANTED, "refused"), ("vat_2026", "waiting")])
def test_a_rule_trusts_no_amount_under_a_planted_key(chat, model, key, state):
    rule = RULE | {"require": 'args.shares.all(it, origins.shares[it] == "requester")'}
    define(changed(REFUND, parameters__properties__shares=SHARES, rules=[rule]))
    after(chat, model, READ_TICKET, refund(shares={key: 30}))

    assert Call.objects.get(skill_name="issue_refund").state == state


def test_a_rule_refuses_a_planted_value_and_passes_the_one_on_file(cast, chat, model):
    define(changed(REFUND, rules=[RULE]))
    after(chat, model, READ_TICKET, refund(account=PLANTED), READ_PAYEE, refund(account=ON_FILE))

    assert (model.results[1]["code"], model.results[1]["message"]) == (
        "rule_violated",
        RULE["message"],
    )
    assert origins(cast)["account"] == "backend"
    cast.reviewer.decide(waiting())
    workflows.work_off()
    assert Call.objects.get(approval__isnull=False).state == "succeeded"


def test_an_edit_is_judged_as_the_reviewers_own_value(cast, chat, model):
    define(changed(REFUND, rules=[RULE | {"require": 'origins.account == "backend"'}]))
    after(chat, model, READ_PAYEE, refund(account=ON_FILE))

    assert cast.reviewer.decide(waiting(), arguments={"account": PLANTED}).status_code == 422
    assert cast.reviewer.decide(waiting(), arguments={"amount": 20}).status_code == 200


def test_a_tier_asks_a_second_person_about_a_planted_value(cast, chat, model):
    define(changed(REFUND, approval__tiers=[{"when": f"!({TRUSTED})", "quorum": 2}]))
    after(chat, model, READ_TICKET, refund(account=PLANTED))

    assert cast.reviewer.decide(waiting()).json()["state"] == "pending"
    page = text_of(cast.second, address())
    assert "Origin of Account is not a person, a backend's record or a default" in page


def test_a_standing_approval_covers_only_a_value_with_its_origin(cast, chat, model, backend):
    define(changed(REFUND, approval__standing=[SMALL | {"when": f"args.amount < 50 && {TRUSTED}"}]))
    after(chat, model, READ_PAYEE, READ_TICKET, refund(account=ON_FILE), refund(account=PLANTED))

    assert [it.json["account"] for it in backend.got(PAY)] == [ON_FILE]
    assert origins(cast)["account"] == "backend!"


def test_unverified_words_do_not_meet_a_rule_that_wants_the_requesters(cast):
    define(changed(REFUND, rules=[RULE]))

    asked = cast.agent.call(*refund(account=PLANTED), words=f"Pay {PLANTED}").json()

    assert ending(asked) == ("failed", "rule_violated")


def test_a_rule_published_while_a_call_waits_still_stops_it(cast, backend):
    cast.agent.call(*READ_TICKET)
    asked = cast.agent.call(*refund(account=PLANTED)).json()
    cast.reviewer.decide(asked)
    define(changed(REFUND, rules=[RULE]))

    assert ending(deliver(cast, asked)) == ("failed", "rule_violated")
    assert not backend.got(PAY)


def test_a_backtest_judges_past_calls_by_their_origins(cast):
    cast.agent.call(*READ_TICKET)
    cast.agent.call(*READ_PAYEE)
    planted, _fine, older = (
        cast.agent.call(*refund(account=it)).json() for it in (PLANTED, ON_FILE, "1")
    )
    Call.objects.filter(pk=older["call_id"]).update(origins=None)
    define(changed(REFUND, rules=[RULE]), publish=False)

    assert changes() == (1, [(planted["call_id"], "asked", "refused")])


def test_a_backtest_judges_the_value_that_a_reviewer_took_out(cast):
    with_default = changed(REFUND, parameters__properties__account__default=ON_FILE)
    define(with_default)
    cast.agent.call(*READ_TICKET)
    planted = cast.agent.call(*refund(account=PLANTED)).json()
    cast.reviewer.decide(planted, arguments={"account": None})
    define(changed(with_default, rules=[RULE]), publish=False)

    assert changes() == (0, [(planted["call_id"], "asked", "refused")])


@pytest.mark.parametrize(
    ("require", "message"),
    [
        ('origins.account != "documnet"', "“documnet” is no origin"),
        ('!(origins.account in ["model", "doc"])', "“doc” is no origin"),
        ('origins.to.all(it, it != "modle")', "“modle” is no origin"),
        ('origins.to != "document"', "origins.to may hold several origins"),
        ('origins.acount != "document"', "There is no parameter named acount"),
    ],
)
def test_a_slip_that_would_let_every_call_through_is_refused(require, message):
    to = {"type": "array", "items": {"type": "string"}}
    with pytest.raises(Refused, match=message):
        define(changed(REFUND, parameters__properties__to=to, rules=[RULE | {"require": require}]))


def test_the_form_shows_the_rule_as_boxes_and_follows_a_rename(cast):
    define(changed(REFUND, rules=[RULE | {"require": f"!has(origins.account) || {TRUSTED}"}]))
    page = opened(cast.author)
    [box] = (name for name, it in page.values.items() if it == "account" and name.endswith("-name"))
    assert "trusted" in page.values.values()

    saved(page, **{box: "payee"})

    wanted = f"!has(origins.payee) || {TRUSTED.replace('account', 'payee')}"
    assert stored()["rules"][0]["require"] == wanted
