"""A `caller` skill: its agent proposes, waits, claims once, carries it out and reports."""

import pytest
from django.db import transaction
from django.utils import timezone

from audit.actors import OPERATOR
from config.operations.backups.guards import doubt_open_work
from countersign.errors import Refused
from skills.calls import recovery, totals
from skills.calls.companions import run_check
from skills.calls.models import Call
from skills.calls.tasks import send_call
from skills.catalog.exports import export
from skills.catalog.models import Skill
from skills.catalog.pauses import set_paused
from skills.runs import loop
from tests.support.calls import (
    BY_ORDER,
    FIND_REFUND,
    PAID,
    PAY,
    alter,
    answer,
    approved,
    ending,
    grant,
    pass_time,
    propose,
    reconcile,
    story,
    whole_log,
)
from tests.support.cast import events, together, with_key
from tests.support.library import DRAFT_REPLY, ISSUE_REFUND, REFUND, changed, define
from tests.support.policy import READ, SMALL, Shop, with_policy
from tests.support.servers import Answer, calls, says
from tests.support.workflows import workflow

CALLER = {"caller": {}}
OWN_REFUND = changed(ISSUE_REFUND, action=CALLER)
READY = ("running", "ready")


@pytest.fixture(autouse=True)
def own_refund(cast):
    define(OWN_REFUND)


def claim(caller, call):
    return caller.post(f"calls/{call['call_id']}/claim")


def report(cast, call, outcome="success", **more):
    body = {"outcome": outcome, **({"data": PAID} if outcome == "success" else {}), **more}
    return cast.agent.post(f"calls/{call['call_id']}/outcome", body)


def claimed(cast, **arguments):
    call = approved(cast, **arguments)
    assert claim(cast.agent, call).status_code == 200
    return call


def lapse(call):
    pass_time(call, "lease_until")
    recovery.sweep()


def test_from_proposal_to_report(cast, backend):
    call = propose(cast)
    assert answer(claim(cast.agent, call)) == answer(report(cast, call)) == (409, "conflict")
    cast.reviewer.decide(call, arguments={"amount": 80})
    send_call(call["call_id"])  # no worker takes it
    assert ending(cast.agent.result(call)) == READY
    assert answer(report(cast, call)) == (409, "conflict")

    terms = claim(cast.agent, call).json()
    done = report(cast, call).json()

    assert terms["arguments"] == REFUND | {"amount": 80, "reason": "other"}
    assert (ending(terms), ending(done)) == (("running", "running"), ("success", "ok"))
    assert (done["data"], done["usage_notes"]) == (PAID, "Order A-1001 is now paid.")
    told = [it for it in story(call) if it != "call.request_refused"]
    assert told[-3:] == ["call.ready", "call.claimed", "call.succeeded"]
    assert not backend.got(PAY)
    assert propose(cast)["status"] == "needs_confirmation"  # its own report collected it


def test_of_many_claims_at_once_one_wins(cast):
    call = approved(cast)

    answers = together(*[lambda: claim(cast.agent, call).status_code] * 5)

    assert sorted(answers) == [200, 409, 409, 409, 409]


def test_one_that_needs_no_approval_is_ready_at_once(cast):
    define(changed(DRAFT_REPLY, action={"caller": None}))

    call = cast.agent.call("draft_reply", {"text": "Hi"})

    assert (call.status_code, ending(call.json())) == (202, READY)
    claim(cast.agent, call.json())
    report(cast, call.json(), data={"id": 7})
    assert cast.reviewer.post(f"calls/{call.json()['call_id']}/undo").json()["status"] == "success"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (
            lambda cast: set_paused(Skill.objects.get(name="issue_refund"), True, actor=OPERATOR),
            "paused",
        ),
        (lambda cast: alter(cast.reviewer, is_active=False), "forbidden"),
        (lambda cast: alter(cast.requester, is_active=False), "forbidden"),
    ],
)
def test_a_claim_repeats_the_checks(cast, change, code):
    call = approved(cast)
    change(cast)

    assert answer(claim(cast.agent, call)) == (409, "closed")
    assert ending(cast.agent.result(call)) == ("failed", code)


def test_a_key_that_only_reads_cannot_claim(cast):
    call = approved(cast)

    assert claim(with_key(cast.agent, "--reads-only"), call).status_code == 404
    assert ending(cast.agent.result(call)) == READY


