"""Keeping the index in step with the calls, after the fact, so that making a call stays cheap.

Triggers queue whatever changes. The scheduler works the queue off, and so does every query before
it reads, so an answer is either up to date or refused.
"""

import time
from collections.abc import Collection
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django.db import OperationalError, connection, transaction
from django.utils import timezone

from audit.masking import MASK
from audit.models import Erasure
from audit.tokens import facet
from countersign import jsontext
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.time_limits import is_busy, long_job
from skills.calls.models import LOOKUPS, Call
from skills.ledger.models import SLOTS, Entry, Stale
from skills.ledger.rows import Row, rows_of
from skills.ledger.values import (
    by_path,
    comparable,
    has_leading_zeros,
    microseconds,
    moment_in,
    number_in,
    path_of,
    sum_of,
)
from skills.workflows.models import Move

BATCH = 1000
MOST_BYTES = 1_000_000  # of the arguments in a batch
PATIENCE_SECONDS = 5  # of a query or a sweep, for the queue to empty
LONGEST_BATCH = 600  # seconds, as one may have to queue all the calls of a skill
# What a path is also indexed under. No path holds a control character.
DAY, TIME, LEAST, MOST = "\x01", "\x02", "\x03", "\x04"

TAKE = """
    DELETE FROM ledger_stale WHERE id = ANY(ARRAY(SELECT id FROM ledger_stale ORDER BY id LIMIT %s))
    RETURNING subject
"""
QUEUE_CALLS = """
    INSERT INTO ledger_stale (subject)
    SELECT id FROM calls_call WHERE skill_id = ANY(%s) ORDER BY created_at
"""
# Large calls are taken a few at a time, or a batch of them might never end within its time limit.
PUT_BACK = """
    INSERT INTO ledger_stale (subject) SELECT id FROM (
        SELECT id, sum(size) OVER (ORDER BY id) - size AS before
        FROM calls_call, octet_length(arguments) size WHERE id = ANY(%s)
    ) sized WHERE before > %s RETURNING subject
"""
COLUMNS = [it.column for it in Entry._meta.concrete_fields]
COPY = f"COPY ledger_entry ({', '.join(map(str, COLUMNS))}) FROM STDIN"


class Behind(Refused):
    def __init__(self) -> None:
        message = _("The ledger is catching up, and has %d changes to go. Try again in a moment.")
        super().__init__("busy", message % Stale.objects.count())


def catch_up() -> None:
    """Take in every change that has been committed by now, or raise Behind."""
    try:
        if sweep():
            return
    except OperationalError as error:
        if not is_busy(error):
            raise
    raise Behind


