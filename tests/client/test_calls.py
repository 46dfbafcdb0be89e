"""The Python client makes calls, and follows them through lost answers and restarts."""

import asyncio
import subprocess
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from countersign_client import (
    ApiError,
    AsyncCountersign,
    CallFailed,
    Countersign,
    InvalidCallback,
    NotFound,
    OutcomeUnknown,
    Rejected,
    StillWaiting,
    Unauthorized,
    Unreachable,
    acting_for,
    jsontext,
)
from countersign_client.callbacks import Callback, verify_callback
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import Webhook

from skills.calls.models import Call
from skills.calls.tasks import send_call
from tests.support.calls import DRAFT, EAST, LOOK, PAY
from tests.support.client import LOST, agents_python
from tests.support.instance import wait_for
from tests.support.library import REFUND, SUPPORT, changed, define
from tests.support.servers import Answer

SORRY = {"text": "Sorry"}


def test_an_approved_call_keeps_its_digits_both_ways(countersign, cast, backend, worker):
    backend.on(PAY, b'{"state": "paid", "left": 9007199254740993.10}')
    amount = Decimal("100.12345678901234567890")

    with acting_for("requester", words="Refund it"):
        asked = countersign.call("issue_refund", REFUND | {"amount": amount})
    cast.reviewer.decide(vars(asked))
    result = countersign.wait(asked.call_id)

    assert (asked.status, asked.is_open) == ("needs_confirmation", True)
    assert asked.approval_id in asked.approval_url
    assert str(amount).encode() in backend.got(PAY)[0].raw
    assert str(result.unwrap()["left"]) == "9007199254740993.10"
    assert Call.objects.get().requester.username == "requester"


def test_the_async_client_does_the_same_from_any_event_loop(server, cast):
    countersign = AsyncCountersign(server.url, cast.agent.key)

    asked = asyncio.run(countersign.call("issue_refund", REFUND))
    with pytest.raises(StillWaiting) as waited:
        asyncio.run(countersign.wait(asked.call_id, timeout=0))
    cancelled = asyncio.run(countersign.cancel(waited.value.call_id))

    assert cancelled.code == "cancelled"
    assert asyncio.run(countersign.get(asked.call_id)) == cancelled
    assert {it.name: it.risk for it in asyncio.run(countersign.skills())}["draft_reply"] == "medium"


def test_each_ending_has_its_own_error(countersign, cast, backend):
    backend.on(DRAFT, Answer({}, 500))
    asked = countersign.call("issue_refund", REFUND)
    cast.reviewer.decide(vars(asked), "reject", comment="Not ours.")

    with pytest.raises(StillWaiting):
        asked.unwrap()
    with pytest.raises(Rejected, match="Not ours"):
        countersign.wait(asked.call_id).unwrap()
    with pytest.raises(CallFailed, match="invalid_arguments"):
        countersign.call("issue_refund").unwrap()
    with pytest.raises(OutcomeUnknown):
        countersign.call("draft_reply", SORRY).unwrap()
    assert len(backend.got(DRAFT)) == 1


def test_a_bad_request_says_what_is_wrong(countersign, server, cast, backend):
    with pytest.raises(Unauthorized):
        Countersign(server.url, "wrong").skills()
    with pytest.raises(NotFound):
        countersign.wait("call_none")
    with pytest.raises(ApiError, match="not Countersign's API"):
        Countersign(f"{server.url}/admin", cast.agent.key).skills()
    with pytest.raises(ValueError, match="NaN"):
        countersign.call("issue_refund", REFUND | {"amount": Decimal("NaN")})
    with pytest.raises(ValueError, match="ASCII"):
        countersign.call("draft_reply", SORRY, idempotency_key="a\nb")
    with pytest.raises(ValueError, match="COUNTERSIGN_URL"):
        Countersign(key="key")
    with pytest.raises(ValueError, match="COUNTERSIGN_KEY"):
        Countersign(server.url)
    assert not Call.objects.exists()


def test_a_write_whose_answers_are_lost_is_sent_once(proxy, cast, backend):
    proxy.faults["/calls"] = [LOST, Answer(b"<html>Bad gateway", 502)]

    result = Countersign(proxy.url, cast.agent.key).call("draft_reply", SORRY)

    assert result.unwrap() == {"id": 7}
    assert (len(proxy.received), len(backend.got(DRAFT))) == (3, 1)


def test_giving_up_hands_over_the_key_that_finds_the_call(proxy, countersign, cast, backend):
    proxy.faults["/calls"] = [LOST]

    with pytest.raises(Unreachable, match="may have been carried out") as lost:
        Countersign(proxy.url, cast.agent.key, retry_for=0).call("draft_reply", SORRY)
    found = countersign.call("draft_reply", SORRY, idempotency_key=lost.value.idempotency_key)

    assert (found.status, len(backend.got(DRAFT))) == ("success", 1)


