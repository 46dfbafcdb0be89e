"""Several processes want the same thing, and there is one effect."""

from django.db import connection as database

from countersign.leases import overdue
from countersign.workers import wake
from skills.calls.models import Call
from skills.calls.recovery import sweep
from skills.calls.tasks import send_call
from tests.support.calls import (
    EAST,
    LOOK,
    PAID,
    PAY,
    answer,
    approved,
    deliver,
    look,
    pass_time,
    propose,
    reconcile,
    story,
)
from tests.support.cast import events, together
from tests.support.fixtures import rest
from tests.support.instance import wait_for
from tests.support.library import LIST_REFUNDS, changed, connection, define
from tests.support.servers import calls, says


def tasks_waiting():
    with database.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pgmq.q_calls")
        return cursor.fetchone()[0]


def test_a_task_delivered_to_several_workers_sends_once(cast, backend, idle_worker):
    refunds = [approved(cast, amount=amount) for amount in (1, 2, 3)]
    ids = [call["call_id"] for call in refunds]
    for call_id in ids * 3:
        wake("skills.calls.tasks.send_call", call_id)

    together(idle_worker.thaw, *[lambda: list(map(send_call, ids))] * 3)

    wait_for(lambda: tasks_waiting() == 0)
    assert [cast.agent.settled(call)["status"] for call in refunds] == ["success"] * 3
    assert sorted(it.json["amount"] for it in backend.got(PAY)) == [1, 2, 3]


def test_a_worker_keeps_its_lease_while_it_waits_and_loses_it_when_frozen(cast, backend, spawn):
    define(connection(backend, timeout_seconds=120))
    release = backend.hang(PAY, PAID)
    worker = spawn("worker", COUNTERSIGN_LEASE_SECONDS="1")
    call = approved(cast)
    wait_for(lambda: backend.got(PAY))
    pass_time(call, "lease_until")
    wait_for(lambda: not overdue(Call), "the lease to be renewed")

    rest(worker)
    wait_for(lambda: sweep() or deliver(cast, call)["status"] == "unknown")
    release.set()
    worker.thaw()

    wait_for(lambda: "call.answered_late" in story(call))
    assert "An answer arrived late, saying that it succeeded." in deliver(cast, call)["message"]
    pass_time(call, "not_done_after")
    assert answer(reconcile(cast.reviewer, call, "failed")) == (409, "conflict")
    assert reconcile(cast.reviewer, call, "success").json()["data"] == PAID
    assert len(backend.got(PAY)) == 1


def test_a_late_success_overturns_not_done_and_holds_the_second_try(cast, backend, spawn):
    define(connection(backend, timeout_seconds=4))
    release = backend.hang(PAY, PAID)
    worker = spawn("worker", COUNTERSIGN_LEASE_SECONDS="1")
    call = approved(cast)
    wait_for(lambda: backend.got(PAY))
    rest(worker)
    release.set()
    wait_for(lambda: sweep() or cast.agent.result(call)["status"] == "unknown")
    wait_for(lambda: reconcile(cast.reviewer, call, "failed").status_code == 200)
    again = propose(cast)

    worker.thaw()

    [late] = wait_for(lambda: events("call.answered_late"))
    assert (late["outcome"], cast.agent.result(call)["status"]) == ("succeeded", "unknown")
    cast.reviewer.decide(again)
    assert cast.agent.settled(again)["code"] == "held"
    assert len(backend.got(PAY)) == 1


def test_a_rate_limit_holds_across_processes(cast, backend, model, worker):
    def look_then_stop(request):
        answered = request.json["messages"][-1]["role"] == "tool"
        return says("Done.") if answered else calls(("list_pending_refunds", EAST))

    def look_beside_the_worker():
        wait_for(lambda: backend.received)
        return look(cast)

    define(changed(LIST_REFUNDS, rate_limit={"calls": 5, "per": "1h"}))
    model.will(look_then_stop)
    assert cast.agent

    runs = together(*[lambda: cast.requester.ask("Look")] * 4, *[look_beside_the_worker] * 4)[:4]

    for run in runs:
        cast.requester.run_when(run, "succeeded")
    assert len(backend.got(LOOK)) == 5
    assert [it["code"] for it in events("call.refused")] == ["rate_limited"] * 3
