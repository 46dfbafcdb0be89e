"""Ordering skills for a request: by shared words (BM25) and, with embeddings, by meaning."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.search.cards import Card
from skills.catalog.search.embeddings import Embedder
from skills.catalog.search.terms import Term, parameter_texts, purpose_of, terms_of, triggers_of

Scores = NDArray[np.float64]

K1, B = 1.5, 0.7
OF_THE_NAME, OF_A_PARAMETER, OF_A_SAMPLE = 2, 0.6, 0.5  # as a word of its purpose counts 1


@dataclass(frozen=True)
class Wording:
    terms: NDArray[np.int64]  # hashed, which spares every process a vocabulary
    counts: NDArray[np.float32]
    length: float  # without its samples, so that adding one never lowers a skill's rank


def wording_of(skill: SkillDefinition) -> Wording:
    counts: dict[Term, float] = defaultdict(float)

    def count(texts: Iterable[str], weight: float) -> None:
        for term in terms_of("\n".join(texts)):
            counts[term] += weight

    count([skill.name], OF_THE_NAME)
    count(purpose_of(skill), 1)
    count(parameter_texts(skill), OF_A_PARAMETER)
    length = sum(counts.values())
    count(triggers_of(skill), OF_A_SAMPLE)
    return wording_from(counts, length)


def wording_from(counts: dict[Term, float], length: float) -> Wording:
    return Wording(_hashed(counts), np.fromiter(counts.values(), np.float32), length)


class WordIndex:
    def __init__(self, wordings: Sequence[Wording]) -> None:
        self._size = len(wordings)
        terms = np.concatenate([it.terms for it in wordings])
        counts = np.concatenate([it.counts for it in wordings])
        rows = np.repeat(np.arange(self._size), [len(it.terms) for it in wordings])
        lengths = np.array([it.length for it in wordings])
        weights = counts / (counts + K1 * (1 - B + B * lengths / (lengths.mean() or 1))[rows])
        order = np.argsort(terms)
        self._terms, self._rows, self._weights = terms[order], rows[order], weights[order]

    def scores(self, text: str, *, least_weight: float = 0) -> Scores:
        terms = sorted({term for term in terms_of(text) if term[1] >= least_weight})
        asked, scores = _hashed(terms), np.zeros(self._size)
        starts, ends = self._terms.searchsorted(asked), self._terms.searchsorted(asked, "right")
        for (_term, weight), start, end in zip(terms, starts, ends, strict=True):
            rarity = np.log((self._size + 1) / (end - start + 0.5))
            scores[self._rows[start:end]] += weight * rarity * self._weights[start:end]
        return scores


class MeaningIndex:
    def __init__(self, cards: Sequence[Card], embedder: Embedder) -> None:
        self._ids, self._embedder = [it.version_id or it.skill.name for it in cards], embedder
        self._known: dict[str, bytes] = {}
        self._given = {card.skill.name: card.vector for card in cards if card.vector}
        self._stacked = np.zeros(0, np.int64), np.zeros((0, 0), np.float32)

    def scores(self, text: str) -> Scores | None:
        """Each skill's similarity as a z-score. A skill with no vector yet counts as average."""
        self._fetch_new_vectors()
        rows, vectors = self._stacked
        asked = self._embedder.query(text) if len(rows) else None
        if not asked or len(asked) != vectors[0].nbytes:
            return None
        scores = np.zeros(len(self._ids))
        scores[rows] = _z_scores(vectors @ np.frombuffer(asked, np.float32))
        return scores

    def _unused(self) -> dict[str, bytes]:
        return {name: vector for name, vector in self._given.items() if name not in self._known}

    def _fetch_new_vectors(self) -> None:
        missing = [id for id in self._ids if id not in self._known]
        if missing and (found := self._embedder.stored(missing) | self._unused()):
            self._known = known = self._known | found
            size = len(next(iter(found.values())))
            rows = [row for row, id in enumerate(self._ids) if len(known.get(id, b"")) == size]
            vectors = np.stack([np.frombuffer(known[self._ids[row]], np.float32) for row in rows])
            self._stacked = np.array(rows), vectors


class Ranking:
    def __init__(self, cards: Sequence[Card], embedder: Embedder | None) -> None:
        self._words = WordIndex([card.wording for card in cards])
        self._meanings = embedder and MeaningIndex(cards, embedder)

    def rows(self, text: str, *, by_words: bool) -> NDArray[np.intp]:
        """The positions of the matching cards, best first."""
        scores = self._words.scores(text)
        matches = scores > 0
        if self._meanings and not by_words and (near := self._meanings.scores(text)) is not None:
            scores, matches = _z_scores(scores) + near, matches | (near > 0)
        order = (-scores).argsort(kind="stable")
        return order[matches[order]]


def _z_scores(scores: NDArray[np.floating]) -> Scores:
    return np.asarray((scores - scores.mean()) / (scores.std() or 1), np.float64)


def _hashed(terms: Iterable[Term]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, terms), np.int64)
