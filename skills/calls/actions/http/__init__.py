"""The `http` action: one request to a connection."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from django.utils.translation import gettext as _
from urllib3 import HTTPHeaderDict

from audit import jsontext
from audit.errors import Refused
from skills.calls.actions.attempts import Attempt, NotReady
from skills.calls.actions.http import outbound
from skills.calls.actions.http.bodies import Upload, encode_body
from skills.calls.actions.http.credentials import Credentials, credentials_for, forget_token
from skills.calls.actions.http.replies import judge, loggable
from skills.calls.actions.http.requests import Request, build_request
from skills.calls.models import Call
from skills.calls.uploads import usable_by
from skills.catalog import files
from skills.catalog.definitions.actions import FORM, HttpAction, is_json
from skills.catalog.models import Connection
from skills.catalog.references import Destination


def request(call: Call, destination: Destination) -> dict[str, Any]:
    return _request(call, destination).as_data()


def prepare(call: Call, destination: Destination) -> Callable[[], Attempt]:
    assert destination.connection
    action = call.definition.action.http
    assert action
    credentials, request = credentials_for(destination.connection), _request(call, destination)
    own, content = dict(credentials.headers), None
    if call.is_write:
        own["Idempotency-Key"] = call.id
    if request.body is not None:
        content, own["Content-Type"] = encode_body(action, request.body, _uploads(call, action))
    headers = HTTPHeaderDict(request.headers)
    headers.update(own)  # whatever their case, so that no skill replaces the connection's
    sent = replace(request, body=content, headers=dict(headers))
    return partial(_send, call, destination.connection, sent, credentials)


def _request(call: Call, destination: Destination) -> Request:
    assert call.definition.action.http
    return build_request(call.definition.action.http, destination.address, call.arguments)


def _uploads(call: Call, action: HttpAction) -> dict[str, Upload]:
    """The files that the arguments name, for a body that can carry them."""
    if is_json(action.content_type) or action.content_type == FORM:
        return {}
    named = [
        call.arguments.get(name)
        for name, schema in call.definition.inputs.items()
        if files.is_file(schema) or files.is_file(schema.get("items") or {})
    ]
    ids = set(jsontext.leaves(named))
    found = usable_by(call).in_bulk(ids)
    if absent := sorted(ids - found.keys()):
        raise NotReady(_("%s is not a file of whoever this call is for.") % absent[0])
    try:
        return {id: Upload(file.name, files.bytes_of(file)) for id, file in found.items()}
    except Refused as refusal:
        raise NotReady(refusal.message) from None


def _send(
    call: Call, connection: Connection, request: Request, credentials: Credentials
) -> Attempt:
    reply = outbound.exchange(
        request.method,
        request.url,
        body=request.body,
        headers=request.headers,
        timeout=connection.definition.timeout_seconds,
        reuse=not call.is_write,
    )
    verdict = judge(call, reply, credentials.mask)
    if reply.status == 401 and forget_token(connection):
        verdict = replace(verdict, retryable=True)
    retry_after = reply.retry_after if reply.may_pass else None
    return Attempt(verdict, [loggable(reply, credentials.mask)], retry_after)
