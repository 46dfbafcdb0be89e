"""For a client that declares MCP's tasks, a call that waits is a task."""

from datetime import datetime
from decimal import Decimal

import pytest

from approvals.lifecycle import sweep
from approvals.models import Approval
from audit.actors import OPERATOR
from skills.calls.models import Call
from skills.calls.tasks import send_call
from skills.catalog.models import Skill
from skills.catalog.pauses import set_paused
from tests.support import workflows
from tests.support.calls import EAST, PAID, PAY, ending, pass_time, refunds_with
from tests.support.cast import with_key
from tests.support.library import REFUND, SUPPORT, changed, define
from tests.support.numbers import FINE, exactly
from tests.support.servers import Answer

MODERN, TASKS = "2026-07-28", "io.modelcontextprotocol/tasks"
METHODS = ("tasks/get", "tasks/update", "tasks/cancel")


@pytest.fixture
def ask(cast, web):
    def ask(method, name="", arguments=None, *, declares=True, key=None, **headers):
        meta = {
            "io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientCapabilities": {
                "extensions": {TASKS: {}} if declares else {}
            },
        }
        params = {"_meta": meta, "taskId": name, "inputResponses": {"never": {"action": "accept"}}}
        if not method.startswith("tasks/"):
            params = {"_meta": meta, "name": name, "arguments": arguments}
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        usual = {"MCP_Protocol_Version": MODERN, "Mcp_Method": method, "Mcp_Name": name}
        reply = exactly(web.post(key or cast.agent.key, body, **usual | headers).data)
        return reply.get("result") or reply["error"]

    return ask


@pytest.fixture
def task(ask):
    return ask("tools/call", "issue_refund", REFUND)["taskId"]


def approve(cast, task):
    cast.reviewer.decide(workflows.waiting())
    send_call(task)


def test_a_call_that_waits_is_a_task_that_ends_with_its_result(cast, backend, ask):
    assert ask("server/discover")["capabilities"]["extensions"] == {TASKS: {}}
    created = ask("tools/call", "issue_refund", REFUND)
    call = Call.objects.get()
    assert (created["resultType"], created["status"]) == ("task", "working")
    assert (created["taskId"], created["ttlMs"]) == (call.id, None)
    assert datetime.fromisoformat(created["createdAt"]) == call.created_at
    assert call.approval_id in created["statusMessage"]
    assert ask("tools/call", "issue_refund", REFUND) == created
    assert ask("tasks/update", call.id).keys() - {"_meta"} == {"resultType"}
    assert ask("tasks/get", call.id) == created | {"resultType": "complete"}

    backend.on(PAY, Answer(f'{{"state": "paid", "fee": {FINE}, "note": null}}'.encode()))
    approve(cast, call.id)

    ended = ask("tasks/get", call.id)
    assert (ended["status"], ended["result"]["isError"]) == ("completed", False)
    assert ended["result"]["structuredContent"]["data"] == PAID | {
        "fee": Decimal(FINE),
        "note": None,
    }
    assert ended["lastUpdatedAt"] > created["lastUpdatedAt"]
    assert (ask("tasks/get", call.id), len(backend.got(PAY))) == (ended, 1)


def test_only_fetching_the_ended_task_collects_its_result(cast, ask, task):
    ask("tasks/get", task)
    approve(cast, task)
    ask("tasks/update", task)
    ask("tasks/cancel", task)
    again = ask("tools/call", "issue_refund", REFUND)["structuredContent"]
    assert (again["call_id"], again["repeated"], again["status"]) == (task, True, "success")

    second = ask("tools/call", "issue_refund", REFUND)["taskId"]
    approve(cast, second)
    ask("tasks/get", second)
    assert ask("tools/call", "issue_refund", REFUND)["taskId"] not in (task, second)


@pytest.mark.parametrize("code", ["rejected", "expired", "paused", "outcome_unknown"])
def test_whatever_did_not_succeed_is_a_completed_task_with_an_error(cast, backend, ask, task, code):
    if code == "rejected":
        cast.reviewer.decide(workflows.waiting(), "reject", comment="No.")
    elif code == "expired":
        pass_time(workflows.waiting(), "expires_at")
        sweep()
    else:
        backend.on(PAY, Answer({}, 503))
        if code == "paused":
            set_paused(Skill.objects.get(name="issue_refund"), True, actor=OPERATOR)
        approve(cast, task)

    ended = ask("tasks/get", task)
    assert (ended["status"], ended["result"]["isError"]) == ("completed", True)
    assert ended["result"]["structuredContent"]["code"] == code


@pytest.mark.parametrize("is_approved", [False, True])
def test_cancelling_withdraws_what_was_not_sent(cast, backend, ask, task, is_approved):
    if is_approved:
        cast.reviewer.decide(workflows.waiting())
    assert [ask("tasks/cancel", task)["resultType"] for _ in "12"] == ["complete"] * 2
    send_call(task)

    assert (backend.got(PAY), Approval.objects.filter(state="pending").count()) == ([], 0)
    assert ask("tools/call", "issue_refund", REFUND)["taskId"] != task
    ended = ask("tasks/get", task)
    assert (ended["status"], "result" in ended) == ("cancelled", False)
    assert Call.objects.get(pk=task).closed_by == cast.agent.holder.id


def test_a_cancelled_workflow_that_changed_something_says_what(ask):
    flow = workflows.workflow(workflows.draft_step("draft"), workflows.PAY)
    define(flow, changed(SUPPORT, skills=["flow"]))
    task = ask("tools/call", "flow", {})["taskId"]
    workflows.work_off()
    assert ask("tasks/get", task)["status"] == "working"
    ask("tasks/cancel", task)
    workflows.work_off()

    ended = ask("tasks/get", task)
    result = ended["result"]["structuredContent"]
    assert (ended["status"], ending(result)) == ("completed", ("failed", "cancelled"))
    assert [it["state"] for it in result["changes"]] == ["done", "not_done"]


def test_what_needs_no_waiting_for_is_answered_plainly(ask, task):
    def plain(*request, **options):
        answer = ask("tools/call", *request, **options)
        assert answer["resultType"] == "complete"
        return answer["structuredContent"]["code"]

    assert plain("list_pending_refunds", EAST) == "ok"
    assert plain("issue_refund", {}) == "invalid_arguments"
    assert plain("countersign_status", {"call_id": task}) == "awaiting_approval"
    assert plain("issue_refund", REFUND, declares=False) == "awaiting_approval"
    refunds_with(action={"caller": {}})
    assert plain("issue_refund", REFUND | {"amount": 5}) == "awaiting_approval"


@pytest.mark.parametrize("method", METHODS)
def test_a_task_is_only_for_a_declaring_client_that_may_see_its_call(cast, web, ask, task, method):
    narrow = with_key(cast.agent, "--skill=list_pending_refunds").key
    assert ask(method, task, declares=False)["code"] == -32021
    assert ask(method, task, Mcp_Name="another")["code"] == -32020
    assert ask(method, "call_none")["code"] == -32602
    assert ask(method, task, key=narrow)["code"] == -32602
    assert ask(method, task, On_Behalf_Of="requester")["code"] == -32602
    assert web.ask(cast.agent.key, method, {"taskId": task})["error"]["code"] == -32601
    assert Call.objects.get().state == "waiting"
