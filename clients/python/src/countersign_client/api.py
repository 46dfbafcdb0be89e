"""Countersign's REST routes, and what may be repeated when an answer is lost."""

import logging
import math
import random
import ssl
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx2

from countersign_client import jsontext
from countersign_client.errors import (
    ApiError,
    Conflict,
    NotFound,
    StillWaiting,
    Unauthorized,
    Unreachable,
)
from countersign_client.results import Result, Skill
from countersign_client.transports import Transport

log = logging.getLogger("countersign_client")

LONGEST_POLL = 25  # the server allows 60 seconds, which is when many proxies hang up
LONGEST_PAUSE = 5
LONGEST_WORDS = 4000
ERRORS = {401: Unauthorized, 403: Unauthorized, 404: NotFound, 409: Conflict}

_person: ContextVar[tuple[str | None, str]] = ContextVar("countersign_person", default=(None, ""))


@contextmanager
def acting_for(username: str | None, *, words: str = "") -> Iterator[None]:
    """Make the calls in this block for a person. `words` is what they asked, for the reviewer."""
    token = _person.set((username, words))
    try:
        yield
    finally:
        _person.reset(token)


def deadline_in(seconds: float | None) -> float:
    return math.inf if seconds is None else time.monotonic() + seconds


@dataclass(frozen=True)
class Api:
    url: str
    key: str = field(repr=False)
    retry_for: float
    tls: ssl.SSLContext
    transport: Transport

    async def call(
        self,
        skill: str,
        arguments: Any,
        *,
        idempotency_key: str | None = None,
        is_own_key: bool = False,
        version: str | None = None,
    ) -> Result:
        """A key that the client made, `is_own_key`, only guards against its own repeats. Unlike
        a key from the program, it does not say that this differs from an earlier request."""
        person, words = _person.get()
        body = {
            "skill": skill,
            "arguments": arguments,
            "version": version,
            "on_behalf_of": person,
            "words": words[:LONGEST_WORDS],
            "accept_repeated": is_own_key or not idempotency_key,
        }
        key = idempotency_key or str(uuid.uuid4())
        if not (key.isascii() and key.isprintable() and key == key.strip()):
            raise ValueError("An idempotency key must be printable ASCII, with no outer spaces.")
        try:
            return Result.read(await self._request("POST", "calls", body, idempotency_key=key))
        except Unreachable as error:
            error.idempotency_key = key
            raise

    async def get(self, call_id: str) -> Result:
        return Result.read(await self._request("GET", f"calls/{_segment(call_id)}"))

    async def wait(self, call_id: str, deadline: float) -> Result:
        """The result once the call has ended or is ready. Outages count as waiting."""
        while True:
            asked_at = time.monotonic()
            seconds = math.ceil(max(0, min(LONGEST_POLL, deadline - asked_at)))
            route = f"calls/{_segment(call_id)}?wait={seconds}"
            try:
                result = Result.read(
                    await self._request("GET", route, retry_for=0, timeout=seconds + 10)
                )
                if result.is_ready or not result.is_open:
                    return result
                outage, pause = None, asked_at + 1 - time.monotonic()  # if it answered early
            except Unreachable as error:
                log.warning("Still waiting for %s. %s", call_id, error)
                outage, pause = error, random.uniform(0.5, 3)
            if (left := deadline - time.monotonic()) <= 0:
                raise StillWaiting(call_id) from outage
            await self.transport.sleep(max(0, min(pause, left)))

    async def cancel(self, call_id: str) -> Result:
        return Result.read(await self._request("POST", f"calls/{_segment(call_id)}/cancel", {}))

    async def answer(self, question_id: str, text: str) -> None:
        await self._request("POST", f"questions/{_segment(question_id)}/answer", {"text": text})

    async def claim(self, call_id: str) -> dict[str, Any]:
        """Only the first claim succeeds, so one that is repeated cannot lead to a second run."""
        return await self._request("POST", f"calls/{_segment(call_id)}/claim", {})

    async def report(self, call_id: str, outcome: dict[str, Any], *, within: float) -> Result:
        route, retry_for = f"calls/{_segment(call_id)}/outcome", max(within, self.retry_for)
        return Result.read(await self._request("POST", route, outcome, retry_for=retry_for))

    async def skill(self, name: str) -> Skill:
        return Skill.read(await self._request("GET", f"skills/{_segment(name)}"))

    async def skills(self) -> list[Skill]:
        found: list[Skill] = []
        query = "limit=500"
        while query:
            page = await self._request("GET", f"skills?{query}")
            found += map(Skill.read, page["results"])
            # Only the query: behind a proxy the server may not know its own address.
            query = (page["next"] or "").partition("?")[2]
        return found

    async def tool_definitions(self) -> list[dict[str, Any]]:
        listed = await self._request("GET", "tools?format=openai")
        return [it["function"] for it in listed["results"]]

    async def _request(
        self,
        method: str,
        route: str,
        body: Any = None,
        *,
        idempotency_key: str | None = None,
        retry_for: float | None = None,
        timeout: float = 60,
    ) -> dict[str, Any]:
        """Send a request that does no harm if it arrives twice, until it is answered."""
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        headers |= _traceparent()
        request = httpx2.Request(
            method,
            f"{self.url}/api/v1/{route}",
            content=None if body is None else jsontext.dumps(body).encode(),
            headers=headers | ({"Idempotency-Key": idempotency_key} if idempotency_key else {}),
            extensions={"timeout": httpx2.Timeout(timeout, connect=10).as_dict()},
        )
        give_up_at, pause = None, 0.25
        while True:
            try:
                return _read(await self.transport.send(request, self.tls))
            except (httpx2.RequestError, _ServerFault) as error:
                give_up_at = give_up_at or deadline_in(
                    self.retry_for if retry_for is None else retry_for
                )
                if (left := give_up_at - time.monotonic()) <= 0:
                    why = str(error) or type(error).__name__
                    message = f"{self.url} did not answer {method} {route}: {why}."
                    if method != "GET":
                        message += " The request may have been carried out."
                    raise Unreachable(message) from error
            await self.transport.sleep(min(left, random.uniform(pause / 2, pause)))
            pause = min(2 * pause, LONGEST_PAUSE)


class _ServerFault(Exception):
    """An answer that says nothing about the request, such as a proxy's during a restart."""


def _read(response: httpx2.Response) -> dict[str, Any]:
    status = response.status_code
    try:
        body = jsontext.loads(response.content)
    except ValueError:
        body = None
    if not isinstance(body, dict):
        body = {}
    is_result = {"status", "call_id"} <= body.keys()  # the gate's refusals come with 4xx and 503
    if is_result or (response.is_success and body):
        return body
    if status >= 500 or status in (408, 429):
        raise _ServerFault(f"HTTP {status} {body.get('code', '')}".strip())
    if {"code", "message"} <= body.keys():
        raise ERRORS.get(status, ApiError)(status, body["code"], body["message"])
    raise ApiError(status, "unexpected_answer", f"{response.url} is not Countersign's API.")


def _segment(name: str) -> str:
    if not name.strip("."):
        raise ValueError(f"{name!r} is neither an id nor a name.")
    return quote(name, safe="")


def _traceparent() -> dict[str, str]:
    """That of the current OpenTelemetry span. A program that has one has imported the API."""
    if not (trace := sys.modules.get("opentelemetry.trace")):
        return {}
    if not (span := trace.get_current_span().get_span_context()).is_valid:
        return {}
    return {"traceparent": f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}"}
