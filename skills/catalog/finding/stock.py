"""Filling a shelf from the catalog, and keeping it for as long as the catalog stays the same."""

from functools import lru_cache
from typing import Any

from django.db import connection

from accounts.models import Person
from skills.catalog.finding.cards import Card
from skills.catalog.finding.embedding import Embedder
from skills.catalog.finding.shelves import Shelf
from skills.catalog.grants import granted_versions
from skills.catalog.models import Agent, Connection, LanguageModel, Skill, Standing, Version
from skills.catalog.resolving import Lot

# Any write to a row gives it a new xmin. So every process notices every change, by whatever path
# it was made, and nothing has to remember to announce one.
STAMP = " UNION ALL ".join(
    f"SELECT count(*), sum(xmin::text::bigint) FROM {table._meta.db_table}"
    for table in (Skill, Standing, Connection, Agent, LanguageModel)
)

_cards: dict[str, Card] = {}  # by version, which never changes


def shelf_for(agent: Agent, person: Person | None, lot: Lot | None = None) -> Shelf:
    """Only what the gate would let this agent call for this person."""
    stamp = catalog_stamp()
    drawn = frozenset(
        skill.candidate_id if lot and lot.takes_candidate(skill) else skill.live_id
        for skill in _on_trial(stamp)
    )
    return _shelf(stamp, agent.id, person.group_names if person else frozenset(), drawn)


def catalog_stamp() -> tuple[Any, ...]:
    with connection.cursor() as cursor:
        cursor.execute(STAMP)
        return tuple(cursor.fetchall())


def live_cards() -> list[Card]:
    """The whole library: each skill that is not paused, as it is live."""
    return _live_cards(catalog_stamp())


@lru_cache(maxsize=1)
def _live_cards(stamp: Any) -> list[Card]:
    skills = Skill.objects.filter(paused=False).select_related("live").defer("data")
    return [_card(skill.live) for skill in skills if skill.live]


@lru_cache(maxsize=1)
def _on_trial(stamp: Any) -> list[Skill]:
    return list(Skill.objects.exclude(candidate=None).defer("data"))


@lru_cache(maxsize=16)
def _shelf(stamp: Any, agent_id: str, groups: frozenset[str], drawn: frozenset[str]) -> Shelf:
    agent = Agent.objects.get(pk=agent_id)
    cards = [
        _card(version)
        for version in granted_versions(agent, Lot("", drawn))
        if not version.skill.paused
        if not (allowed := version.definition.allowed_groups) or groups.intersection(allowed)
    ]
    return Shelf(
        cards, Embedder.of(LanguageModel.objects.filter(name=agent.definition.model).first())
    )


def _card(version: Version) -> Card:
    return _cards.setdefault(version.id, Card(version.definition, version.id))
