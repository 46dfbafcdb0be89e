"""A run outlives its worker, and a worker that lost its run can do no more to it."""

import threading

from django.db import connection

from skills.calls.models import Call
from skills.runs import loop
from skills.runs.models import Run
from tests.support.cast import events
from tests.support.instance import wait_for
from tests.support.library import REFUND
from tests.support.servers import calls, says
from tests.support.snapshots import empty_broker

DRAFT = calls(("draft_reply", {"text": "Sorry"}))


def test_another_worker_carries_on_without_repeating_a_call(
    cast, backend, model, idle_worker, spawn
):
    doomed = spawn("worker", COUNTERSIGN_LEASE_SECONDS="1")
    spawn("scheduler", COUNTERSIGN_LEASE_SECONDS="1")

    def dies_while_thinking(request):
        doomed.kill()
        return says("Nobody hears this.")

    model.will(DRAFT, dies_while_thinking, says("Drafted."))
    run = cast.requester.ask("Draft a reply")
    wait_for(lambda: doomed.process.poll())
    idle_worker.thaw()

    assert cast.requester.run_when(run, "succeeded")["output"] == "Drafted."
    assert len(backend.got("POST /drafts")) == 1
    assert events("run.recovered")


def test_a_run_whose_task_was_lost_is_found(cast, model, idle_worker, spawn, settings):
    settings.LEASE_SECONDS = 0.1
    model.will(says("Hello."))
    run = cast.requester.ask("Hello")
    empty_broker()

    idle_worker.thaw()
    spawn("scheduler")

    assert cast.requester.run_when(run, "succeeded")["output"] == "Hello."


def test_a_run_cancelled_while_the_model_thinks_proposes_nothing(cast, model):
    answer = model.hang(model.CHAT, calls(("issue_refund", REFUND)))
    run = cast.requester.ask("Refund it")
    holder = threading.Thread(target=lambda: (loop.advance(run["id"]), connection.close()))
    holder.start()
    wait_for(lambda: model.received)

    loop.advance(run["id"])  # the same task, delivered again
    cast.requester.post(f"runs/{run['id']}/cancel")
    answer.set()
    holder.join()

    assert len(model.received) == 1
    assert Run.objects.get().state == "cancelled"
    assert not Call.objects.exists()