def sweep() -> bool:
    """Whether the queue was emptied. It ends even under a flood, so that the scheduler can stop."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while _take_in_a_batch():
        if time.monotonic() > deadline:
            return False
    return True


def follow_erasure(erasure: Erasure) -> int:
    """An erasure is not finished while the index still holds what its calls have lost."""
    while _take_in_a_batch():
        pass
    return 0  # the calls were counted


def _take_in_a_batch() -> bool:
    """Whether more may be waiting."""
    if not Stale.objects.exists():
        return False
    with long_job(LONGEST_BATCH, waits=False), transaction.atomic(), connection.cursor() as cursor:
        # One at a time, or an entry that was read earlier could be written later.
        lock("ledger.entries")
        cursor.execute(TAKE, [BATCH])
        taken = [subject for (subject,) in cursor.fetchall()]
        if skills := [it for it in taken if it.startswith("skill_")]:
            cursor.execute(QUEUE_CALLS, [skills])
        ids = _calls_among(taken)
        cursor.execute(PUT_BACK, [list(ids), MOST_BYTES])
        later = {id for (id,) in cursor.fetchall()}
        _store(ids - later)
    return len(taken) == BATCH or bool(skills or later)


def _calls_among(subjects: list[str]) -> set[str]:
    approvals = [it for it in subjects if it.startswith("appr_")]
    return {
        *(it for it in subjects if not it.startswith(("appr_", "skill_"))),
        *Call.objects.filter(approval__in=approvals).values_list("pk", flat=True),
        *Move.objects.filter(approval__in=approvals).values_list("flow", flat=True),
    }


def _store(ids: Collection[str]) -> None:
    rows = rows_of(ids)
    entries = [entry_of(it) for it in rows.values()]
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute("DELETE FROM ledger_entry WHERE call_id = ANY(%s)", [[*{*ids, *rows}]])
        with cursor.copy(COPY) as copy:
            for entry in entries:
                copy.write_row([entry.get(str(it)) for it in COLUMNS])


def key_of(path: str) -> int:
    return facet("path", path)


def mark_of(path: str, value: str | Decimal | int) -> int:
    """Two numbers have one mark if they are equal, however they are spelled."""
    return facet(f"{path}\n{isinstance(value, str)}", jsontext.as_key(value))


def entry_of(row: Row) -> dict[str, Any]:
    call, index = row.call, _Index()
    # With no skill to say which of them are sensitive, a refused call's arguments are only shown.
    if call.has_definition:
        ids = call.definition.object_names
        values = by_path(row.arguments).items()
        # Amounts first, as they are the ones to have columns of their own.
        for path, its in sorted(values, key=lambda it: (it[0] in ids, isinstance(it[1][0], str))):
            index.add(path, its, row.mask.names)
        index.gaps += [path_of("", it) for it in sorted(row.in_doubt)]
    first = [it for it in index.numbers if it[:1] not in (DAY, TIME, LEAST, MOST)][:SLOTS]
    return {
        "key0": 0 if index.numbers else None,
        **{f"key{slot}": key_of(path) for slot, path in enumerate(first)},
        **{f"number{slot}": index.numbers.pop(path) for slot, path in enumerate(first)},
        "call_id": call.id,
        "time": call.created_at,
        "sent_at": call.sent_at or call.created_at,
        "stands": int(row.stands),
        "is_lookup": call.entrance in LOOKUPS,
        "is_trial": not call.is_live,
        "numbers": jsontext.dumps(index.numbers) if index.numbers else None,
        "repeats": jsontext.dumps(row.repeats) if row.repeats else None,
        "skill": call.skill_name,
        "status": row.status,
        "ending": row.ending.value,
        "agent": row.agent,
        "requester": row.requester,
        "approvers": f" {' '.join(sorted(row.approvers))} " if row.approvers else "",
        "standing": row.standing,
        "gaps": [] if call.is_erased else index.gaps or None,
        "marks": f"{{{','.join(map(str, index.marks))}}}",
        "texts": jsontext.dumps(index.texts),
    }


class _Index:
    """What one call's values are found by."""

    def __init__(self) -> None:
        self.numbers: dict[str, Decimal | int] = {}
        self.texts: dict[str, str] = {}
        self.marks: set[int] = set()
        self.gaps: list[str] = []

    def add(self, path: str, values: list[Any], sensitive: Collection[str]) -> None:
        if (its_sum := sum_of(values)) is not None:
            self.numbers[path] = its_sum
        if MASK in values and not any(it in sensitive for it in path.split(".")):
            self.gaps.append(path)
        values = [it for it in values if it != MASK]
        texts = [comparable(it) for it in values if not jsontext.is_number(it)]
        if texts:
            self.texts[path] = "\n".join(texts)
            self._add_range(self.texts, path, texts)
        numbers = [(it, number) for it in values if (number := number_in(it)) is not None]
        self._add_range(self.numbers, path, [it for _, it in numbers], always=its_sum is None)
        self.marks.update(mark_of(path, it) for it in texts)
        self.marks.update(mark_of(path, it) for text, it in numbers if not has_leading_zeros(text))
        zone = timezone.get_default_timezone()
        moments = [moment_in(it, zone) for it in values]
        times = [microseconds(it) for it in moments if isinstance(it, datetime)]
        days = [it.toordinal() for it in moments if type(it) is date]
        for key, its in {TIME + path: times, DAY + path: days}.items():
            self._add_range(self.numbers, key, its, always=True)
            self.marks.update(mark_of(key, it) for it in its)

    @staticmethod
    def _add_range(to: dict[str, Any], key: str, values: list[Any], always: bool = False) -> None:
        """A list is more than 5 if its largest item is, and less than 5 if its smallest is."""
        if len(values) > 1 or (values and always):
            to[LEAST + key], to[MOST + key] = min(values), max(values)
