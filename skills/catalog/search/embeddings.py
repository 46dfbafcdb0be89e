"""Vectors for skills and requests, from a model's endpoint. Search works without them."""

import logging
import math
import time
from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

from django.db.models import Q

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Embedding, LanguageModel, Skill, Version
from skills.catalog.search.terms import purpose_of, spaced, triggers_of
from skills.llm.client import ModelError, embed
from skills.llm.tokens import start_of

logger = logging.getLogger(__name__)

BATCH, BATCHES_PER_SWEEP = 10, 20  # some providers take no more than ten texts at once
LONGEST_TEXT = 400  # tokens
PATIENCE, QUERY_PATIENCE, REST = 20, 3, 30  # seconds


class Embedder:
    def __init__(self, model: LanguageModel) -> None:
        self._model, self._rests_until = model, 0.0
        self._source = f"{model.definition.base_url} {model.definition.embedding_model}"
        self._remembered = lru_cache(maxsize=64)(self._one)  # each turn of a run asks the same

    @classmethod
    def of(cls, model: LanguageModel | None) -> Self | None:
        return cls(model) if model and model.definition.embedding_model else None

    def stored(self, version_ids: Sequence[str]) -> dict[str, bytes]:
        rows = Embedding.objects.filter(source=self._source, version__in=version_ids)
        return {id: bytes(vector) for id, vector in rows.values_list("version", "vector")}

    def query(self, text: str) -> bytes | None:
        """The text's vector, or None. After a failure the endpoint is skipped for a while, so that
        it slows one search and not every one."""
        if time.monotonic() < self._rests_until:
            return None
        try:
            return self._remembered(text)
        except ModelError as error:
            logger.warning("Skills are ranked by words alone for now. %s", error.message)
            self._rests_until = time.monotonic() + REST
            return None

    def vector_of(self, subject: SkillDefinition | str) -> bytes:
        """Like `query`, but raises ModelError, for callers that must not fall back to words."""
        return self._remembered(subject if isinstance(subject, str) else _text_of(subject))

    def embed_some(self) -> bool:
        """Store vectors for a few versions that lack one, and tell whether there were any."""
        skills = Skill.objects.all()
        in_use = Q(pk__in=skills.values("live")) | Q(pk__in=skills.values("candidate"))
        lacking = Version.objects.filter(in_use).exclude(embeddings__source=self._source)
        if versions := list(lacking[:BATCH]):
            vectors = self._embed([_text_of(it.definition) for it in versions], PATIENCE)
            rows = [
                Embedding(version=version, source=self._source, vector=vector)
                for version, vector in zip(versions, vectors, strict=True)
            ]
            Embedding.objects.bulk_create(rows, ignore_conflicts=True)
        return bool(versions)

    def _one(self, text: str) -> bytes:
        return self._embed([text], QUERY_PATIENCE)[0]

    def _embed(self, texts: list[str], timeout: float) -> list[bytes]:
        vectors = embed(self._model, [start_of(it, LONGEST_TEXT) for it in texts], timeout=timeout)
        lengths = [math.hypot(*vector) or 1 for vector in vectors]
        return [
            array("f", (part / length for part in vector)).tobytes()
            for vector, length in zip(vectors, lengths, strict=True)
        ]


def sweep() -> None:
    """Store missing vectors for every model. If any fails, raise the last error at the end."""
    failure = None
    for embedder in filter(None, map(Embedder.of, LanguageModel.objects.all())):
        try:
            for _ in range(BATCHES_PER_SWEEP):
                if not embedder.embed_some():
                    break
        except ModelError as error:
            failure = error
    if failure:
        raise failure


def _text_of(skill: SkillDefinition) -> str:
    name = spaced(skill.name).replace("_", " ")
    return "\n".join(filter(None, [name, *purpose_of(skill), *triggers_of(skill)]))
