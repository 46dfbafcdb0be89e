"""The skills that one caller may use, to look up, search and offer."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.finding.cards import Card
from skills.catalog.finding.offers import MOST_BRIEFS, MOST_IN_FULL, Offer, goes_whole, selection

if TYPE_CHECKING:
    from skills.catalog.finding.ranking import WordIndex


class Shelf:
    def __init__(self, skills: Iterable[SkillDefinition]) -> None:
        self._cards = {it.name: Card(it) for it in sorted(skills, key=lambda it: it.name)}

    @property
    def names(self) -> list[str]:
        return list(self._cards)

    def get(self, name: str) -> SkillDefinition | None:
        return card.skill if (card := self._cards.get(name)) else None

    def search(self, text: str, domain: str = "", limit: int = 5) -> list[SkillDefinition]:
        """The best matches, best first. With no text, the domain's skills by name."""
        return [card.skill for card in self._matches(text, domain, limit)]

    def offer(self, text: str, loaded: Iterable[str] = ()) -> Offer:
        cards = list(self._cards.values())
        if goes_whole(cards):
            return Offer([card.skill for card in cards], is_whole=True)
        matches = self._matches(text, "", MOST_IN_FULL + MOST_BRIEFS)
        return selection(cards, matches, [self._cards[it] for it in loaded if it in self._cards])

    def _matches(self, text: str, domain: str, limit: int) -> list[Card]:
        cards = list(self._cards.values())
        if cards and text.strip():
            scores = self._index.scores(text)
            cards = [cards[row] for row in (-scores).argsort(kind="stable") if scores[row] > 0]
        return [card for card in cards if domain in ("", card.skill.domain)][:limit]

    @cached_property
    def _index(self) -> "WordIndex":
        from skills.catalog.finding.ranking import WordIndex  # numpy, which few processes need

        return WordIndex([card.wording for card in self._cards.values()])
