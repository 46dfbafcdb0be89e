"""MCP is one more entrance to the same gate."""

import asyncio
import json
import subprocess
import sys
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from accounts.keys import find_key, issue_key, revoke_key
from accounts.models import Key
from accounts.people import add_person
from accounts.scopes import Scope
from approvals.models import Approval
from audit.actors import OPERATOR
from skills.calls.mcp.tools import MOST_LISTED
from skills.calls.models import Call
from tests.support.calls import EAST, LOOK, PAID, PAY, deliver, ending, grant, refunds_with
from tests.support.cast import events, together
from tests.support.instance import wait_for
from tests.support.library import LIST_REFUNDS, REFUND, SUPPORT, changed, define
from tests.support.policy import READ, with_standing
from tests.support.servers import Answer

STATUS = "countersign_status"
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ECHO = {
    "kind": "skill",
    "name": "echo",
    "description": "Sends a value.",
    "risk": "medium",
    "parameters": {"properties": {"value": {}}},
    "undo": {"skill": "echo", "with": {}},
    "action": {"http": {"connection": "shop", "method": "POST", "path": "/echo"}},
}


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_completes_an_approval(cast, backend, web, worker, mode, revision):
    async def talk(client):
        assert client.protocol_version == revision
        assert "issue_refund" in [tool.name for tool in (await client.list_tools()).tools]
        meta = {"countersign/on_behalf_of": "requester", "countersign/words": "Refund A-1001"}
        first, again = [await client.call_tool("issue_refund", REFUND, meta=meta) for _ in "12"]
        waiting = first.structured_content
        assert (ending(waiting), first.is_error) == (
            ("needs_confirmation", "awaiting_approval"),
            False,
        )
        assert again.structured_content == waiting
        assert not backend.got(PAY)

        collect = client.call_tool(STATUS, {"call_id": waiting["call_id"], "wait_seconds": 30})
        approve = asyncio.to_thread(together, lambda: cast.reviewer.decide(waiting))
        return (await asyncio.gather(collect, approve))[0]

    done = web.session(cast.agent.key, talk, mode=mode)
    result, call = done.structured_content, Call.objects.get()
    assert (ending(result), result["data"], done.is_error) == (("success", "ok"), PAID, False)
    assert result == json.loads(done.content[0].text) == cast.agent.result(result)
    assert (len(backend.got(PAY)), Approval.objects.count()) == (1, 1)
    assert (call.requester.username, call.words) == ("requester", "Refund A-1001")
    assert events("call.accepted")[0]["entrance"] == "mcp"


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18"])
def test_an_older_client_shakes_hands_and_needs_no_session(cast, web, revision):
    hello = {"protocolVersion": revision, "capabilities": {}}
    hello["clientInfo"] = {"name": "old", "version": "1"}
    reply = web.post(cast.agent.key, PING | {"method": "initialize", "params": hello}, path="/mcp/")
    assert reply.json()["result"]["protocolVersion"] == revision
    assert "Mcp-Session-Id" not in reply.headers
    assert reply.headers["Cache-Control"] == "no-store"
    ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    assert web.post(cast.agent.key, ready, MCP_Protocol_Version=revision).status == 202
    result = web.call(cast.agent.key, "list_pending_refunds", EAST, MCP_Protocol_Version=revision)
    assert (result["data"]["count"], result["approval_id"]) == (1, None)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_agent_with_no_model_is_handed_its_instructions(cast, web, mode):
    async def listen(client):
        return client.instructions

    assert SUPPORT["instructions"] not in web.session(cast.agent.key, listen, mode=mode)
    define(changed(SUPPORT, model=None))
    assert web.session(cast.agent.key, listen, mode=mode).startswith(SUPPORT["instructions"])


def test_a_policy_covers_refuses_and_lacks_its_facts_as_over_rest(cast, web, shop, backend):
    def refund(amount):
        return web.call(cast.agent.key, "issue_refund", REFUND | {"amount": amount})

    with_standing()

    assert ending(covered := refund(10)) == ("success", "ok")
    assert covered == cast.agent.result(covered)
    assert refund(900)["message"] == "Only 890 is left to refund."
    backend.on(READ, Answer({}, 404))
    assert ending(unread := refund(11)) == ("failed", "fact_unavailable")
    assert (unread["retryable"], shop.payments) == (True, [10])


