"""Each queue has threads of its own, on either broker."""

from functools import partial

import pytest

from approvals.models import Channel
from approvals.notifications import outbox
from approvals.notifications.channels import save_channel
from audit.actors import OPERATOR
from config.celery import BACKGROUND, app
from config.operations.worker import THREADS
from countersign.workers import wake
from skills.calls.models import Call
from tests.support.calls import PAY, approved, propose
from tests.support.deployment import redis_server
from tests.support.instance import wait_for
from tests.support.servers import says
from tests.support.snapshots import empty_broker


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
def test_a_backlog_of_notifications_holds_up_no_call_and_no_run(
    broker, cast, backend, model, request
):
    request.getfixturevalue(broker)
    threads, answer = THREADS[BACKGROUND], backend.hang("POST /hook", {})
    for number in range(threads + 1):
        channel = Channel(name=str(number), kind="webhook")
        save_channel(channel, url=f"{backend.url}/hook", actor=OPERATOR)
    call = propose(cast)
    outbox.sweep()
    wait_for(lambda: len(backend.got("POST /hook")) == threads)
    for _more_than_a_worker_takes_ahead in range(6 * threads):
        wake("approvals.tasks.deliver_notifications", channel.id)
    model.will(says("Here."))

    cast.reviewer.decide(call)
    assert cast.agent.settled(call)["status"] == "success"
    cast.requester.run_when(cast.requester.ask("Hurry"), "succeeded")

    assert len(backend.got("POST /hook")) == threads
    answer.set()
    wait_for(lambda: len(backend.got("POST /hook")) > threads)


def test_what_an_earlier_release_left_in_its_one_queue_is_done_once(cast, backend, idle_worker):
    call = approved(cast)
    empty_broker()
    for _twice in range(2):
        app.send_task("skills.calls.tasks.send_call", [call["call_id"]], queue="celery")

    idle_worker.thaw()

    wait_for(lambda: Call.objects.get(pk=call["call_id"]).state == "succeeded")
    assert len(backend.got(PAY)) == 1
