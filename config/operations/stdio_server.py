"""An MCP server that is a child process, spoken to over its standard input and output.

Messages are relayed here and not by the SDK, which rounds numbers and does not say whether a
request was written.
"""

import asyncio
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from countersign import jsontext

Message = dict[str, Any]

LARGEST_MESSAGE = 32 * 2**20  # more than a connection accepts
SECONDS_TO_EXIT = 1.0  # after its input is closed, and again after SIGTERM
SECONDS_BETWEEN_STARTS = 0.5
METHOD_NOT_FOUND = -32601
CLIENT = {"name": "Countersign bridge", "version": "1"}
HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT}
DISCOVERY = {
    "_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": CLIENT,
    }
}


class NotSent(Exception):
    """The server got no part of the request."""


class NoAnswer(Exception):
    """The server may have carried the request out."""


def report(line: str) -> None:
    print(f"bridge: {line}", file=sys.stderr, flush=True)


class Child:
    """One run of the command, shared by all callers. Each request gets an id of this run's."""

    def __init__(self, process: asyncio.subprocess.Process, timeout: float) -> None:
        self.greeting: Message | None = None  # its result for `initialize`, if it takes that
        self._process, self._timeout = process, timeout
        self._ids, self._writing = count(1), asyncio.Lock()
        self._waiting: dict[int, asyncio.Future[Message | None]] = {}
        self._must_stop = asyncio.Event()
        self._probe: asyncio.Task[None] | None = None
        self._life = asyncio.create_task(self._live())

    @property
    def is_running(self) -> bool:
        return self._process.returncode is None and not self._must_stop.is_set()

    async def greet(self) -> None:
        """`initialize` goes first, as some older servers crash on any other opening."""
        answer = await self.ask("initialize", HANDSHAKE)
        if isinstance(greeting := answer.get("result"), dict):
            self.greeting = greeting
            self._write({"method": "notifications/initialized"})
        elif "result" not in await self.ask("server/discover", DISCOVERY):
            raise NotSent(f"it refused the handshake with {jsontext.dumps(answer.get('error'))}")

    async def ask(self, method: str, params: Any = None) -> Message:
        """Write a request once, and return the answer. Cancel this to abandon the request."""
        assert self._process.stdin
        number, was_written = next(self._ids), False
        request = {"id": number, "method": method} | ({} if params is None else {"params": params})
        answer = self._waiting[number] = asyncio.Future[Message | None]()
        try:
            # While the pipe is full, requests wait here, where an abandoned one is dropped unsent.
            async with self._writing:
                if not self.is_running:
                    raise NotSent("it has stopped")
                self._write(request)
                was_written = True
                with suppress(ConnectionError):
                    await self._process.stdin.drain()
            if (message := await answer) is None:
                raise NoAnswer("it stopped before it answered")
            return message
        except asyncio.CancelledError:
            if was_written:
                self._write({"method": "notifications/cancelled", "params": {"requestId": number}})
            if self.is_running and not self._probe:
                self._probe = asyncio.create_task(self._stop_if_hung())
            raise
        finally:
            del self._waiting[number]

    async def stop(self) -> None:
        self._must_stop.set()
        await asyncio.shield(self._life)

    async def _stop_if_hung(self) -> None:
        question = ("ping", None) if self.greeting else ("server/discover", DISCOVERY)
        try:
            await asyncio.wait_for(self.ask(*question), self._timeout)
        except TimeoutError:
            report(f"The server has hung for {self._timeout:g} s, so it is being stopped.")
            # At once: given time to read what waits in its pipe, it would act on abandoned writes.
            self._signal(signal.SIGKILL)
            self._must_stop.set()
        except (NotSent, NoAnswer):
            pass
        self._probe = None

    def _write(self, message: Message) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(f"{jsontext.dumps({'jsonrpc': '2.0'} | message)}\n".encode())

    async def _live(self) -> None:
        assert self._process.stdin
        reading = asyncio.create_task(self._read())
        # Polled, since `wait` would also wait for any process that has inherited its output.
        while self.is_running and not reading.done():
            await asyncio.wait([reading], timeout=0.2)
        was_asked = self._must_stop.is_set()
        self._must_stop.set()
        self._process.stdin.close()
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), SECONDS_TO_EXIT)
            self._signal(number)
        with suppress(TimeoutError):  # what it answered before it ended still counts
            await asyncio.wait_for(reading, SECONDS_TO_EXIT)
        if not was_asked:
            report(f"The server ended with status {self._process.returncode}.")
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_result(None)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)  # `npx` and `uvx` run the server as their child

    async def _read(self) -> None:
        assert self._process.stdout
        while not self._process.stdout.at_eof():
            try:
                line = (await self._process.stdout.readline()).decode(errors="replace").strip()
            except ValueError:
                report("The server printed a line of over 32 MB, which was dropped.")
                continue
            if message := message_in(line):
                self._take(message)
            elif line:
                report(f"The server printed {line[:200]!r}, which is no MCP message.")

    def _take(self, message: Message) -> None:
        number = message.get("id")
        if "method" not in message:
            answer = self._waiting.get(number) if type(number) is int else None
            if answer and not answer.done():
                answer.set_result(message)
        elif isinstance(number, int | str):
            # It would wait for ever for roots, sampling or an elicitation.
            refusal = {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
            self._write(
                {"id": number, **({"result": {}} if message["method"] == "ping" else refusal)}
            )


class StdioServer:
    """Keeps one child. If it has ended, the next request starts another."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> None:
        self._command, self._env, self._timeout = command, env, timeout
        self._child: Child | None = None
        self._starting: asyncio.Task[Child | str] | None = None

    async def running(self) -> Child:
        """Raises NotSent if it cannot be started."""
        if not (self._starting or (self._child and self._child.is_running)):
            self._starting = asyncio.create_task(self._start())
        # Shielded, so that a slow start outlives the request that gave up on it.
        child = await asyncio.shield(self._starting) if self._starting else self._child
        if not isinstance(child, Child):
            raise NotSent(child)
        return child

    async def stop(self) -> None:
        if starting := self._starting:
            starting.cancel()
            await asyncio.wait([starting])
        if self._child:
            await self._child.stop()

    async def _start(self) -> Child | str:
        """A child that is ready, or why there is none."""
        try:
            if self._child:
                await self._child.stop()
                report("Starting the server again.")
                await asyncio.sleep(SECONDS_BETWEEN_STARTS)
            process = await asyncio.create_subprocess_exec(
                *self._command,
                env=self._env,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=LARGEST_MESSAGE,
                start_new_session=True,  # or Ctrl-C would end it in the middle of a call
            )
            self._child = Child(process, self._timeout)
            return await self._greeted(self._child)
        except OSError as error:
            return f"it cannot be run ({error.strerror})"
        finally:
            self._starting = None

    async def _greeted(self, child: Child) -> Child | str:
        try:
            await asyncio.wait_for(child.greet(), self._timeout)
        except (TimeoutError, NotSent, NoAnswer) as error:
            await child.stop()
            return str(error) or f"it did not answer the handshake within {self._timeout:g} s"
        return child


def message_in(text: str) -> Message | None:
    """A JSON-RPC message, with every digit. Limits on its values are for the two ends to set."""
    with suppress(ValueError, ArithmeticError, RecursionError):
        if isinstance(message := jsontext.stored(text), dict) and message.get("jsonrpc") == "2.0":
            return message
    return None
