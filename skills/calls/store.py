"""The two statements that every call takes. Each stores a change together with its event.

Either is a transaction by itself, unless the caller has begun one.
"""

from dataclasses import dataclass
from typing import Any

from accounts.models import GROUP_NAMES, Key, Person
from audit.actors import Actor
from countersign import jsontext
from countersign.sql import bound, execute, mark_stored
from skills.calls import spans
from skills.calls.facts import current_reading
from skills.calls.models import Call
from skills.catalog.snapshot import MARKER

# Whether the catalog, the key and the person are as they were when a call was decided.
STILL_HOLDS = f"""
    $1::text IS NULL OR (
        {MARKER} = $1
        AND ($2::text IS NULL OR EXISTS (
            SELECT FROM accounts_key WHERE id = $2 AND (revoked_at IS NOT NULL) = $3
            AND expires_at IS NOT DISTINCT FROM $4 AND skills = $5 AND reads_only = $6
        ))
        AND ($7::text IS NULL OR EXISTS (
            SELECT FROM accounts_person it, LATERAL (SELECT {GROUP_NAMES.format(person="it.id")}) AS
                its (groups)
            WHERE id = $7 AND is_active = $8 AND roles = $9 AND groups @> $10 AND groups <@ $10
        ))
    )
"""
ADD = f"INSERT INTO calls_call ({{columns}}) SELECT {{slots}} WHERE {STILL_HOLDS}"

OUTCOME = (
    *("state", "code", "message", "data", "usage_notes", "retryable", "has_more", "review"),
    *("finished_at", "closed_by", "duration_ms", "http_status", "tokens", "hidden", "hidden_names"),
    *("uncollected", "retry_at"),
)
# Only for the holder of the lease, and only if nobody has added anything that this would lose.
END = """
    UPDATE calls_call SET ({columns}) = ROW({slots}) WHERE id = (
        SELECT id FROM calls_call WHERE id = $1 AND lease = $2 AND state = 'running'
        AND hidden = $3 AND hidden_names = $4 AND late_answer IS NULL AND duration_ms IS NULL
        AND NOT is_erased AND NOT was_restored FOR NO KEY UPDATE SKIP LOCKED
    )
"""


@dataclass(frozen=True)
class Basis:
    """What a decision relied on that may have changed since it was read."""

    marker: str | None = None  # none if all of it was read after the call arrived
    key: Key | None = None
    person: Person | None = None

    def still_holds(self) -> bool:
        return self.marker is None or bool(execute(f"SELECT 1 WHERE {STILL_HOLDS}", *self.values))

    @property
    def values(self) -> list[Any]:
        key, person = self.key, self.person
        of_key, of_person = list[Any]([None] * 5), list[Any]([None] * 4)
        if key:
            of_key = [key.id, bool(key.revoked_at), key.expires_at, key.skills, key.reads_only]
        if person:
            of_person = [person.id, person.is_active, person.roles, list(person.group_names)]
        return [self.marker, *of_key, *of_person]


def add(call: Call, basis: Basis, event: str, /, *, actor: Actor, **facts: Any) -> bool:
    """Store a new call with its first event, unless its basis no longer holds."""
    reading = current_reading()
    spans.begin(call, begun=reading.trace)
    given = basis.values
    columns, slots, values = bound(call, first=len(given) + 1)
    change = ADD.format(columns=columns, slots=slots)
    if not call.trail.record_with(change, given + values, event, actor=actor, **facts):
        return False
    mark_stored(call)
    call.note_stored_mask()
    reading.trace = ""
    spans.note_stored(call)
    return True


def end(call: Call, event: str, /, *, actor: Actor, **facts: Any) -> bool:
    """Store a running call's outcome with its event, if the row is as its sender left it."""
    hidden, hidden_names = call.stored_mask
    given = [call.id, call.lease, jsontext.dumps(hidden), hidden_names]
    columns, slots, values = bound(call, OUTCOME, first=len(given) + 1)
    change = END.format(columns=columns, slots=slots)
    return call.trail.record_with(change, given + values, event, actor=actor, **facts)
