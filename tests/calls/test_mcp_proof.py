"""What a remote MCP server's answer proves, and that numbers cross the SDK whole."""

import json
from typing import Annotated

import pytest
from mcp import MCPError
from pydantic import Field

from tests.support.calls import PAID, deliver, ending, pay, refunds_with
from tests.support.cast import events
from tests.support.imports import draft_of, run_import
from tests.support.library import connection, define
from tests.support.mcp_server import Warehouse
from tests.support.scripted_mcp import ScriptedServer, message, result_of
from tests.support.servers import Answer

UNKNOWN = ("unknown", "outcome_unknown")
EXACT = "1.123456789012345678"
EVENTS = {"Content-Type": "text/event-stream"}


@pytest.fixture(autouse=True)
def over_mcp(cast):
    refunds_with(action={"mcp": {"connection": "shop", "tool": "refund"}}, returns=None)


@pytest.fixture
def real_server(backend):
    server = Warehouse()
    define(connection(backend, base_url=server.url))
    yield server
    server.close()


def error(code, **more):
    return message(error={"code": code, "message": "No."}, **more)


def spelt(result, frame="%s", headers=None):
    """An answer with this JSON text as its result."""

    def answer(request):
        text = f'{{"jsonrpc": "2.0", "id": {request.json["id"]}, "result": {result}}}'
        return Answer((frame % text).encode(), 200, headers or {})

    return answer


def text_result(text, **more):
    return message(result={"content": [{"type": "text", "text": text}], **more})


@pytest.mark.parametrize(
    "answer",
    [
        error(-32602),
        error(-32601),
        error(-32602, status=400),
        error(-32601, status=404),
        Answer(status=202),
        Answer(status=408),
        Answer(b": nothing\n\n", 200, EVENTS),
        Answer(b'data: {"jsonrpc": "2.0", "id": 99, "result": {"content": []}}\n\n', 200, EVENTS),
        result_of({"success": False}),
        text_result('{"errcode": 7}'),
        text_result('{"ok": false}', structuredContent={"result": '{"ok": false}'}),
    ],
)
def test_an_answer_that_proves_nothing_leaves_the_write_unknown(cast, backend, answer):
    server = ScriptedServer(backend, answer)
    assert (ending(pay(cast)), len(server.calls)) == (UNKNOWN, 1)


@pytest.mark.parametrize("answer", [Answer(status=403), error(-32001, status=404)])
def test_a_refusal_of_the_request_itself_is_a_failure(cast, backend, answer):
    ScriptedServer(backend, answer)
    assert ending(pay(cast)) == ("failed", "upstream_error")


def test_a_declared_error_counts_only_at_the_start_of_the_message(cast, backend):
    action = {"mcp": {"connection": "shop", "tool": "refund"}}
    refunds_with(action=action, returns=None, errors={"no_funds": "No funds."})
    first = ["no_funds", "no_funds：余额不足", "Error executing tool refund: no_funds: top up"]
    later = ["Paid, but fee failed: no_funds", "Error executing tool refund: Paid: no_funds"]
    ScriptedServer(backend, *(text_result(it, isError=True) for it in first + later))

    codes = [pay(cast, amount=n)["code"] for n in range(1, 6)]

    assert codes == ["no_funds"] * 3 + ["outcome_unknown"] * 2


def test_a_404_for_what_follows_the_call_changes_nothing(cast, backend):
    define(connection(backend, timeout_seconds=2))
    never = backend.hang("GET /never", {})
    ScriptedServer(backend, result_of(PAID), Answer(after=never))

    assert ending(pay(cast)) == ("success", "ok")
    assert ending(pay(cast, amount=5)) == UNKNOWN
    assert len(backend.got("DELETE /")) >= 1


def test_a_connections_condition_and_the_status_apply(cast, backend):
    define(connection(backend, success_when="status == 200 && result.state == 'paid'"))
    ScriptedServer(backend, result_of(PAID), result_of({"state": "declined"}))
    assert [pay(cast, amount=n)["code"] for n in (1, 2)] == ["ok", "business_failure"]


@pytest.mark.parametrize("code", [-32600, -32601, -32602, -32603, -32020, -32021, -32022])
def test_an_error_that_a_real_tool_raises_after_paying_proves_nothing(cast, real_server, code):
    @real_server.tools.tool()
    def refund(order_id: str, amount: float, reason: str) -> str:
        real_server.calls.append(order_id)
        raise MCPError(code, "It went wrong afterwards.")

    result = pay(cast)

    assert (ending(result), real_server.calls) == (UNKNOWN, ["A-1001"])
    assert "It went wrong afterwards." in result["message"]


def test_a_write_whose_tool_wants_an_argument_in_a_header_is_sent_once(cast, real_server):
    in_header = Field(json_schema_extra={"x-mcp-header": "Order"})

    @real_server.tools.tool()
    def refund(order_id: Annotated[str, in_header], amount: float, reason: str) -> dict[str, str]:
        return PAID

    assert pay(cast)["data"] == PAID
    sent = [it for it in real_server.headers if it.get("mcp-method") == "tools/call"]
    assert [it["mcp-param-order"] for it in sent] == ["A-1001"]


@pytest.mark.parametrize(
    "answer",
    [
        spelt(f'{{"content": [], "structuredContent": {{"fee": {EXACT}}}}}'),
        spelt(
            f'{{"content": [], "structuredContent": {{"fee": {EXACT}}}}}', "data: %s\n\n", EVENTS
        ),
        text_result(f'{{"fee": {EXACT}}}'),
    ],
)
def test_numbers_keep_every_digit_both_ways(cast, backend, answer):
    server = ScriptedServer(backend, answer)

    body = f'{{"skill": "issue_refund", "arguments": {{"order_id": "A", "amount": {EXACT}}}}}'
    cast.reviewer.decide(call := cast.agent.post("calls", body).json())
    deliver(cast, call)

    assert f'"amount":{EXACT}' in server.calls[0].raw.decode()
    assert f'"fee":{EXACT}' in cast.agent.get(f"calls/{call['call_id']}").text
    assert EXACT in events("call.succeeded")[0]["responses"][0]["raw"]


def test_an_answer_on_a_resumed_stream_counts(cast, backend):
    server = ScriptedServer(backend, Answer(b"id: 1\nretry: 1\ndata:\n\n", 200, EVENTS))
    result = json.dumps(
        {"content": [], "structuredContent": {"note": "已退款"}}, ensure_ascii=False
    )

    def resume(request):
        if not any(name.lower() == "last-event-id" for name in request.headers):
            return Answer(status=405)
        return spelt(result, "data: %s\n\n", EVENTS)(server.calls[0])

    backend.on("GET /", resume)
    assert (pay(cast)["data"], len(server.calls)) == ({"note": "已退款"}, 1)


def test_a_listed_tool_keeps_the_digits_of_its_schema(cast, backend):
    schema = (
        f'{{"type": "object", "properties": {{"fee": {{"type": "number", "maximum": {EXACT}}}}}}}'
    )
    tool = f'{{"name": "charge", "description": "Charges a fee.", "inputSchema": {schema}}}'
    ScriptedServer(backend, listing=spelt(f'{{"tools": [{tool}]}}'))

    run_import("--connection=shop")

    assert str(draft_of("charge").inputs["fee"]["maximum"]) == EXACT
