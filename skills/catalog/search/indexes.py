"""The skills that one caller may use, indexed for as long as the catalog stays the same."""

from collections import Counter
from collections.abc import Container, Iterable
from functools import cached_property, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from accounts.models import Person
from accounts.scopes import UNLIMITED, Scope
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.grants import granted_versions
from skills.catalog.models import Agent, LanguageModel, Skill, Version
from skills.catalog.models.skills import with_live_versions
from skills.catalog.pins import Bucket
from skills.catalog.search.cards import (
    MOST_BRIEFS,
    MOST_IN_FULL,
    Card,
    Offer,
    goes_whole,
    selection,
)
from skills.catalog.search.embeddings import Embedder
from skills.catalog.snapshot import marker

if TYPE_CHECKING:
    from skills.catalog.search.ranking import Ranking

_cards: dict[str, Card] = {}  # by version, which never changes


class SkillIndex:
    def __init__(
        self, cards: Iterable[Card], embedder: Embedder | None = None, *, is_whole: bool = False
    ) -> None:
        self._cards = sorted(cards, key=lambda card: card.skill.name)
        self._named = {card.skill.name: card for card in self._cards}
        self._embedder, self._is_whole = embedder, is_whole

    @property
    def names(self) -> list[str]:
        return list(self._named)

    @cached_property
    def domains(self) -> dict[str, int]:
        """The number of skills in each domain, largest first."""
        sizes = Counter(card.skill.domain for card in self._cards if card.skill.domain)
        return dict(sizes.most_common())

    def get(self, name: str) -> SkillDefinition | None:
        return card.skill if (card := self._named.get(name)) else None

    def tools_in(self, offer: Offer) -> list[dict[str, Any]]:
        return [self._named[skill.name].tool for skill in offer.full]

    def search(
        self,
        text: str,
        domain: str = "",
        limit: int = 5,
        *,
        by_words: bool = False,
        among: Container[str] | None = None,
    ) -> list[SkillDefinition]:
        """The best matches, best first. With no text, the domain's skills by name.

        `by_words` sends the text to no model, even if there are embeddings. `among` names the
        only skills that may be found.
        """
        return [card.skill for card in self._matches(text, domain, limit, by_words, among)]

    def offer(self, text: str, loaded: Iterable[str] = ()) -> Offer:
        if self._is_whole or goes_whole(self._cards):
            return Offer([card.skill for card in self._cards], is_whole=True)
        matches = self._matches(text, "", MOST_IN_FULL + MOST_BRIEFS, by_words=False)
        kept = [self._named[name] for name in loaded if name in self._named]
        return selection(self._cards, self.domains, matches, kept)

    def _matches(
        self,
        text: str,
        domain: str,
        limit: int,
        by_words: bool,
        among: Container[str] | None = None,
    ) -> list[Card]:
        cards: Iterable[Card] = self._cards
        if cards and text.strip():
            cards = (self._cards[row] for row in self._ranking.rows(text, by_words=by_words))
        if among is not None:
            cards = (it for it in cards if it.skill.name in among)
        wanted = domain.strip().casefold()
        return list(
            islice((it for it in cards if wanted in ("", it.skill.domain.casefold())), limit)
        )

    @cached_property
    def _ranking(self) -> "Ranking":
        from skills.catalog.search.ranking import Ranking  # numpy, which few processes need

        return Ranking(self._cards, self._embedder)


def index_for(
    agent: Agent,
    person: Person | None,
    bucket: Bucket | None = None,
    scope: Scope = UNLIMITED,
    *,
    can_claim: bool = False,
) -> SkillIndex:
    """An index of the skills that this agent may call for this person, within a key's scope.

    Only a program that `can_claim` calls, as a run or an MCP client cannot, gets `caller` skills.
    """
    return index_at(marker(), agent, person, bucket, scope, can_claim=can_claim)


def indexes_for(agents: Iterable[Agent], person: Person) -> list[SkillIndex]:
    """An index for each agent, reading the catalog's marker only once."""
    stamp = marker()
    return [index_at(stamp, agent, person, None, UNLIMITED) for agent in agents]


def index_at(
    stamp: Any,
    agent: Agent,
    person: Person | None,
    bucket: Bucket | None,
    scope: Scope,
    *,
    can_claim: bool = False,
) -> SkillIndex:
    """As `index_for`, with a marker of the catalog that the caller has just read."""
    drawn = frozenset(
        skill.candidate_id if bucket and bucket.takes_candidate(skill) else skill.live_id
        for skill in _on_trial(stamp)
    )
    return _skill_index(
        stamp, agent.id, person.group_names if person else frozenset(), drawn, scope, can_claim
    )


def live_cards() -> list[Card]:
    """A card for the live version of every skill that is not paused."""
    return _live_cards(marker())


@lru_cache(maxsize=1)
def _live_cards(stamp: Any) -> list[Card]:
    skills = with_live_versions(Skill.objects.filter(paused=False))
    return [_card(skill.live) for skill in skills if skill.live]


def draft_labels() -> dict[str, str]:
    """The title of every skill's draft, or else its name, by name."""
    return _draft_labels(marker())


@lru_cache(maxsize=1)
def _draft_labels(stamp: Any) -> dict[str, str]:
    drafts = Skill.objects.values_list("name", "data")
    return {name: data.get("title") or name for name, data in drafts}


@lru_cache(maxsize=1)
def _on_trial(stamp: Any) -> list[Skill]:
    return list(Skill.objects.exclude(candidate=None).defer("data"))


@lru_cache(maxsize=32)
def _skill_index(
    stamp: Any,
    agent_id: str,
    groups: frozenset[str],
    drawn: frozenset[str],
    scope: Scope,
    can_claim: bool,
) -> SkillIndex:
    agent = Agent.objects.get(pk=agent_id)
    cards = [
        _card(version)
        for version in granted_versions(agent, Bucket("", drawn), scope)
        if not version.skill.paused
        if can_claim or not version.definition.action.caller
        if not (allowed := version.definition.allowed_groups) or groups.intersection(allowed)
    ]
    return SkillIndex(cards, Embedder.of(LanguageModel.named(agent.definition.model)))


def _card(version: Version) -> Card:
    return _cards.setdefault(version.id, Card(version.definition, version.id))