def test_a_call_that_countersign_sends_cannot_be_claimed_or_reported(cast):
    define(ISSUE_REFUND)
    call = approved(cast)

    assert answer(claim(cast.agent, call)) == answer(report(cast, call)) == (409, "conflict")


@pytest.mark.parametrize("is_swept", [True, False])
def test_unclaimed_at_its_deadline_it_expires(cast, is_swept):
    call = approved(cast)
    recovery.sweep()
    assert ending(cast.agent.result(call)) == READY

    lapse(call) if is_swept else pass_time(call, "lease_until")

    assert answer(claim(cast.agent, call)) == (409, "closed")
    assert ending(cast.agent.result(call)) == ("failed", "expired")


def test_with_no_report_it_is_unknown_until_a_late_one_settles_it(cast):
    lapse(call := claimed(cast))
    assert cast.agent.result(call)["status"] == "unknown"
    assert (propose(cast)["code"], claim(cast.agent, call).status_code) == ("held", 409)

    assert [report(cast, call).json()["status"] for _each in "12"] == ["success"] * 2
    assert story(call).count("call.answered_late") == 1


def test_a_late_success_overturns_not_done(cast):
    lapse(call := claimed(cast))
    pass_time(call, "not_done_after")
    reconcile(cast.reviewer, call, "failed")

    assert report(cast, call).json()["status"] == "unknown"


def test_a_report_can_be_repeated_and_not_changed(cast):
    call = claimed(cast)

    first, again = (report(cast, call, "failed", message="Card closed").json() for _each in "12")

    assert first == again
    assert (ending(first), "Card closed" in first["message"]) == (
        ("failed", "business_failure"),
        True,
    )
    assert answer(report(cast, call)) == (409, "conflict")


@pytest.mark.parametrize("unsure", [{"outcome": "unknown"}, {"data": {"state": 1}}])
def test_a_report_that_proves_nothing_can_be_followed_by_one_that_does(cast, unsure):
    call = claimed(cast)

    assert report(cast, call, **unsure).json()["status"] == "unknown"
    assert report(cast, call).json()["status"] == "success"


def test_what_a_report_repeats_of_a_sensitive_argument_is_masked(cast):
    call = claimed(cast, card="6222020200112233")

    report(cast, call, "failed", message="6222020200112233 is closed", data={"card": "62220209"})

    assert "622202" not in whole_log()


def test_a_check_looks_before_the_claim_is_answered_and_settles_a_lost_report(cast, backend):
    define(
        FIND_REFUND, changed(OWN_REFUND, check=BY_ORDER | {"done_when": "result.state == 'paid'"})
    )
    backend.on("GET /refunds/A-1001", Answer({}, 404), PAID)
    lapse(call := claimed(cast))

    run_check(Call.objects.get(pk=call["call_id"]))

    assert cast.agent.result(call)["status"] == "success"


def test_once_claimed_it_counts_whatever_is_reported(cast, backend):
    Shop(backend), with_policy(action=CALLER, approval__standing=[SMALL])
    for amount in (50, 49):
        call = propose(cast, amount=amount)
        assert ending(call) == READY
        assert claim(cast.agent, call).status_code == 200
        report(cast, call, "failed")

    assert propose(cast, amount=48)["status"] == "needs_confirmation"  # past the cap of 120
    totals.rebuild_all()
    assert propose(cast, amount=47)["status"] == "needs_confirmation"


def test_a_claim_reads_its_facts_again_and_waits_for_a_write_that_shares_them(cast, backend):
    shop, _published = Shop(backend), with_policy(action=CALLER)
    first, second = approved(cast, amount=500), approved(cast, amount=450)
    assert claim(cast.agent, first).status_code == 200
    assert answer(claim(cast.agent, second)) == (409, "held")
    assert ending(cast.agent.result(second)) == READY

    shop["A-1001"]["refunded"] = 500
    report(cast, first)

    assert answer(claim(cast.agent, second)) == (409, "closed")
    assert cast.agent.result(second)["code"] == "rule_violated"


def test_a_revoked_standing_approval_sends_it_to_people_and_then_it_is_ready_again(cast, backend):
    Shop(backend), with_policy(action=CALLER, approval__standing=[SMALL])
    call = propose(cast, amount=10)
    cast.reviewer.post("skills/issue_refund/standing/small/revoke")

    assert answer(claim(cast.agent, call)) == (409, "conflict")
    cast.reviewer.decide(cast.agent.result(call))
    assert claim(cast.agent, call).status_code == 200


