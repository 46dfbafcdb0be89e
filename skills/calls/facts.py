"""Reading a call's facts. Each read is a logged call of its own, made outside any transaction.

Code that judges a call raises `FactsNeeded`, which ends its transaction with nothing stored.
`reading_facts` catches that, reads the facts, and runs the same code again with them at hand.
"""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, wraps
from typing import Any, ParamSpec, TypeVar

from django.db import connection, transaction
from django.utils.crypto import salted_hmac

from audit.actors import SYSTEM
from audit.masking import Mask
from countersign import jsontext, traces
from countersign.messages import gettext as _
from countersign.messages import in_english, joined
from countersign.sql import execute
from skills import expressions
from skills.calls import concurrency, envelopes, spans
from skills.calls.models import Call, Entrance, Mode, State
from skills.calls.policies import Policies
from skills.calls.proposals import Proposal
from skills.calls.sensitive import derived
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.references import Destination, destination_of
from skills.catalog.snapshot import Snapshot
from skills.catalog.workflows.members import Members
from skills.policy.facts import Reply, ReplyTo, Request, Unread, among, gather
from skills.policy.totals import loosely

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

MOST_ROUNDS = 3  # a second is needed only if a version is published during the first
ADOPT = "UPDATE calls_call SET parent_id = $1 WHERE id = ANY ($2) AND parent_id IS NULL"
STORED = """
    SELECT id, skill_name, state, data, has_more, hidden, hidden_names FROM calls_call
    WHERE id = ANY ($1) AND NOT is_erased
"""


@dataclass
class Reading:
    """The replies read for one judgement. None is ever kept for another."""

    replies: dict[str, Reply] = field(default_factory=dict)  # by the key of the request
    began: datetime | None = None  # by the database's clock
    is_final: bool = False
    found_no_place: bool = False  # a read gave up waiting for its connection
    retry_after: float | None = None  # seconds, if a read failed and was told how long to wait
    trace: str = ""  # the span of a call that is not stored yet, which each round makes anew

    @cached_property
    def seed(self) -> str:
        """For a rollout, so that a call draws the same version once its facts are read."""
        return secrets.token_hex(8)

    def link_to(self, call: Call) -> None:
        """Make the reads a stored call's children. Most are made before it has a row."""
        if self.replies:
            execute(ADOPT, call.id, [it.call_id for it in self.replies.values()])


class FactsNeeded(Exception):
    def __init__(self, call: Call, policies: Policies, names: expressions.Names) -> None:
        self.call, self.policies, self.names = call, policies, names

    def are_all_from(self, destination: Destination, snapshot: Snapshot) -> bool:
        """Whether they are all read over this destination's connection."""
        facts = (fact for wanted in self.policies.required_facts for fact in wanted.values())
        reads = (Members(snapshot=snapshot).get(it.skill) for it in facts)
        connections = {it and destination_of(it, snapshot).connection for it in reads}
        return destination.connection is not None and connections == {destination.connection}


_current: ContextVar[Reading | None] = ContextVar("reading", default=None)


def current_reading() -> Reading:
    return _current.get() or Reading()


