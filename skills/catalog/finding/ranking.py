"""Scoring skills by the words that they share with a request: BM25 over weighted fields."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skills.catalog.definitions.schemas import walk
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.finding.words import terms_of
from skills.catalog.tools import inputs_of_samples

Scores = NDArray[np.float64]

K1, B = 1.2, 0.5


@dataclass(frozen=True)
class Wording:
    terms: NDArray[np.int64]  # hashed, which spares every process a vocabulary
    counts: NDArray[np.float32]


def wording_of(skill: SkillDefinition) -> Wording:
    samples = [text for text, trigger in inputs_of_samples(skill) if trigger]
    texts = [skill.name, skill.name, skill.title, skill.domain, skill.description, skill.use_when]
    counts = Counter(terms_of("\n".join([*texts, *_parameter_texts(skill), *samples])))
    return Wording(_hashed(counts), np.fromiter(counts.values(), np.float32))


class WordIndex:
    def __init__(self, wordings: Sequence[Wording]) -> None:
        self._size = len(wordings)
        terms = np.concatenate([it.terms for it in wordings])
        counts = np.concatenate([it.counts for it in wordings])
        rows = np.repeat(np.arange(self._size), [len(it.terms) for it in wordings])
        lengths = np.bincount(rows, counts, self._size)
        weights = counts / (counts + K1 * (1 - B + B * lengths / (lengths.mean() or 1))[rows])
        order = np.argsort(terms)
        self._terms, self._rows, self._weights = terms[order], rows[order], weights[order]

    def scores(self, text: str) -> Scores:
        asked, scores = _hashed(set(terms_of(text))), np.zeros(self._size)
        starts, ends = self._terms.searchsorted(asked), self._terms.searchsorted(asked, "right")
        for start, end in zip(starts, ends, strict=True):
            rarity = np.log((self._size + 1) / (end - start + 0.5))
            scores[self._rows[start:end]] += rarity * self._weights[start:end]
        return scores


def _hashed(terms: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, terms), np.int64)


def _parameter_texts(skill: SkillDefinition) -> Iterator[str]:
    for _at, schema in walk(skill.parameters):
        yield from schema.get("properties", {})
        yield from (str(schema.get(key, "")) for key in ("title", "description"))
        yield from (it for it in schema.get("enum", []) if isinstance(it, str))
