"""Asking the index: a page of calls, or totals over all that match. Call `catch_up` first."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.contrib.postgres.fields import ArrayField
from django.db import connection, transaction
from django.db.models import (
    BooleanField,
    Case,
    Count,
    DateTimeField,
    F,
    Func,
    IntegerField,
    Max,
    Min,
    Q,
    QuerySet,
    Sum,
    Value,
    When,
)
from django.db.models.functions import Cast

from skills.ledger.columns import Columns
from skills.ledger.conditions import Condition, given, number_at
from skills.ledger.models import HAS_AN_APPROVER, Entry, Stands
from skills.ledger.rows import Row
from skills.ledger.totals import Part, Totals, part_of
from skills.ledger.values import sum_at

NEAR = 5000  # entries, among which a page is first looked for
MOST_MISSED = 1000  # calls, at which a warning stops counting
REPEATED = 100  # added to `stands`, as each column to group by slows a total down
GROUPS = ("skill", "agent", "requester", "approver", "month")


class Place(NamedTuple):
    """Of an entry in the ledger's order."""

    time: datetime
    call_id: str


@dataclass(frozen=True)
class Group:
    key: str  # a name or a month. It is empty for the calls that have none.
    standing: str  # by approver: the standing approval that took the place of votes
    totals: Totals


@dataclass(frozen=True, kw_only=True)
class Query:
    zone: ZoneInfo
    skill: str = ""
    status: str = ""
    ending: str = ""
    agent: str = ""
    requester: str = ""
    approver: str = ""
    standing: str = ""
    since: datetime | None = None
    until: datetime | None = None
    by_sending: bool = False  # whether a call is dated by when it was sent, and not asked for
    conditions: list[Condition] = field(default_factory=list)
    with_lookups: bool = False
    with_tries: bool = False
    sum: str = ""
    group: str = ""
    oldest_first: bool = False

    @property
    def clock(self) -> str:
        return "sent_at" if self.by_sending else "time"

    @property
    def paths(self) -> list[str]:
        """Of the arguments that its conditions test."""
        return [*dict.fromkeys(it.column.path for it in self.conditions)]


def places(
    query: Query, after: Place | None, most: int, *, count: int | None = None
) -> list[Place]:
    """The next matches in order. Knowing the `count` of all of them may spare a second look."""
    if count == 0:
        return []
    beyond, sign = ("gt", "") if query.oldest_first else ("lt", "-")
    stretch, matches = _stretch(query), _matches(query)
    if after:
        onwards = Q((f"time__{beyond}e", after.time))
        later = Q((f"time__{beyond}", after.time)) | Q((f"call_id__{beyond}", after.call_id))
        stretch, matches = stretch.filter(onwards), matches.filter(onwards & later)
    near, pairs = max(NEAR, 2 * most), matches.values_list("time", "call_id")
    times = stretch.order_by(f"{sign}time").values_list("time", flat=True)
    edge = next(iter(times[near : near + 1]), None)
    nearby = pairs.exclude(Q((f"time__{beyond}", edge))) if edge else pairs
    found = [*nearby.order_by(f"{sign}time", f"{sign}call_id")[:most]]
    if edge and len(found) < (most if count is None else min(most, count)):
        # Walking on through the index would take far longer than reading the table. The planner
        # cannot tell how rare a value is, so the order is spelled in a way that no index has.
        time = F("time") + timedelta(0)
        order = time.asc() if query.oldest_first else time.desc()
        found = [*pairs.order_by(order, f"{sign}call_id")[:most]]
    return [Place(*it) for it in found]


def every_place(query: Query, at_once: int) -> Iterator[list[Place]]:
    """All matches. Between two batches, no cursor or transaction is open."""
    after = None
    while batch := places(query, after, at_once):
        yield batch
        if len(batch) < at_once:
            return
        after = batch[-1]


def add_up(query: Query) -> tuple[Totals, list[Group]]:
    """A call with several approvers is in the group of each, and once in the totals."""
    months = _months(query) if query.group == "month" else []
    keys: dict[str, Any] = {}
    if query.group == "month":
        keys["key"] = _place_among(query.clock, months)
    elif query.group == "approver":
        keys |= {"key": F("approvers"), "cover": F("standing")}
    elif query.group:
        keys["key"] = F(query.group)
    figures: dict[str, Any] = {"calls": Count("*")}
    if query.sum:
        keys["part"] = Case(
            When(_repeats(query), F("stands") + REPEATED),
            default=F("stands"),
            output_field=IntegerField(),
        )
        figures |= {"given": Count(number_at(query.sum)), "number": Sum(number_at(query.sum))}
    matches = _matches(query)
    found: Any = _grouped(matches, keys, figures) if keys else [matches.aggregate(**figures)]
    totals, groups = Totals(query.sum), dict[tuple[str, str], Totals]()
    for it in found:
        if query.group == "month":
            names = [f"{months[it['key'] - 1]:%Y-%m}"]
        else:
            names = it["key"].split() if query.group == "approver" else [it.get("key")]
        its_groups = [(name, it.get("cover", "")) for name in names or [""]] if query.group else []
        for each in (totals, *(groups.setdefault(key, Totals(query.sum)) for key in its_groups)):
            _add(each, it)
    listed = [Group(*key, its) for key, its in sorted(groups.items())]
    if query.group != "month":
        listed.sort(key=lambda it: (it.totals.sums[Part.COUNTED], it.totals.count), reverse=True)
    return totals, listed


