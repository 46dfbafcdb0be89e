"""The two ways to wait: by blocking the thread, or in an event loop.

The client's logic is written once, as coroutines over a `Transport`. Those of `Blocking` never
suspend, so `complete` takes such a coroutine to its end with no event loop.

Each request has a connection of its own. So there is nothing to close, a client can be shared
between threads and event loops, long polls fill no pool, and no claim is lost on a connection
that the server was just closing.
"""

import asyncio
import contextvars
import inspect
import ssl
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar, cast

import httpx2

T = TypeVar("T")


class Transport(Protocol):
    async def send(self, request: httpx2.Request, tls: ssl.SSLContext) -> httpx2.Response: ...

    async def sleep(self, seconds: float) -> None: ...

    async def run(self, function: Callable[[], Any]) -> Any:
        """Call a function, sync or async, and give what it returns."""


class Blocking:
    async def send(self, request: httpx2.Request, tls: ssl.SSLContext) -> httpx2.Response:
        with httpx2.Client(verify=tls) as http:
            return http.send(request)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def run(self, function: Callable[[], Any]) -> Any:
        if not inspect.isawaitable(value := function()):
            return value

        async def awaited() -> Any:
            return await value

        with ThreadPoolExecutor(1) as thread:  # this one may have a loop running
            return thread.submit(contextvars.copy_context().run, asyncio.run, awaited()).result()


class InLoop:
    async def send(self, request: httpx2.Request, tls: ssl.SSLContext) -> httpx2.Response:
        async with httpx2.AsyncClient(verify=tls) as http:
            return await http.send(request)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def run(self, function: Callable[[], Any]) -> Any:
        is_async = inspect.iscoroutinefunction(function)
        value = function() if is_async else await asyncio.to_thread(function)
        return await value if inspect.isawaitable(value) else value


def complete(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through `Blocking`."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    coroutine.close()
    raise AssertionError("A blocking coroutine suspended.")
