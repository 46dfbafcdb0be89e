"""An agent's key names only the people that an administrator gave it, by every road."""

import pytest

from skills.catalog.models import Agent
from skills.runs import loop
from tests.support.calls import EAST, PAY, alter, answer, deliver, ending, look, propose
from tests.support.cast import events
from tests.support.library import REFUND, SUPPORT, changed, define
from tests.support.servers import calls, says

ROADS = {
    "a call": lambda key, name: key.call("list_pending_refunds", EAST, on_behalf_of=name),
    "a call that is not granted": lambda key, name: key.call(
        "discard_draft", {}, on_behalf_of=name
    ),
    "a run": lambda key, name: key.post(
        "runs", {"agent": "support", "input": "Hello", "on_behalf_of": name}
    ),
    "a search": lambda key, name: key.get("tools/search", q="refund", on_behalf_of=name),
}


def acts_for(*groups):
    define(changed(SUPPORT, acts_for=list(groups) or None))


@pytest.mark.parametrize("groups", [[], ["finance"]])
def test_a_refusal_names_the_setting_and_is_the_same_whoever_was_named(cast, backend, groups):
    acts_for(*groups)
    alter(cast.reviewer, is_active=False)

    replies = [
        road(cast.agent, name)
        for road in ROADS.values()
        for name in ("requester", "reviewer", "no_such_person")
    ]

    [(status, code, message)] = {(*answer(it), it.json()["message"]) for it in replies}
    assert (status, code, "acts_for" in message) == (403, "forbidden", True)
    assert backend.received == []
    assert events("call.refused")[0]["requester"] == "requester"
    assert answer(look(cast)) == (200, "ok")


def test_a_star_is_anyone_active(cast):
    acts_for("finance", "*")
    alter(cast.reviewer, is_active=False)

    assert answer(look(cast, on_behalf_of="colleague")) == (200, "ok")
    assert answer(look(cast, on_behalf_of="reviewer")) == (403, "forbidden")


def test_an_approved_call_is_not_sent_once_its_agent_names_nobody(cast, backend):
    call = propose(cast)
    cast.reviewer.decide(call)
    acts_for()

    assert ending(deliver(cast, call)) == ("failed", "forbidden")
    assert backend.got(PAY) == []


def test_a_run_loses_its_person_when_its_agent_does(cast, model, backend):
    memory = {"topic": "pet", "text": "A walrus", "priority": 2}
    cast.requester.console.post("/admin/memories/add/", memory)
    first, second = (cast.agent.ask("Hello", on_behalf_of="requester")["id"] for _ in range(2))
    model.will(says("Which region?"))
    loop.advance(first)
    assert "walrus" in str(model.prompts[-1])
    acts_for()

    model.will(calls(("list_pending_refunds", EAST), ("read_profile", {})), says("I could not."))
    loop.advance(second)

    assert [it["code"] for it in model.results] == ["forbidden", "forbidden"]
    assert "walrus" not in str(model.prompts[1:])
    assert answer(cast.agent.post(f"runs/{first}/reply", {"input": "华东"})) == (403, "forbidden")
    assert cast.requester.post(f"runs/{first}/reply", {"input": "华东"}).status_code == 202


def test_a_key_reads_what_a_person_asked_its_agent_only_if_it_may_name_them(cast, model):
    acts_for()
    model.will(calls(("issue_refund", REFUND)))
    loop.advance(run := cast.requester.ask("Refund A-1001")["id"])
    call = cast.requester.get(f"runs/{run}").json()["steps"][-1]["result"]
    assert call["call_id"] in cast.agent.call("issue_refund", REFUND).json()["message"]

    assert cast.agent.result(call)["code"] == "not_found"
    acts_for("support")
    assert cast.agent.result(call)["code"] == "awaiting_approval"


@pytest.mark.parametrize(
    ("groups", "said"),
    [([], "name nobody yet"), (["*"], "any active person"), (["support"], "members of support")],
)
def test_the_connect_page_says_whom_a_key_may_name(cast, groups, said):
    acts_for(*groups)
    page = cast.admin.console.get(f"/admin/catalog/agent/{Agent.objects.get().pk}/connect/")
    assert said in page.text
