"""The `http` action: one request to a connection."""

from dataclasses import replace
from functools import partial
from typing import Any

from urllib3 import HTTPHeaderDict

from countersign import jsontext, outbound, traces
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls.actions.attempts import Attempt, MaySend, NotReady, SendOnce, withheld
from skills.calls.actions.http import jobs
from skills.calls.actions.http.bodies import Upload, encode_body
from skills.calls.actions.http.credentials import Credentials, signed_in
from skills.calls.actions.http.replies import Judge
from skills.calls.actions.http.requests import Request, build_masked, build_request, check_against
from skills.calls.actions.paging import arguments_to_send
from skills.calls.models import Call
from skills.calls.uploads import usable_by
from skills.catalog.definitions.actions import FORM, HttpAction, is_json
from skills.catalog.definitions.contracts import is_file
from skills.catalog.models import Connection
from skills.catalog.references import Destination
from skills.files import storage


def request(call: Call, destination: Destination) -> dict[str, Any]:
    assert destination.connection
    built = _request(call, destination)
    check_against(destination.connection.definition, built)
    return built.as_data()


def masked_request(call: Call, destination: Destination) -> dict[str, Any]:
    action = call.definition.action.http
    assert action
    return build_masked(action, destination.address, arguments_to_send(call), call.mask).as_data()


def prepare(call: Call, destination: Destination) -> SendOnce:
    assert destination.connection
    action = call.definition.action.http
    assert action
    request, content = _request(call, destination), None
    headers = HTTPHeaderDict(request.headers)
    if call.is_write:
        headers["Idempotency-Key"] = call.id
    if request.body is not None:
        content, headers["Content-Type"] = encode_body(action, request.body, _uploads(call, action))
    sent = replace(request, body=content, headers=dict(headers))
    send = partial(_send, call, destination.connection, sent)
    return partial(signed_in, destination.connection, send)


def look_at_job(call: Call, destination: Destination) -> Attempt:
    """With the write's own headers. Only an attempt with no `retry_after` ends the job."""
    assert destination.connection
    look = replace(_request(call, destination), method="GET", url=call.job["address"], body=None)
    send = partial(_send, call, destination.connection, look)
    attempt = signed_in(destination.connection, send, lambda: True)
    return attempt if attempt.replies else replace(attempt, retry_after=attempt.retry_after or 0)


def _request(call: Call, destination: Destination) -> Request:
    if call.request:  # the very one that was decided on
        return Request(**call.request)
    assert call.definition.action.http
    return build_request(call.definition.action.http, destination.address, arguments_to_send(call))


def _uploads(call: Call, action: HttpAction) -> dict[str, Upload]:
    """The files that the arguments name, for a body that can carry them."""
    if is_json(action.content_type) or action.content_type == FORM:
        return {}
    named = [
        call.arguments_for_action.get(name)
        for name, schema in call.definition.inputs.items()
        if is_file(schema) or is_file(schema.get("items") or {})
    ]
    ids = set(jsontext.leaves(named))
    found = usable_by(call).in_bulk(ids)
    if absent := sorted(ids - found.keys()):
        raise NotReady(_("%s is not a file of whoever this call is for.") % absent[0])
    try:
        return {id: Upload(file.name, storage.bytes_of(file)) for id, file in found.items()}
    except Refused as refusal:
        raise NotReady(refusal.message) from None


def _send(
    call: Call,
    connection: Connection,
    request: Request,
    credentials: Credentials,
    may_send: MaySend,
) -> Attempt:
    headers = HTTPHeaderDict(request.headers)
    for name, value in credentials.headers.items():
        headers[name] = value  # whatever its case, so that no skill replaces the connection's
    for name, value in traces.to_pass_on().items():
        headers.setdefault(name, value)  # what a skill sets itself is what its reviewers saw
    reply = outbound.exchange(
        request.method,
        credentials.in_address(request.url),
        body=request.body,
        headers=dict(headers),
        timeout=connection.definition.timeout_seconds,
        reuse=not call.is_write,
        may_send=may_send,
        context=credentials.context,
    )
    if reply.was_withheld:
        return withheld()
    judge = Judge(call, connection, credentials.echoes.in_reply(reply.status))
    if call.job:
        return jobs.of_look(judge, reply)
    assert call.definition.action.http
    if call.is_write and call.definition.action.http.follow and reply.status == 202:
        return jobs.of_accepted(judge, reply, request.url)
    return judge.attempt(reply, judge.of_http(reply), may_pass=reply.may_pass)
