"""A move costs the same however many came before it, and needs nothing that is only in memory."""

from collections import Counter

import pytest
from django.db.models.signals import post_init

from skills.calls.dispatch import send_queued
from skills.calls.models import Call
from skills.expressions import evaluator
from skills.workflows import engine, position
from skills.workflows.models import Move
from tests.support.library import SUPPORT, changed, define
from tests.support.servers import Answer
from tests.support.workflows import PAY, draft_step, read, start, waiting, work_off, workflow

ROUNDS = 4
PAY_AS_ASKED = PAY | {"with": {"order_id": "A-1001", "amount": "${args.amount}"}}
PAGE = read("page", {"n": "integer"}, after="integer", note="string")


def loop(name, step):
    inner = {
        "id": f"{name}_inner",
        "repeat": {"max": 2, "until": "args.region != ''", "steps": [step]},
    }
    middle = {"id": f"{name}_middle", "repeat": {"max": ROUNDS, "steps": [inner]}}
    return {"id": name, "repeat": {"max": ROUNDS, "steps": [middle]}}


def page(id):
    given = {"after": 0, "note": "It was for ${args.amount} yuan"}
    return {"id": id, "if": "args.region != ''", "skill": "page", "with": given}


def flow(*steps, **more):
    properties = {
        "amount": {"type": "number", "default": 1},
        "region": {"type": "string", "default": "华东"},
    }
    return workflow(*steps, parameters={"properties": properties}, **more)


@pytest.fixture
def costs(monkeypatch):
    """From each waking of a workflow to the next: the rows loaded, and the values worked out."""
    costs, now, advance = [], Counter(), engine.advance

    def loaded(sender, **kwargs):
        now["rows"] += sender in (Call, Move)

    def counted(work_out):
        def value(*args):
            now["values"] += 1
            return work_out(*args)

        return value

    def counted_advance(call_id):
        advance(call_id)
        costs.append(now.copy())
        now.clear()

    monkeypatch.setattr(evaluator._Evaluation, "value", counted(evaluator._Evaluation.value))
    monkeypatch.setattr(evaluator, "_looked_up", counted(evaluator._looked_up))
    monkeypatch.setattr(engine, "advance", counted_advance)
    post_init.connect(loaded)
    yield costs
    post_init.disconnect(loaded)


def assert_level(costs):
    """Among the last few, none is dearer than the dearest of the first few."""
    assert len(costs) >= 12
    for kind in ("rows", "values"):
        early, late = ([it[kind] for it in part] for part in (costs[:5], costs[-5:]))
        assert 0 < max(late) <= max(early), (kind, [it[kind] for it in costs])


def test_parallel_loops_after_an_edit_cost_no_more_at_their_end(cast, backend, costs):
    backend.on("GET /page", {"n": 1})
    both = {"id": "both", "parallel": [loop("a", page("left")), loop("b", page("right"))]}
    call = start(cast, PAGE, flow(PAY_AS_ASKED, both), arguments={"amount": 169})
    cast.reviewer.decide(waiting(), "approve", arguments={"order_id": "A-1001", "amount": 50})
    costs.clear()
    work_off()

    assert cast.agent.result(call)["code"] == "ok"
    notes = [it.arguments["note"] for it in Call.objects.filter(skill_name="page")]
    assert notes == ["It was for 50 yuan"] * 2 * ROUNDS**2
    assert_level(costs[2:-2])


def test_the_last_undo_costs_no_more_than_the_first(cast, backend, costs):
    backend.on("GET /page", Answer({}, 404))
    texts = [draft_step(f"reply{it}", f"Sorry {it}") for it in range(16)]
    failing = page("fails") | {"on_failure": "undo"}
    call = start(cast, PAGE, flow(*texts, failing), arguments={"amount": 1})

    assert [it["state"] for it in call["changes"]] == ["undone"] * 16
    undone = Call.objects.filter(entrance="undo").order_by("created_at")
    assert [it.parent.arguments["text"] for it in undone] == [f"Sorry {15 - n}" for n in range(16)]
    assert_level(costs[-16:-2])
    assert max(it["rows"] for it in costs[-16:-2]) < 40  # so no undo looks at all 16 changes


def test_workers_can_take_turns_at_one_workflow(cast, backend, monkeypatch):
    backend.on("GET /page", {"n": 1})
    step = page("next") | {"with": {"after": "${has(previous.next) ? previous.next.n : 0}"}}
    pages = {"id": "pages", "repeat": {"max": 6, "steps": [step]}}
    define(PAGE, flow(pages, output="${steps.pages.rounds}"), changed(SUPPORT, skills=["flow"]))
    call = cast.agent.call("flow", {}, on_behalf_of="requester").json()
    memories = [{}, {}, {}]
    for turn in range(8):
        monkeypatch.setattr(position, "_kept", memories[turn % 3])
        engine.advance(call["call_id"])
        for queued in Call.objects.filter(state="queued"):
            send_queued(queued.id)

    assert cast.agent.result(call)["data"] == 6
    sent = Call.objects.filter(skill_name="page").order_by("created_at")
    assert [it.arguments["after"] for it in sent] == [0, 1, 1, 1, 1, 1]


def test_moves_that_the_database_has_lost_are_made_again(cast, backend):
    backend.on("GET /page", {"n": 1})
    call = start(
        cast,
        PAGE,
        flow(page("first"), {"id": "sure", "confirm": {"summary": "Go on?"}}),
        arguments={"amount": 1},
    )
    Move.objects.all().delete()
    work_off()

    assert len(backend.got("GET /page")) == 2
    assert cast.agent.result(call)["message"] == "The step “sure” waits for a person."
