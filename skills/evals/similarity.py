"""How alike texts are, and so which live skills a draft is most likely to steal requests from."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skills.catalog.definitions.skill import Case, SkillDefinition
from skills.catalog.search.indexes import live_cards
from skills.catalog.search.terms import terms_of
from skills.evals.texts import whole_wording

# Added to the library's size for IDF. Otherwise, with two skills, every shared term would count as
# common.
UNSEEN = 50
TERM = np.dtype([("hash", np.int64), ("weight", np.float64)])

NEAREST = 3


class Likeness:
    def __init__(self, documents: Sequence[Iterable[str]]) -> None:
        each = [_terms_in("\n".join(texts)) for texts in documents]
        terms, sizes = (
            np.frombuffer(b"".join(each), TERM),
            [len(it) // TERM.itemsize for it in each],
        )
        self._size, self._starts = len(each), np.cumsum([0, *sizes])
        rows = np.repeat(np.arange(self._size), sizes)
        self._known, self._columns, self._having = np.unique(
            terms["hash"], return_inverse=True, return_counts=True
        )
        weights = terms["weight"] * self._rarity(self._having)[self._columns]
        self._weights = weights / np.sqrt(np.bincount(rows, weights**2))[rows]
        # An inverted index: for each term, the rows that have it and its weight in each.
        by_term = np.argsort(self._columns)
        self._posted_rows, self._posted_weights = rows[by_term], self._weights[by_term]
        self._posted_at = np.cumsum(self._having) - self._having

    def to(self, texts: Iterable[str]) -> NDArray[np.float64]:
        """The cosine similarity of the texts to each document."""
        terms = np.frombuffer(_terms_in("\n".join(texts)), TERM)
        is_known = np.isin(terms["hash"], self._known)
        columns, having = np.searchsorted(self._known, terms["hash"][is_known]), np.ones(len(terms))
        having[is_known] = self._having[columns]
        weights = terms["weight"] * self._rarity(having)
        return self._cosines(columns, weights[is_known] / (np.linalg.norm(weights) or 1))

    def to_row(self, row: int) -> NDArray[np.float64]:
        its = slice(self._starts[row], self._starts[row + 1])
        return self._cosines(self._columns[its], self._weights[its])

    def _cosines(self, columns: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
        if not len(columns):
            return np.zeros(self._size)
        starts, sizes = self._posted_at[columns], self._having[columns]
        spans = [*map(slice, starts.tolist(), (starts + sizes).tolist())]
        rows = np.concatenate([self._posted_rows[it] for it in spans])
        products = np.concatenate([self._posted_weights[it] for it in spans])
        return np.bincount(rows, products * weights.repeat(sizes), self._size).astype(np.float64)

    def _rarity(self, having: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(np.log((self._size + UNSEEN) / having))


@lru_cache(maxsize=16_384)
def _terms_in(text: str) -> bytes:
    """A text's terms, without numbers, as samples of unrelated skills often name the same order.

    They are packed as TERM, so that caching a whole library takes only a few megabytes.
    """
    terms = {term for term in terms_of(text) if not term[0].isdecimal()}
    return np.array([(hash(term), term[1]) for term in terms], TERM).tobytes()


def neighbours_of(draft: SkillDefinition) -> list[tuple[str, list[Case]]]:
    """The live skills most like the draft, each with its cases, those most at risk first."""

    others = [card.skill for card in live_cards() if card.skill.name != draft.name]
    tested = [(skill, cases) for skill in others if (cases := _triggering_cases(skill))]
    texts = [[*whole_wording(skill), *(it.user_input for it in cases)] for skill, cases in tested]
    likeness = Likeness(texts).to(whole_wording(draft))
    nearest = (-likeness).argsort(kind="stable")[:NEAREST]
    return [(tested[row][0].name, _most_at_risk(tested[row][1], draft)) for row in nearest]


def _most_at_risk(cases: list[Case], draft: SkillDefinition) -> list[Case]:

    likeness = Likeness([[case.user_input] for case in cases]).to(whole_wording(draft))
    return [cases[row] for row in (-likeness).argsort(kind="stable")]


def _triggering_cases(skill: SkillDefinition) -> list[Case]:
    return [case for case in skill.all_cases if case.trigger and not case.asks]