def test_asking_again_collects_a_result_that_was_missed(countersign, cast, backend):
    asked = countersign.call("issue_refund", REFUND)
    cast.reviewer.decide(vars(asked))
    send_call(asked.call_id)

    again = countersign.call("issue_refund", REFUND)
    anew = countersign.call("issue_refund", REFUND)

    assert (again.call_id, again.status, again.repeated) == (asked.call_id, "success", True)
    assert anew.status == "needs_confirmation"


def test_a_key_of_the_programs_own_asks_for_a_new_call(countersign, cast):
    asked = countersign.call("issue_refund", REFUND)
    cast.reviewer.decide(vars(asked))
    send_call(asked.call_id)

    assert countersign.call("issue_refund", REFUND, idempotency_key="second").is_open


def test_each_read_is_made_afresh(countersign, backend):
    for _ in range(2):
        countersign.call("list_pending_refunds", EAST)

    assert len(backend.got(LOOK)) == 2


def test_a_wait_outlasts_the_server(countersign, server, cast, worker, meanwhile, caplog):
    asked = countersign.call("issue_refund", REFUND)
    waited = meanwhile(countersign.wait, asked.call_id, timeout=120)

    server.kill()
    try:
        wait_for(lambda: "Still waiting" in caplog.text)
        cast.reviewer.decide(vars(asked))
    finally:
        server.start()

    assert waited.result().status == "success"


def test_the_servers_callback_is_verified_and_keeps_its_digits(
    countersign, cast, backend, worker, monkeypatch
):
    monkeypatch.setenv("CALLBACK_SECRET", secret := f"whsec_{'c2VjcmV0' * 6}")
    callback = {"url": f"{backend.url}/told", "secret_env": "CALLBACK_SECRET"}
    define(changed(SUPPORT, callback=callback))
    backend.on("POST /told", {})
    backend.on(PAY, b'{"state": "paid", "fee": 0.10}')

    cast.reviewer.decide(vars(asked := countersign.call("issue_refund", REFUND)))
    (request,) = wait_for(lambda: backend.got("POST /told"), "the callback")
    told = verify_callback(request.raw, request.headers, secret)

    assert (told.type, told.result.call_id) == ("call.finished", asked.call_id)
    assert str(told.result.data["fee"]) == "0.10"


def test_a_forged_or_stale_callback_is_refused(countersign):
    secret, result = "whsec_c2VjcmV0", countersign.call("list_pending_refunds", EAST)
    body = jsontext.dumps({"type": "call.finished", "data": result})

    def signed(at):
        signature = Webhook(secret).sign("msg_1", at, body)
        stamp = str(int(at.timestamp()))
        return {"Webhook-Id": "msg_1", "Webhook-Timestamp": stamp, "Webhook-Signature": signature}

    now = datetime.now(UTC)

    assert verify_callback(body, signed(now), secret) == Callback("msg_1", "call.finished", result)
    for forged in [
        (body + " ", signed(now), secret),
        (body, signed(now), "whsec_b3RoZXI="),
        (body, signed(now - timedelta(hours=1)), secret),
        (body, signed(now) | {"Webhook-Signature": "nonsense"}, secret),
        (body, {}, secret),
    ]:
        with pytest.raises(InvalidCallback):
            verify_callback(*forged)


LEAVES = st.none() | st.booleans() | st.integers() | st.text(st.characters())
NUMBERS = st.decimals(allow_nan=False, allow_infinity=False)


@given(st.recursive(LEAVES | NUMBERS, lambda it: st.lists(it) | st.dictionaries(st.text(), it)))
def test_json_reads_back_as_it_was_written(value):
    assert jsontext.loads(jsontext.dumps(value).encode()) == value


def test_the_installed_package_loads_neither_django_nor_a_framework():
    script = "import sys, countersign_client; print(*sys.modules)"

    loaded = set(subprocess.check_output([agents_python(), "-Ic", script], text=True).split())

    assert "httpx2" in loaded
    assert not loaded & {"django", "pydantic", "openai", "langgraph", "standardwebhooks"}


def test_it_passes_on_the_answer_to_a_reviewers_question(countersign, cast):
    asked = countersign.call("issue_refund", REFUND)
    cast.reviewer.post(f"approvals/{asked.approval_id}/questions", {"text": "Why?"})

    [question] = countersign.get(asked.call_id).questions
    countersign.answer(question["id"], "It broke.")

    [shown] = cast.reviewer.get(f"approvals/{asked.approval_id}").json()["questions"]
    assert [it["text"] for it in shown["answers"]] == ["It broke."]
