"""How many calls a connection, a model or a plug-in has under way, and what the next one does.

A call takes a place before it is stored as running, and its sender releases it. With none free, a
direct call waits for a moment and is then refused as `busy`. Any other call stays queued.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from celery import current_task
from django.db import close_old_connections

from countersign import places
from countersign.errors import TooSoon
from countersign.logs import about
from countersign.messages import gettext as _
from countersign.places import Limit, Place
from countersign.pools import Pool, aside
from skills.calls.models import Call, Entrance, Mode
from skills.calls.proposals import Proposal
from skills.catalog.references import Destination

Options = ParamSpec("Options")
Returned = TypeVar("Returned")

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 2
PATIENCE_OF_A_FACT = 120  # seconds. Its call may hold a place that another fact waits for.
MOST_IN_A_PROCESS = 32  # calls of one model or one python action
MOST_RUNS_SENDING = 10  # half of a worker's places for runs
# These entrances change nothing before the gate, so the server can repeat the whole request.
REPEATABLE = (Entrance.REST, Entrance.MCP, Entrance.UNDO)

# The threads that send queued calls. The size limits only the work before and after each request.
SENDERS = Pool("senders", 8)


def limit_of(call: Call, destination: Destination) -> Limit | None:
    if connection := destination.connection:
        most = connection.definition.max_concurrent
        return Limit(f"connection {connection.name}", most, across_processes=True)
    if call.definition.action.prompt:
        return Limit(f"model {destination.name}", MOST_IN_A_PROCESS)
    if call.definition.action.python:
        return Limit(f"plugin {destination.name}", MOST_IN_A_PROCESS)
    return None


# Direct calls


class Full(BaseException):
    """No place is free. Unwinds the gate with nothing stored, past any `except Exception`."""

    def __init__(self, limit: Limit) -> None:
        self.limit = limit


@dataclass
class _Claim:
    has_waited: bool = False
    given: Place | None = None  # by that wait
    taken: Place | None = None  # by the call


_of_request: ContextVar[_Claim | None] = ContextVar("claim of a request", default=None)
_of_call: ContextVar[_Claim] = ContextVar("claim of a call")
_lent: ContextVar[Place | None] = ContextVar("place lent to facts", default=None)
_runs: WeakKeyDictionary[Place, str] = WeakKeyDictionary()  # the id of the run that took each
_runs_lock = threading.Lock()


def take_place(call: Call, destination: Destination) -> bool:
    """Take a place for a call that is about to be sent. False means that it must be queued."""
    if not (limit := limit_of(call, destination)):
        return True
    held = _lent.get() if call.entrance == Entrance.FACT else call.parent and call.parent.place
    if held and held.is_held and held.party == limit.party:
        return True  # the look before a write, which would otherwise wait for that write
    if call.entrance == Entrance.RUN and call.is_live:
        return _take_place_in_run(call, limit)
    claim = _of_call.get(None) or _Claim(has_waited=True)
    if claim.given and claim.given.party == limit.party:
        call.place, claim.given = claim.given, None
    else:
        call.place = places.take(limit)
    if call.place:
        claim.taken = call.place
        return True
    if not claim.has_waited:
        raise Full(limit)
    message = _("%(name)s has too many calls under way, so nothing was sent. Try again shortly.")
    raise TooSoon("busy", message % {"name": destination.name}, seconds=1)


@contextmanager
def lending_the_place_of(call: Call) -> Iterator[None]:
    """To the reads of its facts, if it has waited for one. They might otherwise wait for it."""
    claim = _of_call.get(None)
    token = _lent.set(call.place or (claim.given if claim else None))
    try:
        yield
    finally:
        _lent.reset(token)


def _take_place_in_run(call: Call, limit: Limit) -> bool:
    """Take a place for a run's call. A run occupies a worker while it sends, so only
    MOST_RUNS_SENDING runs may do that at once."""
    with _runs_lock:
        others = {run for place, run in _runs.items() if place.is_held} - {call.run_id}
        if len(others) >= MOST_RUNS_SENDING or not (place := places.take(limit)):
            return False
        call.place, _runs[place] = place, call.run_id
    if claim := _of_call.get(None):
        claim.taken = place
    return True


def put_back(call: Call) -> None:
    """Hand back a call's place before the gate retries, keeping it for that retry if possible."""
    place, call.place, claim = call.place, None, _of_call.get(None)
    if place and claim and not claim.given and place not in _runs:
        claim.given, claim.taken = place, None
    elif place:
        place.release()


