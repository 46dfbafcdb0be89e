"""How alike texts are, from 0 to 1: the cosine of their terms, the rare ones weighing more."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from skills.catalog.finding.words import Term, terms_of

# As if the library had so many more skills, or in one of two, all that they share would be common.
UNSEEN = 50


class Likeness:
    def __init__(self, documents: Sequence[Iterable[str]]) -> None:
        self._terms = [_terms_in(texts) for texts in documents]
        self._having = Counter(term for terms in self._terms for term in terms)
        postings = defaultdict(list)
        for row, terms in enumerate(self._terms):
            for term, weight in self._unit(terms).items():
                postings[term].append((row, weight))
        self._postings = {term: np.array(its).T for term, its in postings.items()}

    def to(self, texts: Iterable[str]) -> NDArray[np.float64]:
        """One figure for each document."""
        return self._cosines(_terms_in(texts))

    def to_row(self, row: int) -> NDArray[np.float64]:
        return self._cosines(self._terms[row])

    def _cosines(self, terms: set[Term]) -> NDArray[np.float64]:
        shared = [
            (self._postings[it], w) for it, w in self._unit(terms).items() if self._having[it]
        ]
        if not shared:
            return np.zeros(len(self._terms))
        rows = np.concatenate([its[0] for its, _weight in shared]).astype(np.intp)
        products = np.concatenate([its[1] * weight for its, weight in shared])
        return np.bincount(rows, products, len(self._terms)).astype(np.float64)

    def _unit(self, terms: set[Term]) -> dict[Term, float]:
        size = len(self._terms) + UNSEEN
        weights = {it: it[1] * math.log(size / (self._having[it] or 1)) for it in terms}
        length = math.hypot(*weights.values()) or 1
        return {term: weight / length for term, weight in weights.items()}


def _terms_in(texts: Iterable[str]) -> set[Term]:
    """Numbers are left out: samples of unrelated skills often name the same order."""
    return {term for term in terms_of("\n".join(texts)) if not term[0].isdecimal()}
