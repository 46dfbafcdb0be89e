"""A backend that cannot take a call just now throws no approval away."""

from datetime import timedelta
from email.utils import format_datetime

import pytest
from django.db import transaction
from django.utils import timezone

from audit.actors import OPERATOR
from skills.calls import sender
from skills.calls.cancellations import cancel_unsent
from skills.calls.models import Call, FactLease
from skills.calls.recovery import sweep, wake_postponed
from skills.runs import loop
from tests.support.calls import (
    DRAFT,
    EAST,
    LOOK,
    PAID,
    PAY,
    approved,
    deliver,
    draft,
    ending,
    look,
    pass_time,
    pay,
    propose,
    refunds_with,
    story,
)
from tests.support.cast import events
from tests.support.library import LIST_REFUNDS, changed, connection, define
from tests.support.policy import GET_ORDER, READ, REFUND_WITH_POLICY
from tests.support.scripted_mcp import ScriptedServer, result_of
from tests.support.servers import Answer, calls, says
from tests.support.workflows import draft_step, workflow

TOKEN = "POST /token"
GRANT = {"access_token": "a-long-enough-token", "expires_in": 0}
RUNNING, DONE = ("running", "running"), ("success", "ok")


def slow_down(seconds=3):
    return Answer({}, 429, {"Retry-After": str(seconds)})


def later(cast, call):
    """The result once its time has come, and a worker has taken it up."""
    pass_time(call, "retry_at")
    wake_postponed()
    return deliver(cast, call)


@transaction.atomic
def cancel_all():
    cancel_unsent(Call.objects.all(), actor=OPERATOR)


def wait_of(call):
    return round(Call.objects.get(pk=call["call_id"]).retry_after)


@pytest.fixture
def oauth(cast, backend, monkeypatch):
    monkeypatch.setenv("SHOP_SECRET", "a-long-enough-secret")
    auth = {"type": "oauth2", "token_url": f"{backend.url}/token", "client_id": "us"}
    define(connection(backend, auth=auth | {"secret_env": "SHOP_SECRET"}))
    backend.on(TOKEN, GRANT)


@pytest.mark.parametrize("is_a_date", [False, True])
def test_an_approved_write_waits_as_long_as_it_is_told(cast, backend, is_a_date):
    date = format_datetime(timezone.now() + timedelta(seconds=90), usegmt=True)
    backend.on(PAY, slow_down(date if is_a_date else 90), PAID)

    call = pay(cast)

    assert (*ending(call), call["retry_after"]) == (*RUNNING, None)
    assert "HTTP 429" in call["message"]
    assert 80 < wait_of(call) <= 90
    wake_postponed(), sweep()
    assert (ending(deliver(cast, call)), len(backend.got(PAY))) == (RUNNING, 1)
    assert ending(result := later(cast, call)) == DONE
    assert result["message"] == ""
    assert {it.headers["Idempotency-Key"] for it in backend.got(PAY)} == {call["call_id"]}
    assert story(call)[-4:] == ["call.sending", "call.postponed", "call.sending", "call.succeeded"]
    assert events("call.postponed")[0]["responses"][0]["http_status"] == 429


def test_every_check_is_repeated_and_a_refusal_leaves_no_doubt(cast, backend):
    backend.on(PAY, slow_down(), PAID)
    call = pay(cast)
    cast.author.post("skills/issue_refund/pause")

    assert (*ending(later(cast, call)), len(backend.got(PAY))) == ("failed", "paused", 1)


def test_a_wait_past_the_approval_fails_and_says_how_long(cast, backend):
    refunds_with(approval__expires_after="1m")
    backend.on(PAY, slow_down(600))

    result = pay(cast)

    assert (*ending(result), result["retryable"]) == ("failed", "upstream_error", True)
    assert 590 < result["retry_after"] <= 600


def test_the_waits_grow_and_a_429_with_no_time_is_given_up_on(cast, backend):
    backend.on(PAY, Answer({}, 429))
    call, waits = pay(cast), []
    while call["status"] == "running":
        waits.append(wait_of(call))
        call = later(cast, call)

    assert waits == pytest.approx([1, 2, 4, 8, 16], abs=1)
    assert (*ending(call), call["retryable"]) == ("failed", "upstream_error", True)


