"""An immutable copy of the catalog, cached in each process until the change marker moves.

Triggers move the marker on every change, however it is made. Threads share a snapshot and its
objects, so never change or save one. It holds no drafts.

A table that joins the snapshot needs such a trigger.
"""

import threading
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from accounts.models import Group
from countersign.sql import execute
from skills.catalog.models import (
    Agent,
    Connection,
    LanguageModel,
    PendingPause,
    Skill,
    ValueList,
    Version,
    VersionStatus,
)

Row = TypeVar("Row", Agent, Connection, Group, LanguageModel, Skill, ValueList)

MARKER = "(SELECT marker FROM catalog_marker)"  # for any statement to check in passing
UNCOMMITTED = "+"  # in the marker that a transaction sees once it has changed the catalog
MOST_READINGS = 3

TABLES: dict[str, Any] = {
    it._meta.db_table: it for it in (Agent, Connection, Group, LanguageModel, Skill, ValueList)
}
# Any write to a row gives it a new xmin or ctid. A skill's stamp covers its versions too.
STAMPS = f"""
    SELECT id, kind, sum(hashtextextended(concat(writer, place), 0))::text FROM (
        {" UNION ALL ".join(f"SELECT id, '{it}', xmin, ctid FROM {it}" for it in TABLES)}
        UNION ALL SELECT skill_id, '{Skill._meta.db_table}', xmin, ctid
            FROM {Version._meta.db_table}
        UNION ALL SELECT skill_id, '{Skill._meta.db_table}', it.xmin, it.ctid
            FROM {VersionStatus._meta.db_table} it JOIN {Version._meta.db_table} ON id = version_id
        UNION ALL SELECT id, "table", xmin, ctid FROM {PendingPause._meta.db_table}
    ) AS rows (id, kind, writer, place) GROUP BY id, kind
"""


@dataclass(frozen=True, eq=False)
class Snapshot:
    marker: str = "unread"
    rows: Mapping[str, Any] = field(default_factory=dict)  # of every table, by id
    stamps: Mapping[str, str] = field(default_factory=dict)  # by id

    @cached_property
    def skills(self) -> Mapping[str, Skill]:
        """By name, sorted. So are agents, connections, models, lists and groups."""
        return self._by_name(Skill)

    @cached_property
    def agents(self) -> Mapping[str, Agent]:
        return self._by_name(Agent)

    @cached_property
    def connections(self) -> Mapping[str, Connection]:
        return self._by_name(Connection)

    @cached_property
    def models(self) -> Mapping[str, LanguageModel]:
        return self._by_name(LanguageModel)

    @cached_property
    def lists(self) -> Mapping[str, ValueList]:
        return self._by_name(ValueList)

    @cached_property
    def groups(self) -> Mapping[str, Group]:
        return self._by_name(Group)

    @cached_property
    def versions(self) -> Mapping[str, Version]:
        """By id."""
        return {it.id: it for skill in self.skills.values() for it in skill.loaded_versions or ()}

    def sensitive_in(self, names: Iterable[str]) -> frozenset[str]:
        """The fields that any version of these skills calls sensitive."""
        skills = filter(None, map(self.skills.get, names))
        versions = (version for skill in skills for version in skill.loaded_versions or ())
        return frozenset(name for version in versions for name in version.sensitive)

    def _by_name(self, table: type[Row]) -> dict[str, Row]:
        named = {it.name: it for it in self.rows.values() if isinstance(it, table)}
        return dict(sorted(named.items()))


_latest, _refreshing = Snapshot(), threading.Lock()


def marker() -> str:
    [(now,)] = execute(f"SELECT {MARKER}")
    return str(now)


def current_snapshot() -> Snapshot:
    """An up-to-date snapshot. This costs one short statement unless the catalog has changed."""
    return snapshot_at(marker())


def cached_snapshot() -> Snapshot:
    """The last snapshot read, possibly stale. A statement that acts on it must check its marker."""
    return _latest


def snapshot_at(seen: str) -> Snapshot:
    """The snapshot for a marker that was just read, or a later one."""
    global _latest
    if (known := _latest).marker == seen:
        return known
    if UNCOMMITTED in seen:  # no other thread may see this transaction's changes
        return _refreshed(known)
    with _refreshing:
        if _latest.marker != seen:
            _latest = _refreshed(_latest)
        return _latest


def _refreshed(known: Snapshot) -> Snapshot:
    """Bring a snapshot up to date. If the catalog changes meanwhile, fetch only that change.

    The marker is read before the rows, so it may be older than they are, but never newer.
    """
    now = marker()
    for _reading in range(MOST_READINGS):
        if known.marker == now:
            break
        known = _read(known, now)
        now = marker()
    return known


def _read(known: Snapshot, now: str) -> Snapshot:
    rows, stamps, changed = {}, {}, dict[str, list[str]]()
    for id, table, stamp in execute(STAMPS):
        stamps[id] = stamp
        if known.stamps.get(id) == stamp and id in known.rows:
            rows[id] = known.rows[id]
        else:
            changed.setdefault(table, []).append(id)
    # Read these before the rows, or a pause that the sweep moves meanwhile would be missed in both.
    paused = set(PendingPause.objects.values_list("pk", flat=True))
    for table, ids in changed.items():
        model = TABLES[table]
        fresh = _skills(ids) if model is Skill else model.objects.in_bulk(ids)
        for id in paused.intersection(fresh):
            fresh[id].paused = True
        rows |= fresh
    return Snapshot(now, rows, stamps)


def _skills(ids: Collection[str]) -> dict[str, Skill]:
    """Fetch skills with all their versions. Definitions never change, and are read at first use."""
    skills = Skill.objects.defer("data").in_bulk(ids)
    versions = Version.objects.filter(skill__in=skills).select_related("status").defer("data")
    for skill in skills.values():
        skill.loaded_versions = []
    for version in versions:
        version.skill = skill = skills[version.skill_id]
        assert skill.loaded_versions is not None
        skill.loaded_versions.append(version)
        if version.id == skill.live_id:
            skill.live = version
        if version.id == skill.candidate_id:
            skill.candidate = version
    return skills
