"""The two clients. They differ only in how they wait."""

import os
import ssl
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar
from urllib.parse import urlsplit

import httpx2

from countersign_client.api import Api, deadline_in
from countersign_client.functions import Governor
from countersign_client.results import Result, Skill
from countersign_client.transports import Blocking, InLoop, complete

P = ParamSpec("P")
R = TypeVar("R")


class BaseClient:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retry_for: float = 30,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        """`url` and `key` default to COUNTERSIGN_URL and COUNTERSIGN_KEY. A request that gets no
        answer is repeated for `retry_for` seconds."""
        url = (url or os.environ.get("COUNTERSIGN_URL", "")).strip().rstrip("/")
        key = (key or os.environ.get("COUNTERSIGN_KEY", "")).strip()
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ValueError(
                "Give `url`, or set COUNTERSIGN_URL, as in https://countersign.example."
            )
        if not (key and key.isascii() and key.isprintable()):
            raise ValueError("Give `key`, or set COUNTERSIGN_KEY, to an agent's key.")
        url, tls = url.removesuffix("/api/v1"), tls or httpx2.create_ssl_context()
        self._blocking = Api(url, key, retry_for, tls, Blocking())
        self._in_loop = Api(url, key, retry_for, tls, InLoop())

    def governed(
        self,
        skill: str | None = None,
        *,
        idempotency_key: Callable[[dict[str, Any]], str] | None = None,
        on_waiting: Callable[[Result], object] | None = None,
        timeout: float | None = None,
    ) -> Callable[[Callable[P, R]], Callable[P, R]]:
        """Let a function, sync or async, run only as a call of a `caller` skill, which by default
        has its name. It runs at most once for each call, with the arguments that were approved."""
        if callable(skill):
            raise TypeError("Write `governed()`, with its brackets.")
        apis = self._blocking, self._in_loop
        return Governor(*apis, skill, idempotency_key, on_waiting, timeout).wrap


class Countersign(BaseClient):
    def call(
        self,
        skill: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        idempotency_key: str | None = None,
        version: str | None = None,
    ) -> Result:
        """Put a call to the gate. This does not wait for an approval, nor raise for a refusal."""
        return complete(
            self._blocking.call(
                skill, arguments or {}, idempotency_key=idempotency_key, version=version
            )
        )

    def get(self, call_id: str) -> Result:
        return complete(self._blocking.get(call_id))

    def wait(self, call_id: str, *, timeout: float | None = None) -> Result:
        """The result once the call has ended or is ready to claim, through any outage."""
        return complete(self._blocking.wait(call_id, deadline_in(timeout)))

    def cancel(self, call_id: str) -> Result:
        """Withdraw a call that has not been sent. The result says whether that was in time."""
        return complete(self._blocking.cancel(call_id))

    def answer(self, question_id: str, text: str) -> None:
        """Pass on the person's answer to one of a result's `questions`."""
        complete(self._blocking.answer(question_id, text))

    def skills(self) -> list[Skill]:
        return complete(self._blocking.skills())


class AsyncCountersign(BaseClient):
    async def call(
        self,
        skill: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        idempotency_key: str | None = None,
        version: str | None = None,
    ) -> Result:
        """Put a call to the gate. This does not wait for an approval, nor raise for a refusal."""
        return await self._in_loop.call(
            skill, arguments or {}, idempotency_key=idempotency_key, version=version
        )

    async def get(self, call_id: str) -> Result:
        return await self._in_loop.get(call_id)

    async def wait(self, call_id: str, *, timeout: float | None = None) -> Result:
        """The result once the call has ended or is ready to claim, through any outage."""
        return await self._in_loop.wait(call_id, deadline_in(timeout))

    async def cancel(self, call_id: str) -> Result:
        """Withdraw a call that has not been sent. The result says whether that was in time."""
        return await self._in_loop.cancel(call_id)

    async def answer(self, question_id: str, text: str) -> None:
        """Pass on the person's answer to one of a result's `questions`."""
        await self._in_loop.answer(question_id, text)

    async def skills(self) -> list[Skill]:
        return await self._in_loop.skills()