@pytest.mark.parametrize(("status", "outcome"), [(503, "unknown"), (425, "failed")])
def test_no_other_answer_has_a_write_sent_again(cast, backend, status, outcome):
    backend.on(PAY, Answer({}, status, {"Retry-After": "3"}), PAID)

    assert (pay(cast)["status"], len(backend.got(PAY))) == (outcome, 1)


@pytest.mark.parametrize(("then", "status"), [(PAID, "success"), (Answer({}, 409), "unknown")])
def test_an_idempotent_write_waits_out_a_503_and_stays_in_doubt(cast, backend, then, status):
    define(connection(backend, idempotent=True))
    backend.on(PAY, Answer({}, 503, {"Retry-After": "30"}), slow_down(), then)
    call = pay(cast)
    cancel_all()

    assert [later(cast, call)["status"] for _ in range(2)] == ["running", status]


def test_it_can_be_cancelled_while_it_waits(cast, backend):
    backend.on(PAY, slow_down(), PAID)
    call = pay(cast)

    cancel_all()

    assert (*ending(deliver(cast, call)), len(backend.got(PAY))) == ("failed", "cancelled", 1)


def test_a_lost_acknowledgement_does_not_put_back_the_next_senders_write(
    cast, backend, monkeypatch
):
    store, stale, states = sender.Answer.store, [], []

    def store_and_keep(answer):
        stale.append(answer)
        return store(answer)

    def meanwhile(request):
        states.append(store(stale[0]).state)
        return PAID

    monkeypatch.setattr(sender.Answer, "store", store_and_keep)
    backend.on(PAY, slow_down(), meanwhile)

    assert (ending(later(cast, pay(cast))), states) == (DONE, ["running"])


def test_an_outage_of_the_token_server_is_waited_out(cast, backend, oauth):
    backend.on(TOKEN, Answer({}, 503, {"Retry-After": "20"}), Answer(status=None), GRANT)

    call = pay(cast)

    assert (ending(call), wait_of(call)) == (RUNNING, pytest.approx(20, abs=1))
    assert "The token server of shop gave no token: HTTP 503." in call["message"]
    assert [ending(later(cast, call)) for _ in range(2)] == [RUNNING, DONE]
    assert len(backend.got(PAY)) == 1


def test_a_direct_write_outlasts_one_fault_of_the_token_server(cast, backend, oauth):
    backend.on(TOKEN, Answer({}, 503), GRANT)

    assert (ending(draft(cast).json()), len(backend.got(DRAFT))) == (DONE, 1)


def test_a_token_that_is_always_refused_is_not_waited_for(cast, backend, oauth):
    backend.on(PAY, Answer({}, 401))

    assert (*ending(pay(cast)), len(backend.got(PAY))) == ("failed", "upstream_error", 3)


@pytest.mark.parametrize("fault", [slow_down(), Answer({}, 503), Answer({}, 401)])
def test_an_mcp_write_outlasts_a_fault_in_the_handshake(cast, backend, oauth, fault):
    refunds_with(action={"mcp": {"connection": "shop", "tool": "refund"}})
    server = ScriptedServer(backend, result_of(PAID))
    backend.on(
        "POST /", lambda request: fault if len(backend.got(TOKEN)) == 1 else server._answer(request)
    )

    call = pay(cast)
    backend.on("POST /", server._answer)

    assert ending(call if fault.status == 401 else later(cast, call)) == DONE
    assert len(server.calls) == 1


def test_an_mcp_write_that_is_told_to_wait_does(cast, backend):
    refunds_with(action={"mcp": {"connection": "shop", "tool": "refund"}})
    server = ScriptedServer(backend, slow_down(), result_of(PAID))

    assert ending(call := pay(cast)) == RUNNING
    assert (ending(later(cast, call)), len(server.calls)) == (DONE, 2)


def test_a_waiting_write_holds_no_place_or_fact_and_reads_its_facts_again(cast, backend, shop):
    define(GET_ORDER, REFUND_WITH_POLICY, connection(backend, max_concurrent=1))
    backend.on(PAY, slow_down(), shop.pay)
    first, second = approved(cast, amount=500), approved(cast, amount=450)
    for call in (first, second):
        deliver(cast, call)

    assert ending(cast.agent.result(second)) == DONE
    assert not FactLease.objects.filter(call=first["call_id"]).exists()
    assert ending(later(cast, first)) == ("failed", "rule_violated")


