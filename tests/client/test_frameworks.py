"""Agents of the real frameworks pause for approval, and carry on. Only the model is a stand-in."""

import json
import os
import signal
import subprocess
from pathlib import Path
from uuid import uuid4

import pytest

from skills.calls.models import Call
from tests.support.calls import DRAFT, EAST, PAY, grant
from tests.support.client import EXAMPLES, GIVE_CREDIT, NO_TELEMETRY, agents_python, waiting
from tests.support.instance import wait_for
from tests.support.library import REFUND
from tests.support.servers import calls, says

SORRY = ("draft_reply", {"text": "Sorry"})
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def will(model, *replies):
    """With the fields that these libraries insist on."""
    usage = {"prompt_tokens": 5, "completion_tokens": 5, "total_tokens": 10}
    envelope = {"object": "chat.completion", "created": 1, "model": "m", "usage": usage}
    model.will(*(it | envelope | {"id": f"reply-{at}"} for at, it in enumerate(replies)))


def refund(order_id, **more):
    return "issue_refund", REFUND | {"order_id": order_id, **more}


def told(model):
    """What the model has been told of each of its tool calls, in the order that it made them."""
    messages = [it for it in model.prompts[-1]["messages"] if it["role"] == "tool"]
    return [json.loads(it["content"]) for it in sorted(messages, key=lambda it: it["tool_call_id"])]


@pytest.mark.parametrize("example", ["openai_agents", "langgraph", "pydantic_ai"])
def test_an_example_that_is_killed_while_it_waits_finishes_when_started_again(
    example, server, cast, backend, model, worker, tmp_path
):
    turn = refund("A-1"), refund("A-2"), refund("A-3"), SORRY
    will(model, calls(("list_pending_refunds", EAST)), turn_with_ids(turn), says("All done."))
    command = [agents_python(), EXAMPLES / f"{example}_refund.py", "ticket-1", "Refund them"]
    env = os.environ | NO_TELEMETRY | {"COUNTERSIGN_URL": server.url}
    env |= {"COUNTERSIGN_KEY": cast.agent.key, "OPENAI_BASE_URL": f"{model.url}/v1"}
    env |= {"OPENAI_API_KEY": "none", "OPENAI_MODEL": "m"}

    with subprocess.Popen(command, cwd=tmp_path, env=env, **PIPES) as first:
        try:
            printed = "".join(first.stdout.readline() for _ in range(3))
        finally:
            first.kill()
    assert (first.returncode, backend.got(PAY)) == (-signal.SIGKILL, [])
    paid, edited, rejected = asked = sorted(waiting(3), key=lambda it: it["order_id"])
    assert all(it["approval_id"] in printed for it in asked)
    cast.reviewer.decide(paid)
    cast.reviewer.decide(rejected, "reject", comment="Not ours.")
    wait_for(lambda: backend.got(PAY), "the refund to be paid while the agent is down")
    with subprocess.Popen(command, cwd=tmp_path, env=env, **PIPES) as second:
        try:
            assert second.stdout.readline().startswith("Waiting for http")
            cast.reviewer.decide(edited, arguments={"amount": 60})
            output, _ = second.communicate(timeout=120)
        finally:
            second.kill()

    assert (second.returncode, output.splitlines()[-1]) == (0, "All done.")
    sent = [(it.json["order_id"], it.json["amount"]) for it in backend.got(PAY)]
    assert sent == [("A-1", 100), ("A-2", 60)]
    assert (len(backend.got(DRAFT)), Call.objects.count(), len(model.prompts)) == (1, 5, 3)
    assert [it["code"] for it in told(model)] == ["ok", "ok", "ok", "rejected", "ok"]
    assert "60" in told(model)[2]["message"]
    assert "Not ours." in told(model)[3]["message"]


def turn_with_ids(pairs, ids=None):
    reply = calls(*pairs)
    for at, call in enumerate(reply["choices"][0]["message"]["tool_calls"]):
        call["id"] = ids[at] if ids else f"later-{at}"
    return reply


@pytest.fixture(scope="module")
def driver():
    command = [agents_python(), "-P", Path(__file__).with_name("driver.py")]
    with subprocess.Popen(command, env=os.environ | NO_TELEMETRY, **PIPES) as process:
        yield process
        process.kill()


@pytest.fixture(params=["openai_agents", "pydantic_agent", "langchain_agent", "tool_node"])
def framework(request):
    return request.param


