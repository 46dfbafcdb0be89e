"""The `mcp` action: one call of a tool on a remote MCP server."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.outbound import Reply
from skills.calls.actions.attempts import Attempt, MaySend, NotReady, SendOnce, withheld
from skills.calls.actions.http.credentials import (
    Credentials,
    credentials_for,
    forget_token,
    signed_in,
)
from skills.calls.actions.http.replies import UNFINISHED, Judge
from skills.calls.actions.paging import arguments_to_send
from skills.calls.models import Call
from skills.calls.verdicts import Verdict, doubt, failure
from skills.catalog.models import Connection
from skills.catalog.references import Destination

# What servers' libraries put before a tool's own words.
PREAMBLE = re.compile(r"\A\s*(?:(?:MCP )?[Ee]rror(?: -?\d+| (?:executing|calling) tool \S+)?: )*")


class Baseline(Protocol):
    """A write's tool, as people accepted it. One that is gone has nothing but its name."""

    exists: bool

    def objection_to(self, tool: dict[str, Any]) -> Refused | None:
        """Uses no database."""

    def note(self, tool: dict[str, Any]) -> None:
        """Store what the server listed, for authors to see if it has changed."""


BASELINES: list[Callable[[Call], Baseline]] = []  # the one that the imports app plugs in


def request(call: Call, destination: Destination) -> dict[str, Any]:
    assert call.definition.action.mcp
    tool = call.definition.action.mcp.tool
    return {"method": f"MCP {tool}", "url": destination.address, "body": arguments_to_send(call)}


def prepare(call: Call, destination: Destination) -> SendOnce:
    assert destination.connection
    baseline = BASELINES[0](call) if call.is_write else None
    send = partial(_send, call, destination.connection, baseline)
    return partial(signed_in, destination.connection, send)


def tools_of(connection: Connection) -> list[dict[str, Any]]:
    """The server's tools, as it defines them now."""
    from skills.calls.actions.mcp import client  # the SDK takes over a second to import

    try:
        credentials = credentials_for(connection)
    except NotReady as error:
        raise Refused("upstream_error", str(error)) from None
    exchange = client.list_tools(connection.definition, credentials)
    if exchange.reply.status == 401:
        forget_token(connection)
    if exchange.answer is None:
        why = credentials.echoes.hide_text(exchange.reply.problem)
        words = {"name": connection.name, "why": why}
        message = _("%(name)s gave no list of MCP tools: %(why)s.") % words
        raise Refused("upstream_error", jsontext.storable(message))
    return list(credentials.echoes.hide(exchange.answer))


def _send(
    call: Call,
    connection: Connection,
    baseline: Baseline | None,
    credentials: Credentials,
    may_send: MaySend,
) -> Attempt:
    from skills.calls.actions.mcp import client

    def may_call(listed: dict[str, Any]) -> bool:
        return not (baseline and baseline.objection_to(credentials.echoes.hide(listed)))

    check = may_call if baseline and baseline.exists else None
    exchange = client.call_tool(call, connection.definition, credentials, may_send, check)
    if baseline and exchange.listed:
        baseline.note(tool := credentials.echoes.hide(exchange.listed))
        if refusal := baseline.objection_to(tool):
            return Attempt(failure(refusal.code, refusal.message))
    if (reply := exchange.reply).was_withheld:
        return withheld()
    judge = Judge(call, connection, credentials.echoes.in_reply(reply.status))
    reply = replace(reply, problem=judge.shortened(reply.problem))
    if exchange.answer is not None:
        reply = replace(reply, text=jsontext.dumps(exchange.answer))
        verdict = _of_result(judge, reply, exchange.answer)
    elif exchange.was_refused:
        words = {"name": connection.name, "why": reply.problem}
        verdict = failure("upstream_error", _("%(name)s refused the call: %(why)s.") % words)
    elif exchange.error:
        said = judge.shortened(jsontext.as_text(exchange.error.get("message")), exchange.error)
        verdict = doubt(call, "upstream_error", _reported(said))
    else:
        verdict = judge.of_silence(reply)
    return judge.attempt(reply, verdict, may_pass=exchange.may_pass)


def _of_result(judge: Judge, reply: Reply, result: dict[str, Any]) -> Verdict:
    parts = result.get("content", [])
    texts = [part["text"] for part in parts if part.get("type", "text") == "text"]
    text, data = "\n".join(texts), result.get("structuredContent")
    if data is None:
        data = _data_of(text, [it["type"] for it in parts if it.get("type", "text") != "text"])
    if not result.get("isError"):
        return judge.of_answer(reply, data, texts)
    # Servers report a crash just as they report a refusal, and a crash may come after paying.
    cause = _reported(judge.shortened(text, data))
    declared = judge.declared_error(data) or _error_named_in(judge.call, text)
    if judge.call.is_write and reply.status in UNFINISHED:
        declared = None
    verdict = declared or doubt(judge.call, "business_failure", cause)
    return replace(verdict, data=judge.echoes.hide(data))


def _reported(said: str) -> str:
    return _("The tool reported an error.") + " " + _("It said: %s") % said


def _data_of(text: str, left_out: list[str]) -> Any:
    if left_out:
        return {"text": text, "left_out": left_out}
    with suppress(ValueError):
        if isinstance(parsed := jsontext.loads(text), dict | list):
            return jsontext.loads(jsontext.dumps(parsed))
    return {"text": text} if text else {}


def _error_named_in(call: Call, text: str) -> Verdict | None:
    """A code counts only as the message's first clause. Further on, it may follow "Paid, but"."""
    code = re.split("[:：]", PREAMBLE.sub("", text), maxsplit=1)[0].strip()
    errors = call.definition.errors
    return failure(code, errors[code]) if code in errors else None
