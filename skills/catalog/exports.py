"""The catalog as a definition file that makes an empty instance behave as this one does."""

from collections.abc import Collection, Iterator
from typing import Any

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.addresses import without_addresses
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.models import Agent, Connection, LanguageModel, Skill, ValueList, Version
from skills.catalog.pins import resolve
from skills.catalog.releases.standing import given_for
from skills.catalog.snapshot import Snapshot, current_snapshot

Data = dict[str, Any]


def export(names: Collection[str] = (), *, drafts: bool = False) -> str:
    """Everything with one of these names, or everything."""
    names, documents = [jsontext.storable(name) for name in names], list[Data]()
    snapshot = current_snapshot()
    pinned = set() if drafts else _pinned_versions(snapshot)
    for table in (Connection, LanguageModel, ValueList, Skill, Agent):
        for row in table.objects.filter(name__in=names) if names else table.objects.all():
            if isinstance(row, Skill):
                documents += _of_a_skill(row, snapshot, pinned, as_a_draft=drafts)
            else:
                data = without_addresses(table.kind, row.data)
                documents.append(_document(table.kind, data, paused=_is_paused(row, snapshot)))
    if unknown := set(names) - {document["name"] for document in documents}:
        raise Refused("not_found", _("Nothing is named %s.") % ", ".join(sorted(unknown)))
    return "---\n".join(map(yamltext.dump, documents))


def _of_a_skill(
    row: Skill, snapshot: Snapshot, pinned: set[Version], *, as_a_draft: bool
) -> Iterator[Data]:
    skill = snapshot.rows.get(row.id, row)
    stopped = {"paused": skill.paused, "successor": row.successor and row.successor.name}
    if as_a_draft or not (live := skill.live):
        yield _document("skill", row.data, draft=True, **stopped)
        return
    for it in sorted((it for it in pinned if it.skill_id == row.id), key=lambda it: it.parts):
        labels = {"version": it.number, "pinned": True, "state": it.state}
        yield _document("skill", it.definition.as_data(), **labels)
    given = given_for(live, live.definition.reviewers) if live.definition.standing else {}
    revoked = sorted(name for name, it in given.items() if it.is_revoked)
    data = live.definition.as_data()  # in which each step and fact names its major
    yield _document("skill", data, version=live.number, revoked=revoked, **stopped)


def _pinned_versions(snapshot: Snapshot) -> set[Version]:
    """Those that are not live, and that an agent, a step or a fact would get, at any depth."""
    live = {it.live for it in snapshot.skills.values() if it.live}
    wanted = [it for agent in Agent.objects.all() for it in agent.definition.named_skills]
    wanted += [name_and_pin(it) for version in live for it in version.definition.pinned_skills]
    found = set[Version]()
    while wanted:
        name, pin = wanted.pop()
        version = resolve(skill, pin) if (skill := snapshot.skills.get(name)) else None
        if version and version not in live and version not in found:
            found.add(version)
            wanted += map(name_and_pin, version.definition.pinned_skills)
    return found


def _is_paused(row: Any, snapshot: Snapshot) -> bool:
    """The snapshot also knows of a pause that has yet to reach its row."""
    return isinstance(row, Agent) and snapshot.rows.get(row.id, row).paused


def _document(kind: str, data: Data, **labels: Any) -> Data:
    said = {name: it for name, it in labels.items() if it}
    return {"kind": kind, "name": data["name"], **said, **data}
