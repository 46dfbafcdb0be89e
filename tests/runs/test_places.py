"""A slow agent or model delays only itself."""

import threading
import time
from datetime import timedelta
from itertools import count

import pytest
from django.db.models import F

from skills.runs import places, recovery
from skills.runs.models import Run
from tests.support.calls import EAST, approved
from tests.support.instance import wait_for
from tests.support.library import SUPPORT, changed, define
from tests.support.servers import Answer, calls, says

OF_AN_AGENT, OF_A_MODEL = 16, 18


@pytest.fixture
def agents(cast, model):
    other = {"kind": "model", "name": "other", "base_url": f"{model.url}/v1", "model": "other"}
    define(
        other,
        changed(SUPPORT, name="sales"),
        changed(SUPPORT, name="legal"),
        changed(SUPPORT, name="quick", model="other"),
    )


def words_in(request):
    return next(it["content"] for it in request.json["messages"] if it["role"] == "user")


def slow_unless_asked_to_hurry(model):
    answer = model.hang(model.CHAT, None)
    slowly = Answer(says("At last."), after=answer)
    model.will(lambda request: says("Here.") if words_in(request) == "Hurry" else slowly)
    return answer


def test_one_agent_leaves_room_for_other_agents_and_for_approved_calls(agents, cast, model, worker):
    answer = slow_unless_asked_to_hurry(model)
    runs = [cast.requester.ask(str(number)) for number in range(places.PLACES + 2)]
    wait_for(lambda: len(model.received) == OF_AN_AGENT)

    cast.requester.run_when(cast.requester.ask("Hurry", agent="sales"), "succeeded")
    assert cast.agent.settled(approved(cast))["status"] == "success"

    assert len(model.received) == OF_AN_AGENT + 1
    answer.set()
    assert {cast.requester.run_when(run, "succeeded")["output"] for run in runs} == {"At last."}


def test_one_model_leaves_room_for_other_models(agents, cast, model, worker):
    answer = slow_unless_asked_to_hurry(model)
    for agent in ("support", "sales", "legal") * 7:
        cast.requester.ask("Wait", agent=agent)
    wait_for(lambda: len(model.received) == OF_A_MODEL)

    cast.requester.run_when(cast.requester.ask("Hurry", agent="quick"), "succeeded")

    assert len(model.received) == OF_A_MODEL + 1
    answer.set()
    wait_for(lambda: not Run.objects.exclude(state="succeeded").exists())


def test_a_run_gives_way_between_turns_and_then_goes_on(cast, backend, model, worker):
    last_turns, first_turn, asked = model.hang(model.CHAT, None), threading.Event(), count()

    def reply(request):
        if words_in(request) == "Hurry":
            return says("Here.")
        if next(asked) == 0:
            return Answer(calls(("list_pending_refunds", EAST)), after=first_turn)
        return Answer(says("At last."), after=last_turns)

    model.will(reply)
    runs = [cast.requester.ask(str(number)) for number in range(OF_AN_AGENT)]
    wait_for(lambda: len(model.received) == OF_AN_AGENT)
    latecomer = cast.requester.ask("Hurry")
    time.sleep(places.SLICE_SECONDS)

    first_turn.set()

    cast.requester.run_when(latecomer, "succeeded")
    assert Run.objects.filter(state="succeeded").count() == 1
    last_turns.set()
    assert {cast.requester.run_when(run, "succeeded")["output"] for run in runs} == {"At last."}
    assert (len(backend.received), len(model.received)) == (1, OF_AN_AGENT + 2)


def test_a_free_place_goes_to_the_agent_with_the_fewest_and_then_by_age(agents, cast, monkeypatch):
    monkeypatch.setattr(places, "_held", {})
    order = ("support", "support", "support", "sales", "legal", "sales")
    ids = [cast.requester.ask("Wait", agent=agent)["id"] for agent in order]

    taken = [ids.index(claim.run_id) for claim in iter(places.take, None)]

    assert taken == [0, 3, 4, 1, 5, 2]


def test_a_run_keeps_its_turn_however_long_it_has_been_queued(cast, monkeypatch):
    monkeypatch.setattr(places, "_held", {})
    first = cast.requester.ask("First")["id"]
    Run.objects.update(lease_until=F("lease_until") - timedelta(hours=1))
    cast.requester.ask("Second")

    recovery.sweep()

    assert places.take().run_id == first
