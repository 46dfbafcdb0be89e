"""Rows in full, as the API gives them: with who edited, rejected or settled each call."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet

from accounts.models import Person
from approvals.models import Approval, Vote
from audit.index import waiting
from audit.log import TIME_FORMAT
from audit.models import Event, SearchEntry
from audit.tokens import facet
from countersign.time_limits import long_job
from skills.calls.changes import edited_names, steps_inside
from skills.calls.models import Call, State
from skills.catalog.models import Consent
from skills.ledger import queries
from skills.ledger.queries import Place, Query
from skills.ledger.rows import Row, rows_of

AT_ONCE = 20_000  # places, as finding a batch may mean reading the whole index
CHUNK = 200  # rows
LONGEST_SEARCH = 600  # seconds


@dataclass(frozen=True)
class Record:
    row: Row
    data: dict[str, Any]

    @property
    def usernames(self) -> list[str]:
        """Of all the people that it names."""
        data = self.data
        named = [data["requester"], *data["approvers"], data["rejected_by"], data["settled_by"]]
        named += data["edit"]["by"] if data["edit"] else []
        named += data["standing"]["given_by"] if data["standing"] else []
        return [it for it in named if it]


def records_at(places: list[Place], query: Query) -> list[Record]:
    found = rows_of([it.call_id for it in places])
    rows = [found[it.call_id] for it in places if it.call_id in found]
    details = _Details(rows)
    return [Record(it, details.of(it, query)) for it in rows]


def every_record(query: Query) -> Iterator[list[Record]]:
    """In chunks. No time limit is lifted between two, as a download may be dropped after any."""
    batches = queries.every_place(query, AT_ONCE)
    while True:
        with long_job(LONGEST_SEARCH):
            places = next(batches, None)
        if places is None:
            return
        for start in range(0, len(places), CHUNK):
            yield records_at(places[start : start + CHUNK], query)


def events_of(
    ids: Collection[str], types: Collection[str] = (), *, with_payloads: bool = False
) -> list[Event]:
    """The events of these calls in order, erased or not, and indexed or not."""
    if not ids:
        return []
    numbers = waiting(2**31)  # first, as they may be indexed in between
    indexed = SearchEntry.objects.filter(facets__overlap=[facet("subject", it) for it in ids])
    events: QuerySet[Event] = Event.objects.order_by("number")
    events = events.select_related("payload") if with_payloads else events
    if types:
        indexed = indexed.filter(facets__overlap=[facet("type", it) for it in types])
        events = events.filter(type__in=types)
    numbers += indexed.values_list("pk", flat=True)
    return [it for it in events.filter(number__in=numbers) if it.subjects.get("call") in ids]


class _Details:
    """What no filter reads, and so is looked up only for the rows that are shown."""

    def __init__(self, rows: list[Row]) -> None:
        calls = [it.call for it in rows]
        # A header outlasts erasure, which a call's own note of an edit does not.
        edited = {
            it.id
            for call in calls
            for it in (call, *steps_inside(call))
            if it.unedited is not None or (it.is_erased and it.approval_id)
        }
        self.editors: dict[str, list[str]] = {}
        for event in events_of(edited, ["call.edited"]):
            self.editors.setdefault(event.subjects["call"], []).append(event.actor_id)
        rejections = Vote.objects.filter(
            approval__in=[it.approval_id for it in calls if it.code == "rejected"],
            approval__state=Approval.State.REJECTED,
            decision=Vote.Decision.REJECT,
        )
        self.rejecters = dict(rejections.values_list("approval", "person"))
        covered = [it for it in calls if it.standing_id]
        consents = Consent.objects.filter(version__in={it.version_id for it in covered})
        self.givers: dict[object, list[str]] = {
            (it.standing_id, it.version_id): it.given_by for it in consents
        }
        ids = {
            *(it.closed_by for it in calls if _was_settled(it)),
            *(id for its in (*self.editors.values(), *self.givers.values()) for id in its),
            *self.rejecters.values(),
        }
        self.usernames = dict(Person.objects.filter(pk__in=ids).values_list("pk", "username"))

    def of(self, row: Row, query: Query) -> dict[str, Any]:
        call = row.call
        settler = self.usernames.get(call.closed_by, "system") if _was_settled(call) else None
        data = {
            "call_id": call.id,
            "time": _time(call.created_at),
            "skill": call.skill_name,
            "version": call.version.number if call.version else None,
            "agent": row.agent or None,
            "requester": row.requester or None,
            "arguments": row.arguments,
            "approvers": row.approvers,
            "status": row.status,
            "code": row.code,
            "ending": row.ending.value,
            "change": row.change.value,
            "part_done": row.is_part_done,
            "standing": self._standing(row),
            "edit": self._edit(row),
            "rejected_by": self.usernames.get(self.rejecters.get(call.approval_id or "", "")),
            "settled_by": settler,
            "overturned": call.was_overturned,
            "erased": call.is_erased,
            "sent_at": call.sent_at and _time(call.sent_at),
            "entrance": call.entrance,
            "mode": call.mode,
            "parent_id": call.parent_id,
        }
        if query.sum:
            part, number = queries.part_in(query, row)
            data["in_total"] = {"part": part.value, "number": number}
        return data

    def _standing(self, row: Row) -> dict[str, Any] | None:
        if not row.standing:
            return None
        givers = self.givers.get((row.call.standing_id, row.call.version_id), [])
        return {"name": row.standing, "given_by": self._names(givers) or ["operator"]}

    def _edit(self, row: Row) -> dict[str, Any] | None:
        """A workflow's arguments follow the edits that were made to its steps."""
        call = row.call
        if not any(it.id in self.editors for it in (call, *steps_inside(call))):
            return None
        before = call.arguments if call.unedited is None else call.unedited
        masked = row.mask.hide_keys(row.mask.hide(before))
        names = {*edited_names(before, call.arguments), *edited_names(masked, row.arguments)}
        calls = [call, *(steps_inside(call) if names else ())]
        if not (editors := self._names([id for it in calls for id in self.editors.get(it.id, ())])):
            return None
        was = {name: masked.get(name) for name in masked | row.arguments if name in names}
        return {"by": editors, "before": was}

    def _names(self, ids: list[str]) -> list[str]:
        return [self.usernames.get(it, it) for it in dict.fromkeys(ids)]


def _was_settled(call: Call) -> bool:
    """Whether its outcome was unknown, and has been found since."""
    return call.not_done_after is not None and call.state in (State.SUCCEEDED, State.FAILED)


def _time(time: datetime) -> str:
    return time.astimezone(UTC).strftime(TIME_FORMAT)