def test_an_approved_write_waits_for_a_fact_that_is_told_to(cast, backend, shop):
    define(GET_ORDER, REFUND_WITH_POLICY)
    call = approved(cast)
    backend.on(READ, slow_down(30), shop["A-1001"])

    assert (ending(deliver(cast, call)), backend.got(PAY)) == (RUNNING, [])
    assert ending(later(cast, call)) == DONE


def test_a_call_refused_for_such_a_fact_says_how_long_to_wait(cast, backend):
    define(GET_ORDER, REFUND_WITH_POLICY)
    backend.on(READ, slow_down(30))

    refused = propose(cast)

    assert (refused["code"], refused["retry_after"]) == (
        "fact_unavailable",
        pytest.approx(30, abs=3),
    )


def test_a_step_and_its_undo_wait(cast, backend, worker, spawn):
    spawn("scheduler")
    failing = {"id": "look", "skill": "list_pending_refunds", "with": EAST, "on_failure": "undo"}
    define(
        workflow(draft_step("reply"), failing),
        {"kind": "agent", "name": "support", "skills": ["flow"]},
    )
    backend.on(DRAFT, slow_down(1), {"id": 7})
    backend.on(LOOK, Answer({}, 404))
    backend.on("DELETE /drafts/7", slow_down(1), {})

    result = cast.agent.settled(cast.agent.call("flow", {}).json())

    assert [it["state"] for it in result["changes"]] == ["undone"]
    assert len(events("call.postponed")) == 2


def test_a_persons_undo_waits(cast, backend):
    call = draft(cast, on_behalf_of="requester").json()
    backend.on("DELETE /drafts/7", slow_down(), {})

    undo = cast.requester.post(f"calls/{call['call_id']}/undo")

    assert (undo.status_code, ending(later(cast, undo.json()))) == (202, DONE)
    assert "call.undone" in story(call)


@pytest.mark.parametrize(
    ("asked", "operation"),
    [(("list_pending_refunds", EAST), LOOK), (("draft_reply", {"text": "Sorry"}), DRAFT)],
)
def test_a_run_waits_for_its_call_without_a_worker(cast, backend, model, asked, operation):
    backend.on(operation, slow_down(), {"id": 7})
    model.will(calls(asked), says("Done."))
    run = cast.agent.ask("Go")
    loop.advance(run["id"])
    assert len(model.prompts) == 1

    later(cast, {"call_id": Call.objects.get().id})
    loop.advance(run["id"])

    assert [it["status"] for it in model.results] == ["success"]


def test_a_direct_caller_is_told_how_long_to_wait(cast, backend):
    backend.on(DRAFT, slow_down(60))
    backend.on(LOOK, Answer({}, 500))

    told, untold = draft(cast).json(), look(cast).json()

    assert (told["retryable"], told["retry_after"]) == (True, pytest.approx(60, abs=2))
    assert (untold["retryable"], untold["retry_after"]) == (True, None)


def test_the_gates_own_rate_limit_says_it_in_the_header_too(cast):
    define(changed(LIST_REFUNDS, rate_limit={"calls": 1, "per": "1h"}))
    assert look(cast).json()["retry_after"] is None

    refused = look(cast)

    assert (refused.status_code, int(refused["Retry-After"])) == (
        429,
        refused.json()["retry_after"],
    )
    assert 3500 < refused.json()["retry_after"] <= 3600


def test_an_absurd_wait_is_cut_to_a_year(cast, backend):
    backend.on(PAY, slow_down("9" * 400))

    assert pay(cast)["retry_after"] == pytest.approx(366 * 86400, abs=5)


def test_its_pages_say_what_it_waits_for_and_until_when(cast, backend):
    backend.on(PAY, slow_down(3000))
    call_id = pay(cast)["call_id"]

    page = cast.auditor.console.get(f"/admin/calls/{call_id}/").text
    timeline = cast.auditor.console.get(f"/admin/timeline/{call_id}/").text

    assert f"The next try is at {timezone.localtime(Call.objects.get().retry_at):%F %T}" in page
    assert "waits for its backend" in timeline
