"""A run that reads, waits for an approval, pays and reports."""

from tests.support.cast import events, together
from tests.support.library import ISSUE_REFUND, REFUND, changed, define
from tests.support.servers import Answer, calls, says


def test_a_refund_waits_for_a_person_and_is_paid_once(cast, backend, model, worker):
    model.will(
        calls(("list_pending_refunds", {"region": "华东"})),
        calls(("issue_refund", REFUND)),
        says("已退款。"),
    )

    run = cast.requester.run_when(cast.requester.ask("Refund A-1001"), "waiting_approval")
    refund = run["steps"][-1]["result"]
    assert refund["status"] == "needs_confirmation"
    assert backend.got("POST /refunds") == []

    assert cast.reviewer.decide(refund).json()["state"] == "approved"

    run = cast.requester.run_when(run, "succeeded")
    assert (run["output"], run["tokens"]) == ("已退款。", 30)
    assert [it.json for it in backend.got("POST /refunds")] == [{**REFUND, "reason": "other"}]
    assert [result["status"] for result in model.results] == ["success", "success"]


def test_one_turn_with_a_read_an_approved_write_and_a_rejected_one(cast, backend, model, worker):
    other = {"order_id": "A-1002", "amount": 50}
    model.will(
        calls(
            ("list_pending_refunds", {"region": "华东"}),
            ("issue_refund", REFUND),
            ("issue_refund", other),
        ),
        says("One was paid."),
    )
    run = cast.requester.run_when(cast.requester.ask("Refund both"), "waiting_approval")
    first, second = (step["result"] for step in run["steps"][-2:])

    together(lambda: cast.reviewer.decide(first), lambda: cast.second.decide(first))
    cast.requester.settled(first)
    assert len(model.prompts) == 1
    cast.reviewer.decide(second, "reject", comment="客户已撤回申请")

    cast.requester.run_when(run, "succeeded")
    assert len(backend.got("GET /refunds")) == 1
    assert [it.json["order_id"] for it in backend.got("POST /refunds")] == ["A-1001"]
    assert [result["code"] for result in model.results] == ["ok", "ok", "rejected"]
    assert "客户已撤回申请" in model.results[2]["message"]
    replied_to = [it.get("tool_call_id") for it in model.prompts[-1]["messages"][-3:]]
    assert replied_to == ["id-0", "id-1", "id-2"]


def test_resuming_sends_what_was_approved_on_the_version_that_was_approved(
    cast, backend, model, worker
):
    def asks_for_more_if_asked_again(request):
        has_result = request.json["messages"][-1]["role"] == "tool"
        return says("Paid.") if has_result else calls(("issue_refund", {**REFUND, "amount": 900}))

    model.will(calls(("issue_refund", REFUND)), asks_for_more_if_asked_again)
    run = cast.requester.run_when(cast.requester.ask("Refund it"), "waiting_approval")
    define(changed(ISSUE_REFUND, action__http__path="/v2/refunds"))

    cast.reviewer.decide(run["steps"][-1]["result"])

    cast.requester.run_when(run, "succeeded")
    assert [(it.operation, it.json["amount"]) for it in backend.received] == [
        ("POST /refunds", 100)
    ]
    assert model.results[0]["version"] == "1.0.0"


def test_the_model_is_told_of_an_edit(cast, model, worker):
    model.will(calls(("issue_refund", {**REFUND, "amount": 500})), says("Paid less."))
    run = cast.requester.run_when(cast.requester.ask("Refund it"), "waiting_approval")

    cast.reviewer.decide(run["steps"][-1]["result"], arguments={**REFUND, "amount": 300})

    cast.requester.run_when(run, "succeeded")
    assert "Amount from 500 to 300" in model.results[0]["message"]


def test_a_run_waits_out_an_unknown_outcome_and_then_carries_on(cast, backend, model, worker):
    backend.on("POST /refunds", Answer(status=503))
    model.will(calls(("issue_refund", REFUND)), says("Paid after all."))
    run = cast.requester.run_when(cast.requester.ask("Refund it"), "waiting_approval")
    refund = run["steps"][-1]["result"]
    cast.reviewer.decide(refund)

    cast.requester.run_when(run, "needs_attention")
    assert len(model.prompts) == 1
    assert cast.requester.post(f"runs/{run['id']}/reply", {"input": "Again"}).status_code == 409
    cast.reviewer.post(f"calls/{refund['call_id']}/reconcile", {"outcome": "success"})

    cast.requester.run_when(run, "succeeded")
    assert model.results[0]["status"] == "success"
    assert len(backend.got("POST /refunds")) == 1


def test_two_runs_that_propose_the_same_write_share_it_and_both_resume(
    cast, backend, model, worker
):
    model.will(calls(("issue_refund", REFUND)), calls(("issue_refund", REFUND)), says("Paid."))
    runs = [cast.requester.run_when(cast.requester.ask(text), "waiting_approval") for text in "ab"]

    cast.reviewer.decide(runs[0]["steps"][-1]["result"])

    assert [cast.requester.run_when(run, "succeeded")["output"] for run in runs] == ["Paid."] * 2
    assert len(backend.got("POST /refunds")) == 1


def test_a_sensitive_value_in_the_users_own_words_reaches_no_event(cast, backend, model, worker):
    model.will(
        calls(("list_pending_refunds", {"region": "华东"})),
        calls(("issue_refund", {**REFUND, "card": "6222020200112233"})),
        says("Paid to 6222020200112233."),
    )
    run = cast.requester.ask("Refund A-1001 to 6222 0202 0011 2233")
    refund = cast.requester.run_when(run, "waiting_approval")["steps"][-1]["result"]
    cast.reviewer.get(f"approvals/{refund['approval_id']}")
    cast.reviewer.decide(refund)
    cast.requester.run_when(run, "succeeded")

    assert backend.got("POST /refunds")[0].json["card"] == "6222020200112233"
    assert "6222020200112233" not in str(events()).replace(" ", "")
    assert events("run.succeeded")[0]["input"] == "Refund A-1001 to •••"