def waiting_for_a_place(
    submit: Callable[Concatenate[Proposal, Options], Returned],
) -> Callable[Concatenate[Proposal, Options], Returned]:
    """Wrap `submit` to wait for a place outside any transaction, and then submit afresh."""

    @wraps(submit)
    def submit_in_turn(
        proposal: Proposal, /, *args: Options.args, **kwargs: Options.kwargs
    ) -> Returned:
        if proposal.entrance in REPEATABLE and (claim := _of_request.get()):
            with _claiming(claim):
                return submit(proposal, *args, **kwargs)
        try:
            with _claiming(_Claim()):
                return submit(proposal, *args, **kwargs)
        except Full as full:
            asked = places.ask(full.limit)
        is_patient = proposal.entrance == Entrance.RUN or proposal.mode == Mode.EVALUATION
        seconds = PATIENCE_OF_A_FACT if proposal.entrance == Entrance.FACT else PATIENCE_SECONDS
        with aside():
            futures.wait([asked], None if is_patient else seconds)
        with _claiming(_Claim(has_waited=True, given=places.withdraw(asked))):
            return submit(proposal, *args, **kwargs)

    return submit_in_turn


async def patiently(request: Callable[[], Awaitable[Returned]]) -> Returned:
    """Make a request. If its call finds no place, wait with no thread, and make it once more."""
    claim = _Claim()
    token, asked = _of_request.set(claim), None
    try:
        try:
            return await request()
        except Full as full:
            limit = full.limit
        asked = await asyncio.to_thread(places.ask, limit)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(asked), PATIENCE_SECONDS)
        claim.has_waited, claim.given, asked = True, places.withdraw(asked), None
        return await request()
    finally:
        _of_request.reset(token)
        if unused := (places.withdraw(asked) if asked else claim.given):
            unused.release()


@contextmanager
def _claiming(claim: _Claim) -> Iterator[None]:
    token = _of_call.set(claim)
    try:
        yield
    except BaseException:
        if claim.taken:
            claim.taken.release()
        raise
    finally:
        _of_call.reset(token)
        if claim.given:
            claim.given.release()


# Queued calls

_in_line: dict[str, object] = {}  # by the row's id, as a task may arrive any number of times


def take_place_or_line_up(
    call: Call, destination: Destination, send: Callable[[str, Place], object]
) -> bool:
    """Whether the call has a place now. If not, `send` is started with one when its turn comes."""
    if not (limit := limit_of(call, destination)):
        return True
    call.place = call.place or places.take(limit)
    if call.place:
        return True
    line_up(limit, send, call.id)
    return False


def line_up(limit: Limit, job: Callable[[str, Place], object], row_id: str) -> None:
    """Start the job with a place when its turn comes. No thread waits meanwhile."""

    def go(asked: futures.Future[Place]) -> None:
        del _in_line[row_id]
        start_later(job, row_id, asked.result())

    if _in_line.setdefault(row_id, go) is go:
        places.ask(limit).add_done_callback(go)


def start(job: Callable[[str], object], call_id: str) -> None:
    """Run the job in a sender thread. Returns once it has begun, not when it ends."""
    begun = threading.Event()

    def begin() -> None:
        begun.set()
        _as_a_task(job, call_id)

    SENDERS.submit(begin).add_done_callback(lambda _job: begun.set())
    begun.wait()


def apart_from_the_worker(job: Callable[[str], object], call_id: str) -> None:
    """A worker's own threads never wait for a backend, or a few that hang would take them all."""
    request = current_task.request
    if request.called_directly or request.is_eager:
        job(call_id)
    else:
        start(job, call_id)


def start_later(job: Callable[..., object], call_id: str, *more: object) -> None:
    with suppress(RuntimeError):  # the process is ending, and the sweep will find a queued call
        SENDERS.submit(_as_a_task, job, call_id, *more)


def _as_a_task(job: Callable[..., object], call_id: str, *more: object) -> None:
    with about(call_id):
        try:
            close_old_connections()
            job(call_id, *more)
        except Exception:
            logger.exception("%s failed", job.__name__)
