"""Requests that wait for a call to end, to be ready to claim, or to get a reviewer's question.

A waiting request is a future in the event loop. It holds no thread and no database connection,
and one statement looks at the calls of all the waiters in a process.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from contextvars import Context, ContextVar
from dataclasses import dataclass
from functools import cache

from django.db import Error, close_old_connections

from approvals.questions import unanswered
from countersign.sql import execute
from skills.calls.models import READY, UNDER_WAY, Call

logger = logging.getLogger(__name__)

LONGEST_WAIT = 60  # seconds
MOST_WAITERS = 10_000  # in a process. The next one is answered at once.
MOST_ANSWERING = 2  # or a crowd whose time is up together would take every thread
SHORTEST_TICK, TICK_FOR_EACH = 0.05, 0.0002  # seconds, so that looking takes a steady share of CPU
# Each call that has news, with no question's id, and each unanswered question about a call.
HAVE_NEWS = f"""
    SELECT wanted, NULL FROM unnest($1::text[]) wanted WHERE (
        SELECT state NOT IN {tuple(it.value for it in UNDER_WAY)} OR code = '{READY}'
        FROM calls_call WHERE id = wanted COLLATE "C"
    )
    UNION ALL
    SELECT unnest(asked.work), asked.id FROM approvals_reviewerquestion asked
    JOIN approvals_approval it ON it.id = asked.approval_id AND it.state = 'pending'
    WHERE asked.work && $1::text[] AND asked.answered_at IS NULL AND asked.relayed_at IS NULL
"""
News = dict[str, set[str | None]]  # by call


@dataclass(frozen=True)
class Wait:
    call_id: str
    seconds: float
    known_questions: frozenset[str]  # or an agent that cannot answer one could never wait again


def wait_on(call_id: str, seconds: float) -> Wait:
    asked = unanswered().filter(work__contains=[call_id]).values_list("pk", flat=True)
    return Wait(call_id, min(seconds, LONGEST_WAIT), frozenset(asked))


@dataclass
class Client:
    """Whoever is at the other end of a request. The server knows; the code below it asks here."""

    has_left: Callable[[], bool] = bool
    is_dismissed: bool = False  # the server is stopping
    wait: Wait | None = None  # that a view has asked for


client: ContextVar[Client | None] = ContextVar("client", default=None)


def is_client_there() -> bool:
    return not ((present := client.get()) and present.has_left())


def has_news(call: Call) -> bool:
    return call.state not in UNDER_WAY or call.is_ready


def ask_to_wait(call: Call, seconds: float) -> None:
    """For a view. The server discards its answer, waits, and has it answer again."""
    if (present := client.get()) and seconds > 0 and not has_news(call):
        present.wait = wait_on(call.id, seconds)


@dataclass(frozen=True, eq=False)
class _Waiter:
    wait: Wait
    until: float
    client: Client
    woken: asyncio.Event

    def is_done(self, now: float, news: News) -> bool:
        if news.get(self.wait.call_id, set()) - self.wait.known_questions:
            return True
        return now >= self.until or self.client.is_dismissed or self.client.has_left()


class Watch:
    def __init__(self, threads: Executor) -> None:
        self._threads, self._waiters = threads, set[_Waiter]()
        self._looking: asyncio.Task[None] | None = None
        self._answering = asyncio.Semaphore(MOST_ANSWERING)

    @asynccontextmanager
    async def after(self, wait: Wait) -> AsyncIterator[None]:
        """Enters when the call has news, or the wait is over. Make the answer inside."""
        if len(self._waiters) < MOST_WAITERS:
            until = time.monotonic() + wait.seconds
            waiter = _Waiter(wait, until, client.get() or Client(), asyncio.Event())
            self._waiters.add(waiter)
            if not self._looking or self._looking.done():
                self._looking = asyncio.create_task(self._look(), context=Context())
            try:
                await waiter.woken.wait()
            finally:
                self._waiters.discard(waiter)
        async with self._answering:
            yield

    async def _look(self) -> None:
        looking: asyncio.Future[News] | None = None
        while self._waiters:
            ids = list({it.wait.call_id for it in self._waiters})
            # Not awaited, so that a database which hangs keeps nobody past their time.
            looking = looking or asyncio.wrap_future(self._threads.submit(_with_news, ids))
            tick, began = SHORTEST_TICK + TICK_FOR_EACH * len(ids), time.monotonic()
            await asyncio.wait([looking], timeout=tick)
            found, now = News(), time.monotonic()
            if looking.done():
                found, looking = looking.result(), None
            for waiter in [it for it in self._waiters if it.is_done(now, found)]:
                self._waiters.remove(waiter)
                waiter.woken.set()
            await asyncio.sleep(began + tick - now)


@cache
def watch_of(threads: Executor) -> Watch:
    """The one watch of the server that has these threads."""
    return Watch(threads)


def _with_news(ids: list[str]) -> News:
    news = News()
    try:
        close_old_connections()
        for call_id, question_id in execute(HAVE_NEWS, ids):
            news.setdefault(call_id, set()).add(question_id)
    except Error as error:
        logger.debug("Waiters were not looked for: %s", error)  # their own answers will say so
    return news
