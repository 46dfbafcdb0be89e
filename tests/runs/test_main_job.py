"""A run that reads, waits for an approval, pays and reports."""

from tests.support.library import REFUND
from tests.support.servers import calls, says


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