def reading_facts(judge: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Inside a transaction this does nothing: wrap whatever begins that transaction too."""

    @wraps(judge)
    def judge_with_facts(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        if connection.in_atomic_block:
            return judge(*args, **kwargs)
        token = _current.set(reading := Reading())
        try:
            for _round in range(MOST_ROUNDS):
                try:
                    return judge(*args, **kwargs)
                except FactsNeeded as needed:
                    _read(reading, needed)
            reading.is_final = True
            return judge(*args, **kwargs)
        finally:
            _current.reset(token)

    return judge_with_facts


@contextmanager
def reading_before_storing() -> Iterator[None]:
    """A transaction, or a part of the caller's, that stores nothing until its facts are read.

    So FactsNeeded can end it with a commit. After a rollback, psycopg drops all the connection's
    prepared statements, and preparing them again would cost more than a plain call does.
    """
    needed = None
    with transaction.atomic(savepoint=False):
        try:
            yield
        except FactsNeeded as raised:
            needed = raised
    if needed:
        raise needed


def reading_for(call: Call, policies: Policies, names: expressions.Names) -> Reading:
    """Raises FactsNeeded unless the call's facts have just been read."""
    reading = current_reading()
    try:
        _gather_all(policies, names, among(reading.replies))
    except Unread:
        # A fact's read may count toward a total that needs facts, which could lead back to it.
        if not reading.is_final and call.entrance != Entrance.FACT:
            raise FactsNeeded(call, policies, names) from None
    return reading


def _gather_all(policies: Policies, names: expressions.Names, reply_to: ReplyTo) -> None:
    """Facts that only another version's total needs are read too, but refuse nothing."""
    if not any(gather(it, names, reply_to).problem for it in policies.required_facts):
        for meter in policies.meters_in_use.values():
            gather(meter.facts, names, reply_to)


@in_english()
def _read(reading: Reading, needed: FactsNeeded) -> None:
    from skills.calls.gate import submit  # which judges calls, and so comes here too

    call, replies = needed.call, reading.replies
    reading.began = reading.began or execute("SELECT clock_timestamp()")[0][0]

    def reply_to(request: Request) -> Reply:
        if request.key not in replies:
            mask = call.mask
            for earlier in replies.values():
                mask |= earlier.mask
            read = submit(_proposal(call, request, mask))
            reading.found_no_place |= (read.state, read.code) == (State.REFUSED, "busy")
            if (wait := read.retry_after) is not None:
                reading.retry_after = max(wait, reading.retry_after or 0)
            replies[request.key] = _reply_of(read)
        return replies[request.key]

    if call._state.adding:
        spans.begin(call, begun=reading.trace)
        reading.trace = call.trace
    with concurrency.lending_the_place_of(call), traces.within(traces.load(call.trace)):
        _gather_all(needed.policies, needed.names, reply_to)


def _proposal(call: Call, request: Request, mask: Mask) -> Proposal:
    name, pin = name_and_pin(request.fact.skill)
    arguments = request.arguments
    return Proposal(
        skill=name,
        pin=pin,
        arguments=arguments,
        actor=SYSTEM,
        agent=call.agent,
        entrance=Entrance.FACT,
        mode=Mode(call.mode),
        requester=call.requester,
        mask=mask.following(arguments) | derived(mask, request.fact.arguments, request.names),
    )


def _reply_of(read: Call) -> Reply:
    subject = jsontext.canonical([read.skill_name, loosely(read.arguments)])
    subject = salted_hmac("fact", subject, algorithm="sha256").hexdigest()[:32]
    return Reply(read.id, read.data, read.mask, subject, _why_no_fact(read))


def _why_no_fact(read: Call) -> str:
    if read.state != State.SUCCEEDED:
        said = (read.mask | read.strays).hide_text(read.message)
        return joined(_("%s gave no answer.") % read.skill_name, said)
    return why_unusable(read.skill_name, read.data, has_more=read.has_more)


def why_unusable(skill: str, data: object, *, has_more: bool) -> str:
    """Of a read that succeeded. Its own `success_when` may have let an error pass."""
    if envelopes.is_error(data) or envelopes.is_only_an_error_status(data):
        return _("%s answered with an error.") % skill
    return _("%s gave only the first page of its answer.") % skill if has_more else ""


def stored_replies(call_ids: Iterable[str], snapshot: Snapshot) -> dict[str, Reply]:
    """The replies of earlier reads, by their call ids. Any that was erased is left out."""
    replies, sensitive = {}, dict[str, frozenset[str]]()
    parsed: dict[tuple[Any, ...], tuple[Any, Mask, str]] = {}  # a second read mostly says the same
    for id, skill, state, text, has_more, values, names in execute(STORED, [*call_ids]):
        if skill not in sensitive:
            sensitive[skill] = snapshot.sensitive_in([skill])
        if (said := (skill, state, text, has_more, values, *names)) not in parsed:
            data = jsontext.stored(text)
            mask = Mask(sensitive[skill].union(names), frozenset(jsontext.stored(values)))
            if state == State.SUCCEEDED:
                problem = why_unusable(skill, data, has_more=has_more)
            else:
                problem = _("%s gave no answer.") % skill
            parsed[said] = data, mask, problem
        data, mask, problem = parsed[said]
        replies[id] = Reply(id, data, mask, problem=problem)
    return replies


def by_request(reads: Mapping[str, str], replies: Mapping[str, Reply]) -> dict[str, Reply]:
    """`reads` is as a call stores it: the id of the read for each request's key."""
    return {key: replies[id] for key, id in reads.items() if id in replies}
