"""An agent's callback is told, at least once, of each call that did not end in its request."""

import threading
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from standardwebhooks import Webhook

from approvals.notifications.webhooks import new_secret
from countersign.errors import Refused
from skills.calls import callbacks
from skills.calls.models import Callback
from skills.calls.tasks import send_call
from skills.catalog.exports import export
from skills.catalog.models import Agent
from skills.runs import loop
from tests.support.calls import (
    PAID,
    PAY,
    approved,
    draft,
    look,
    lose_answer,
    propose,
    reconcile,
    story,
    whole_log,
)
from tests.support.cast import Caller, events
from tests.support.forms import Form
from tests.support.instance import wait_for
from tests.support.library import ISSUE_REFUND, REFUND, SUPPORT, changed, define
from tests.support.servers import Answer, calls
from tests.support.workflows import LOOK, workflow

HOOK = "POST /hook/"
SECRET = new_secret()


def listening(backend, path="/hook/", **changes):
    callback = {"url": backend.url + path, "secret_env": "HOOK_SECRET"}
    return changed(SUPPORT, callback=callback, **changes)


@pytest.fixture(autouse=True)
def listen(cast, backend, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    backend.on(HOOK, {})
    define(listening(backend))


def told(backend):
    return [Webhook(SECRET).verify(it.raw, it.headers) for it in backend.got(HOOK)]


def deliver_all():
    Callback.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    callbacks.sweep()
    for callback in Callback.objects.order_by("created_at"):
        callbacks.deliver(callback.id)


def test_it_gets_the_signed_result_which_collects_it(cast, backend):
    send_call((call := approved(cast))["call_id"])

    deliver_all(), deliver_all()

    assert propose(cast)["status"] == "needs_confirmation"
    [message] = told(backend)
    assert (message["type"], message["data"]) == ("call.finished", cast.agent.result(call))
    assert (message["data"]["data"], story(call)[-1]) == (PAID, "call.called_back")
    assert SECRET.removeprefix("whsec_") not in whole_log() + export() + Agent.objects.get().secret


def test_it_hears_nothing_of_what_ended_in_its_request_or_belongs_to_a_run(cast, backend, model):
    look(cast), draft(cast), propose(cast, amount=-1)
    backend.on("POST /drafts", Answer({}, 503))
    assert draft(cast, "Lost").json()["status"] == "unknown"
    model.will(calls(("issue_refund", REFUND)))
    loop.advance(cast.requester.ask("Refund")["id"])
    cast.reviewer.decide(
        {"approval_id": events("approval.opened")[0]["subjects"]["approval"]}, "reject"
    )

    assert events("approval.rejected")
    assert not Callback.objects.exists()


def test_a_failed_attempt_collects_nothing_and_is_repeated_under_the_same_id(cast, backend):
    backend.on(HOOK, Answer({}, 500), Answer(status=None), {})
    cast.reviewer.decide(propose(cast), "reject")
    deliver_all()
    callbacks.deliver(Callback.objects.get().id)  # a task that arrives twice does not hurry it
    assert len(told(backend)) == 1
    assert propose(cast)["repeated"]
    page = cast.admin.console.get(
        reverse("admin:catalog_agent_change", args=[cast.agent.holder.pk])
    )
    assert "answered with status 500" in page.text

    deliver_all(), deliver_all()

    assert [it["data"]["code"] for it in told(backend)] == ["rejected"] * 3
    assert len({it.headers["webhook-id"] for it in backend.got(HOOK)}) == 1
    assert not Callback.objects.exists()


def test_after_a_day_it_is_given_up_and_logged(cast, backend):
    backend.on(HOOK, Answer({}, 500))
    cast.reviewer.decide(call := propose(cast), "reject")
    Callback.objects.update(created_at=timezone.now() - timedelta(hours=25))

    deliver_all()

    assert (story(call)[-1], Callback.objects.count()) == ("call.callback_abandoned", 0)


def test_an_unknown_outcome_is_told_and_so_is_its_settling(cast, backend):
    call = lose_answer(cast, backend)
    deliver_all()
    reconcile(cast.reviewer, call, "success")
    deliver_all()

    assert [it["data"]["status"] for it in told(backend)] == ["unknown", "success"]


def test_it_is_told_that_a_call_is_ready_only_while_it_is(cast, backend):
    define(changed(ISSUE_REFUND, action={"caller": {}}))
    ready, taken = approved(cast, amount=1), approved(cast, amount=2)
    cast.agent.post(f"calls/{taken['call_id']}/claim")

    deliver_all()

    assert [(it["type"], it["data"]["call_id"]) for it in told(backend)] == [
        ("call.ready", ready["call_id"])
    ]


def test_removing_it_drops_its_secret_and_its_messages(cast, backend):
    cast.reviewer.decide(propose(cast), "reject")
    define(SUPPORT)

    deliver_all()

    assert (told(backend), Callback.objects.count(), Agent.objects.get().secret) == ([], 0, "")


@pytest.mark.parametrize(("secret", "words"), [("", "is not set"), ("hunter two", "base64")])
def test_it_needs_a_secret_that_can_sign(backend, monkeypatch, secret, words):
    monkeypatch.setenv("HOOK_SECRET", secret)

    with pytest.raises(Refused, match=words):
        define(listening(backend, name="other"))


def test_an_administrator_sets_it_up_and_takes_it_away_in_the_form(cast, backend):
    def save(**fields):
        page = reverse("admin:catalog_agent_change", args=[Agent.objects.get().pk])
        seen = Form(cast.admin, page).values["seen"]
        return cast.admin.console.post(page, {"seen": seen, "skills": SUPPORT["skills"], **fields})

    assert save().status_code == 302
    assert Agent.objects.get().definition.callback is None
    assert "needs a secret" in save(callback_url=f"{backend.url}/hook/").text
    assert save(callback_url=f"{backend.url}/hook/", secret=SECRET).status_code == 302
    assert save(callback_url=f"{backend.url}/hook/", title="Kept").status_code == 302
    cast.reviewer.decide(propose(cast, person=None), "reject")
    deliver_all()
    assert len(told(backend)) == 1


def test_a_worker_tells_of_a_workflow_while_another_agents_callback_hangs(cast, backend, worker):
    flow, wake = workflow(LOOK), threading.Event()
    define(
        flow, listening(backend, skills=[flow["name"]]), listening(backend, "/hang", name="deaf")
    )
    backend.on("POST /hang", Answer({}, after=wake))
    deaf = Caller(Agent.objects.get(name="deaf"))
    try:
        for amount in range(1, callbacks.MOST_AT_ONCE + 4):
            call = deaf.call("issue_refund", REFUND | {"amount": amount}).json()
            cast.reviewer.decide(call, "reject")
        wait_for(lambda: len(backend.got("POST /hang")) == callbacks.MOST_AT_ONCE)

        call = cast.agent.call(flow["name"], {}).json()

        [message] = wait_for(lambda: told(backend))
        assert (message["data"]["call_id"], message["data"]["status"]) == (
            call["call_id"],
            "success",
        )
        assert len(backend.got("POST /hang")) == callbacks.MOST_AT_ONCE
    finally:
        wake.set()
    wait_for(lambda: not Callback.objects.exists())
    assert not backend.got(PAY)


def test_it_is_told_of_a_reviewers_question_unless_that_is_answered_by_then(cast, backend):
    route = f"approvals/{propose(cast)['approval_id']}/questions"
    question = cast.reviewer.post(route, {"text": "Why?"}).json()
    deliver_all()
    cast.agent.post(f"questions/{question['id']}/answer", {"text": "It broke."})
    question = cast.reviewer.post(route, {"text": "When?"}).json()
    cast.requester.post(f"questions/{question['id']}/answer", {"text": "Today."})
    deliver_all()

    [message] = told(backend)
    assert (message["type"], message["data"]["questions"][0]["text"]) == ("call.asked", "Why?")
