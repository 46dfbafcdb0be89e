"""The skills that one caller may use, to look up, search and offer."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.finding.cards import Card
from skills.catalog.finding.embedding import Embedder
from skills.catalog.finding.offers import MOST_BRIEFS, MOST_IN_FULL, Offer, goes_whole, selection

if TYPE_CHECKING:
    from skills.catalog.finding.ranking import Ranking


class Shelf:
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
        """How many skills each has, the largest first."""
        sizes = Counter(card.skill.domain for card in self._cards if card.skill.domain)
        return dict(sizes.most_common())

    def get(self, name: str) -> SkillDefinition | None:
        return card.skill if (card := self._named.get(name)) else None

    def search(
        self, text: str, domain: str = "", limit: int = 5, *, by_words: bool = False
    ) -> list[SkillDefinition]:
        """The best matches, best first. With no text, the domain's skills by name.

        `by_words` sends the text to no model, even if there are embeddings.
        """
        return [card.skill for card in self._matches(text, domain, limit, by_words)]

    def offer(self, text: str, loaded: Iterable[str] = ()) -> Offer:
        if self._is_whole or goes_whole(self._cards):
            return Offer([card.skill for card in self._cards], is_whole=True)
        matches = self._matches(text, "", MOST_IN_FULL + MOST_BRIEFS, by_words=False)
        kept = [self._named[name] for name in loaded if name in self._named]
        return selection(self._cards, self.domains, matches, kept)

    def _matches(self, text: str, domain: str, limit: int, by_words: bool) -> list[Card]:
        cards: Iterable[Card] = self._cards
        if cards and text.strip():
            cards = (self._cards[row] for row in self._ranking.rows(text, by_words=by_words))
        wanted = domain.strip().casefold()
        return list(
            islice((it for it in cards if wanted in ("", it.skill.domain.casefold())), limit)
        )

    @cached_property
    def _ranking(self) -> "Ranking":
        from skills.catalog.finding.ranking import Ranking  # numpy, which few processes need

        return Ranking(self._cards, self._embedder)
