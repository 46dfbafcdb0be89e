"""Each queue has a pool of its own, on either broker."""

from functools import partial

import pytest
from django.db import connection

from approvals.models import Channel
from approvals.notifications import outbox
from approvals.notifications.channels import save_channel
from audit.actors import OPERATOR
from audit.proof.verifications import last_verification, request_verification
from config.celery import BACKGROUND, RUNS, app
from config.operations.worker import AT_WORK
from countersign.workers import wake
from skills.calls.models import Call
from tests.support.calls import EAST, PAY, approved, propose
from tests.support.deployment import redis_server
from tests.support.instance import wait_for
from tests.support.servers import calls, says
from tests.support.snapshots import empty_broker

OPENED_SINCE = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND backend_start > %s
"""


@pytest.fixture
def on_the_database(worker):
    pass


@pytest.fixture
def on_redis(tmp_path, spawn, monkeypatch):
    with redis_server(tmp_path) as url, app.connection_for_write(url) as broker:
        monkeypatch.setattr(app, "send_task", partial(app.send_task, connection=broker))
        worker = spawn("worker", CELERY_BROKER_URL=url)
        yield
        worker.kill()


@pytest.mark.parametrize("broker", ["on_the_database", "on_redis"])
def test_hanging_channels_hold_up_no_call_no_run_and_no_other_background_work(
    broker, cast, backend, model, request
):
    request.getfixturevalue(broker)
    channels, answer = 2 * AT_WORK[BACKGROUND] + 1, backend.hang("POST /hook", {})
    for number in range(channels):
        channel = Channel(name=str(number), kind="webhook")
        save_channel(channel, url=f"{backend.url}/hook", actor=OPERATOR)
    call = propose(cast)
    outbox.sweep()
    wait_for(lambda: len(backend.got("POST /hook")) == channels)
    for _more_than_a_worker_takes_ahead in range(3 * channels):
        wake("approvals.tasks.deliver_notifications", channel.id)
    model.will(says("Here."))

    cast.reviewer.decide(call)
    assert cast.agent.settled(call)["status"] == "success"
    cast.requester.run_when(cast.requester.ask("Hurry"), "succeeded")
    request_verification(actor=OPERATOR)
    wait_for(last_verification)

    assert len(backend.got("POST /hook")) == channels
    assert not Channel.objects.exclude(tried_at=None).exists()
    answer.set()
    wait_for(lambda: len(backend.got("POST /hook")) > channels)


def test_runs_and_their_calls_side_by_side_share_a_few_database_connections(
    cast, backend, model, spawn
):
    spawn("worker")
    runs, answer = AT_WORK[RUNS] + 1, backend.hang("GET /refunds", {"count": 1})
    both = calls(*(("list_pending_refunds", it) for it in (EAST, {"region": "华北"})))
    model.will(
        lambda asked: both if asked.json["messages"][-1]["role"] == "user" else says("Done.")
    )
    with connection.cursor() as cursor:
        cursor.execute("SELECT now()")
        [began] = cursor.fetchone()
        waiting = [cast.requester.ask("Look.") for _run in range(runs)]
        wait_for(lambda: len(backend.received) == 2 * runs)

        cursor.execute(OPENED_SINCE, [began])
        # Beside its pool: its heartbeat, its queue, its leases, its places and its marks.
        assert cursor.fetchone()[0] <= AT_WORK[RUNS] + 5
    answer.set()
    for run in waiting:
        cast.requester.run_when(run, "succeeded")


def test_what_an_earlier_release_left_in_its_one_queue_is_done_once(cast, backend, idle_worker):
    call = approved(cast)
    empty_broker()
    for _twice in range(2):
        app.send_task("skills.calls.tasks.send_call", [call["call_id"]], queue="celery")

    idle_worker.thaw()

    wait_for(lambda: Call.objects.get(pk=call["call_id"]).state == "succeeded")
    assert len(backend.got(PAY)) == 1