def part_in(query: Query, row: Row) -> tuple[Part, Any]:
    """Where `add_up` puts a row, and its number."""
    number = sum_at(query.sum, row.arguments) if row.call.has_definition else None
    is_repeated = query.sum in row.repeats and (row.repeats[query.sum] or not query.skill)
    return part_of(row.stands, is_repeated=is_repeated, has_a_number=number is not None), number


def unsearched(query: Query, columns: Columns) -> int:
    """How many calls, up to a limit, might meet the conditions but for being erased or masked."""
    if not (paths := query.paths):
        return 0
    skills = set.intersection(*({*columns.skills_with(it)} for it in paths))
    sensitive = skills & {name for it in paths for name in columns.skills_hiding(it)}
    with_gaps = _described(query).filter(gaps__isnull=False, skill__in=skills - sensitive)
    hidden = with_gaps.filter(Q(gaps=[]) | Q(gaps__overlap=paths))
    masked = _described(query).filter(skill__in=sensitive)
    return min(sum(it[:MOST_MISSED].count() for it in (hidden, masked)), MOST_MISSED)


def never_given(query: Query, columns: Columns) -> list[str]:
    """The paths of the conditions that none of the calls to choose from has."""
    # In order, or the planner may look for last month's calls from the start of the table.
    newest = _described(query).order_by("-time").values_list("time")

    def is_given(path: str) -> bool:
        # The skills that declare it first, or each other one would be read to its end.
        likely = newest.filter(skill__in=columns.skills_with(path))
        return any(it.filter(given(path))[:1] for it in (likely, newest))

    lacking = [it for it in query.paths if not is_given(it)]
    return lacking if lacking and newest[:1] else []


def renamed(query: Query, skill: str, path: str, others: list[str]) -> int:
    """How many of a skill's calls, up to a limit, have one of `others` and meet all that is not
    asked of `path`."""
    rest = replace(query, conditions=[it for it in query.conditions if it.column.path != path])
    has_another = Q(*map(given, others), _connector=Q.OR)
    return _matches(rest).filter(has_another, skill=skill)[:MOST_MISSED].count()


def skills_of(query: Query) -> dict[str, int]:
    """How many matches each skill has."""
    found = _grouped(_matches(query), {"name": F("skill")}, {"calls": Count("*")})
    return dict(sorted((it["name"], it["calls"]) for it in found))


def _grouped(
    entries: QuerySet[Entry], keys: dict[str, Any], figures: dict[str, Any]
) -> list[dict[str, Any]]:
    """Groups are few, which the planner cannot know of a partitioned table. It would sort."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_sort = off")
        found: list[Any] = [*entries.values(**keys).annotate(**figures)]
        cursor.execute("SET LOCAL enable_sort = on")  # for a transaction around this one
    return found


def _add(totals: Totals, found: dict[str, Any]) -> None:
    is_repeated, stands = divmod(found.get("part", 0), REPEATED)
    numbers = found.get("given", 0)
    for has_a_number, calls in {True: numbers, False: found["calls"] - numbers}.items():
        part = part_of(Stands(stands), is_repeated=bool(is_repeated), has_a_number=has_a_number)
        totals.add(part, calls, found.get("number") if has_a_number else None)


def _stretch(query: Query) -> QuerySet[Entry]:
    """What an index can narrow the ledger down to."""
    entries = Entry.objects.all()
    if query.skill:
        entries = entries.filter(skill=query.skill)
    if query.requester:
        entries = entries.filter(requester=query.requester)
    if query.since and not query.by_sending:
        entries = entries.filter(time__gte=query.since)
    return entries.filter(time__lt=query.until) if query.until else entries


def _described(query: Query) -> QuerySet[Entry]:
    """By all but their arguments."""
    wanted = {
        **{name: getattr(query, name) for name in ("status", "ending", "agent", "standing")},
        "approvers__contains": query.approver and f" {query.approver} ",
        "sent_at__gte": query.by_sending and query.since,
        "sent_at__lt": query.by_sending and query.until,
    }
    shown = {"is_lookup": query.with_lookups, "is_trial": query.with_tries}
    return _stretch(query).filter(
        HAS_AN_APPROVER if query.approver else Q(),
        **{name: False for name, is_shown in shown.items() if not is_shown},
        **{name: value for name, value in wanted.items() if value},
    )


def _matches(query: Query) -> QuerySet[Entry]:
    return _described(query).filter(*(it.rows for it in query.conditions))


def _repeats(query: Query) -> Q:
    """A view of one skill holds no call of another, so only one of its own can repeat a number."""
    if query.skill:
        return Q(repeats__contains={query.sum: True})
    parts = F("repeats"), Value(query.sum)
    return Q(
        Func(*parts, arg_joiner=" ? ", template="(%(expressions)s)", output_field=BooleanField())
    )


def _months(query: Query) -> list[datetime]:
    """When each month begins in the query's zone, from the first call's to the present one."""
    span = Entry.objects.aggregate(first=Min("time"), last=Max("time"))
    now = datetime.now(UTC)
    first, last = (
        it.astimezone(query.zone) for it in (span["first"] or now, max(span["last"] or now, now))
    )
    numbers = range(12 * first.year + first.month - 1, 12 * last.year + last.month + 1)
    return [datetime(it // 12, it % 12 + 1, 1, tzinfo=query.zone) for it in numbers]


def _place_among(clock: str, months: list[datetime]) -> Func:
    """Working out each entry's month from its time would take as long as all the rest."""
    starts = Cast(Value(months), ArrayField(DateTimeField()))
    return Func(F(clock), starts, function="width_bucket", output_field=IntegerField())
