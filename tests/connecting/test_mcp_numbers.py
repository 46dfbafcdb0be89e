"""Numbers keep their digits through /mcp, though its SDK knows only floats."""

from decimal import Decimal

import pytest

from tests.support.calls import LOOK, PAY, deliver
from tests.support.numbers import (
    FINE,
    SHOWN,
    apply_file,
    exactly,
    refund_of,
    unlimited_refunds,
)
from tests.support.servers import Answer

MODERN = "2026-07-28"
META = (
    f'"io.modelcontextprotocol/protocolVersion": "{MODERN}",'
    '"io.modelcontextprotocol/clientCapabilities": {}'
)
LISTING = f"""
kind: skill
name: list_pending_refunds
description: Lists refunds.
risk: low
parameters: {{properties: {{above: {{type: number, maximum: {FINE}}}}}}}
action: {{http: {{connection: shop, method: GET, path: /refunds}}}}
"""


@pytest.fixture(params=["2025-06-18", MODERN])
def ask(request, web, cast):
    def result_of(method, name="", arguments="{}"):
        headers = {"MCP_Protocol_Version": request.param, "Mcp_Method": method}
        headers |= {"Mcp_Name": name} if name else {}
        params = f'"_meta": {{{META if request.param == MODERN else ""}}}'
        params += f', "name": "{name}", "arguments": {arguments}' if name else ""
        body = f'{{"jsonrpc": "2.0", "id": 1, "method": "{method}", "params": {{{params}}}}}'
        return exactly(web.post(cast.agent.key, body, **headers).data)["result"]

    return result_of


def test_arguments_reach_the_backend_whole(cast, backend, ask):
    unlimited_refunds()
    amounts = [*SHOWN, "1e400"]
    for amount in amounts:
        call = ask("tools/call", "issue_refund", refund_of(amount))["structuredContent"]
        cast.reviewer.decide(call)
        deliver(cast, call)

    assert [exactly(it.raw)["amount"] for it in backend.got(PAY)] == [*map(Decimal, amounts)]


def test_a_result_has_numbers_as_numbers_and_text_as_text(backend, ask):
    apply_file(LISTING)
    reply = f'{{"n": [{", ".join(SHOWN)}], "text": "{FINE}"}}'
    backend.on(LOOK, Answer(reply.encode()))

    result = ask("tools/call", "list_pending_refunds")

    assert result["structuredContent"]["data"] == exactly(reply)
    assert exactly(result["content"][0]["text"]) == result["structuredContent"]


def test_a_tools_limits_are_listed_and_found_exactly(ask):
    apply_file(LISTING)

    listed = ask("tools/list")["tools"]
    found = ask("tools/call", "countersign_search", '{"query": "Lists refunds", "limit": 5}')

    for tools in (listed, found["structuredContent"]["data"]["skills"]):
        [tool] = [it for it in tools if it["name"] == "list_pending_refunds"]
        assert tool["inputSchema"]["properties"]["above"]["maximum"] == Decimal(FINE)


def test_a_wait_may_be_a_fraction_of_a_second(ask):
    call = ask("tools/call", "issue_refund", refund_of(1))["structuredContent"]
    waiting = f'{{"call_id": "{call["call_id"]}", "wait_seconds": 0.01}}'

    assert ask("tools/call", "countersign_status", waiting)["structuredContent"] == call


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_reads_an_answer_with_fractions(cast, backend, web, mode):
    apply_file(LISTING)
    backend.on(LOOK, {"n": 19.9})

    async def talk(client):
        await client.list_tools()
        return await client.call_tool("list_pending_refunds", {"above": 0.5})

    assert web.session(cast.agent.key, talk, mode=mode).structured_content["data"] == {"n": 19.9}


def test_a_null_is_left_out_here_too(backend, ask):
    apply_file(LISTING)
    result = ask("tools/call", "list_pending_refunds", '{"above": null}')
    assert (result["isError"], backend.got(LOOK)[0].query) == (False, {})
