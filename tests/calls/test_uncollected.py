"""The same request, after a result that its agent never collected, gets that result."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from accounts.models import Key
from skills.calls.models import Call
from skills.calls.tasks import send_call
from tests.support.calls import (
    DRAFT,
    EAST,
    PAID,
    PAY,
    approved,
    deliver,
    draft,
    ending,
    grant,
    propose,
    reconcile,
)
from tests.support.cast import events, together, with_key
from tests.support.library import LIST_REFUNDS, SUPPORT, changed, define
from tests.support.policy import Shop, with_policy
from tests.support.servers import Answer
from tests.support.workflows import LOOK, go_on, start, waiting, work_off, workflow

GUARDED = changed(LIST_REFUNDS, name="guarded", risk="high")
ASK = {"id": "ask", "confirm": {"summary": "Go on?"}}
WAITS = ("needs_confirmation", "awaiting_approval")


def paid_unseen(cast, **arguments):
    send_call((call := approved(cast, **arguments))["call_id"])
    return call


def test_it_is_given_once_and_marked(cast, backend):
    first = paid_unseen(cast)

    again, third = propose(cast), propose(cast)

    assert (again["call_id"], again["data"], again["repeated"]) == (first["call_id"], PAID, True)
    assert again["message"].startswith("This is the result of an earlier, identical request.")
    assert (ending(third), third["repeated"]) == (WAITS, False)
    assert len(backend.got(PAY)) == 1
    assert events("call.repeated")[0]["was_uncollected"]


def test_of_two_at_once_only_one_gets_it(cast):
    paid_unseen(cast)

    results = together(lambda: propose(cast), lambda: propose(cast))

    assert sorted(it["repeated"] for it in results) == [False, True]


def test_a_rejection_is_given_too(cast):
    cast.reviewer.decide(propose(cast), "reject", comment="Paid by hand.")

    assert ending(propose(cast)) == ("failed", "rejected")


def test_only_the_agents_read_of_the_ending_collects_it(cast):
    first = approved(cast)
    cast.agent.result(first)
    send_call(first["call_id"])
    cast.requester.result(first), cast.auditor.result(first)
    assert Call.objects.get().uncollected

    assert cast.agent.result(first)["repeated"] is False
    assert ending(propose(cast)) == WAITS


def test_a_repeat_by_its_idempotency_key_collects_it(cast):
    paid_unseen(cast, once="one")

    assert propose(cast, once="one")["status"] == "success"
    assert ending(propose(cast)) == WAITS


@pytest.mark.parametrize(
    "other", [{"once": "new"}, {"person": "colleague"}, {"person": None}, {"amount": 101}]
)
def test_another_request_is_a_new_call_and_leaves_it_uncollected(cast, other):
    first = paid_unseen(cast)

    assert ending(propose(cast, **other)) == WAITS
    assert Call.objects.get(pk=first["call_id"]).uncollected


def test_it_is_kept_for_an_hour(cast):
    paid_unseen(cast)
    Call.objects.update(finished_at=timezone.now() - timedelta(minutes=61))

    assert ending(propose(cast)) == WAITS


def test_a_write_that_was_answered_in_its_request_is_collected(cast, backend):
    results = [draft(cast).json() for _each in range(2)]

    assert [it["repeated"] for it in results] == [False, False]
    assert len(backend.got(DRAFT)) == 2


def test_a_reviewers_edit_does_not_hide_it(cast, backend):
    first = propose(cast)
    cast.reviewer.decide(first, arguments={"amount": 80})
    assert propose(cast)["call_id"] == first["call_id"]
    send_call(first["call_id"])

    again = propose(cast)

    assert (again["call_id"], again["repeated"]) == (first["call_id"], True)
    assert [it.json["amount"] for it in backend.got(PAY)] == [80]


def test_an_unknown_outcome_holds_the_request_even_after_an_edit_and_is_given_once_settled(
    cast, backend
):
    backend.on(PAY, Answer({}, 503))
    cast.reviewer.decide(first := propose(cast), arguments={"amount": 80})
    send_call(first["call_id"])
    assert cast.agent.result(first)["status"] == "unknown"
    assert propose(cast)["code"] == "held"

    reconcile(cast.second, first, "success")

    assert (again := propose(cast))["repeated"]
    assert ending(again) == ("success", "ok")


def test_a_rule_that_the_first_call_has_made_false_does_not_hide_it(cast, backend):
    shop, _published = Shop(backend), with_policy()
    paid_unseen(cast, amount=500)

    assert propose(cast, amount=500)["repeated"]
    assert propose(cast, amount=500)["code"] == "rule_violated"
    assert shop.payments == [500]


def test_a_read_that_needed_approval_is_not_approved_twice(cast):
    grant(GUARDED)
    first = cast.agent.call("guarded", EAST).json()
    assert cast.agent.call("guarded", EAST).json()["call_id"] == first["call_id"]
    cast.reviewer.decide(first)
    send_call(first["call_id"])

    again = cast.agent.call("guarded", EAST).json()

    assert (again["status"], again["repeated"]) == ("success", True)


def test_a_result_has_its_cards_address(cast, settings):
    settings.PUBLIC_URL = "https://countersign.example.com"

    address = propose(cast)["approval_url"]

    assert cast.reviewer.console.get(address.removeprefix(settings.PUBLIC_URL)).status_code == 200
    assert address.startswith(settings.PUBLIC_URL)
    assert draft(cast).json()["approval_url"] is None


def test_a_head_request_collects_nothing(cast):
    route = f"/api/v1/calls/{paid_unseen(cast)['call_id']}"

    answer = Client().head(route, headers={"Authorization": f"Bearer {cast.agent.key}"})

    assert (answer.status_code, propose(cast)["repeated"]) == (200, True)


@pytest.mark.parametrize("step", [ASK, LOOK | {"skill": "guarded"}])
def test_a_workflow_that_only_reads_asks_people_once(cast, step):
    define(GUARDED, workflow(step), changed(SUPPORT, skills=["flow"]))
    first = cast.agent.call("flow", {}).json()
    work_off()
    assert cast.agent.call("flow", {}).json()["call_id"] == first["call_id"]
    cast.reviewer.decide(waiting())
    work_off()

    again = cast.agent.call("flow", {}).json()

    assert (again["status"], again["repeated"]) == ("success", True)


def test_a_workflow_that_reads_and_asks_nobody_reads_afresh(cast):
    define(workflow(LOOK), changed(SUPPORT, skills=["flow"]))
    first = cast.agent.call("flow", {}).json()
    work_off()

    assert cast.agent.call("flow", {}).json()["call_id"] != first["call_id"]


@pytest.mark.parametrize(
    "step", [ASK, LOOK | {"skill": "guarded"}, {"id": "inner", "skill": "inner"}]
)
def test_a_workflows_result_has_the_card_that_its_step_waits_for(cast, step):
    call = start(cast, GUARDED, workflow(ASK, name="inner"), workflow(step))
    result = go_on(cast, call)  # in which an outer workflow learns that the inner one waits
    assert result["approval_url"].endswith(f"/{waiting()['approval_id']}/")

    cast.reviewer.decide(waiting())

    assert go_on(cast, result)["approval_url"] is None


@pytest.mark.parametrize("ended", ["revoked_at", "expires_at"])
@pytest.mark.parametrize("ask", [propose, approved])
def test_a_new_key_is_not_given_a_call_that_its_old_one_can_no_longer_send(
    cast, backend, ask, ended
):
    first = ask(cast)
    cast.agent = with_key(cast.agent)
    assert propose(cast)["call_id"] == first["call_id"]
    Key.objects.filter(pk=Call.objects.get().key_id).update(**{ended: timezone.now()})

    assert ending(deliver(cast, approved(cast))) == ("success", "ok")
    assert ending(deliver(cast, first)) == ("failed", "cancelled")
    assert len(backend.got(PAY)) == 1