@pytest.fixture
def agent(framework, driver, server, cast, model):
    """Take a step in a conversation: `start` it, `resume` it, or `replay` it without waiting."""
    grant(GIVE_CREDIT)
    terms = {"framework": framework, "url": server.url, "key": cast.agent.key}
    terms, prefix = terms | {"model_url": f"{model.url}/v1"}, uuid4().hex

    def take(step, name="first", person="requester", may_fail=False):
        command = terms | {"step": step, "name": prefix + name, "person": person}
        print(json.dumps(command), file=driver.stdin, flush=True)
        answer = json.loads(driver.stdout.readline())
        assert may_fail or "error" not in answer, answer["error"]
        return answer

    return take


def test_governed_functions_run_once_as_approved(agent, cast, model):
    credits = [("give_credit", {"customer": it, "amount": 99.5}) for it in ("lin", "no", "unlucky")]
    will(model, calls(*credits), says("Done."))

    paused = agent("start")
    lin, no, unlucky = sorted(waiting(3), key=lambda it: it["customer"])
    cast.reviewer.decide(lin, arguments={"amount": 60})
    cast.reviewer.decide(no, "reject", comment="No.")
    cast.reviewer.decide(unlucky)
    resumed = agent("resume")

    assert (bool(paused["waiting"]), paused["ran"]) == (True, [])
    assert sorted(resumed["ran"]) == [["lin", "60"], ["unlucky", "99.5"]]
    assert [it["status"] for it in told(model)] == ["success", "failed", "unknown"]
    assert (told(model)[0]["data"], Call.objects.count()) == ({"balance": 60}, 3)


def test_conversations_with_the_same_ids_and_arguments_have_calls_of_their_own(
    agent, cast, backend, model, worker
):
    for name in ("first", "second"):
        will(model, calls(refund("A-1"), SORRY), says("Done."))
        agent("start", name)
        cast.reviewer.decide(waiting()[0])
        assert agent("resume", name)["answer"] == "Done."

    assert (len(backend.got(PAY)), len(backend.got(DRAFT))) == (2, 2)


# The OpenAI Agents SDK refuses an empty id, and does not run a tool call that repeats another.
@pytest.mark.parametrize("framework", ["pydantic_agent", "langchain_agent", "tool_node"])
@pytest.mark.parametrize("call_id", ["", "call_0"])
def test_turns_with_the_same_ids_and_arguments_have_calls_of_their_own(
    agent, backend, model, call_id
):
    will(model, *[turn_with_ids([SORRY], [call_id])] * 2, says("Done."))

    assert agent("start")["answer"] == "Done."
    assert len(backend.got(DRAFT)) == 2


def test_a_run_that_is_replayed_before_the_vote_pauses_for_the_same_call(
    agent, cast, backend, model, worker
):
    will(model, calls(refund("A-1")), says("Done."))

    first, again = agent("start"), agent("replay")
    cast.reviewer.decide(waiting()[0])

    assert first == again
    assert agent("resume")["answer"] == "Done."
    assert (len(backend.got(PAY)), Call.objects.count()) == (1, 1)


def test_a_new_conversation_gets_the_result_that_an_abandoned_one_missed(
    agent, framework, cast, backend, model, worker
):
    will(model, calls(refund("A-1")), calls(refund("A-1")), says("Done."))
    agent("start", "abandoned")
    cast.reviewer.decide(waiting()[0])
    wait_for(Call.objects.filter(state="succeeded").exists)

    answer = agent("start")
    if framework == "openai_agents":
        answer = agent("resume")

    assert (answer["answer"], told(model)[0]["status"]) == ("Done.", "success")
    assert (len(backend.got(PAY)), Call.objects.count()) == (1, 1)


def test_a_refusal_goes_to_the_model(agent, framework, model):
    will(model, calls(refund("A-1", amount=9999), refund("A-2", self=1, config=2)), says("No."))

    answer = agent("start")
    if framework == "openai_agents":
        assert answer["waiting"] == []
        answer = agent("resume")

    assert answer["answer"] == "No."
    assert [it["code"] for it in told(model)] == ["invalid_arguments"] * 2


@pytest.mark.parametrize("framework", ["openai_agents", "pydantic_agent"])  # LangChain has floats
def test_the_models_digits_reach_the_gate(agent, model):
    digits = "100.12345678901234567890"
    will(model, calls(("issue_refund", f'{{"order_id": "A-1", "amount": {digits}}}')))

    agent("start")

    assert str(waiting()[0]["amount"]) == digits


@pytest.mark.parametrize("framework", ["openai_agents", "langchain_agent"])
def test_resuming_for_another_person_is_an_error_and_no_second_call(agent, cast, model, worker):
    will(model, calls(refund("A-1")), says("Done."))
    agent("start")
    cast.reviewer.decide(waiting()[0])

    answer = agent("resume", person="colleague", may_fail=True)

    assert "the same `acting_for`" in answer["error"]
    assert (len(model.prompts), Call.objects.exclude(state="refused").count()) == (1, 1)