def test_the_list_holds_the_keys_skills_and_says_what_they_change(cast, web):
    hints = {
        name: (tool["annotations"]["readOnlyHint"], tool["annotations"]["destructiveHint"])
        for name, tool in web.tools(cast.agent.key).items()
    }
    assert hints == {
        "draft_reply": (False, False),
        "issue_refund": (False, True),
        "list_pending_refunds": (True, False),
        STATUS: (True, False),
    }
    reader = issue_key(cast.agent.holder.actor, actor=OPERATOR, scope=Scope(reads_only=True))
    assert list(web.tools(reader)) == ["list_pending_refunds", STATUS]
    draft = web.call(cast.agent.key, "draft_reply", {"text": "Sorry"})
    assert web.call(reader, "draft_reply", {"text": "Sorry"})["code"] == "forbidden"
    assert web.call(reader, STATUS, {"call_id": draft["call_id"]})["code"] == "not_found"

    cast.author.post("skills/issue_refund/pause")
    assert "issue_refund" not in web.tools(cast.agent.key)


def test_whatever_did_not_succeed_is_an_error_in_the_one_shape(cast, backend, web):
    backend.on("POST /drafts", Answer({}, 503))
    asked = {
        "outcome_unknown": ("draft_reply", {"text": "Sorry"}),
        "invalid_arguments": ("list_pending_refunds", None),
        "forbidden": ("discard_draft", {"id": 7}),
        "unknown_skill": ("nothing", {}),
        "not_found": (STATUS, {"call_id": "call_\0"}),
    }

    async def talk(client):
        return [await client.call_tool(*call) for call in asked.values()]

    replies = web.session(cast.agent.key, talk)
    assert [it.structured_content["code"] for it in replies] == list(asked)
    assert all(it.is_error for it in replies)
    assert len({tuple(it.structured_content) for it in replies}) == 1
    too_long = web.call(cast.agent.key, STATUS, {"call_id": "x", "wait_seconds": 31})
    assert too_long["message"] == "wait_seconds must be at most 30."


def test_only_an_agents_living_key_gets_in(cast, web):
    revoked, expired = [issue_key(cast.agent.holder.actor, actor=OPERATOR) for _ in "12"]
    revoke_key(find_key(revoked), actor=OPERATOR)
    past = timezone.now() - timedelta(seconds=1)
    Key.objects.filter(pk=find_key(expired).pk).update(expires_at=past)
    for key in (None, "cs_wrong", "é", revoked, expired, cast.admin.key):
        reply = web.post(key, PING)
        assert (reply.status, reply.headers["WWW-Authenticate"].split()[0]) == (401, "Bearer")
    assert web.post(cast.agent.key, PING).status == 200


def test_the_address_the_method_and_the_size_are_checked(cast, web):
    def status(body=PING, **options):
        return web.post(cast.agent.key, body, **options).status

    assert [status(Host=it) for it in ("localhost:1", "rebound.example")] == [200, 421]
    origins = (web.url, "https://other.example", "null", "http://[")
    assert [status(Origin=it) for it in origins] == [200, 403, 403, 403]
    assert [status(method=it) for it in ("GET", "DELETE")] == [405, 405]
    assert status(PING | {"params": {"padding": "x" * 2**20}}) == 413


def test_odd_values_fare_as_they_do_over_rest(cast, backend, web):
    grant(ECHO)
    backend.on("POST /echo", lambda request: request.json)
    for value in (2**70 + 1, "a\0b", "退款 😀", None, 0.1):
        assert web.call(cast.agent.key, "echo", {"value": value})["data"] == {"value": value}
    backend.on("POST /echo", b'{"value": "\\ud800"}')
    half = web.call(cast.agent.key, "echo", {})
    assert half["data"] == cast.agent.result(half)["data"]

    sent = len(backend.received)
    params = {"name": "echo", "arguments": {"value": "VALUE"}}
    body = json.dumps(PING | {"method": "tools/call", "params": params})
    for text in ("NaN", "1e999", "[" * 50 + "]" * 50, "9" * 5000, '"\\ud800"', "{"):
        reply = web.post(cast.agent.key, body.replace('"VALUE"', text))
        assert (reply.status, reply.json()["error"]["code"]) == (400, -32700)
    assert web.call(cast.agent.key, "echo\0", {})["code"] == "invalid_request"
    assert len(backend.received) == sent


