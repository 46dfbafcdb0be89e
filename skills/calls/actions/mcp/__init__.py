"""The `mcp` action: one call of a tool on a remote MCP server."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from audit import jsontext
from audit.errors import Refused
from skills.calls.actions.attempts import Attempt, MaySend, NotReady, SendOnce, withheld
from skills.calls.actions.http.credentials import (
    Credentials,
    credentials_for,
    forget_token,
    signed_in,
)
from skills.calls.actions.http.replies import attempt_of, declared_error, of_answer
from skills.calls.models import Call
from skills.calls.verdicts import Verdict, doubt, failure
from skills.catalog.models import Connection
from skills.catalog.references import Destination

if TYPE_CHECKING:
    from skills.calls.actions.mcp.client import Exchange


def request(call: Call, destination: Destination) -> dict[str, Any]:
    assert call.definition.action.mcp
    tool = call.definition.action.mcp.tool
    return {"method": f"MCP {tool}", "url": destination.address, "body": call.arguments}


def prepare(call: Call, destination: Destination) -> SendOnce:
    assert destination.connection
    return partial(signed_in, destination.connection, partial(_send, call, destination.connection))


def tools_of(connection: Connection) -> list[dict[str, Any]]:
    """The server's tools, as it defines them now."""
    from skills.calls.actions.mcp import client  # the SDK takes over a second to import

    try:
        credentials = credentials_for(connection)
    except NotReady as error:
        raise Refused("upstream_error", str(error)) from None
    exchange = client.list_tools(connection.definition, credentials.headers)
    if exchange.reply.status == 401:
        forget_token(connection)
    try:
        return list(_cleaned(exchange, credentials))
    except ValueError as error:
        words = {"name": connection.name, "why": error}
        message = _("%(name)s gave no list of MCP tools: %(why)s.") % words
        raise Refused("upstream_error", jsontext.storable(message)) from None


def _send(
    call: Call, connection: Connection, credentials: Credentials, may_send: MaySend
) -> Attempt:
    from skills.calls.actions.mcp import client

    exchange = client.call_tool(call, connection.definition, credentials.headers, may_send)
    if (reply := exchange.reply).was_withheld:
        return withheld()
    try:
        result = _cleaned(exchange, credentials)
    except ValueError as error:
        reply = replace(reply, problem=_shortened(call, str(error)))
        verdict = _judge_silence(call, exchange, reply.problem)
    else:
        verdict, reply = (
            _judge(call, reply.status, result),
            replace(reply, text=jsontext.dumps(result)),
        )
    return attempt_of(
        call, connection, verdict, reply, credentials.mask, may_pass=exchange.may_pass
    )


def _cleaned(exchange: "Exchange", credentials: Credentials) -> Any:
    """The answer as JSON that can be stored, with no secret. Raises ValueError if there is none."""
    if exchange.answer is None:
        raise ValueError(credentials.mask.hide_text(exchange.reply.problem))
    answer = jsontext.loads(jsontext.dumps(exchange.answer))
    return credentials.mask.hide_keys(credentials.mask.hide(answer))


def _judge_silence(call: Call, exchange: "Exchange", why: str) -> Verdict:
    words = {"name": call.definition.action.target, "why": why}
    if not exchange.reply.was_sent:
        message = _("%(name)s could not be reached: %(why)s. Nothing was sent.") % words
        return failure("upstream_error", message)
    if exchange.was_refused:
        return failure("upstream_error", _("%(name)s refused the call: %(why)s.") % words)
    return doubt(call, "upstream_error", _("No answer came from %(name)s: %(why)s.") % words)


def _judge(call: Call, status: int | None, result: dict[str, Any]) -> Verdict:
    parts = result.get("content", [])
    text = "\n".join(part["text"] for part in parts if part.get("type") == "text")
    data = result.get("structuredContent")
    if data is None:
        data = _data_of(text, left_out=[it["type"] for it in parts if it.get("type") != "text"])
    if not result.get("isError"):
        return replace(of_answer(call, status, data), data=data)
    # Servers report a crash just as they report a refusal, and a crash may come after paying.
    cause = _("The tool reported an error.") + " " + _("It said: %s") % _shortened(call, text, data)
    declared = declared_error(call.definition, data) or _error_named_in(call, text)
    return replace(declared or doubt(call, "business_failure", cause), data=data)


def _data_of(text: str, left_out: list[str]) -> Any:
    if left_out:
        return {"text": text, "left_out": left_out}
    with suppress(ValueError):
        if isinstance(parsed := jsontext.loads(text), dict | list):
            return jsontext.loads(jsontext.dumps(parsed))
    return {"text": text} if text else {}


def _error_named_in(call: Call, text: str) -> Verdict | None:
    """A code counts where a message or one of its clauses starts with it."""
    clauses = [clause.strip() for clause in text.replace("：", ":").split(":")]
    errors = call.definition.errors
    return next((failure(code, errors[code]) for code in clauses if code in errors), None)


def _shortened(call: Call, text: str, data: Any = None) -> str:
    return jsontext.storable(Truncator(call.mask.learning(data).hide_text(text)).chars(300))
