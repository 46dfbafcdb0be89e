"""Filling a shelf from the catalog, and keeping it for as long as the catalog stays the same."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from accounts.models import Person
from accounts.scopes import UNLIMITED, Scope
from audit.prepared import execute
from skills.catalog.finding.cards import Card
from skills.catalog.finding.embedding import Embedder
from skills.catalog.finding.shelves import Shelf
from skills.catalog.grants import granted_versions
from skills.catalog.models import Agent, Connection, LanguageModel, Skill, Standing, Version
from skills.catalog.models.skills import with_live_versions
from skills.catalog.resolving import Lot

# Any write to a row gives it a new xmin. So every process notices every change, by whatever path
# it was made, and nothing has to remember to announce one.
STAMP = " UNION ALL ".join(
    f"SELECT count(*), sum(xmin::text::bigint) FROM {table._meta.db_table}"
    for table in (Skill, Standing, Connection, Agent, LanguageModel)
)

_cards: dict[str, Card] = {}  # by version, which never changes


def shelf_for(
    agent: Agent, person: Person | None, lot: Lot | None = None, scope: Scope = UNLIMITED
) -> Shelf:
    """Only what the gate would let this agent call for this person, within a key's scope."""
    return _shelf_at(catalog_stamp(), agent, person, lot, scope)


def shelves_for(agents: Iterable[Agent], person: Person) -> list[Shelf]:
    """Each agent's, with one look at whether the catalog has changed."""
    stamp = catalog_stamp()
    return [_shelf_at(stamp, agent, person, None, UNLIMITED) for agent in agents]


def _shelf_at(
    stamp: Any, agent: Agent, person: Person | None, lot: Lot | None, scope: Scope
) -> Shelf:
    drawn = frozenset(
        skill.candidate_id if lot and lot.takes_candidate(skill) else skill.live_id
        for skill in _on_trial(stamp)
    )
    return _shelf(stamp, agent.id, person.group_names if person else frozenset(), drawn, scope)


def catalog_stamp() -> tuple[Any, ...]:
    return tuple(execute(STAMP))


def live_cards() -> list[Card]:
    """The whole library: each skill that is not paused, as it is live."""
    return _live_cards(catalog_stamp())


@lru_cache(maxsize=1)
def _live_cards(stamp: Any) -> list[Card]:
    skills = with_live_versions(Skill.objects.filter(paused=False))
    return [_card(skill.live) for skill in skills if skill.live]


def draft_labels() -> dict[str, str]:
    """The title of every skill's draft, or else its name, by name."""
    return _draft_labels(catalog_stamp())


@lru_cache(maxsize=1)
def _draft_labels(stamp: Any) -> dict[str, str]:
    drafts = Skill.objects.values_list("name", "data")
    return {name: data.get("title") or name for name, data in drafts}


@lru_cache(maxsize=1)
def _on_trial(stamp: Any) -> list[Skill]:
    return list(Skill.objects.exclude(candidate=None).defer("data"))


@lru_cache(maxsize=32)
def _shelf(
    stamp: Any, agent_id: str, groups: frozenset[str], drawn: frozenset[str], scope: Scope
) -> Shelf:
    agent = Agent.objects.get(pk=agent_id)
    cards = [
        _card(version)
        for version in granted_versions(agent, Lot("", drawn), scope)
        if not version.skill.paused
        if not (allowed := version.definition.allowed_groups) or groups.intersection(allowed)
    ]
    return Shelf(cards, Embedder.of(LanguageModel.named(agent.definition.model)))


def _card(version: Version) -> Card:
    return _cards.setdefault(version.id, Card(version.definition, version.id))