def test_the_client_and_not_its_model_names_the_person(cast, web):
    add_person(actor=OPERATOR, username="林", roles=["requester"], groups=["support"])
    refunds_with(allowed_groups=["support"])
    key, lin = cast.agent.key, {"On_Behalf_Of": "%E6%9E%97"}
    assert "issue_refund" in web.tools(key, **lin).keys() - web.tools(key).keys()
    assert web.call(key, "issue_refund", REFUND | {"on_behalf_of": "林"})["code"] == "forbidden"
    assert web.call(key, "issue_refund", REFUND, On_Behalf_Of="nobody")["code"] == "forbidden"
    assert "no active person" in web.ask(key, "tools/list", On_Behalf_Of="%00")["error"]["message"]
    both = web.call(key, "issue_refund", REFUND, {"on_behalf_of": "requester"}, **lin)
    assert "different people" in both["message"]

    call = {"call_id": web.call(key, "issue_refund", REFUND, **lin)["call_id"]}
    assert Call.objects.get(pk=call["call_id"]).requester.username == "林"
    assert web.call(key, STATUS, call, **lin)["code"] == "awaiting_approval"
    assert web.call(key, STATUS, call, On_Behalf_Of="requester")["code"] == "not_found"


def test_an_idempotency_key_returns_the_call_even_after_it_has_ended(cast, web):
    once = {"idempotency_key": "ticket-42"}
    cast.reviewer.decide(call := web.call(cast.agent.key, "issue_refund", REFUND, once))
    paid = deliver(cast, call)
    assert web.call(cast.agent.key, "issue_refund", REFUND, once) == paid
    misspelt = web.call(cast.agent.key, "issue_refund", REFUND, {"idempotency": "ticket-42"})
    assert "countersign/idempotency_key" in misspelt["message"]
    assert Call.objects.count() == 1


def test_a_large_library_is_searched_and_called_through_listed_tools(cast, web):
    others = [
        changed(
            LIST_REFUNDS, name=f"count_{n}", domain="stock", description="Counts a skill_index."
        )
        for n in range(MOST_LISTED)
    ]
    define(*others, changed(SUPPORT, skills=["*"]))
    key, tools = cast.agent.key, web.tools(cast.agent.key)
    assert list(tools) == ["countersign_search", "countersign_call", STATUS]
    assert "stock (40), refunds (1)" in tools["countersign_search"]["description"]

    [best, *_] = web.call(key, "countersign_search", {"query": "pending refunds"})["data"]["skills"]
    assert (best["name"], best["inputSchema"]["required"]) == ("list_pending_refunds", ["region"])
    through = web.call(key, "countersign_call", {"skill": best["name"], "arguments": EAST})
    assert through["data"] == web.call(key, best["name"], EAST)["data"] != {}
    refund = {"skill": "issue_refund", "arguments": REFUND}
    assert web.call(key, "countersign_call", refund)["code"] == "forbidden"


def test_a_skill_keeps_a_name_that_one_of_our_tools_would_have(cast, web):
    grant(changed(LIST_REFUNDS, name=STATUS))
    assert {STATUS, f"{STATUS}_"} < web.tools(cast.agent.key).keys()
    result = web.call(cast.agent.key, STATUS, EAST)
    assert result["data"]["count"] == 1
    assert web.call(cast.agent.key, f"{STATUS}_", {"call_id": result["call_id"]}) == result


def test_a_slow_backend_holds_up_no_other_request(cast, backend, web):
    release = backend.hang(LOOK, {"count": 0})

    def meanwhile():
        wait_for(lambda: backend.got(LOOK))
        tools = web.tools(cast.agent.key)
        release.set()
        return tools

    slow, tools = together(
        lambda: web.call(cast.agent.key, "list_pending_refunds", EAST), meanwhile
    )
    assert (slow["code"], len(tools)) == ("ok", 4)


def test_database_connections_that_were_cut_are_replaced(cast, web):
    web.tools(cast.agent.key)
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
               WHERE application_name = 'web under test'"""
        )
        assert cursor.fetchall()
    assert web.call(cast.agent.key, "list_pending_refunds", EAST)["code"] == "ok"


def test_the_sdk_is_not_imported_until_a_client_comes():
    program = """
import os, sys, django
os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
django.setup()
import config.server, config.urls
config.server.application()
print("mcp" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_the_official_client_sees_a_reviewers_question_and_passes_an_answer_on(cast, web):
    call = web.call(cast.agent.key, "issue_refund", REFUND)
    cast.reviewer.post(f"approvals/{call['approval_id']}/questions", {"text": "Why?"})

    async def talk(client):
        waiting = await client.call_tool(STATUS, {"call_id": call["call_id"]})
        [question] = waiting.structured_content["questions"]
        answer = {"question_id": question["id"], "text": "It broke."}
        return await client.call_tool("countersign_answer", answer)

    assert web.session(cast.agent.key, talk).structured_content == call
    [event] = events("approval.answered")
    assert (event["answer"], event["unverified"]) == ("It broke.", True)
