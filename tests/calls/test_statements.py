"""How many statements and commits the busiest paths take. Lower a number when you can.

BEGIN and COMMIT count as statements, and a message to the broker as a commit.
Each path is taken once first, to fill the caches.
"""

from datetime import timedelta

from approvals.models import Approval
from skills.calls import totals
from skills.calls.dispatch import send_queued
from skills.calls.models import Call
from skills.runs import loop
from skills.workflows import engine
from tests.support.calls import EAST, PAY, answer, draft, look, propose
from tests.support.library import REFUND, SUPPORT, changed, define
from tests.support.policy import Shop, with_standing
from tests.support.servers import calls, says
from tests.support.statements import Cost, counting
from tests.support.workflows import LOOK, workflow

READ = ("list_pending_refunds", EAST)


def test_a_read(cast):
    look(cast)
    with counting() as cost:
        assert answer(look(cast)) == (200, "ok")

    assert cost == Cost(statements=3, commits=2)  # the key, the call and its outcome


def test_a_read_for_a_person(cast):
    look(cast)
    with counting() as cost:
        assert answer(look(cast, on_behalf_of="requester")) == (200, "ok")

    assert cost == Cost(statements=4, commits=2)


def test_a_write_that_needs_no_approval(cast):
    draft(cast)
    with counting() as cost:
        assert answer(draft(cast)) == (200, "ok")

    assert cost == Cost(statements=13, commits=2)


def test_an_approved_write(cast, backend):
    for amount in (1, 2):
        with counting() as asking:
            call = propose(cast, amount=amount)
        vote = {
            "decision": "approve",
            "digest": Approval.objects.get(pk=call["approval_id"]).digest,
        }
        with counting() as voting:
            cast.reviewer.post(f"approvals/{call['approval_id']}/decisions", vote)
        with counting() as sending:
            send_queued(call["call_id"])

    assert len(backend.got(PAY)) == 2
    assert (asking, voting, sending) == (Cost(12, 1), Cost(22, 1), Cost(17, 2))


def test_writes_with_a_fact_and_a_total(cast, backend, monkeypatch):
    monkeypatch.setattr(totals, "AT_FIRST", timedelta(0))  # as when the total is no longer new
    shop, _published = Shop(backend), with_standing()
    for amount in (1, 2):
        with counting() as covered:
            propose(cast, amount=amount)
        with counting() as asking:
            call = propose(cast, amount=100 + amount)
        cast.reviewer.decide(call)
        with counting() as sending:
            send_queued(call["call_id"])

    assert shop.payments == [1, 101, 2, 102]
    # A rollback would add a statement that drops all the prepared ones.
    assert (covered, asking, sending) == (Cost(34, 5), Cost(28, 4), Cost(35, 5))


def test_a_step_of_a_workflow(cast):
    steps = [LOOK | {"id": name} for name in ("first", "second", "third")]
    define(workflow(*steps), changed(SUPPORT, skills=["flow"]))
    flow = cast.agent.call("flow", {}).json()["call_id"]
    engine.advance(flow)
    for _step in steps[:2]:
        step = Call.objects.get(state="queued")
        with counting() as sending:
            send_queued(step.id)
        with counting() as moving_on:
            engine.advance(flow)

    assert (sending, moving_on) == (Cost(12, 2), Cost(28, 4))


def cost_of_a_run(cast, model, *turns):
    """In its worker, from taking the run up until it ends or waits."""
    model.will(*turns)
    run = cast.requester.ask("Go")
    with counting() as cost:
        loop.advance(run["id"])
    return cost, cast.requester.get(f"runs/{run['id']}").json()


def test_a_turn_of_reads_takes_three_commits_however_many_it_has(cast, model):
    reads = [("list_pending_refunds", {"region": it}) for it in ("华东", "华南", "华北")]
    cost_of_a_run(cast, model, calls(READ), says("Done."))
    none, _run = cost_of_a_run(cast, model, says("Done."))
    one, _run = cost_of_a_run(cast, model, calls(READ), says("Done."))
    three, run = cost_of_a_run(cast, model, calls(*reads), says("Done."))

    assert one.commits == three.commits == none.commits + 3  # one only counts its tokens
    assert (none, one, three) == (Cost(17, 3), Cost(31, 6), Cost(43, 6))
    kinds = ["user", "plan", *["act"] * 3, *["observe"] * 3, "reflect", "answer"]
    assert [it["kind"] for it in run["steps"]] == kinds


def test_a_run_with_an_approval(cast, model):
    for _time in range(2):
        turns = calls(READ), calls(("issue_refund", REFUND)), says("Paid.")
        until_it_waits, run = cost_of_a_run(cast, model, *turns)
        cast.reviewer.decide(call := run["steps"][-1]["result"])
        with counting() as sending:
            send_queued(call["call_id"])
        with counting() as ending:
            loop.advance(run["id"])

    assert cast.requester.get(f"runs/{run['id']}").json()["output"] == "Paid."
    assert (until_it_waits, sending, ending) == (Cost(42, 7), Cost(21, 2), Cost(21, 4))