def test_its_agent_can_cancel_it_until_it_is_claimed(cast):
    made = propose(cast, amount=1), approved(cast, amount=2), claimed(cast, amount=3)

    codes = [cast.agent.post(f"calls/{it['call_id']}/cancel").json()["code"] for it in made]

    assert codes == ["cancelled", "cancelled", "running"]


def test_one_that_was_ready_in_a_backup_cannot_be_claimed_again(cast):
    call = approved(cast)
    with transaction.atomic():
        doubt_open_work(actor=OPERATOR)

    assert answer(claim(cast.agent, call)) == (409, "conflict")
    assert cast.agent.result(call)["status"] == "unknown"


def test_its_pages_say_whom_it_waits_for(cast):
    ready, taken = approved(cast, amount=1), claimed(cast, amount=2)

    def page(caller, path):
        return caller.console.get(path).text

    assert "Waiting for the agent" in page(cast.reviewer, f"/admin/calls/{ready['call_id']}/")
    assert "Claimed by the agent" in page(cast.reviewer, f"/admin/calls/{taken['call_id']}/")
    assert "has not reported yet" in page(cast.auditor, f"/admin/timeline/{taken['call_id']}/")


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        (changed(DRAFT_REPLY, risk="low", undo=None, action=CALLER), "cannot be low risk"),
        (changed(DRAFT_REPLY, undo={"skill": "issue_refund", "with": REFUND}), "own process"),
        (workflow({"id": "pay", "skill": "issue_refund", "with": REFUND}), "own process"),
        (changed(OWN_REFUND, action={"caller": {"report_within": "soon"}}), "a number and a unit"),
    ],
)
def test_definitions_that_cannot_work_are_refused(definition, words):
    with pytest.raises(Refused, match=words):
        define(definition)


def test_it_survives_an_export():
    assert "caller: {}" in export(["issue_refund"])


def test_a_run_is_not_offered_it_and_cannot_call_it(cast, model):
    model.will(calls(("issue_refund", REFUND)), says("I cannot."))

    loop.advance(cast.requester.ask("Refund A-1001")["id"])

    assert "issue_refund" not in [it["function"]["name"] for it in model.received[0].json["tools"]]
    assert not events("call.accepted")


def test_a_program_finds_it_and_is_told_that_it_must_claim(cast):
    grant(changed(OWN_REFUND, name="own"))

    assert cast.agent.get("skills/own").json()["caller"] is True
    assert cast.agent.get("skills/draft_reply").json()["caller"] is False
    assert "own" in [it["name"] for it in cast.agent.get("tools/search").json()["results"]]


@pytest.mark.parametrize(
    ("given", "code"), [("already_refunded", "already_refunded"), ("rejected", "business_failure")]
)
def test_a_failure_keeps_its_code_only_if_the_skill_declares_it(cast, given, code):
    assert report(cast, claimed(cast), "failed", code=given).json()["code"] == code


def test_a_fact_that_is_told_to_wait_does_not_cost_it_its_approval(cast, backend):
    shop, _published = Shop(backend), with_policy(action=CALLER)
    call = approved(cast)
    backend.on(READ, Answer({}, 429, {"Retry-After": "30"}), shop["A-1001"])

    assert [answer(claim(cast.agent, call)) for _each in "12"] == [(409, "held")] * 2
    assert (shop.reads, ending(cast.agent.result(call))) == (2, READY)
    assert cast.agent.result(call)["retry_after"] > 20
    pass_time(call, "retry_at")
    recovery.wake_postponed()

    assert claim(cast.agent, call).status_code == 200


def test_a_success_whose_data_is_an_error_proves_nothing(cast):
    call = claimed(cast)

    result = report(cast, call, data=PAID | {"error": "The ledger is closed."}).json()

    assert ending(result) == ("unknown", "outcome_unknown")
    assert propose(cast)["code"] == "held"


def test_its_timeline_shows_its_deadlines_as_times(cast):
    page = cast.auditor.console.get(f"/admin/timeline/{claimed(cast)['call_id']}/").text

    assert "To be claimed by" in page
    assert "To be reported by" in page
    assert f"{timezone.localtime(Call.objects.get().lease_until):%Y-%m-%d %H:%M:%S}" in page
