"""The backend acts, and its answer is lost: to a timeout, an error or a killed worker."""

from skills.calls.models import Call
from skills.calls.recovery import sweep
from tests.support.calls import (
    PAID,
    PAY,
    answer,
    approved,
    deliver,
    ending,
    lose_answer,
    pay,
    propose,
    reconcile,
)
from tests.support.instance import wait_for
from tests.support.library import connection, define


def assert_unknown_and_held_until_settled(cast, backend, call):
    sweep()
    assert answer(cast.second.decide(call, "reject")) == (409, "closed")
    assert ending(deliver(cast, call)) == ("unknown", "outcome_unknown")
    assert propose(cast)["code"] == propose(cast, person="colleague")["code"] == "held"

    assert reconcile(cast.second, call, "success").json()["status"] == "success"
    assert propose(cast)["repeated"]  # which is how the agent learns of it
    assert propose(cast)["status"] == "needs_confirmation"
    assert len(backend.got(PAY)) == 1


def test_a_backend_that_pays_and_hangs_leaves_the_call_unknown(cast, backend):
    define(connection(backend, timeout_seconds=0.5))
    backend.hang(PAY, PAID)

    assert_unknown_and_held_until_settled(cast, backend, pay(cast))


def test_a_backend_that_pays_and_answers_503_leaves_the_call_unknown(cast, backend):
    assert_unknown_and_held_until_settled(cast, backend, lose_answer(cast, backend))


def test_a_worker_killed_mid_request_leaves_the_call_unknown(cast, backend, spawn):
    backend.hang(PAY, PAID)
    worker = spawn("worker", COUNTERSIGN_LEASE_SECONDS="1")
    spawn("scheduler", COUNTERSIGN_LEASE_SECONDS="1")
    call = approved(cast)
    wait_for(lambda: backend.got(PAY))

    worker.kill()

    assert cast.agent.settled(call)["status"] == "unknown"
    assert_unknown_and_held_until_settled(cast, backend, call)


def test_after_a_kill_only_an_unchanged_idempotent_connection_is_sent_to_again(
    cast, backend, spawn
):
    define(connection(backend, idempotent=True))
    backend.hang(PAY, PAID)
    worker = spawn("worker", COUNTERSIGN_LEASE_SECONDS="1")
    resent, paused, changed = (approved(cast, amount=amount) for amount in (1, 2, 3))
    wait_for(lambda: len(backend.got(PAY)) == 3)
    worker.kill()
    backend.on(PAY, PAID)
    wait_for(lambda: sweep() or Call.objects.filter(state="queued").count() == 3)

    assert deliver(cast, resent)["status"] == "success"
    cast.author.post("skills/issue_refund/pause")
    assert deliver(cast, paused)["status"] == "unknown"
    cast.author.post("skills/issue_refund/resume")
    define(connection(backend, idempotent=False))
    assert deliver(cast, changed)["status"] == "unknown"

    assert [it.headers["Idempotency-Key"] for it in backend.got(PAY)[3:]] == [resent["call_id"]]
