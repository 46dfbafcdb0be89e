"""Writes that share a fact are sent one at a time, so none is judged by what another is changing.

A write holds each of its facts from its intent to its outcome. That is part of the call's own
lease: if its sender dies, recovery gives it an outcome, and so frees its facts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models.functions import Now

from countersign.sql import execute
from countersign.sweeps import delete_unlocked
from countersign.workers import wake
from skills.calls.models import Call, FactLease, State

WAITING, HELD, UNKNOWN, ENDED = FactLease.State.values
KEPT = timedelta(hours=1)  # after a lease ends. Facts that took longer to read are out of date.

OTHERS = f"""
    SELECT bool_or(state = '{HELD}'), bool_or(state = '{WAITING}'), bool_or(state = '{UNKNOWN}'),
        bool_or(state <> '{WAITING}' AND since >= $3) OR $3 < statement_timestamp() - $4::interval
    FROM calls_factlease WHERE subject = ANY ($1) AND call_id <> $2
"""
# A new holder's row says all that the ended ones did, so each subject keeps only a few.
SET = f"""
    WITH superseded AS (
        DELETE FROM calls_factlease WHERE id IN (
            SELECT id FROM calls_factlease
            WHERE $3 = '{HELD}' AND subject = ANY ($1) AND state = '{ENDED}' AND call_id <> $2
            FOR UPDATE SKIP LOCKED
        )
    ), own AS (DELETE FROM calls_factlease WHERE call_id = $2 RETURNING subject), new AS (
        INSERT INTO calls_factlease (subject, call_id, state, since)
        SELECT unnest($1::text[]), $2, $3, clock_timestamp()
    )
    SELECT subject FROM own
"""
FIRST_IN_LINE = f"""
    SELECT DISTINCT ON (subject) call_id FROM calls_factlease it
    WHERE subject = ANY ($1) AND state = '{WAITING}' AND NOT EXISTS (
        SELECT FROM calls_factlease own JOIN calls_factlease other USING (subject)
        WHERE own.call_id = it.call_id AND other.state = '{HELD}'
    )
    ORDER BY subject, since
"""


@dataclass(frozen=True)
class Others:
    """What other writes on the same facts are doing."""

    are_sending: bool = False
    are_waiting: bool = False
    are_unknown: bool = False
    ended_since: bool = False  # one has, since the facts began to be read


def lock_names(subjects: Sequence[str]) -> list[str]:
    """The locks under which `others` and `take` agree."""
    return [f"fact:{it}" for it in subjects]


def others(call: Call, subjects: Sequence[str], read_at: datetime | None = None) -> Others:
    if not subjects:
        return Others()
    return Others(*map(bool, execute(OTHERS, [*subjects], call.id, read_at, KEPT)[0]))


def take(call: Call, subjects: Sequence[str]) -> None:
    """In the transaction that commits the call's intent."""
    if subjects:
        _set(call, subjects, HELD)


def line_up(call: Call, subjects: Sequence[str]) -> None:
    """Leave a queued call to be woken when its turn comes."""
    if call.was_taken_up:  # an earlier attempt still holds them, and the sweep will wake it
        return
    if call.is_ready:  # no worker may take its turn, so its agent must claim it again
        return
    _set(call, subjects, WAITING)
    _wake_after_commit(subjects)


def release(call: Call, subjects: Sequence[str]) -> None:
    """Once the call has an outcome, or has gone back to people."""
    state = UNKNOWN if call.state == State.UNKNOWN else ENDED
    _set(call, subjects if call.was_taken_up else [], state)


def _set(call: Call, subjects: Sequence[str], state: str) -> None:
    before = {subject for (subject,) in execute(SET, [*subjects], call.id, state)}
    # After the commit, so that a call which lines up at this moment is seen by one of the two.
    if freed := before - {*subjects} if state in (WAITING, HELD) else before:
        _wake_after_commit([*freed])


def _wake_after_commit(subjects: Sequence[str]) -> None:
    # Not a `partial`: Django logs a failed hook by its name, and raises if it has none.
    transaction.on_commit(lambda: _wake_first_in_line(subjects), robust=True)


def _wake_first_in_line(subjects: Sequence[str]) -> None:
    for call_id in {call_id for (call_id,) in execute(FIRST_IN_LINE, [*subjects])}:
        wake("skills.calls.tasks.send_call", call_id)


def prune() -> None:
    delete_unlocked(FactLease.objects.filter(state=ENDED, since__lt=Now() - 2 * KEPT))
