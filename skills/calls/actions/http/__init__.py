"""The `http` action: one request to a connection."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from audit import jsontext
from skills.calls.actions.attempts import Attempt
from skills.calls.actions.http import outbound
from skills.calls.actions.http.credentials import Credentials, credentials_for, forget_token
from skills.calls.actions.http.replies import judge, loggable
from skills.calls.actions.http.requests import Request, build_request
from skills.calls.models import Call
from skills.catalog.models import Connection
from skills.catalog.references import Destination


def request(call: Call, destination: Destination) -> dict[str, Any]:
    return asdict(_request(call, destination))


def prepare(call: Call, destination: Destination) -> Callable[[], Attempt]:
    assert destination.connection
    credentials = credentials_for(destination.connection)
    return partial(_send, call, destination.connection, _request(call, destination), credentials)


def _request(call: Call, destination: Destination) -> Request:
    assert call.definition.action.http
    return build_request(call.definition.action.http, destination.address, call.arguments)


def _send(
    call: Call, connection: Connection, request: Request, credentials: Credentials
) -> Attempt:
    headers = dict(credentials.headers)
    if call.is_write:
        headers["Idempotency-Key"] = call.id
    if request.body is not None:
        headers["Content-Type"] = "application/json"
    reply = outbound.exchange(
        request.method,
        request.url,
        body=None if request.body is None else jsontext.dumps(request.body).encode(),
        headers=headers,
        timeout=connection.definition.timeout_seconds,
        reuse=not call.is_write,
    )
    verdict = judge(call, reply, credentials.mask)
    if reply.status == 401 and forget_token(connection):
        verdict = replace(verdict, retryable=True)
    retry_after = reply.retry_after if reply.may_pass else None
    return Attempt(verdict, [loggable(reply, credentials.mask)], retry_after)
