"""Starting, seeing and cancelling runs."""

import pytest

from skills.runs.models import Run
from tests.support.cast import events, together
from tests.support.instance import wait_for
from tests.support.library import ISSUE_REFUND, REFUND, SUPPORT, changed, define
from tests.support.servers import calls, says

HELLO = {"agent": "support", "input": "Hello"}


@pytest.mark.parametrize(
    ("who", "more", "status"),
    [
        ("requester", {}, 202),
        ("requester", {"on_behalf_of": "colleague"}, 403),
        ("requester", {"agent": "nobody"}, 404),
        ("requester", {"input": " "}, 400),
        ("requester", {"inptu": "Hello"}, 400),
        ("colleague", {}, 403),
        ("agent", {}, 403),
        ("agent", {"on_behalf_of": "requester"}, 202),
        ("agent", {"on_behalf_of": "colleague"}, 403),
    ],
)
def test_who_may_start_a_run(who, more, status, cast):
    define(changed(SUPPORT, allowed_groups=["support"]))

    assert getattr(cast, who).post("runs", HELLO | more).status_code == status
    assert Run.objects.count() == (status == 202)


def test_an_auditor_starts_nothing_and_the_refusal_is_logged(cast):
    assert cast.auditor.post("runs", HELLO).status_code == 403
    assert events("run.refused")[0]["actor"]["name"] == "auditor"


def test_an_agent_without_a_model_says_so(cast):
    define(changed(SUPPORT, model=None))

    assert "has no model" in cast.requester.post("runs", HELLO).json()["message"]


def test_one_key_starts_one_run(cast):
    answers = together(*[lambda: cast.requester.post("runs", HELLO, once="k")] * 3)

    assert {answer.json()["id"] for answer in answers} == {Run.objects.get().id}
    other = cast.requester.post("runs", {**HELLO, "input": "Bye"}, once="k")
    assert (other.status_code, other.json()["code"]) == (422, "idempotency_mismatch")


@pytest.mark.parametrize(
    ("who", "seeing", "cancelling"),
    [("requester", 200, 200), ("auditor", 200, 403), ("colleague", 404, 404), ("agent", 404, 404)],
)
def test_who_may_see_and_cancel_a_run(who, seeing, cancelling, cast):
    route, caller = f"runs/{cast.requester.ask('Hello')['id']}", getattr(cast, who)

    assert caller.get(route).status_code == seeing
    assert caller.post(f"{route}/cancel").status_code == cancelling


def test_the_model_sees_only_the_skills_that_this_person_may_use(cast, model, worker):
    define(changed(ISSUE_REFUND, allowed_groups=["finance"]))
    cast.author.post("skills/draft_reply/pause")
    model.will(says("Hello."))

    cast.requester.run_when(cast.requester.ask("Hello"), "succeeded")

    prompt = model.prompts[0]
    own = ["ask_user", "request_confirmation", "task_state", "read_profile", "remember"]
    assert [tool["function"]["name"] for tool in prompt["tools"]] == ["list_pending_refunds", *own]
    assert prompt["messages"][0]["content"].startswith("You help the refunds team.")


def test_cancelling_withdraws_the_runs_approvals(cast, backend, model, worker):
    model.will(calls(("issue_refund", REFUND)))
    run = cast.requester.run_when(cast.requester.ask("Refund it"), "waiting_approval")
    refund = run["steps"][-1]["result"]

    assert cast.requester.post(f"runs/{run['id']}/cancel").json()["state"] == "cancelled"

    assert cast.reviewer.get(f"approvals/{refund['approval_id']}").json()["state"] == "cancelled"
    assert cast.reviewer.decide(refund).status_code == 409
    assert cast.requester.result(refund)["code"] == "cancelled"
    assert backend.received == []


def test_cancelling_does_not_misreport_a_call_that_is_on_its_way(cast, backend, model, worker):
    answer = backend.hang("POST /refunds", {"state": "paid"})
    model.will(calls(("issue_refund", REFUND)))
    run = cast.requester.run_when(cast.requester.ask("Refund it"), "waiting_approval")
    refund = run["steps"][-1]["result"]
    cast.reviewer.decide(refund)
    wait_for(lambda: backend.received)

    cast.requester.post(f"runs/{run['id']}/cancel")
    answer.set()

    assert cast.requester.settled(refund)["status"] == "success"
    assert cast.requester.get(f"runs/{run['id']}").json()["state"] == "cancelled"


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_call_that_two_runs_share_is_withdrawn_with_the_last_of_them(order, cast, model, worker):
    model.will(calls(("issue_refund", REFUND)))
    runs = [cast.requester.run_when(cast.requester.ask(text), "waiting_approval") for text in "ab"]
    refund = runs[0]["steps"][-1]["result"]
    first, last = (f"runs/{runs[index]['id']}/cancel" for index in order)

    assert "still wait for approval" in cast.requester.post(first).json()["message"]
    assert cast.requester.result(refund)["code"] == "awaiting_approval"

    cast.requester.post(last)
    assert cast.requester.result(refund)["code"] == "cancelled"
