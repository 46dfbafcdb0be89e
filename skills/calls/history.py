"""A skill's past calls, with the facts that were read for them: for new totals and backtests."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Person
from skills.calls.facts import by_request, stored_replies
from skills.calls.models import Call
from skills.catalog.models import Version
from skills.catalog.snapshot import Snapshot
from skills.policy.facts import Reply

BATCH = 1000
COLUMNS = (
    *("id", "state", "code", "created_at", "sent_at", "finished_at", "version_id", "agent_id"),
    *("requester_id", "arguments", "unedited", "policy", "standing_id", "approval_id", "is_erased"),
    *("entrance", "defaulted", "hidden", "hidden_names", "lease", "not_done_after", "origins"),
)


@dataclass(frozen=True)
class PastCall:
    row: Any  # a named tuple of COLUMNS, which takes far less time to load than a Call
    version: Version
    caller: dict[str, Any]  # its groups are today's, as earlier ones are not kept
    replies: dict[str, Reply]  # as they were last read
    first_replies: dict[str, Reply]  # as they were when it was proposed

    @property
    def has_changed(self) -> bool:
        """Whether it was edited after it was proposed, or its facts read otherwise later."""
        first, last = (
            {key: reply.data for key, reply in it.items()}
            for it in (self.first_replies, self.replies)
        )
        return self.row.unedited is not None or first != last

    def names(self, arguments: Any, at: datetime) -> dict[str, Any]:
        today = at.astimezone(timezone.get_default_timezone()).date().isoformat()
        return {"args": arguments, "caller": self.caller, "today": today}


def past_calls(calls: QuerySet[Call], snapshot: Snapshot) -> Iterator[PastCall]:
    """Those that have a version, oldest first. It holds one batch in memory at a time."""
    rows = (
        calls.exclude(version=None).order_by("created_at", "id").values_list(*COLUMNS, named=True)
    )
    people: dict[str | None, dict[str, Any]] = {None: {"user": "", "groups": []}}
    batch = list(rows[:BATCH])
    while batch:
        _load_people(people, {it.requester_id for it in batch})
        records = [it.policy or {} for it in batch]
        reads = (it.get(which, {}) for it in records for which in ("reads", "first_reads"))
        replies = stored_replies({id for it in reads for id in it.values()}, snapshot)
        for row, record in zip(batch, records, strict=True):
            agent = snapshot.rows.get(row.agent_id)
            latest = record.get("reads", {})
            yield PastCall(
                row,
                snapshot.versions.get(row.version_id) or Version.objects.get(pk=row.version_id),
                {"agent": agent.name if agent else "", **people[row.requester_id]},
                by_request(latest, replies),
                by_request(record.get("first_reads", latest), replies),
            )
        last = batch[-1]
        later = Q(created_at__gt=last.created_at) | Q(id__gt=last.id)
        following = rows.filter(later, created_at__gte=last.created_at)
        batch = list(following[:BATCH]) if len(batch) == BATCH else []


def _load_people(people: dict[str | None, dict[str, Any]], ids: set[str | None]) -> None:
    for person in Person.objects.filter(pk__in=ids - people.keys()).prefetch_related("groups"):
        people[person.id] = {"user": person.username, "groups": sorted(person.group_names)}
